-- How many rows each query and page has, with no user and no time, under a hash whose key is not
-- in the store.
SELECT 'query' AS entity_type, sha256($salt || md5(query)) AS item, count
FROM (SELECT query, sum(count) AS count FROM log WHERE query IS NOT NULL GROUP BY query)
UNION ALL
SELECT 'page', sha256($salt || md5(page)), count
FROM (SELECT page, sum(count) AS count FROM log WHERE page IS NOT NULL GROUP BY page)
