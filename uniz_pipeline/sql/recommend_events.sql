-- The events of the sampled users.
SELECT day, time, user_id, query, page, count, action, session
FROM events SEMI JOIN kept USING (user_id)
ORDER BY ALL
