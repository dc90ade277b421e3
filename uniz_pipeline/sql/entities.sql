-- Every entity of the topic space, in the order of its vectors, with its name and evidence.
SELECT
    entity_type,
    entity_id,
    coalesce(names.value, entity_id) AS name,
    coalesce(degrees.edges, 0)::BIGINT AS edges
FROM entities
LEFT JOIN names USING (entity_type, entity_id)
LEFT JOIN (SELECT entity_type, entity_id, sum(edges) AS edges FROM ends GROUP BY ALL) AS degrees
    USING (entity_type, entity_id)
ORDER BY position
