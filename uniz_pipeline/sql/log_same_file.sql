-- Whether `new` is the file `old` after it grew or was corrected, rather than what followed a
-- rotation: it starts no later, and has most of the old rows. If they were read with other settings,
-- times and spellings may differ, so the rows are compared by their lines.
SELECT CASE WHEN $read_alike
    THEN (SELECT min(time) FROM new) <= (SELECT min(time) FROM old) AND 2 * (
        SELECT count(*) FROM (
            SELECT time, user_id, query, page FROM old
            INTERSECT ALL
            SELECT time, user_id, query, page FROM new
        )
    ) >= (SELECT count(*) FROM old)
    ELSE 2 * (
        SELECT count(*) FROM old SEMI JOIN new ON old.line = new.line
            AND coalesce(old.user_id, old.query, '') = coalesce(new.user_id, new.query, '')
            AND abs(epoch(old.time - new.time)) <= 26 * 3600
            AND epoch(old.time - new.time) % 900 = 0
    ) >= (SELECT count(*) FROM old)
END AS same
