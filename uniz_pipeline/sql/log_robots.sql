-- Users with far more rows than the busiest ordinary users have.
WITH users AS (
    SELECT user_id, count(*) AS events FROM log GROUP BY user_id
)
SELECT user_id, events
FROM users
WHERE events > greatest($least, $times * (SELECT quantile_disc(events, 0.9) FROM users))
ORDER BY user_id
