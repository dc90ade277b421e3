-- A row that a day had and no longer has, if there is one.
FROM (
    SELECT time, user_id, query, page, count FROM old
    EXCEPT ALL
    SELECT time, user_id, query, page, count FROM new
)
LIMIT 1
