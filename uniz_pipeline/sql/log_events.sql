-- The events by the positions of their entities, each user's in the order of time.
SELECT users.position::INTEGER AS user, coalesce(time, day) AS time,
    CASE WHEN session IS NOT NULL THEN dense_rank() OVER (ORDER BY users.position, session) END::INTEGER AS session,
    queries.position::INTEGER AS query, pages.position::INTEGER AS page, count
FROM (FROM log UNION ALL BY NAME SELECT NULL::VARCHAR AS session WHERE false)
JOIN (FROM entities WHERE entity_type = 'user') AS users ON users.entity_id = user_id
LEFT JOIN (FROM entities WHERE entity_type = 'query') AS queries ON queries.entity_id = query
LEFT JOIN (FROM entities WHERE entity_type = 'page') AS pages ON pages.entity_id = page
ORDER BY ALL
