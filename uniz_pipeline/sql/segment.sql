-- One row a pair. The order makes a model independent of the order of the input's rows.
SELECT reader, writer, fsum(weight) AS weight
FROM raw
GROUP BY reader, writer
ORDER BY reader, writer
