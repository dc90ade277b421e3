-- The entities that a user may mean, best match first: by id, by name, by either in any case.
SELECT * FROM (
    SELECT position, entity_type, entity_id, name, edges,
        CASE
            WHEN entity_id = $text THEN 0
            WHEN name = $text THEN 1
            WHEN lower(name) = lower($text) OR lower(entity_id) = lower($text) THEN 2
        END AS tier
    FROM entity_topics
    WHERE entity_type = $type
)
WHERE tier IS NOT NULL
ORDER BY tier, edges DESC, position
LIMIT 10
