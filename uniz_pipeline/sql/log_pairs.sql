-- UQ, UD or QD: how often each pair occurs, and the same with each row halved for every half-life
-- of its age. Whole multiples of 2^-30 add up to the same bits in any order.
SELECT reader, writer, fsum(count) AS weight,
    fsum(count * ceil(2 ^ greatest(30 - greatest($newest::DATE - day, 0) / $half_life, 0))) / 2 ^ 30 AS recent
FROM (SELECT COLUMNS($reader) AS reader, COLUMNS($writer) AS writer, count, day FROM log)
WHERE reader IS NOT NULL AND writer IS NOT NULL
GROUP BY reader, writer
ORDER BY reader, writer
