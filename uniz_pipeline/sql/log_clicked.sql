-- What a click log proves of each query and page: clicks, or distinct users where it has those.
-- One person may be among the users of every row, so rows of users do not add up. It may count the
-- events of known users too, so it proves only what lies beyond `known`: all such events, also
-- those of robots, of erased users and of days that have left the window.
WITH log AS (
    FROM clicks
    UNION ALL BY NAME SELECT NULL::DOUBLE AS users, NULL::BOOLEAN AS repeated WHERE false
),
items AS (
    SELECT entity_type, entity_id, max(users) AS users,
        sum(count) FILTER (users IS NULL AND repeated IS NOT true) AS clicks
    FROM (
        SELECT 'query' AS entity_type, query AS entity_id, count, users, repeated FROM log
        UNION ALL SELECT 'page', page, count, users, repeated FROM log
    )
    WHERE entity_id IS NOT NULL
    GROUP BY ALL
)
SELECT items.entity_type, entity_id,
    greatest(clicks - coalesce(events, 0), 0) AS clicks,
    greatest(users - coalesce(events, 0), 0) AS users
FROM items
LEFT JOIN (SELECT entity_type, item, sum(count) AS events FROM known GROUP BY ALL) AS own
    ON own.entity_type = items.entity_type AND item = sha256($salt || md5(entity_id))
ORDER BY ALL
