"""Text to index terms, the same way for documents and for queries."""

import unicodedata
from collections.abc import Sequence

import tantivy

# Scripts with no spaces are indexed a character at a time, and matched as phrases.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
_WORD = rf"{_UNSPACED}|[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]+(?:\+\+|#)?"


def analyzer(stop_words: Sequence[str]) -> tantivy.TextAnalyzer:
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.regex(_WORD))
    for step in (
        tantivy.Filter.remove_long(64),
        tantivy.Filter.lowercase(),
        tantivy.Filter.ascii_fold(),
        tantivy.Filter.custom_stopword(list(stop_words)),
        tantivy.Filter.stemmer("english"),
    ):
        builder = builder.filter(step)
    return builder.build()


def plain(text: str) -> str:
    """Ligatures and mathematical letters as ordinary ones. A terminal may pass on broken bytes."""
    return unicodedata.normalize("NFKC", text.encode(errors="replace").decode())
