-- The works with one of the DOIs or arXiv ids $ids, or whose title or file is $text.
SELECT work_id, works.title
FROM works LEFT JOIN papers USING (paper_id)
WHERE work_id IN (SELECT work_id FROM work_aliases WHERE lower(alias) IN $ids::VARCHAR[])
    OR (NOT is_record AND ends_with('/' || file, '/' || $text))
    OR nullif(letters(works.title), '') = letters($text)
ORDER BY cited_by DESC, work_id
