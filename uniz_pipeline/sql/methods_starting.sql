-- The methods with a name that starts with $key, as completions. The most named come first.
SELECT 'method' AS entity_type, method_id AS entity_id,
    methods.name || coalesce(' (' || long_form || ')', '') AS name, papers AS edges
FROM method_names JOIN methods USING (method_id)
WHERE starts_with(key, $key)
GROUP BY method_id, methods.name, long_form, papers, position
ORDER BY bool_or(key = $key) DESC, papers DESC, position
LIMIT $k
