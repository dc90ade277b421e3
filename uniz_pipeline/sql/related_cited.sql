-- What a paper cites as algorithms: first where it speaks of this one, then the most often.
SELECT work_id, works.paper_id, title,
    sum(1 + 2 * cites_algorithm::INT + 6 * list_contains($mentions::VARCHAR[], sentence)::INT) AS weight,
    list(DISTINCT sentence ORDER BY sentence)[:3] AS sentences
FROM citations JOIN works USING (work_id)
WHERE citations.paper_id = $paper AND work_id <> $paper
GROUP BY ALL
ORDER BY weight DESC, work_id
LIMIT $k
