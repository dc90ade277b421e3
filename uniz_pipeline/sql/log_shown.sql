-- What enough people produced or the catalogue lists, and is not blocked. A blocked query or page
-- vouches for none of its terms. What is `proven` passes the floor, and needs no catalogue.
WITH evidence AS (
    SELECT 'query' AS entity_type, query AS entity_id, user_id, 0 AS clicks, 0 AS users FROM events
    UNION ALL SELECT 'page', page, user_id, 0, 0 FROM events
    UNION ALL SELECT entity_type, entity_id, NULL, clicks, users FROM clicked
),
terms AS (
    SELECT 'term' AS entity_type, writer AS entity_id, user_id, clicks, users
    FROM evidence JOIN (FROM query_term WHERE NOT regexp_full_match(reader, $queries))
        ON entity_type = 'query' AND entity_id = reader
),
enough AS (
    SELECT entity_type, entity_id, true AS proven
    FROM (FROM evidence UNION ALL FROM terms)
    WHERE entity_id IS NOT NULL
    GROUP BY ALL
    HAVING greatest(count(DISTINCT user_id), max(users)) >= $min_users OR sum(clicks) >= $min_clicks
    UNION
    SELECT entity_type, entity_id, false FROM listed WHERE NOT regexp_full_match(page, $pages)
)
SELECT entity_type, entity_id, bool_or(proven) AS proven
FROM enough
WHERE NOT CASE
    WHEN entity_type = 'page' THEN regexp_full_match(entity_id, $pages)
    ELSE regexp_full_match(entity_id, $queries)
END
GROUP BY ALL
ORDER BY ALL
