-- Works as they are shown. For one that is in the library, its paper's fields win.
SELECT work_id, w.title, coalesce(p.year, w.year) AS year, paper_id, cited_by, file, abstract, url, added, reference,
    coalesce(nullif(p.authors, []), w.authors, []) AS authors,
    coalesce(nullif(p.venue, ''), w.venue) AS venue,
    coalesce(p.doi, w.doi) AS doi,
    coalesce(p.arxiv, w.arxiv) AS arxiv,
    coalesce(is_record, false) AS is_record
FROM works AS w LEFT JOIN papers AS p USING (paper_id)
WHERE work_id IN (SELECT unnest($ids::VARCHAR[]))
