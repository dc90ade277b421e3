-- A sentence from each paper that names $method. One that cites little else and starts with the
-- name is likelier to say what the method is.
WITH said AS (
    SELECT m.paper_id, m.sentence_number, m.sentence,
        count(DISTINCT c.work_id) AS works,
        contains(lower(m.sentence[:40]), lower(name)) AS is_subject,
        is_readable(m.sentence) AS is_readable
    FROM method_mentions AS m
    JOIN methods USING (method_id)
    JOIN citations AS c ON c.paper_id = m.paper_id AND c.sentence_number = m.sentence_number
    WHERE method_id = $method
    GROUP BY m.paper_id, m.sentence_number, m.sentence, name
)
SELECT paper_id, title, year, sentence
FROM said JOIN papers USING (paper_id)
QUALIFY row_number() OVER (
    PARTITION BY paper_id ORDER BY works, NOT is_subject, NOT is_readable, sentence_number
) = 1
ORDER BY works, NOT is_subject, NOT is_readable, paper_id
LIMIT $k OFFSET $offset
