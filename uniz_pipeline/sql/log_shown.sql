-- The queries, terms and pages that enough people produced. Clicks stand in for people only
-- beyond the events of known users, because a click log may count those same events.
WITH by_user AS (
    SELECT 'query' AS entity_type, query AS entity_id, user_id, count FROM events
    UNION ALL SELECT 'page', page, user_id, count FROM events
    UNION ALL SELECT 'term', writer, user_id, count FROM events JOIN query_term ON query = reader
),
query_clicks AS (
    SELECT query, sum(count) AS count FROM clicks GROUP BY query
),
by_click AS (
    SELECT 'query' AS entity_type, query AS entity_id, count FROM query_clicks
    UNION ALL SELECT 'page', page, sum(count) FROM clicks GROUP BY page
    UNION ALL SELECT 'term', writer, sum(count) FROM query_clicks JOIN query_term ON query = reader GROUP BY writer
),
users AS (
    SELECT entity_type, entity_id, count(DISTINCT user_id) FILTER (user_id NOT IN (FROM robots)) AS users, sum(count) AS events
    FROM by_user GROUP BY ALL
)
SELECT entity_type, entity_id
FROM users FULL JOIN by_click USING (entity_type, entity_id)
WHERE entity_id IS NOT NULL AND (users >= $floor OR by_click.count - coalesce(events, 0) >= $floor)
ORDER BY ALL
