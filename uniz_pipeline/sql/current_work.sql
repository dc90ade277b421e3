-- The work that has $id, or else the one that is or was also known by it.
SELECT CASE WHEN paper_id IS NULL THEN 'work' ELSE 'paper' END AS entity_type, work_id, title
FROM works
WHERE work_id IN (SELECT $id UNION ALL SELECT work_id FROM work_aliases WHERE alias = $id)
ORDER BY work_id <> $id, cited_by DESC, work_id
LIMIT 1
