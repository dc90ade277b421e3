-- The rows of one day that several files have some of. A timed row counts as often as the one file
-- that has it most often.
--
-- In a click log, the totals that several files give for one time, query and page may be parts of
-- one export, which add up, or exports of the same clicks, which do not. All but the largest are
-- marked as `repeated`, and prove no people. Parts share few of their pairs, so they are dropped
-- where a file has next to none of its own.
WITH totals AS (
    SELECT source, time, query, page, sum(count) AS total,
        count(*) OVER (PARTITION BY time, query, page) > 1 AS is_shared,
        row_number() OVER (PARTITION BY time, query, page ORDER BY total DESC, source) > 1 AS is_lesser
    FROM rows
    WHERE $are_clicks
    GROUP BY source, time, query, page
),
verdicts AS (
    SELECT source, time, query, page, is_lesser,
        is_lesser AND $are_totals AND bool_or(is_export) OVER (PARTITION BY time, query, page) AS is_copy
    FROM (SELECT *, avg(is_shared::INT) OVER (PARTITION BY source) >= 0.8 AS is_export FROM totals)
),
numbered AS (
    SELECT rows.* REPLACE (coalesce(is_lesser, false) AS repeated),
        row_number() OVER (
            PARTITION BY rows.source, rows.time, user_id, rows.query, rows.page, count, users, action
        ) AS nth
    FROM rows LEFT JOIN verdicts AS v ON rows.source = v.source
        AND rows.time IS NOT DISTINCT FROM v.time
        AND rows.query IS NOT DISTINCT FROM v.query
        AND rows.page IS NOT DISTINCT FROM v.page
    WHERE is_copy IS NOT true
)
SELECT COLUMNS($columns) FROM (
    FROM numbered
    QUALIFY time IS NULL OR row_number() OVER (
        PARTITION BY time, user_id, query, page, count, users, action, nth ORDER BY repeated, source
    ) = 1
)
ORDER BY ALL
