"""Detect a file's encoding with charset-normalizer.

It is shown only the words that are not ASCII. Given a whole table, which is mostly ids and
punctuation, it often guesses wrong.
"""

import itertools
import math
import re

import charset_normalizer

from uniz_pipeline.errors import InputError

_WIDE = ["utf_16", "utf_16_le", "utf_16_be"]
_NARROW = ["utf_8", "cp1252", "gb18030"]
_SAMPLE_WORDS = 500
_SHORT_SAMPLE = 64  # bytes; most of the library's tests pass over a shorter one
_FEW_WORDS = 20  # bytes
_UNTIDY = 0.2  # the library's default threshold


def is_wide(data: bytes) -> bool:
    """Return whether the bytes look like UTF-16, where each separator and digit has a zero byte."""
    zeros, lines = data.count(0, 0, 4096), data.count(b"\n", 0, 4096)
    return zeros >= max(2, lines) or data.startswith((b"\xff\xfe", b"\xfe\xff"))


def detect(data: bytes) -> str:
    """Return the name of the codec for these bytes. Valid UTF-8 is always taken for UTF-8."""
    candidates, sample = (_WIDE, _opening(data)) if is_wide(data) else (_NARROW, _words(data))
    repeats = 1 + _SHORT_SAMPLE // max(len(sample), 1) if candidates is _NARROW else 1
    # Tables are mostly ids and punctuation: rule out nothing as untidy.
    matches = charset_normalizer.from_bytes(
        b" ".join([sample] * repeats),
        cp_isolation=candidates,
        steps=128,
        threshold=math.inf,
        preemptive_behaviour=False,
    )
    if not matches:
        raise InputError("it is not text in UTF-8, UTF-16, cp1252 or GB18030. Set `encoding`.")
    best = min(matches, key=lambda match: match.encoding != "utf_8")
    if len(sample) <= _FEW_WORDS and len(matches) > 1 and _may_be_accents(best):
        raise InputError(
            "it has too few words to tell cp1252 from GB18030. Save it as UTF-8, or set `encoding`."
        )
    return best.encoding


def _may_be_accents(match: charset_normalizer.CharsetMatch) -> bool:
    """Return whether a match for GB18030 may be cp1252, whose accents also spell rare Chinese."""
    has_latin = re.search(rb"[A-Za-z]", match.raw) is not None
    return match.encoding == "gb18030" and match.chaos >= _UNTIDY and has_latin


def _opening(data: bytes) -> bytes:
    """Return the start of UTF-16 data, cut between two characters."""
    # Two ASCII bytes at an even offset end a character.
    ends = range(min(len(data), 16_384) & ~1, 0, -2)
    return data[: next((n for n in ends if data[n - 2 : n].isascii()), len(data))]


def _words(data: bytes) -> bytes:
    """Return the words that are not ASCII, which would go unnoticed among many ids and URLs."""
    # No byte below 0x30 is part of a longer character in any encoding that is tried.
    found = itertools.islice(re.finditer(rb"[\x80-\xff][\x30-\xff]*", data), _SAMPLE_WORDS)
    words = (
        re.split(rb"[^A-Za-z]", data[max(word.start() - 12, 0) : word.start()])[-1] + word[0]
        for word in found
    )
    return b" ".join(dict.fromkeys(words))
