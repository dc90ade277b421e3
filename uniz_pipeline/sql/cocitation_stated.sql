-- Add the co-citations that records state. Both records of a pair may state it, and the links
-- may show the same citing papers again, so a pair takes its largest figure and not the sum.
WITH pairs AS (
    SELECT work_a, work_b, weight, papers FROM counted
    UNION ALL
    SELECT least(paper_a, paper_b), greatest(paper_a, paper_b), weight, ceil(least(weight, 1e9))
    FROM stated
    WHERE paper_a <> paper_b AND weight > 0 AND isfinite(weight)
)
SELECT work_a, work_b, max(weight) AS weight, max(papers)::INTEGER AS papers
FROM pairs
GROUP BY ALL
ORDER BY work_a, work_b
