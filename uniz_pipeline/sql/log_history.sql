-- What each user already has, over the whole log. A row is halved for every half-life that it lies
-- before the user's last day, but never to nothing, since what they have is not recommended again.
WITH aged AS (
    SELECT user_id, query, page,
        count * ceil(2 ^ greatest(10 - coalesce(last_day - day, 0) / $half_life, 0)) / 2 ^ 10 AS count
    FROM log JOIN (SELECT user_id, max(day) AS last_day FROM log GROUP BY user_id) USING (user_id)
)
SELECT user_id, entity_type, entity_id, fsum(count) AS weight
FROM (
    SELECT user_id, 'query' AS entity_type, query AS entity_id, count FROM aged
    UNION ALL
    SELECT user_id, 'page', page, count FROM aged
)
WHERE entity_id IS NOT NULL
GROUP BY ALL
ORDER BY ALL
