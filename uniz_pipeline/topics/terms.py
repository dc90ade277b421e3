"""The terms of free text, in any script. A text's terms never depend on the texts beside it."""

import re
from collections.abc import Collection, Iterable

import polars as pl
from icu4py.breakers import WordBreaker

from uniz_pipeline.topics.markup import prose
from uniz_pipeline.topics.stopwords import drop_default_stop_words
from uniz_pipeline.topics.words import IDEOGRAPHS, MAX_WORD_LENGTH, WORD, normalise

DEFAULT_MIN_COUNT = 2
SMALL_CORPUS = 1000  # readers; below this, a term that occurs once is still worth keeping

_NOT_A_TERM = r"^(?:\p{N}*|\p{Latin})$"
_NO_WORD = r"^(?:\P{L}*|[\p{Latin}\p{Greek}]\p{N}*)$"  # marks, numbers and the symbols of formulas
# A negation stays whole, as the stop words spell it; "user's" and "we've" lose their endings.
_WITH_ENDING = rf"{WORD}(?:'(?:t|s|re|ll|ve)\b)?"
_CLITIC = r"'(?:s|re|ll|ve)$"
# Scripts written with no spaces, which ICU cuts by dictionary: also Thai, Lao, Myanmar and Khmer.
_UNSPACED = re.compile(rf"[{IDEOGRAPHS}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]+")
_TERM = pl.col("term")


def tokenise(texts: pl.Series, *, stop_words: Collection[str] | None = None) -> pl.Series:
    """Return each text's terms, in order. `stop_words` replaces the default list."""
    lists = _terms(texts, stop_words).group_by("text").agg("term")
    every = pl.DataFrame({"text": pl.int_range(len(texts), dtype=pl.UInt32, eager=True)})
    joined = every.join(lists, on="text", how="left", maintain_order="left")
    return joined.select(_TERM.fill_null([])).to_series().alias(texts.name)


def term_edges(
    texts: pl.DataFrame,
    *,
    stop_words: Collection[str] | None = None,
    extra_stop_words: Collection[str] = (),
    min_count: int | None = None,
) -> pl.DataFrame:
    """Return edges from `reader` to term, given `reader`, `writer` (a text) and `weight`.

    A term needs `min_count` distinct readers. By default that is 2, or 1 in a small corpus.
    """
    terms = _without(_terms(texts["writer"], stop_words), extra_stop_words)
    edges = (
        texts.select(pl.col("reader").gather(terms["text"]), pl.col("weight").gather(terms["text"]))
        .with_columns(writer=terms["term"])
        .group_by("reader", "writer")
        # Sorted, so that the sum does not depend on the order of rows or threads.
        .agg(pl.col("weight").cast(pl.Float64).sort().sum())
    )
    if min_count is None:
        is_small = edges["reader"].n_unique() < SMALL_CORPUS or edges["writer"].is_unique().all()
        min_count = 1 if is_small else DEFAULT_MIN_COUNT
    return edges.filter(pl.len().over("writer") >= min_count).sort("reader", "writer")


def words_in_order(texts: pl.Series) -> pl.DataFrame:
    """Return the texts' words, in which a compound such as wait-free is one, and their indices.

    `word` is null for whatever a phrase cannot span: a stop word, a mark, or the end of a text.
    """
    pieces = _normalise(texts).str.extract_all(
        rf"{_WITH_ENDING}(?:-{WORD})*|[^\p{{L}}\p{{N}}\s]|\n"
    )
    terms = (
        pieces.list.concat(pl.Series([["."]]))
        .to_frame("term")
        .with_row_index("text")
        .explode("term")
    )
    terms = terms.with_row_index("place")
    kept = drop_default_stop_words(terms.filter(~_TERM.str.contains(_NO_WORD)))
    return terms.select(
        "text", word=pl.when(pl.col("place").is_in(kept["place"].implode())).then(_TERM)
    )


def spelled(words: Iterable[str]) -> str:
    """Join words with spaces, except in the scripts that are written without."""
    return re.sub(rf"(?<={_UNSPACED.pattern[:-1]}) (?={_UNSPACED.pattern})", "", " ".join(words))


def _terms(texts: pl.Series, stop_words: Collection[str] | None) -> pl.DataFrame:
    """Return a row for each occurrence of a term: `text`, the text's index, and `term`."""
    terms = (
        _normalise(texts)
        .str.extract_all(_WITH_ENDING)
        .to_frame("term")
        .with_row_index("text")
        .explode("term")
        .with_columns(_TERM.str.replace(_CLITIC, ""))
        .filter(~_TERM.str.contains(_NOT_A_TERM), _TERM.str.len_chars() <= MAX_WORD_LENGTH)
    )
    return drop_default_stop_words(terms) if stop_words is None else _without(terms, stop_words)


def _without(terms: pl.DataFrame, words: Collection[str]) -> pl.DataFrame:
    if not words:
        return terms
    # A user's words go through the same steps as the text, or "Über" would not match.
    listed = _normalise(pl.Series(list(words), dtype=pl.String)).str.extract_all(_WITH_ENDING)
    return terms.filter(~_TERM.is_in(listed.explode().implode()))


def _normalise(texts: pl.Series) -> pl.Series:
    texts = prose(texts.cast(pl.String).fill_null(""))
    beyond_ascii = (texts.str.len_bytes() != texts.str.len_chars()).arg_true()
    spaced = [_UNSPACED.sub(_spaced, normalise(text)) for text in texts.gather(beyond_ascii)]
    return texts.str.to_lowercase().scatter(beyond_ascii, pl.Series(spaced, dtype=pl.String))


def _spaced(run: re.Match[str]) -> str:
    return f" {' '.join(WordBreaker(run[0], 'und'))} "
