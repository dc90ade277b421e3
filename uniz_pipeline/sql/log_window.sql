-- The rows that train the model: without robots, and with blocked queries and pages made null.
SELECT * REPLACE (
    CASE WHEN NOT regexp_full_match(query, $queries) THEN query END AS query,
    CASE WHEN NOT regexp_full_match(page, $pages) THEN page END AS page
)
FROM log ANTI JOIN robots USING (user_id)
