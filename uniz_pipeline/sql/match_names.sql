-- The entities whose name has a word that starts with each of $words, best first in each type.
WITH asked AS (
    SELECT strip_accents($words) AS text
),
matches AS (
    SELECT entity_type, entity_id, name, edges, position,
        CASE
            WHEN entity_id = $text OR folded = ' ' || text THEN 0
            WHEN list_bool_and([contains(folded || ' ', ' ' || word || ' ') FOR word IN string_split(text, ' ')]) THEN 1
            ELSE 2
        END AS tier
    FROM (
        FROM searchable_names, asked
        WHERE entity_id = $text OR (text <> '' AND contains(folded, ' ' || split_part(text, ' ', 1)))
    )
    WHERE entity_id = $text OR list_bool_and([contains(folded, ' ' || word) FOR word IN string_split(text, ' ')])
)
SELECT entity_type, entity_id, name, edges, tier, count(*) OVER (PARTITION BY entity_type) AS matches,
    row_number() OVER (PARTITION BY entity_type ORDER BY tier, edges DESC, position) AS rank
FROM matches
QUALIFY rank <= $k
ORDER BY tier, edges DESC, position
