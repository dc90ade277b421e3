-- The methods with the id $id or a name among $keys. Of namesakes, the one that papers mean comes first.
-- A work whose whole title is the name counts as if it were cited $titled times as often.
SELECT position, method_id, methods.name, work_id, title, cited_by
FROM method_names JOIN methods USING (method_id) JOIN works USING (work_id)
WHERE list_contains($keys::VARCHAR[], key) OR method_id = $id
GROUP BY ALL
ORDER BY max(
    sqrt(support) * (1 + cited_by) * if(letters(title) = key, $titled, 1) / list_position($keys::VARCHAR[], key)
) DESC, position
