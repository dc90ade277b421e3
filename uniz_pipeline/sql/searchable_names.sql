-- Names without case, accents and punctuation, with a space before each word. In scripts that
-- write no spaces, each character is a word.
CREATE OR REPLACE MACRO searchable(text) AS rtrim(regexp_replace(
    ' ' || regexp_replace(strip_accents(lower(text)), '([\p{Han}\p{Hiragana}\p{Katakana}])', ' \1 ', 'g'),
    '[^\p{L}\p{N}]+', ' ', 'g'
));
CREATE OR REPLACE TABLE searchable_names AS
SELECT entity_type, entity_id, name, edges, position, searchable(name) AS folded FROM entity_topics;
