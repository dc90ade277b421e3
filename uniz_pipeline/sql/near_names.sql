SELECT name
FROM entity_topics
WHERE entity_type = $type
    AND (contains(lower(name), lower($text)) OR jaro_winkler_similarity(lower(name), lower($text)) > 0.85)
ORDER BY jaro_winkler_similarity(lower(name), lower($text)) DESC, edges DESC, position
LIMIT 3
