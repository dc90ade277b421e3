-- The rows of a log's parsed files, and their distinct ids. See UNCLAIMED in ubi.py for the prefix.
SELECT
    count(*) AS "rows",
    count(DISTINCT user_id) FILTER (NOT starts_with(user_id, 'ubi-query:')) AS "user",
    count(DISTINCT query) AS query,
    count(DISTINCT page) AS page
FROM log
