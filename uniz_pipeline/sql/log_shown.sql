-- The queries, terms and pages that enough people produced. A click log may count the events of
-- known users too, so clicks stand in for people only beyond `known`: all such events, also those
-- of robots, of erased users and of days that have left the window.
WITH by_user AS (
    SELECT 'query' AS entity_type, query AS entity_id, user_id FROM events
    UNION ALL SELECT 'page', page, user_id FROM events
    UNION ALL SELECT 'term', writer, user_id FROM events JOIN query_term ON query = reader
),
clicked AS (
    SELECT 'query' AS entity_type, query AS entity_id, sum(count) AS clicks FROM clicks GROUP BY ALL
    UNION ALL SELECT 'page', page, sum(count) FROM clicks GROUP BY ALL
),
of_others AS (
    SELECT clicked.entity_type, entity_id, greatest(clicks - coalesce(events, 0), 0) AS clicks
    FROM clicked
    LEFT JOIN (SELECT entity_type, item, sum(count) AS events FROM known GROUP BY ALL) AS own
        ON own.entity_type = clicked.entity_type AND item = md5(entity_id)
)
SELECT DISTINCT * FROM (
    SELECT entity_type, entity_id FROM by_user GROUP BY ALL HAVING count(DISTINCT user_id) >= $floor
    UNION ALL
    SELECT entity_type, entity_id FROM of_others WHERE clicks >= $floor
    UNION ALL
    SELECT 'term', writer FROM of_others JOIN query_term ON entity_type = 'query' AND entity_id = reader
    GROUP BY writer HAVING sum(clicks) >= $floor
)
WHERE entity_id IS NOT NULL
ORDER BY ALL
