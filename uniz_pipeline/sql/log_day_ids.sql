-- For each day: the time from its first row to its last, its rows with a query, and of its users
-- and of its pages how many there are, how many came on an earlier day, and how many came only in
-- another spelling.
WITH ids AS (
    SELECT DISTINCT day, 'users' AS role, user_id AS id FROM log WHERE user_id IS NOT NULL
    UNION ALL SELECT DISTINCT day, 'pages', page FROM log WHERE page IS NOT NULL
),
firsts AS (
    SELECT role, id, first_day,
        min(first_day) OVER (PARTITION BY role, regexp_replace(lower(id), '^0+|[.,]0+$', '', 'g')) AS first_alike
    FROM (SELECT role, id, min(day) AS first_day FROM ids GROUP BY ALL)
)
SELECT day, role, seconds, queries, count(*) AS ids, count(*) FILTER (first_day < day) AS known,
    count(*) FILTER (first_day = day AND first_alike < day) AS respelled
FROM ids JOIN firsts USING (role, id)
JOIN (
    SELECT day, coalesce(epoch(max(time) - min(time)), 0) AS seconds, count(query) AS queries
    FROM log GROUP BY day
) USING (day)
GROUP BY ALL
ORDER BY ALL
