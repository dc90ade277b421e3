-- Each day's rows, and a hash of them that depends neither on their order nor on any library's version.
SELECT day, count(*) AS rows,
    sum(md5_number_lower(concat(
        epoch_us(time), chr(31), user_id, chr(31), query, chr(31), page, chr(31), query_id, chr(31),
        count, chr(31), users, chr(31), action, chr(31), session
    )))::VARCHAR AS signature
FROM log
GROUP BY day
ORDER BY day
