"""Read the authors' names from the lines under a title, among affiliations and addresses."""

import re
from collections import Counter
from collections.abc import Container
from dataclasses import replace
from itertools import pairwise

from uniz_pipeline.libraries.readers.front_matter import as_authors, find_people, names_no_person
from uniz_pipeline.libraries.readers.pdf.page import Line, rows
from uniz_pipeline.libraries.works.surnames import is_initials

_LIST = re.compile(r"[,;&\u00b7\u2022]|\b(?:and|AND)\b")
_LAST_PART = re.compile(r"(?:[,;&\u00b7]|\b(?:and|AND)) ([^\W\d_][\w .'\u2019-]{0,40})$")
_FIRST_WORD_ALONE = re.compile(r"[^\W\d_][\w'\u2019-]{1,30}(?:$|[,;^*\u2217\u2020\d]| and )")
_HOST = re.compile(r"@([a-z]{3,40})\.")
_LEAD = re.compile(r"(?:[Bb]y|BY|Authors?(?:\(s\))? ?:) ")
_MARKED_AFFILIATION = re.compile(r"(?:\d{1,2}|[*\u2217\u2020\u2021\u00a7]) ?[^\W\d_a-z]")
_LETTER_MARK = re.compile(r"([a-h]) ?[^\W\d_a-z]")
# A town before its state or postcode, or a street after its number.
_ADDRESS = re.compile(r"\d{4}|^\d{2,} |, [A-Z]{2}\b(?! [A-Z][a-z])")


def read_authors(lines: list[Line], common: Container[str]) -> list[str]:
    """Return the names in the first name's type, since affiliations mostly differ from it.

    `common` has the words that the paper also writes in lower case, as it would no name.
    """
    lines = _unwrapped(_whole_rows([_with_commas(line) for line in lines]))
    repeats = Counter(line.text for line in lines)
    names: list[str] = []
    named: list[Line] = []
    others: list[Line] = []
    for line in lines:
        found = _people(line.text, common) if repeats[line.text] == 1 else []
        if named and not _is_alike(line, named[0]):
            continue
        # An affiliation runs on in the lines under its first.
        if found and not (named and any(_is_over(other, line) for other in others)):
            names += found
            named.append(line)
        elif "@" not in line.text and len(line.text) > 3:
            others.append(line)
    marks = {mark[1] for line in lines if (mark := _LETTER_MARK.match(line.text))}
    # The raised letters that lead to affiliations have run into the surnames.
    is_apart = any(re.search(r"\w [a-h](?:,|$)", line.text) for line in named)
    if "a" in marks and not is_apart and all(name[-1] in marks for name in names):
        names = [name[:-1] for name in names]
    return as_authors(names)


def _people(text: str, common: Container[str]) -> list[str]:
    if lead := _LEAD.match(text):
        text = text[lead.end() :]
    if _MARKED_AFFILIATION.match(text) and not _LIST.search(text):
        return []
    # Each name may have its affiliation after it, up to a semicolon.
    names = [name for part in text.split("; ") for name in find_people(part) if name.count(" ") < 5]
    if len(names) == 1 and _ADDRESS.search(text) and not re.search(r"[@\[(]|\d-\d", text):
        return [] if text.count(",") < 2 or names_no_person(text.split(",")[0]) else names
    return [] if all(_is_phrase(name, common) for name in names) else names


def _is_phrase(name: str, common: Container[str]) -> bool:
    words = name.lower().split()
    return words[0] == "the" or sum(len(word) > 3 and word in common for word in words) > 1


def _is_alike(line: Line, first: Line) -> bool:
    """Return whether two lines start in the same type."""
    is_italic = [bool(each.words) and each.words[0].font.italic for each in (line, first)]
    return (
        abs(line.size - first.size) < 0.05 * first.size
        and line.starts_bold == first.starts_bold
        and is_italic[0] == is_italic[1]
    )


def _is_over(upper: Line, lower: Line) -> bool:
    is_aligned = upper.left < lower.right and lower.left < upper.right
    return is_aligned and 2 < lower.baseline - upper.baseline < 1.5 * lower.size


def _with_commas(line: Line) -> Line:
    """Put commas between names that only wider spaces set apart."""
    gaps = [after.left - before.right for before, after in pairwise(line.words)]
    words = line.text.split()
    if len(gaps) < 3 or len(words) != len(line.words) or _LIST.search(line.text):
        return line
    wide = max(1.7 * min(gaps), 0.45 * line.size)
    spaced = (word + "," * (gap > wide) for word, gap in zip(words, [*gaps, 0], strict=True))
    text = " ".join(spaced)
    return replace(line, text=text) if len(find_people(text)) > 1 else line


def _whole_rows(lines: list[Line]) -> list[Line]:
    """Join the lines between which a wide space breaks a name."""
    whole: list[Line] = []
    for line in lines:
        if whole and _may_join(whole[-1], line) and _is_cut(whole[-1], line):
            whole[-1:] = rows([whole[-1], line])
        else:
            whole.append(line)
    return whole


def _unwrapped(lines: list[Line]) -> list[Line]:
    """Join the lines between which the end of a row breaks a name."""
    # An employer may be one word, which the addresses give away.
    hosts = set(_HOST.findall(" ".join(line.text.lower() for line in lines)))
    whole: list[Line] = []
    for line in lines:
        last = whole[-1] if whole else line
        is_under = 0.3 * last.size < line.baseline - last.baseline < 1.9 * last.size
        may_join = is_under and _may_join(last, line) and line.text.lower() not in hosts
        if may_join and _wraps(last.text, line.text):
            is_broken = last.text.endswith("-") and line.text[0].islower()
            text = last.text[:-1] + line.text if is_broken else f"{last.text} {line.text}"
            whole[-1] = replace(last, text=text, baseline=line.baseline)
        else:
            whole.append(line)
    return whole


def _may_join(first: Line, second: Line) -> bool:
    return abs(second.size - first.size) <= 0.05 * first.size and "@" not in second.text


def _is_cut(left: Line, right: Line) -> bool:
    if abs(right.baseline - left.baseline) >= 0.3 * left.size:
        return False
    if not 0 < right.left - left.right < 2.5 * left.size or left.text[-1] in ",;":
        return False
    first = _FIRST_WORD_ALONE.match(right.text)
    return _is_half_a_name(_LIST.split(left.text)[-1]) or bool(first and first[0] != "and")


def _wraps(upper: str, lower: str) -> bool:
    last = _LAST_PART.search(upper)
    if not last or len(find_people(upper)) < 2 or names_no_person(_LIST.split(lower)[0]):
        return False
    if _is_half_a_name(last[1]):
        return True
    # A word alone is the end of a long name, unless it opens an affiliation.
    is_affiliation = names_no_person(lower) and not find_people(lower)
    return _FIRST_WORD_ALONE.match(lower) is not None and not is_affiliation


def _is_half_a_name(text: str) -> bool:
    words = text.split()
    return bool(words) and words[0][0].isupper() and (len(words) == 1 or is_initials(words[-1]))
