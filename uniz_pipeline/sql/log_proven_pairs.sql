-- The pairs of a click log that a reason may name: those that pass the floor as an item would,
-- beyond the events that the click log may have counted too.
WITH pairs AS (
    SELECT query, page, max(users) AS users, sum(count) FILTER (users IS NULL AND repeated IS NOT true) AS clicks
    FROM (FROM clicks UNION ALL BY NAME SELECT NULL::DOUBLE AS users, NULL::BOOLEAN AS repeated WHERE false)
    GROUP BY ALL
)
SELECT query AS reader, page AS writer
FROM pairs LEFT JOIN (SELECT query, page, sum(count) AS known FROM events GROUP BY ALL) USING (query, page)
WHERE clicks - coalesce(known, 0) >= $min_clicks OR users - coalesce(known, 0) >= $min_users
