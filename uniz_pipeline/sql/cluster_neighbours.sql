-- The works of other clusters that are cited most with $works.
WITH pairs AS (
    SELECT work_b AS work_id, weight FROM cocitations WHERE work_a IN (SELECT unnest($works::VARCHAR[]))
    UNION ALL
    SELECT work_a, weight FROM cocitations WHERE work_b IN (SELECT unnest($works::VARCHAR[]))
)
SELECT work_id, title, cited_by
FROM pairs JOIN clusters USING (work_id) JOIN works USING (work_id)
WHERE inflation = $inflation AND cluster_id <> $cluster
GROUP BY ALL
ORDER BY sum(weight) DESC, work_id
LIMIT $k
