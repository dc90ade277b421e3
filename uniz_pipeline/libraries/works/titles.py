"""Normalise titles, surnames and identifiers, and measure how alike two titles are."""

import re
import unicodedata
from functools import lru_cache
from urllib.parse import unquote

LONGEST_TITLE = 2000  # characters that count; normalising a run of accents takes quadratic time
_ACCENTS = re.compile("[\u0300-\u036f\u00ad]")
_WORD = re.compile(r"[^\W_]+|(?<=\w)\++(?![\w+])")  # k-means++ is not k-means
_DOI = re.compile(r"10\.\d{4,9}/\S+")
_ARXIV = re.compile(
    r"(?:.*arxiv.*?)?(?:abs/)?(\d{4}\.\d{4,5}|(?<![a-z.-])[a-z-]+(?:\.[a-z]{2})?/\d{7})"
    r"(?:v\d+)?(?:\.pdf)?"
)
ARTICLES = frozenset(["a", "an", "the"])
_SMALL = ARTICLES | {"and", "of", "for", "in", "on", "to", "with", "via", "by"}
_LIGATURES = frozenset(["fi", "fl", "ff", "ffi", "ffl"])
_NUMERAL = re.compile(r"\d+|\++|\b[ivx]+\b")
SUFFIX = re.compile(r" (?:Jr|Sr|II|III|IV)\.?$")

Words = tuple[str, ...]


def all_words(text: str | None) -> Words:
    """Return a text's words, with no case or accents."""
    text = (text or "")[:LONGEST_TITLE]
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return tuple(_WORD.findall(text.casefold().replace("&", " and ")))


def words(text: str | None) -> Words:
    """Return a title's words, with no accents or leading article. Work ids are hashes of them."""
    found = all_words(text)
    return found[1:] if len(found) > 1 and found[0] in ARTICLES else found


def title_key(text: str | None) -> str:
    """Return a title's words run together, so that hyphens and line breaks do not matter."""
    return "".join(words(text))


@lru_cache(maxsize=100_000)
def surname(name: str) -> str:
    """Return a surname's last word, from `Laurens van der Maaten` or `van der Maaten, L.`."""
    found = words(SUFFIX.sub("", name.split(",")[0]))
    return found[-1] if found else ""


def identifiers(doi: str | None, arxiv: str | None) -> Words:
    """Return the ids as `doi:…` and `arxiv:…`, with no version. A DOI may give an arXiv id."""
    found = set()
    if doi and (match := _DOI.search(unquote(doi).lower())):
        if match[0].startswith("10.48550/"):
            arxiv = arxiv or match[0]
        else:
            found.add("doi:" + match[0].rstrip(".,;"))
    if arxiv and (match := _ARXIV.fullmatch(arxiv.strip().lower()[:200])):
        found.add("arxiv:" + match[1])
    return tuple(sorted(found))


def content_words(title: Words) -> Words:
    return tuple(word for word in title if word not in _SMALL)


def overlap(a: Words, b: Words) -> float:
    """Return the share of the shorter title's content words that the other has too."""
    first, second = set(content_words(a)), set(content_words(b))
    return len(first & second) / max(min(len(first), len(second)), 1)


def numerals(title: Words) -> list[str]:
    return _NUMERAL.findall(" ".join(title))


def is_typo(a: Words, b: Words) -> bool:
    """Return whether the titles differ by one letter, one swap or one lost ligature."""
    first, second = "".join(a), "".join(b)
    if abs(len(first) - len(second)) > 3:
        return False
    start = _shared_start(first, second)
    end = _shared_start(first[start:][::-1], second[start:][::-1])
    left, right = sorted((key[start : len(key) - end] for key in (first, second)), key=len)
    if not left and right in _LIGATURES:
        return True
    if len(right) > 1 and not (len(right) == 2 and left == right[::-1]):
        return False
    if numerals(a) != numerals(b):
        return False
    # A first letter or a short word carries meaning: asymmetric and symmetric, Q and V.
    one, other = _word_at(a, start), _word_at(b, start)
    plural = not left and right == "s"
    return plural or (min(len(one), len(other)) >= 4 and one[0] == other[0])


def _shared_start(a: str, b: str) -> int:
    shorter = min(len(a), len(b))
    return next((at for at in range(shorter) if a[at] != b[at]), shorter)


def _word_at(title: Words, position: int) -> str:
    for word in title:
        position -= len(word)
        if position < 0:
            return word
    return title[-1]
