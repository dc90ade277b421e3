-- One day of a log, from every file that has some of it. A UBI click takes its query from the
-- query record, and that record its user from the click, if their query id leaves no doubt.
WITH searches AS (
    SELECT
        query_id,
        CASE WHEN count(DISTINCT query) = 1 THEN min(query) END AS query,
        CASE
            WHEN count(DISTINCT (time, coalesce(client_id, user_id))) FILTER (page IS NULL) = 1
                AND count(DISTINCT user_id) FILTER (page IS NOT NULL) = 1
            THEN min(user_id) FILTER (page IS NOT NULL)
        END AS user_id
    FROM near
    WHERE query_id IS NOT NULL
    GROUP BY query_id
)
SELECT COLUMNS($columns) FROM (
    SELECT
        day,
        time,
        coalesce(searches.user_id, parts.user_id) AS user_id,
        coalesce(parts.query, searches.query) AS query,
        page,
        count,
        users,
        action,
        session,
        false AS repeated,
        source
    FROM parts LEFT JOIN searches USING (query_id)
    WHERE day IS NOT DISTINCT FROM $day::DATE
        -- A query with no client is nobody's until it is clicked; see UNCLAIMED in ubi.py.
        AND coalesce(searches.user_id, parts.user_id, '') IS DISTINCT FROM 'ubi-query:' || query_id
)
