-- UQ, UD or QD: how often each pair occurs.
SELECT reader, writer, fsum(count) AS weight
FROM (SELECT COLUMNS($reader) AS reader, COLUMNS($writer) AS writer, count FROM log)
WHERE reader IS NOT NULL AND writer IS NOT NULL
GROUP BY reader, writer
ORDER BY reader, writer
