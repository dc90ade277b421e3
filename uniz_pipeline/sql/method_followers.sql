-- The $k papers that have the name of $method most often, and at least $least times.
SELECT paper_id AS work_id, paper_id, title, max(uses) AS uses_subject
FROM method_mentions JOIN papers USING (paper_id)
WHERE method_id = $method AND uses >= $least
GROUP BY ALL
ORDER BY uses_subject DESC, paper_id
LIMIT $k
