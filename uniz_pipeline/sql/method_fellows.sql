-- For each of $works, the method to show beside $method, which is of $work: the one named with it in
-- the most papers, or else its best known. `together` counts those papers, and `quotes` are from them.
-- `uses` is how often the paper of $work has its name, and `papers` how many papers name it at all.
WITH named_with AS (
    SELECT b.method_id, count(DISTINCT paper_id) AS together,
        list({sentence: a.sentence, paper_id: paper_id, title: title} ORDER BY length(a.sentence), paper_id, sentence_number)[:3] AS quotes
    FROM method_mentions AS a JOIN method_mentions AS b USING (paper_id, sentence_number)
    JOIN papers USING (paper_id)
    WHERE a.method_id = $method
    GROUP BY ALL
),
own AS (SELECT method_id, max(uses) AS uses FROM method_mentions WHERE paper_id = $work GROUP BY ALL)
SELECT work_id, method_id, name, long_form, coalesce(together, 0) AS together, quotes,
    coalesce(uses, 0) AS uses, papers
FROM methods LEFT JOIN named_with USING (method_id) LEFT JOIN own USING (method_id)
WHERE list_contains($works::VARCHAR[], work_id)
QUALIFY row_number() OVER (PARTITION BY work_id ORDER BY together DESC NULLS LAST, position) = 1
