-- The papers that cite all of $works, with their sentences. A sentence that cites little else says
-- most of the works, the more so if it speaks of an algorithm and is neither a scrap nor a page.
WITH citing AS (
    SELECT paper_id FROM paper_references
    WHERE work_id IN $works::VARCHAR[] AND paper_id <> work_id
    GROUP BY paper_id HAVING count(DISTINCT work_id) = len($works::VARCHAR[])
),
own AS (
    SELECT paper_id, sentence, count(DISTINCT work_id) AS cited, bool_or(cites_algorithm) AS of_algorithm,
        min(sentence_number) AS sentence_number
    FROM citations WHERE work_id IN $works::VARCHAR[]
    GROUP BY paper_id, sentence
),
sentences AS (
    SELECT paper_id, own.sentence,
        (-cited, count(DISTINCT work_id), NOT is_readable(own.sentence), NOT of_algorithm) AS rank, sentence_number
    FROM own JOIN citations USING (paper_id, sentence_number)
    GROUP BY paper_id, own.sentence, cited, of_algorithm, sentence_number
),
said AS (
    SELECT paper_id, list(sentence ORDER BY rank, sentence_number, sentence) AS sentences, min(rank) AS rank
    FROM sentences GROUP BY paper_id
)
SELECT paper_id, title, authors, year, is_record, coalesce(sentences, []) AS sentences, count(*) OVER () AS matches
FROM citing JOIN papers USING (paper_id) LEFT JOIN said USING (paper_id)
ORDER BY rank NULLS LAST, len(said.sentences) DESC, year DESC NULLS LAST, paper_id
LIMIT $k OFFSET $offset
