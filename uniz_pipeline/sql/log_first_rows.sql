-- The first rows of a parsed file that have nothing blocked, under the names of their roles.
SELECT line, time AS "time (UTC)", user_id AS "user", query, page, action, session, count, users
FROM log
WHERE NOT coalesce(regexp_full_match(query, $queries), false)
    AND NOT coalesce(regexp_full_match(page, $pages), false)
ORDER BY line
LIMIT $rows
