-- For each of $others, where it is cited closest to $work: in one sentence, or else in two.
WITH pairs AS (
    SELECT b.work_id, a.paper_id, abs(a.sentence_number - b.sentence_number) AS apart,
        CASE
            WHEN apart = 0 THEN a.sentence
            WHEN a.sentence_number < b.sentence_number THEN a.sentence || ' … ' || b.sentence
            ELSE b.sentence || ' … ' || a.sentence
        END AS sentence
    FROM citations AS a JOIN citations AS b USING (paper_id)
    WHERE a.work_id = $work AND list_contains($others::VARCHAR[], b.work_id)
    QUALIFY row_number() OVER (PARTITION BY b.work_id, a.paper_id ORDER BY apart, a.sentence_number, b.sentence_number) = 1
)
SELECT work_id, list(sentence ORDER BY apart, length(sentence), paper_id)[:3] AS sentences
FROM pairs
GROUP BY work_id
