-- How many events each user has.
SELECT user_id, count(*) AS events
FROM events
WHERE user_id IS NOT NULL
GROUP BY user_id
ORDER BY user_id
