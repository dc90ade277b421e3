"""Tell the text of a reference from other text, by its names, years, venues and page numbers."""

import re
from collections.abc import Sequence

from uniz_pipeline.libraries.readers.pdf.page import Line
from uniz_pipeline.libraries.readers.wording import YEAR

MOST_MISSED = 5  # labels in a row that may be unreadable

_NAME = r"[^\W\d_a-z][\w'\u2019-]{1,30}"
_INITIAL = r"[^\W\d_a-z]\."
# Fewer than a name may have: "do" or "ten" more often opens a line of prose.
LEADING_PARTICLES = r"(?:(?:v[ao]n|de[nr]?|d[ai]|l[ae]) ){0,2}"
# A. Moss; Moss, A.; Moss AB,; Moss, Ann; Ann Moss, or Ann B. Moss.
OPENS_WITH_NAME = re.compile(
    rf"{LEADING_PARTICLES}(?:(?:{_INITIAL}[ -]?){{1,3}}{_NAME}"
    rf"|{_NAME},? {_INITIAL}|{_NAME} [A-Z]{{1,3}}(?:[,.]| \()|{_NAME}, {_NAME}(?:[.,]| {_INITIAL})"
    rf"|{_NAME} (?:{_INITIAL} ){{0,2}}{_NAME}(?:[,.]| and ))"
)
_SIGN = re.compile(
    rf"(?<![\w.]){_INITIAL}[ ,]|\d ?[-\u2013]{{1,2}} ?\d|\d\(\d|https?:|www\."
    r"|[ (](?:19|20)\d\d[a-z]?\)?[.,;]"
    r"|\b(?:pp|[Vv]ol|Proc|Trans|[Ee]ds?)\.|\b(?:Proceedings|Journal|Conference|Press|arXiv|doi)"
)
_MATHS_OR_CITATION = re.compile(
    r" = |[\u2200-\u22ff]|\d{4}[a-z]?[;\]] |et al\.,? [(\[]?\d{4}[);\]]"
)
_KEY = re.compile(r"\[[^\[\]]{1,60}\] ")
_WORD_OR_YEAR = re.compile(r"\w{4}")
_SMALL_WORD = re.compile(r" (?:is|are|was|were|we|that|this|which|be|has|have|his|her) ", re.I)


def has_signs(text: str) -> bool:
    """Return whether text has initials, a date, pages or a venue, and is no sentence."""
    return _SIGN.search(text) is not None and not is_sentence(text)


def is_sentence(text: str) -> bool:
    """Return whether text is thick with the verbs and pronouns that titles seldom have."""
    return len(_SMALL_WORD.findall(text)) > len(text) / 120


def weigh(line: Line) -> float:
    """Return how far a line speaks for being in a list of references, or against it."""
    key = _KEY.match(line.text)
    text = line.text[key.end() if key else 0 :]
    if _MATHS_OR_CITATION.search(text) or is_sentence(text) or not _WORD_OR_YEAR.search(text):
        return -1.5
    return 1 if _SIGN.search(text) or OPENS_WITH_NAME.match(text) else -0.4


def opens_entry(text: str) -> bool:
    """Return whether text starts with a key in brackets, or with a name."""
    return bool(_KEY.match(text) or OPENS_WITH_NAME.match(text))


def read_as_references(lines: Sequence[Line]) -> bool:
    """Return whether most of some lines have the signs of references, and some have years."""
    signs = sum(has_signs(line.text) for line in lines)
    return signs > 0.55 * len(lines) and count_dated(lines) > len(lines) / 8


def count_dated(lines: Sequence[Line]) -> int:
    return sum(YEAR.search(line.text) is not None for line in lines)
