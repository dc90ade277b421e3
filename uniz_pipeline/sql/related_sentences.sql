-- For each of $works and its partner in $others: how many papers cite the two together, and where
-- they stand closest, which is in one sentence or else in two. `title` is that of the first quote's
-- paper, if it cites them in one paragraph.
WITH asked AS (
    SELECT DISTINCT * FROM (SELECT unnest($works::VARCHAR[]) AS subject, unnest($others::VARCHAR[]) AS other)
),
marks AS MATERIALIZED (
    SELECT work_id, paper_id, paragraph, sentence_number, sentence FROM citations
    WHERE work_id IN (SELECT unnest([subject, other]) FROM asked)
),
pairs AS (
    SELECT subject, other, a.paper_id, abs(a.sentence_number - b.sentence_number) AS apart,
        a.paragraph = b.paragraph AS is_together,
        CASE
            WHEN apart = 0 THEN a.sentence
            WHEN a.sentence_number < b.sentence_number THEN a.sentence || ' … ' || b.sentence
            ELSE b.sentence || ' … ' || a.sentence
        END AS sentence
    FROM asked
    JOIN marks AS b ON b.work_id = other
    JOIN marks AS a ON a.work_id = subject AND a.paper_id = b.paper_id
    QUALIFY row_number() OVER (
        PARTITION BY subject, other, a.paper_id ORDER BY is_together DESC, apart, a.sentence_number, b.sentence_number
    ) = 1
),
closest AS (
    SELECT subject, other, bool_or(is_together) AS is_together,
        list(
            {sentence: sentence, paper_id: paper_id, title: title}
            ORDER BY is_together DESC, apart, length(sentence), paper_id
        )[:3] AS quotes
    FROM pairs JOIN papers USING (paper_id)
    GROUP BY subject, other
)
SELECT subject, other, coalesce(quotes, []) AS quotes, if(is_together, quotes[1].title, NULL) AS title, papers
FROM asked
LEFT JOIN closest USING (subject, other)
LEFT JOIN cocitations ON work_a = least(subject, other) AND work_b = greatest(subject, other)
