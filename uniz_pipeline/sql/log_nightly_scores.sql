-- Recall and nDCG of a version's lists, and of its most popular items, for each day since it was
-- made. A user whom it knew is scored on the items that they have had for the first time that day.
-- `history`, `recommendations`, `edges` and `entity_topics` are that version's.
WITH wanted AS (
    SELECT user_id, entity_type, entity_id, min(coalesce(day, $undated)) AS day
    FROM (
        SELECT user_id, 'query' AS entity_type, query AS entity_id, day FROM events
        UNION ALL
        SELECT user_id, 'page', page, day FROM events
    )
    SEMI JOIN history USING (user_id)
    ANTI JOIN history USING (user_id, entity_type, entity_id)
    WHERE entity_id IS NOT NULL AND coalesce(day >= $since, true)
    GROUP BY ALL
),
popular AS (
    SELECT entity_type, entity_id,
        row_number() OVER (PARTITION BY entity_type ORDER BY count(*) DESC, entity_id) AS place
    FROM (SELECT replace(edge_type, 'user_', '') AS entity_type, writer AS entity_id FROM edges)
    SEMI JOIN (FROM entity_topics WHERE shown) USING (entity_type, entity_id)
    GROUP BY entity_type, entity_id
),
-- Popularity's list, like the ranker's, passes over what the user already has.
popular_ranks AS (
    SELECT user_id, entity_type, entity_id,
        place - sum(had) OVER (PARTITION BY user_id, entity_type ORDER BY place) AS popular_rank
    FROM (
        SELECT user_id, entity_type, entity_id, 0 AS had FROM wanted
        UNION ALL
        SELECT user_id, entity_type, entity_id, 1 FROM history SEMI JOIN wanted USING (user_id)
    )
    JOIN popular USING (entity_type, entity_id)
),
by_user AS (
    SELECT day, entity_type, user_id,
        list_sum([1 / log2(n + 2) FOR n IN range(least(count(*), $k))]) AS ideal,
        count(rank) / count(*) AS recall,
        coalesce(fsum(1 / log2(rank + 1)), 0) / ideal AS ndcg,
        count(*) FILTER (popular_rank <= $k) / count(*) AS popularity_recall,
        coalesce(fsum(1 / log2(popular_rank + 1)) FILTER (popular_rank <= $k), 0) / ideal
            AS popularity_ndcg
    FROM wanted
    LEFT JOIN recommendations USING (user_id, entity_type, entity_id)
    LEFT JOIN popular_ranks USING (user_id, entity_type, entity_id)
    GROUP BY day, entity_type, user_id
)
-- Rounded, since the order of a sum varies and the table's content enters a version.
SELECT day, entity_type, count(*) AS users,
    round(favg(recall), 6) AS recall,
    round(favg(ndcg), 6) AS ndcg,
    round(stddev_pop(ndcg), 6) AS ndcg_std,
    round(favg(popularity_recall), 6) AS popularity_recall,
    round(favg(popularity_ndcg), 6) AS popularity_ndcg
FROM by_user
GROUP BY day, entity_type
ORDER BY day, entity_type
