-- Works are co-cited where they share a bracket, a sentence or a paragraph, or a record's links.
-- A pair is worth less in a wider place and in a longer list. A paper gives it its best place.
WITH places AS (
    SELECT paper_id, 'bracket' AS kind, bracket AS place, work_id, $bracket AS closeness
    FROM citations
    UNION
    SELECT paper_id, 'sentence', sentence_number, work_id, $sentence FROM citations
    UNION
    SELECT paper_id, 'paragraph', paragraph, work_id, $paragraph FROM citations
    UNION
    SELECT paper_id, 'record', 0, work_id, 1 FROM links
),
sized AS (
    SELECT *, count(*) OVER (PARTITION BY paper_id, kind, place) AS works
    FROM places
    QUALIFY works > 1 AND (kind <> 'paragraph' OR works <= $crowd)
),
pairs AS (
    SELECT
        a.paper_id,
        a.work_id AS work_a,
        b.work_id AS work_b,
        max(a.closeness / sqrt(a.works - 1) * least(1, $crowd / a.works)) AS weight
    FROM sized AS a
    JOIN sized AS b USING (paper_id, kind, place)
    WHERE a.work_id < b.work_id
    GROUP BY ALL
),
-- A paper that cites more works than a usual one has no more weight to give than that one.
shares AS (
    SELECT paper_id, least(1, $usual / count(DISTINCT work_id)) AS share
    FROM places
    GROUP BY ALL
),
-- Decimals add up to the same sum in any order.
edges AS (
    SELECT
        work_a,
        work_b,
        sum(greatest(weight * share, 1e-9)::DECIMAL(18, 9)) AS weight,
        count(*) AS papers
    FROM pairs
    JOIN shares USING (paper_id)
    GROUP BY ALL
),
-- A slight pull towards much co-cited works keeps a family of methods around its best known one.
pulls AS (
    SELECT work_id, sum(weight)::DOUBLE ** $pull AS pull
    FROM (SELECT unnest([work_a, work_b]) AS work_id, weight FROM edges)
    GROUP BY ALL
)
SELECT work_a, work_b, weight::DOUBLE * (a.pull * b.pull) AS weight, papers
FROM edges
JOIN pulls AS a ON a.work_id = work_a
JOIN pulls AS b ON b.work_id = work_b
