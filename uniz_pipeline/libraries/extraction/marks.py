"""Find the citation marks in a paper's text, by trying each style of citation on it."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice

from uniz_pipeline.libraries.extraction.author_year import AuthorYearFinder
from uniz_pipeline.libraries.readers.paper import LONGEST_RANGE, Mark, Reference

MOST_MARKS = 20_000  # in a paper; a few characters can cite forty references

_SQUARE = re.compile(r"\[([^\[\]]{1,300})\](?: ?[\u2013-] ?\[(\d{1,4})\])?")
# The text layer of a scan has [4, 121 for [4, 12], and [ll] for [11].
_MISREAD = re.compile(
    r"\[ ?((?:[\dl]{1,3} ?[,-] ?){0,20}[\dl]{1,3})[1J](?=[.,;]? (?![^\[]{0,80}\]))"
)
_ELL = re.compile(r"(?<![^\W\dl])l(?![^\W\dl])")
_ANGLE = re.compile(r"(?<= )<(\d{1,3}(?:, ?\d{1,3}){0,9})>")  # as typewriters had no others
_ROUND = re.compile(r"\((\d[\d,;\u2013 -]{0,80})\)")
_SUPERSCRIPT = re.compile(r"\^\{([^{}]{1,80})\}|<sup>([^<>]{1,80})</sup>")
_NUMBERS = re.compile(r"(\d{1,4})(?: ?[\u2010-\u2015\u2212-]{1,2} ?(\d{1,4}))?")
_PREAMBLE = re.compile(r"(?:(?:see|also|e\.g\.|cf\.|i\.e\.|refs?\.),? ){1,3}", re.IGNORECASE)
_NOTE = re.compile(r"§|pp?\.|[A-Z][a-z]{1,11}\.? ?[A-Z]?\.?\d|[A-Z][a-z]{2,11}\.? [A-Z]+\b|inter ")

_OPERATOR = re.compile(r"[∈∉⊂⊆=\u00d7→←≤≥<>\u223c\u222a∩^_\\] ?$")
_BEFORE_VALUES = re.compile(
    r"\b(?:(?:interval|range|shape)s?(?: of| is| are| in)?|of (?:size|dimension|width)s?|set to"
    r"|(?:size|width|value|dimension)s? (?:of|is|are|in|from)|ranging (?:in|over)):? ?$"
)
_AFTER_VALUES = re.compile(r" ?[=\u00d7→←≤≥∈]")
_VARIABLE = re.compile(r"(?:(?<![\w.-])[^\W\d]|\b[a-z]{1,20}_\w{1,20}|\b(?:arr|array|shape))$")
_BEFORE_EQUATION = re.compile(
    r"(?:\b(?:eqn?s?|equations?|inequality|problem|steps?|conditions?|formula|case|property)\.?"
    r"|[,;:.=]|\b\w|^) ?$",
    re.IGNORECASE,
)
_BASE_OF_POWER = re.compile(
    r"(?:(?<![\w-])(?:[^\W\d]|[a-z]m|log|sin|cos)|(?<![A-Za-z\d-])\d+|[|}=+]|\b\w\)|^) ?$"
)
# Footnotes, equations and tuples are marked the same way, so these styles count only if they cite
# this share of the references.
_LEAST_SHARE = {"superscript": 0.3, "round": 0.5, "angle": 0.3}


def find_marks(texts: Sequence[str], references: Sequence[Reference]) -> list[list[Mark]]:
    """Return the marks of each text, in the style that cites the most references."""
    labels = _labels(references)
    keys = {_key(label): place for label, place in labels.items() if not label.isdecimal()}
    styles: dict[str, Callable[[str], Iterator[Mark]]] = {
        "square": partial(_square, labels=labels),
        "alpha": partial(_alpha, keys=keys),
        "author-year": AuthorYearFinder(references).find,
        "superscript": partial(_superscript, labels=labels),
        "round": partial(_round, labels=labels),
        "angle": partial(_angle, labels=labels),
    }
    is_labelled = 2 * sum(reference.label is not None for reference in references) > len(references)
    best: list[tuple[int, Mark]] = []
    most = 0.0
    for style, find in styles.items():
        found = ((place, mark) for place, text in enumerate(texts) for mark in find(text))
        marks = list(islice(found, MOST_MARKS))
        cited = float(len({mark.reference for _, mark in marks}))
        if cited < _LEAST_SHARE.get(style, 0) * len(references):
            continue
        if style != "author-year" and not is_labelled:
            is_credible = style == "square" and cited >= 0.3 * len(references)
            cited = cited / 2 if is_credible else 0
        if style == "round":
            cited /= 3
        if cited > most:
            best, most = marks, cited
        if most > 0.6 * len(references):
            break
    by_text: list[list[Mark]] = [[] for _ in texts]
    for place, mark in best:
        by_text[place].append(mark)
    return by_text


def _labels(references: Sequence[Reference]) -> dict[str, int]:
    """Map each label to its reference's index. An unlabelled one takes the next number."""
    labels = {ref.label: n for n, ref in reversed(list(enumerate(references))) if ref.label}
    number = 0
    for place, reference in enumerate(references):
        label = reference.label or str(number + 1)
        if label.isdecimal() and len(label) < 5:
            number = int(label)
            labels.setdefault(str(number), place)
    return labels


def _numbers(text: str) -> list[int]:
    """Return the numbers of `1, 3-5` or `see 4, Theorem 2`; none if it is anything else."""
    if preamble := _PREAMBLE.match(text):
        text = text[preamble.end() :]
    numbers: list[int] = []
    for part in re.split("[,;]", text):
        if not (found := _NUMBERS.fullmatch(part.strip())):
            return numbers if _NOTE.match(part.strip()) else []
        first, last = int(found[1]), int(found[2] or found[1])
        if found[1][0] == "0" or not first <= last <= first + LONGEST_RANGE:
            return []
        numbers += range(first, last + 1)
    return numbers


def _marks(found: re.Match[str], numbers: list[int], labels: dict[str, int]) -> Iterator[Mark]:
    known = [labels[str(number)] for number in dict.fromkeys(numbers) if str(number) in labels]
    # A long list is still a citation if a few of its numbers are not among the references.
    if 3 * len(known) >= 2 * len(numbers):
        yield from (Mark(found.start(), found.end(), place) for place in known)


def _before(found: re.Match[str]) -> str:
    return found.string[max(found.start() - 24, 0) : found.start()]


def _square(text: str, labels: dict[str, int]) -> Iterator[Mark]:
    for found in chain(_SQUARE.finditer(text), _MISREAD.finditer(text)):
        listed = "-".join(filter(None, found.groups()))
        numbers = [] if listed == "l" else _numbers(_ELL.sub("1", listed))  # [l] is an index
        if numbers and not _is_mathematics(found, numbers):
            yield from _marks(found, numbers, labels)


def _is_mathematics(found: re.Match[str], numbers: list[int]) -> bool:
    """Return whether numbers in square brackets are an interval, an index or a vector."""
    before = _before(found)
    if _VARIABLE.search(before) or _AFTER_VALUES.match(found.string, found.end()):
        return True
    if _OPERATOR.search(before):
        return True
    if len(numbers) == 1:
        return False
    if _BEFORE_VALUES.search(before) or ("," in found[1] and len(set(numbers)) == 1):
        return True
    # TeX's mathematics leaves a space before a comma, and its citations do not.
    is_spaced = " ," in found[1] and not found[1].startswith(" ") and len(numbers) == 2
    return is_spaced or all(number >= 16 and number.bit_count() == 1 for number in numbers)


def _round(text: str, labels: dict[str, int]) -> Iterator[Mark]:
    for found in _ROUND.finditer(text):
        if _before(found).endswith(" ") and not _BEFORE_EQUATION.search(_before(found)):
            yield from _marks(found, _numbers(found[1]), labels)


def _angle(text: str, labels: dict[str, int]) -> Iterator[Mark]:
    for found in _ANGLE.finditer(text):
        yield from _marks(found, _numbers(found[1]), labels)


def _superscript(text: str, labels: dict[str, int]) -> Iterator[Mark]:
    for found in _SUPERSCRIPT.finditer(text):
        if not _BASE_OF_POWER.search(_before(found)):
            yield from _marks(found, _numbers((found[1] or found[2]).strip("[]()")), labels)


def _key(label: str) -> str:
    """Return a label's letters and digits, so that ABC+19 and ABC^{+}19 are one label."""
    return "".join(filter(str.isalnum, re.sub("</?sup>", "", label)))


def _alpha(text: str, keys: dict[str, int]) -> Iterator[Mark]:
    for found in _SQUARE.finditer(text) if keys else ():
        cited = dict.fromkeys(map(_key, re.split("[,;]", _PREAMBLE.sub("", found[1]))))
        yield from (Mark(found.start(), found.end(), keys[key]) for key in cited if key in keys)
