-- Algorithm 4.1: a pair counts once for each document that cites both works in
-- algorithm-citation sentences. A record has no sentences, so all of its links count.
WITH cited AS (
    SELECT paper_id, work_id FROM citations WHERE cites_algorithm
    UNION
    SELECT paper_id, work_id FROM links
)
SELECT a.work_id AS work_a, b.work_id AS work_b, count(*)::DOUBLE AS weight, count(*) AS papers
FROM cited AS a
JOIN cited AS b ON a.paper_id = b.paper_id AND a.work_id < b.work_id
GROUP BY ALL
