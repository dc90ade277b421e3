-- Clusters by how often their works are cited, each with its most cited ones.
WITH chosen AS (
    SELECT cluster_id, size, keywords, sum(cited_by)::BIGINT AS citations,
        list({'work_id': work_id, 'title': title} ORDER BY cited_by DESC, work_id)[:3] AS leading
    FROM cluster_keywords JOIN clusters USING (inflation, cluster_id) JOIN works USING (work_id)
    WHERE inflation = $inflation AND size > 1
    GROUP BY ALL
    HAVING contains(lower(array_to_string(keywords, ' ')), lower($text))
        OR bool_or(contains(lower(title), lower($text)))
)
SELECT *, count(*) OVER () AS matches FROM chosen
ORDER BY citations DESC, cluster_id
LIMIT $limit OFFSET $offset
