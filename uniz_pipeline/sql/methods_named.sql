-- The methods with the id $id or a name among $keys. Of namesakes, the one that papers mean comes first.
SELECT position, method_id, methods.name, work_id, title
FROM method_names JOIN methods USING (method_id) JOIN works USING (work_id)
WHERE list_contains($keys::VARCHAR[], key) OR method_id = $id
GROUP BY ALL
ORDER BY max(sqrt(support) * (1 + cited_by) / list_position($keys::VARCHAR[], key)) DESC, position
