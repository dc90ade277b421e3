-- The heaviest pairs of the click log that share a query or a page with the sampled events.
SELECT query, page, fsum(count) AS count
FROM clicks
WHERE query IS NOT NULL AND page IS NOT NULL
    AND (query IN (SELECT query FROM sampled) OR page IN (SELECT page FROM sampled))
GROUP BY query, page
ORDER BY count DESC, query, page
LIMIT $most
