-- The text of QT: each query once, however often it was typed.
SELECT query AS reader, query AS writer, 1.0::DOUBLE AS weight
FROM (SELECT query FROM events UNION SELECT query FROM clicks)
WHERE query IS NOT NULL
