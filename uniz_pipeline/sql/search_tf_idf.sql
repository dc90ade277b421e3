-- The cosine of the query with each document that shares a term with it.
WITH asked AS (
    SELECT term, 1 + ln(count(*)) AS tf FROM (SELECT unnest($terms::VARCHAR[]) AS term) GROUP BY term
),
found AS (
    SELECT position, term, weight, tf * idf AS asked FROM term_weights JOIN asked USING (term) WHERE kind = $kind
)
SELECT position, sum(weight * asked) / (SELECT sqrt(sum(asked * asked)) FROM (SELECT DISTINCT term, asked FROM found)) AS score
FROM found
GROUP BY position
