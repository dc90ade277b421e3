-- What was read badly, each file's problems together. Files that gave no paper come first, and
-- those with only what ails many, such as a missing year, last.
WITH problems AS (SELECT *, count(*) OVER (PARTITION BY correction) AS alike FROM paper_health)
SELECT paper_id, title, h.file, problem, correction
FROM problems AS h LEFT JOIN papers USING (paper_id)
WHERE has_words(concat_ws(' ', title, h.file, problem), $words)
ORDER BY paper_id IS NOT NULL, min(alike) OVER (PARTITION BY h.file, paper_id),
    lower(h.file), h.file, paper_id, alike, problem, correction
