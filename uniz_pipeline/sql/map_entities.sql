-- Many edges alone would favour what belongs to no topic, such as the commonest words.
WITH ranked AS (
    SELECT position, entity_type, entity_id, name, edges, top_topic,
        row_number() OVER (
            PARTITION BY top_topic, entity_type ORDER BY edges * topics[top_topic + 1] ^ 4 DESC, position
        ) AS rank
    FROM entity_vectors
    WHERE list_contains($topics::INT[], top_topic)
    QUALIFY rank <= $k
)
FROM ranked
QUALIFY row_number() OVER (PARTITION BY top_topic ORDER BY rank, edges DESC, position) <= $k
ORDER BY rank, edges DESC, position
