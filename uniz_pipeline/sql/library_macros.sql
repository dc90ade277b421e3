-- For the filters of a library's lists, which ignore case and accents.
CREATE MACRO folded(text) AS lower(strip_accents(text));
CREATE MACRO letters(text) AS regexp_replace(folded(text), '[^\pL\pN+]+', '', 'g');
CREATE MACRO has_words(text, words) AS CASE
    WHEN len(words::VARCHAR[]) = 0 THEN true
    -- The outer lambda folds the text once, and not for each word.
    ELSE list_transform([folded(text)], lambda whole:
        list_bool_and(list_transform(words::VARCHAR[], lambda word: contains(whole, folded(word)))))[1]
END;
-- Whether a sentence is of a length to quote.
CREATE MACRO is_readable(sentence) AS length(sentence) BETWEEN 80 AND 350;
