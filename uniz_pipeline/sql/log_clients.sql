-- The clients on which some users, and nobody else, have signed in. A row with no user has its
-- client as its user.
SELECT client_id
FROM (FROM log UNION ALL BY NAME SELECT NULL::VARCHAR AS client_id WHERE false)
WHERE user_id <> client_id
GROUP BY client_id
HAVING bool_and(list_contains($users, user_id))
ORDER BY client_id
