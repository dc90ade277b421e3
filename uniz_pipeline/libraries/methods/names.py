"""Tell what looks like a method's name, and when two names are the same."""

import re
from collections.abc import Sequence

from uniz_pipeline.libraries.works.titles import ARTICLES, all_words

LONGEST_NAME = 6  # words
# A word of a name may hold hyphens, slashes and a version: ViT-B/16, Qwen2.5, k-means++, A*.
WORD = (
    r"[^\W_](?:[^\W_]|[-\u2010\u2013/_](?=[^\W_])|\.(?=\d)| ?& ?(?=[A-Z])|['\u2019]s\b)*+[+*]{0,2}"
)
# What follows a name to say what kind of thing it is.
_KINDS = """
algorithm approach architecture backbone baseline family framework heuristic method model optimiser
optimizer paradigm procedure protocol scheme series strategy system technique variant
"""
KINDS = frozenset(_KINDS.split())

split_name = re.compile(WORD).findall
split_parts = re.compile(r"[A-Z]+s?(?![a-z])|[^\W\d_][^\WA-Z\d_]*|\d+").findall  # Layer, Drop

_COINED = re.compile(
    r"[^\W\d_][A-Z]|[^\W\d_][-\u2010]?\d|\d[^\W\d_]{2}|[A-Z]\d|\w[+*]|\b[A-Z]-[A-Z]"
)
_NO_NAME = re.compile(
    r"\b(?:al|based)$|^(?:v|[a-z]\.)?[\d.]+$|"  # authors, a version alone, or an appendix
    r"(?<!-)\b(?:algorithm|appendix|assumption|chapter|corollary|definition|equation|example|figure|"
    r"lemma|page|proposition|refs?|remark|rfc|section|table|theorem)(?: [a-z]?[\d.]*)?$|"
    r"\b(?:problems?|university|prize)$|"
    r"[\u3040-\u30ff\u3400-\u9fff]|"  # Chinese and Japanese have no spaces, so a word is a clause
    r" (?:considered|explained|made|meets|revisited)\b",  # the title of a paper on a method
    re.IGNORECASE,
)
_NO_LETTER = re.compile(r"[\W_]")
_SMALL = frozenset(["a", "an", "and", "by", "for", "from", "in", "of", "on", "the", "to", "with"])


def name_key(name: str) -> str:
    """Return what the spellings of a name share: no case, accents, spaces, hyphens or plural."""
    key = _letters(name)
    is_plural = name.endswith("s") and len(key) > 3 and not key.endswith("ss")
    return key[:-1] if is_plural else key


def is_spelled_in(name: str, title: str) -> bool:
    return name_key(name) in _letters(title)


def _letters(text: str) -> str:
    """Run a text's words together. Unlike a title's key, this tells A-Net and Net* from Net."""
    return "".join(all_words(text.replace("*", " star")))


def typed_keys(text: str) -> list[str]:
    """Return the keys that a typed name may stand for, the most literal first."""
    parts = text.split()
    forms = (parts, without_article(parts))
    names = [" ".join(name) for form in forms for name in (form, without_kind(form))]
    keys = (name_key(case) for name in names for case in (name.upper(), name.lower()))
    return list(dict.fromkeys(filter(None, keys)))


def is_coined(word: str) -> bool:
    """Return whether a word is spelled as no ordinary word is: LoRA, node2vec, GPT-3."""
    return bool(_COINED.search(word))


def is_no_name(text: str) -> bool:
    """Return whether words are of authors, a paper's part or title, a problem, a place or prose."""
    return bool(_NO_NAME.search(text))


def is_proper(word: str) -> bool:
    return word[0].isupper() or is_coined(word)


def without_article(name: Sequence[str]) -> Sequence[str]:
    return name[1:] if len(name) > 1 and name[0].lower() in ARTICLES else name


def without_kind(name: Sequence[str]) -> Sequence[str]:
    """Return the words of a name without a last one such as `algorithm`."""
    while len(name) > 1 and name[-1].lower().removesuffix("s") in KINDS:
        name = name[:-1]
    return name


def abbreviates(short: str, long: str) -> bool:
    """Return whether `short` is made of the starts of the words of `long`, as ViT or SimCLR is."""
    letters = _NO_LETTER.sub("", short.removesuffix("s")).lower()
    rest = iter(long.lower())
    if not all(letter in rest for letter in letters):  # a quick test, which most phrases fail
        return False
    parts = [part.lower() for part in split_parts(long)]
    if len(parts) < 2 or not 2 <= len(letters) <= 12 or len(letters) * 3 > len(long) * 2:
        return False
    is_version = "".join(parts).startswith(letters) or parts[1].isdigit()  # GPT-4 and GPT-4 Turbo
    if letters[0] != parts[0][0] or is_version:
        return False
    reached = {0}  # how many of the letters the words so far can spell
    for number, part in enumerate(parts):
        starts = (part[:length] for length in range(1, len(part) + 1))
        further = {at + len(s) for s in starts for at in reached if letters.startswith(s, at)}
        reached = further | reached if number and (part in _SMALL or part.isdigit()) else further
    return len(letters) in reached


def long_form(short: str, before: Sequence[str]) -> str | None:
    """Return the fewest last words of `before` that an abbreviation stands for."""
    counts = range(1, min(len(before), 9) + 1)
    phrases = (" ".join(before[-n:]) for n in counts if before[-n][0].lower() == short[0].lower())
    return next((phrase for phrase in phrases if abbreviates(short, phrase)), None)
