-- The works most often cited together with one, those of its cluster first among equals.
WITH pairs AS (
    SELECT work_b AS work_id, weight, papers FROM cocitations WHERE work_a = $work
    UNION ALL
    SELECT work_a, weight, papers FROM cocitations WHERE work_b = $work
),
cluster AS (
    SELECT work_id FROM clusters WHERE is_default
        AND cluster_id IN (SELECT cluster_id FROM clusters WHERE is_default AND work_id = $work)
),
scored AS (
    SELECT *, work_id IN (FROM cluster) AS same_cluster FROM pairs
)
SELECT work_id, paper_id, title, papers, same_cluster,
    weight * (1 + same_cluster::INT) / max(weight * (1 + same_cluster::INT)) OVER ()
        * max(papers) OVER () / (max(papers) OVER () + 1) AS score  -- one paper is half as sure
FROM scored JOIN works USING (work_id)
ORDER BY score DESC, work_id
LIMIT $k
