-- Each row's count times the weight of its action, without the rows that weigh nothing. What a
-- user has returned of a purchase is taken back, down to a single view.
WITH kept AS (
    SELECT user_id, page,
        greatest(1 - fsum(count) FILTER (undoes) / fsum(count) FILTER (is_purchase), 0) AS share
    FROM log JOIN actions USING (action)
    WHERE undoes OR is_purchase
    GROUP BY ALL
    HAVING bool_or(undoes)
)
SELECT log.* REPLACE (
    CASE WHEN is_purchase AND share IS NOT NULL
        THEN greatest(count * weight * share, least(count * weight, 1))
        ELSE count * coalesce(weight, 1)
    END AS count
)
FROM log LEFT JOIN actions USING (action) LEFT JOIN kept USING (user_id, page)
WHERE weight IS DISTINCT FROM 0
