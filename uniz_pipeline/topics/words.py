"""The tokeniser and the stemmer, which topics, search, synopses and name matching all share.

Stored terms and search indexes were made with these rules, so a change here needs a rebuild.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence

import tantivy

# Letters and digits, with the tail of c++ or c#. tantivy applies it to one text, Polars to many.
WORD = r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*(?:\+\+\B|#\B)?"
MAX_WORD_LENGTH = 64
IDEOGRAPHS = r"\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\U00020000-\U000323af"  # Han and kana

_IDEOGRAPH = re.compile(f"[{IDEOGRAPHS}]")
_INVISIBLE = re.compile(r"[\u00ad\u200c\u200d\u2060\ufe00-\ufe0f\u20e3]")
# Trade marks would join their word, as in "javatm". A terminal may pass on broken bytes. No script
# stacks so many accents, and normalising them takes quadratic time.
_NO_TEXT = re.compile(r"[\u2122\u2120\ud800-\udfff]|[\u0300-\u036f]{30,}")
_FINAL_SIGMA = re.compile(r"\u03c3(?<=\w.)\b")
_TOKENISER = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.regex(WORD)).build()


def normalise(text: str) -> str:
    """Return the text in lower case, with ligatures and other variants as ordinary letters."""
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFKC", _NO_TEXT.sub(" ", _INVISIBLE.sub("", text))).casefold()
    # Case folding leaves a stray dot on the Turkish capital I, and no final sigma.
    text = text.replace("i\u0307", "i").replace("\u2019", "'")
    return unicodedata.normalize("NFKC", _FINAL_SIGMA.sub("\u03c2", text))


def split_words(text: str) -> list[str]:
    """Return the normalised words of a text, in order."""
    return _TOKENISER.analyze(normalise(text))


def searchable(text: str) -> str:
    """Normalise a text, and make each ideograph a word, so that any part of a run can be found."""
    return _IDEOGRAPH.sub(r" \g<0> ", normalise(text))


def pieces(text: str) -> Iterator[str]:
    """Cut a text, as it is spelled, into its searchable words and what stands between them."""
    end = 0
    for word in _TOKENISER.analyze(_IDEOGRAPH.sub(r" \g<0> ", text)):
        start = text.index(word, end)
        yield from (text[end:start], word)
        end = start + len(word)
    yield text[end:]


def stemmer(stop_words: Sequence[str] = ()) -> tantivy.TextAnalyzer:
    """Return an analyzer that turns normalised text into English stems with no accents."""
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.regex(WORD))
    for step in (
        tantivy.Filter.remove_long(MAX_WORD_LENGTH),
        tantivy.Filter.ascii_fold(),
        tantivy.Filter.custom_stopword(list(stop_words)),
        tantivy.Filter.stemmer("english"),
    ):
        builder = builder.filter(step)
    return builder.build()


_STEMMER = stemmer()


def stem(name: str) -> str:
    """Return a key that is equal for the forms of a word or name, such as query and queries."""
    return "".join(_STEMMER.analyze(normalise(name))) or name
