-- The rows of one day that several files have some of. A timed row counts as often as the one file
-- that has it most often. Totals of clicks that differ may be parts or may be two exports of the
-- same clicks, so all but the largest file's are marked as `repeated`, and prove no people.
WITH numbered AS (
    SELECT *, row_number() OVER (PARTITION BY source, time, user_id, query, page, count, users) AS nth,
        sum(count) OVER (PARTITION BY source, time, user_id, query, page) AS of_file
    FROM rows
)
SELECT COLUMNS($columns) FROM (
    SELECT * REPLACE (
        rank() OVER (PARTITION BY time, user_id, query, page ORDER BY of_file DESC, source) > 1 AS repeated
    )
    FROM numbered
    QUALIFY time IS NULL OR row_number() OVER (
        PARTITION BY time, user_id, query, page, count, users, nth ORDER BY of_file DESC, source
    ) = 1
)
ORDER BY ALL
