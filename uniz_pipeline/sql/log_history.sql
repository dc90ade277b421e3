-- What each user already has, over the whole log.
SELECT user_id, entity_type, entity_id, fsum(count) AS weight
FROM (
    SELECT user_id, 'query' AS entity_type, query AS entity_id, count FROM log
    UNION ALL
    SELECT user_id, 'page', page, count FROM log
)
WHERE entity_id IS NOT NULL
GROUP BY ALL
ORDER BY ALL
