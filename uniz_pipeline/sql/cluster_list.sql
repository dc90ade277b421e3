-- Clusters by how often their works are cited, each with its most cited ones. A filter keeps those
-- that have all $words in their keywords and the title of one work.
WITH members AS (
    SELECT cluster_id, size, keywords, work_id, title, cited_by
    FROM cluster_keywords JOIN clusters USING (inflation, cluster_id) JOIN works USING (work_id)
    WHERE inflation = $inflation AND size > 1
),
chosen AS (
    SELECT cluster_id, sum(cited_by)::BIGINT AS citations, count(*) OVER () AS matches
    FROM members
    GROUP BY cluster_id
    HAVING bool_or(has_words(concat_ws(' ', array_to_string(keywords, ' '), title), $words))
    ORDER BY citations DESC, cluster_id
    LIMIT $limit OFFSET $offset
)
SELECT cluster_id, size, keywords, citations,
    list({'work_id': work_id, 'title': title} ORDER BY cited_by DESC, work_id)[:3] AS leading, matches
FROM chosen JOIN members USING (cluster_id)
GROUP BY ALL
ORDER BY citations DESC, cluster_id
