-- Every entity of the topic space, in the order of its vectors, with its name and evidence.
WITH ends AS (
    SELECT reader_type AS entity_type, reader AS entity_id FROM edges JOIN segments USING (edge_type)
    UNION ALL
    SELECT writer_type, writer FROM edges JOIN segments USING (edge_type)
),
degrees AS (
    SELECT entity_type, entity_id, count(*) AS edges FROM ends GROUP BY ALL
)
SELECT
    entity_type,
    entity_id,
    coalesce(names.value, entity_id) AS name,
    coalesce(degrees.edges, 0) AS edges
FROM entities
LEFT JOIN names USING (entity_type, entity_id)
LEFT JOIN degrees USING (entity_type, entity_id)
ORDER BY position
