-- One day of a log, from every file that has some of it. A UBI event takes its query from the
-- query record, which may be in another file.
WITH queries AS (
    SELECT query_id, min(query) AS query FROM near WHERE query_id IS NOT NULL GROUP BY query_id
)
SELECT day, time, user_id, coalesce(parts.query, queries.query) AS query, page, count
FROM parts LEFT JOIN queries USING (query_id)
WHERE day IS NOT DISTINCT FROM $day::DATE
