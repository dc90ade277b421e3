-- As edges_of.sql, for all entities of a type at once, and by position.
WITH kinds AS (
    SELECT unnest($segments, recursive := true)
),
ends AS (
    SELECT segment, reader AS own_id, writer_type AS entity_type, writer AS entity_id, weight
    FROM edges JOIN kinds USING (edge_type)
    WHERE reader_type = $type
    UNION ALL
    SELECT segment, writer, reader_type, reader, weight
    FROM edges JOIN kinds USING (edge_type)
    WHERE writer_type = $type
),
owners AS (
    SELECT entity_id AS own_id, position AS own FROM entity_topics WHERE entity_type = $type
)
SELECT own::INT AS own, segment::SMALLINT AS segment, position::INT AS other,
    sum(weight)::DOUBLE AS weight
FROM ends JOIN owners USING (own_id) JOIN entity_topics USING (entity_type, entity_id)
GROUP BY ALL
ORDER BY own, segment, other
