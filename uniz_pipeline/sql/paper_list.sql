-- The papers that pass the filters, with the keys by which they can be sorted.
WITH listings AS (SELECT paper_id, count(*) AS algorithms FROM algorithms GROUP BY paper_id)
SELECT paper_id, p.title, p.authors, p.year, p.venue, p.doi, p.arxiv, file, is_record,
    coalesce(cited_by, 0) AS cited_by, coalesce(algorithms, 0) AS algorithms, added,
    regexp_replace(folded(p.title), '^[^\pL\pN]+', '') AS title_key,
    nullif(surname, '') AS surname
FROM papers AS p LEFT JOIN works USING (paper_id) LEFT JOIN listings USING (paper_id)
LEFT JOIN (SELECT unnest($authors::VARCHAR[]) AS author, unnest($surnames::VARCHAR[]) AS surname) ON author = p.authors[1]
WHERE has_words(concat_ws(' ', p.title, array_to_string(p.authors, ' '), p.year, p.venue, p.doi, p.arxiv, file), $words)
    AND (NOT $new OR added = (SELECT max(added) FROM papers))
    AND ($since::DATE IS NULL OR added >= $since::DATE)
    AND (NOT $records OR is_record)
