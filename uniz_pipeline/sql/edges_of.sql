-- An entity's edges in both directions, with the entity at the other end.
WITH kinds AS (
    SELECT unnest($segments, recursive := true)
),
ends AS (
    SELECT edge_type, writer_type AS entity_type, writer AS entity_id, weight
    FROM edges JOIN kinds USING (edge_type)
    WHERE reader = $id AND reader_type = $type
    UNION ALL
    SELECT edge_type, reader_type, reader, weight
    FROM edges JOIN kinds USING (edge_type)
    WHERE writer = $id AND writer_type = $type
),
-- Narrowed first, or the planner would hash every entity to join a few edges.
others AS MATERIALIZED (
    SELECT entity_type, entity_id, name, position FROM entity_topics SEMI JOIN ends USING (entity_id)
)
SELECT edge_type, entity_type, entity_id, name, position, sum(weight) AS weight
FROM ends JOIN others USING (entity_type, entity_id)
GROUP BY ALL
ORDER BY edge_type, position
