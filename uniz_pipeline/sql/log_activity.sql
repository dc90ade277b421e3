-- How often each query and page came up on each of the latest days that have rows.
WITH latest AS (
    FROM log SEMI JOIN (SELECT DISTINCT day FROM log WHERE day IS NOT NULL ORDER BY day DESC LIMIT $days) USING (day)
),
items AS (
    SELECT day, 'query' AS entity_type, query AS entity_id, user_id, count FROM latest
    UNION ALL
    SELECT day, 'page', page, user_id, count FROM latest
)
-- A user counts once a day for an item, so that no one person makes a trend.
SELECT day, position, CASE WHEN count(user_id) > 0 THEN count(DISTINCT user_id) ELSE sum(count) END AS weight
FROM items JOIN entity_topics USING (entity_type, entity_id)
GROUP BY day, position
ORDER BY day, position
