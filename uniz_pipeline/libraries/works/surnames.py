"""Find the surnames in a list of authors, and normalise them for comparison."""

import re
import unicodedata
from functools import lru_cache

# The words of a name that are neither a given name nor a surname.
PARTICLES = frozenset(
    {"van", "von", "der", "den", "de", "del", "della", "di", "da", "do", "dos", "du", "la", "le"}
    | {"el", "al", "ten", "ter", "bin", "ben", "zu", "y", "e", "i", "af", "op", "des", "las"}
)
_INITIALS = re.compile(r"[^\W\d_](?:[.-]{1,2}[^\W\d_]){0,4}\.?")

# Text taken from a PDF often has an accent before its letter, as a character of its own.
_LOOSE_ACCENT = re.compile(r"[\u00a8\u00af\u00b4\u00b8\u02c6\u02c7\u02d8-\u02dd] ?|(?<=\w)` ")
_LETTERS = str.maketrans({"\u0131": "i", "ł": "l", "ø": "o", "đ": "d", "ß": "ss", "æ": "ae"})
_SEPARATOR = re.compile(r"[,;&]|\band\b")
_OTHERS = re.compile(r"\bet\.? al\b\.?|\bothers\b|\((?:[Ee]ds?|[Ee]ditors?)\.?\)|\beditors?\b")
_LONGEST_NAME = 200  # normalising a long run of accents takes quadratic time
_SUFFIXES = frozenset({"Jr", "Sr", "II", "III", "IV"})


def is_initials(word: str) -> bool:
    """Return whether a word is initials, such as A, A., A.B. or J.-p."""
    return word[:1].isupper() and bool(_INITIALS.fullmatch(word))


def without_loose_accents(text: str) -> str:
    return _LOOSE_ACCENT.sub("", text)


@lru_cache(maxsize=8192)
def fold(name: str) -> str:
    """Return a name's letters in lower case, with no accents."""
    letters = unicodedata.normalize("NFKD", name[:_LONGEST_NAME].lower().translate(_LETTERS))
    return "".join(filter(str.isalpha, letters))


def is_name(text: str) -> bool:
    """Return whether a piece of a reference between two commas can be one or two people."""
    for person in _SEPARATOR.split(_OTHERS.sub("", text)):
        words = [word for word in person.split() if word not in PARTICLES]
        if sum(not is_initials(word) for word in words) > 5 or ":" in person:
            return False
        if sum(word.islower() for word in words) > (len(words) < 3):
            return False
    return True


def surnames(authors: str) -> list[str]:
    """Return the surnames in `A. Smith and Bo Li`, `Smith, A., Li, B.` or `Smith A, Li B`."""
    people = [part.split() for part in _SEPARATOR.split(_OTHERS.sub("", authors))]
    people = [[word for word in words if word.strip(".") not in _SUFFIXES] for words in people]
    people = [words for words in people if words]
    # Smith, John, and Bo Li
    is_inverted = len(people) > 1 and len(people[0]) == 1 and f"{people[0][0]}," in authors[:40]
    if is_inverted and all(len(word) == 1 or is_initials(word) for word in people[1][1:]):
        del people[1]
    found = []
    for words in people:
        full = [word.strip(".()*") for word in words if not is_initials(word)]
        if len(words) > 1 and len(full) == len(words) and full[-1].isupper() and len(full[-1]) < 4:
            full.pop()
        if full and full[-1] and full[-1] not in PARTICLES:
            found.append(full[-1])
    return found
