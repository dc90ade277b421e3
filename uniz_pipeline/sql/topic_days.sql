-- A topic's share by day, without the days that have too few rows for a share to mean anything.
SELECT day, share
FROM (FROM topic_trends UNION ALL BY NAME SELECT NULL::DOUBLE AS activity WHERE false)
WHERE topic = $z
QUALIFY coalesce(activity >= median(activity) OVER () / 20, true)
ORDER BY day
