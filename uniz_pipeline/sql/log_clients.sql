-- The clients on which some users, and nobody else, have signed in. A row with no user has its
-- client as its user.
-- A query with no client stands under its query id; see UNCLAIMED in ubi.py.
WITH rows AS (
    FROM log
    UNION ALL BY NAME SELECT NULL::VARCHAR AS client_id, NULL::VARCHAR AS query_id WHERE false
)
SELECT client_id
FROM rows
WHERE user_id <> client_id
GROUP BY client_id
HAVING bool_and(list_contains($users, user_id))
UNION
SELECT user_id
FROM rows
WHERE user_id IN (SELECT 'ubi-query:' || query_id FROM rows WHERE list_contains($users, user_id))
ORDER BY client_id
