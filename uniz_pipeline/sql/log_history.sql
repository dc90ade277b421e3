-- What each user already has, over the whole log. A row is halved for every half-life that it lies
-- before the user's last day, but never to nothing, since what they have is not recommended again.
-- `age` counts the moments at which the user has acted since they last had the item.
WITH aged AS (
    SELECT user_id, query, page,
        count * ceil(2 ^ greatest(
            10 - coalesce(max(day) OVER (PARTITION BY user_id) - day, 0) / $half_life, 0
        )) / 2 ^ 10 AS count,
        CASE WHEN day IS NOT NULL THEN
            dense_rank() OVER (PARTITION BY user_id ORDER BY coalesce(time, day) DESC NULLS LAST) - 1
        END AS age
    FROM log
    WHERE user_id IS NOT NULL
)
SELECT user_id, entity_type, entity_id, fsum(count) AS weight, min(age)::INTEGER AS age
FROM (
    SELECT user_id, 'query' AS entity_type, query AS entity_id, count, age FROM aged
    UNION ALL
    SELECT user_id, 'page', page, count, age FROM aged
)
WHERE entity_id IS NOT NULL
GROUP BY ALL
ORDER BY ALL
