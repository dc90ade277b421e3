-- Users who act faster, longer or more evenly than people do. How long a user has been there, and
-- so how many rows they have in all, counts for nothing. Every rule is relative to the log's other
-- users, since a row may be a keystroke or an order.
WITH days AS (
    SELECT user_id, day, count(*) AS rows, count(DISTINCT hour(time)) AS hours FROM log GROUP BY ALL
),
peers AS (
    -- Without dates a rate cannot be told from a long history, so far fewer users are doubted.
    SELECT ordered[1 + floor((len(ordered) - 1) * CASE WHEN dated THEN 0.9 ELSE 0.99 END)::BIGINT] AS busy,
        ordered[(len(ordered) + 1) // 2] AS typical
    FROM (
        SELECT list_sort(list(most)) AS ordered, bool_or(dated) AS dated
        FROM (SELECT max(rows) AS most, count(day) > 0 AS dated FROM days GROUP BY user_id)
    )
),
-- A page may send one event a few times over, and that is one action.
actions AS (
    SELECT user_id, day, sum(CASE WHEN copies <= $echoes THEN 1 ELSE copies END) AS actions
    FROM (
        SELECT user_id, day, count(*) AS copies
        FROM log SEMI JOIN (FROM days WHERE rows > $daily_rows) USING (user_id)
        GROUP BY user_id, day, date_trunc('second', time), query, page
    )
    GROUP BY ALL
),
keen AS (
    SELECT days.user_id, sum(rows)::BIGINT AS events,
        sum(rows) FILTER (
            actions > greatest($daily_rows * CASE WHEN days.day IS NULL THEN $undated ELSE 1 END, $times_busy * busy)
        ) > events / 2 AS fast,
        sum(rows) FILTER (hours >= $hours) > events / 2 AS sleepless
    FROM days CROSS JOIN peers
    LEFT JOIN actions AS a ON a.user_id = days.user_id AND a.day IS NOT DISTINCT FROM days.day
    GROUP BY days.user_id, typical
    HAVING max(rows) >= $times_typical * typical AND NOT list_contains($people::VARCHAR[], days.user_id)
),
gaps AS (
    SELECT user_id, gap, median(gap) OVER (PARTITION BY user_id) AS usual
    FROM (
        SELECT user_id, epoch(time - lag(time) OVER (PARTITION BY user_id ORDER BY time)) AS gap
        FROM (SELECT DISTINCT user_id, time FROM log SEMI JOIN keen USING (user_id))
    )
    WHERE gap IS NOT NULL
),
clockwork AS (
    SELECT user_id, true AS even FROM gaps
    WHERE usual <= 3600
    GROUP BY user_id
    HAVING count(*) >= $ticks AND avg((abs(gap - usual) <= usual / 10)::INT) >= 0.95
)
SELECT user_id, events,
    CASE WHEN fast THEN 'rate' WHEN even THEN 'even intervals' WHEN sleepless THEN 'round the clock' END AS why
FROM keen LEFT JOIN clockwork USING (user_id)
WHERE why IS NOT NULL
ORDER BY user_id
