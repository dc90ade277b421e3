-- The latest day from which on a log has more than stray rows. That takes several users, or in a
-- click log several pairs; and a fair part of a usual day's rows, or else more than one real day.
WITH days AS (
    SELECT day, count(*) AS rows FROM log WHERE day IS NOT NULL GROUP BY day
),
last_seen AS (
    SELECT day, count(*) AS voices FROM (
        SELECT max(day) AS day FROM log WHERE day IS NOT NULL
        GROUP BY coalesce(user_id, concat(query, ' ', page))
    )
    GROUP BY day
),
since AS (
    SELECT day, sum(rows) OVER later AS rows, sum(coalesce(voices, 0)) OVER later AS voices,
        count(*) FILTER (days.rows >= $real_rows) OVER later AS real_days
    FROM days LEFT JOIN last_seen USING (day)
    WINDOW later AS (ORDER BY day DESC)
)
SELECT max(day) AS day FROM since
WHERE voices >= least($voices, (SELECT sum(voices) FROM last_seen) / 2)
    AND (real_days > 1 OR rows >= least(
        greatest($voices, $share * (SELECT median(rows) FROM days)), (SELECT sum(rows) FROM days) / 2
    ))
