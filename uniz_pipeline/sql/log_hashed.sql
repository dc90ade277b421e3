-- How many rows each query and page has, under a hash, with no user and no time.
SELECT 'query' AS entity_type, md5(query) AS item, sum(count) AS count FROM log WHERE query IS NOT NULL GROUP BY ALL
UNION ALL
SELECT 'page', md5(page), sum(count) FROM log WHERE page IS NOT NULL GROUP BY ALL
