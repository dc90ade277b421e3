"""Split text into sentences, and tell which of them cite an algorithm by the paper's rule."""

import re
from collections.abc import Sequence

import polars as pl

# A stop, what closes it (quotes, brackets, a superscript), and then no lower-case letter.
_STOP = re.compile(r"[.!?][\"'\u201d\u2019)\]]{0,3}(?:\^\{[^{}]{1,60}\})? (?=[^\sa-z,;:.)\]])")
_LAST_WORD = re.compile(r"[^\s(\[{]*$")
_ABBREVIATION = re.compile(
    r"e\.?g|i\.e|c\.?f|vs?|viz|resp|approx|ca|incl|w\.r\.t|s\.t|a\.k\.a|i\.i\.d|w\.l\.o\.g|w\.h?\.?p"
    r"|figs?|eqn?s?|secs?|sect|algs?|algo|tab|thms?|lem|prop|cor|defn?|appx?|ch|chap|refs?"
    r"|nos?|vol|pp?|dr|prof|mrs?|st|jr|suppl?",
    re.IGNORECASE,
)
_INITIALS = re.compile(r"(?:[A-Z]\.-?){0,3}[A-Z]")
_OPENER = re.compile(
    r"(?:The|This|These|That|We|Our|In|It|Its|For|Then|Thus|Hence|However|Here|If|Let|As|To|A|An"
    r"|They|Their|There|When|While|Since|By|Note|Finally|Moreover|Therefore|Each|On|With),? "
)
_NUMBERED_THING = re.compile(r"(?:Appendix|Section|Table|Figure|Algorithm|Assumption) $")


def split_sentences(text: str) -> list[tuple[int, int]]:
    """Return the start and end of each sentence of a paragraph."""
    spans, start = [], 0
    for stop in _STOP.finditer(text):
        if text[stop.start()] != "." or _ends_sentence(text, stop.start(), stop.end()):
            spans.append((start, stop.end() - 1))
            start = stop.end()
    if text[start:].strip():
        spans.append((start, len(text)))
    return spans


def _ends_sentence(text: str, stop: int, following: int) -> bool:
    near = max(stop - 24, 0)
    last = _LAST_WORD.search(text, max(near, text.rfind(" ", near, stop)), stop)
    word = last[0] if last else ""
    if word in ("al", "etc") or _ABBREVIATION.fullmatch(word):
        return bool(_OPENER.match(text, following)) and word.lower() not in ("e.g", "i.e", "cf")
    if _INITIALS.fullmatch(word):
        return bool(
            _OPENER.match(text, following) or _NUMBERED_THING.search(text, near, stop - len(word))
        )
    # A formula that was set with spaces: 0 . 5, or x 1 , . . . x n
    return bool(word) or not (text[following].isdigit() or text.endswith(". ", 0, stop))


def cites_algorithm(keywords: Sequence[str]) -> pl.Expr:
    """Return an expression that is true where `sentence` holds a keyword or its plural."""
    forms = [form for keyword in keywords if keyword.strip() for form in _forms(keyword)]
    if not forms:
        return pl.col("sentence").is_null() & pl.lit(False)
    words = "|".join(pl.escape_regex(form) for form in forms)
    return pl.col("sentence").str.contains(rf"(?i)\b{{start-half}}(?:{words})\b{{end-half}}")


def _forms(keyword: str) -> list[str]:
    word = " ".join(keyword.lower().split())
    if word.endswith("y"):
        return [word, f"{word}s", f"{word[:-1]}ies"]
    return [word, f"{word}es" if word.endswith(("s", "x", "z", "ch", "sh")) else f"{word}s"]
