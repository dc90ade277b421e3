"""The words of a person's name that are neither a given name nor a surname."""

import re

PARTICLES = frozenset(
    {"van", "von", "der", "den", "de", "del", "della", "di", "da", "do", "dos", "du", "la", "le"}
    | {"el", "al", "ten", "ter", "bin", "ben", "zu", "y", "e", "i", "af", "op", "des", "las"}
)
_INITIALS = re.compile(r"[^\W\d_](?:[.-]{1,2}[^\W\d_]){0,4}\.?")


def is_initials(word: str) -> bool:
    """Return whether a word is initials, such as A, A., A.B. or J.-p."""
    return word[:1].isupper() and bool(_INITIALS.fullmatch(word))
