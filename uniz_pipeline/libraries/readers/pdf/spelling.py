"""Repair what typesetting did to words: ligatures, detached accents and hyphenation."""

import re
import unicodedata
from collections.abc import Iterable

# One character for each ligature. Those that Unicode lacks get the codes that it keeps for a
# program's own use.
LIGATURES = {unicodedata.normalize("NFKC", chr(code)): chr(code) for code in range(0xFB00, 0xFB06)}
LIGATURES |= {name: chr(code) for code, name in enumerate(["ft", "tt", "ti", "Th", "Qu"], 0xFDD0)}
_SPELLED = {ord(letter): name for name, letter in LIGATURES.items()} | {0xFB06: "st"}
_UNPRINTABLE = dict.fromkeys([*range(32), *range(127, 160), *range(0xE000, 0xF900), 0xFFFE, 0xFFFF])
_CHARACTERS = {**_UNPRINTABLE, **_SPELLED, 0xAD: "-", 0x2010: "-", 0xA0: " "}
# Look-alikes that glyph names lead to, and the top pieces of tall brackets in private codes.
_CHARACTERS |= {0xB5: "\u03bc", 0x2206: "\u0394"}
_CHARACTERS |= dict(zip([0xF8EB, 0xF8F6, 0xF8EE, 0xF8F9, 0xF8F1, 0xF8FC], "()[]{}", strict=True))
# TeX strikes a relation out with a slash that comes before it, and builds some arrows of two parts.
_NEGATED = re.compile(r"\u0338 ?([^\w\s])|/ ?(\u2208)|(\u2208) ?/")
_MAPS_TO = re.compile("\u21a6 ?\u2212?\u2192")
# TeX's fonts, where they lack a Unicode map, give ligatures as control codes.
CODED = dict(
    zip(
        "\x1b\x1c\x1d\x1e\x1f\x0b\x0c\x0e\x0f",
        ["ff", "fi", "fl", "ffi", "ffl", "ff", "fi", "ffi", "ffl"],
        strict=True,
    )
)
_CODED_LIGATURE = re.compile(
    r"(?<=[A-Za-z])[\x0b\x0c\x0e\x0f\x1b-\x1f](?=[a-z])|[\x0c\x1c\x1d](?=[a-z]{2})|(?<=[a-z])\x1b"
)
# The combining form of each accent that stands alone. Unicode decomposes all but the last four.
_DECOMPOSABLE = "\u00b4\u00a8\u02dc\u02d8\u02dd\u02da\u02d9\u00af\u00b8\u02db"
ACCENTS = {accent: unicodedata.normalize("NFKD", accent)[1] for accent in _DECOMPOSABLE}
ACCENTS |= {"`": "\u0300", "\u02c6": "\u0302", "\u02c7": "\u030c", "\u20d7": "\u20d7"}
_LONGEST_LINE = 5000  # characters; normalising a long run of accents takes quadratic time
_PUNCTUATION = ".,;:()[]\"'?!\u201c\u201d"


def mend(text: str) -> str:
    """Return the text with ligatures spelled out, accents composed and control codes removed."""
    if text.isascii() and text.isprintable():
        return text
    text = text[:_LONGEST_LINE].encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    text = _CODED_LIGATURE.sub(lambda found: CODED[found[0]], text)
    text = _MAPS_TO.sub("\u21a6", _NEGATED.sub("\\1\\2\\3\u0338", text.translate(_CHARACTERS)))
    return " ".join(unicodedata.normalize("NFC", text).split()).replace(" \u2032", "\u2032")


class LineJoiner:
    """A function that joins a paper's lines, and decides which hyphens at their ends to remove.

    It looks at how the rest of the paper spells each word: with the hyphen, or without.
    """

    def __init__(self, lines: Iterable[str]) -> None:
        self._words = {word.strip(_PUNCTUATION) for word in set(" ".join(lines).lower().split())}

    def __call__(self, lines: Iterable[str]) -> str:
        parts: list[str] = []
        for line in lines:
            if parts:
                parts[-1] = self._ending(parts[-1], line)
            parts.append(line)
        return "".join(parts)

    def _ending(self, line: str, following: str) -> str:
        last, first = line.rpartition(" ")[2], following.partition(" ")[0]
        address = "://" in last or last.startswith(("10.", "doi:", "www."))
        if address and last[-1] in "/-_." and not first[:1].isupper():
            return line
        if last.endswith(("http:", "https:", "://")) or (
            address and last[-1] == "/" and "/" in first
        ):
            return line
        if len(last) < 2 or last[-1] not in "-\u2013":
            return line + " "
        if last[-1] != "-" or not last[-2].isalpha():
            return line
        head, tail = last[:-1].strip(_PUNCTUATION).lower(), first.strip(_PUNCTUATION).lower()
        if head + tail in self._words:
            return line[:-1]
        broken = first[:1].islower() or (last.isupper() and first.isupper())
        return line[:-1] if broken and f"{head}-{tail}" not in self._words else line
