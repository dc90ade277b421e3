"""Recognise a PDF's headings, and separate its lists of references from the running text."""

import re
from dataclasses import replace
from itertools import pairwise

from uniz_pipeline.libraries.readers.pdf.page import Line
from uniz_pipeline.libraries.readers.pdf.reference_signs import (
    LEADING_PARTICLES,
    MOST_MISSED,
    count_dated,
    opens_entry,
    read_as_references,
    weigh,
)
from uniz_pipeline.libraries.readers.wording import (
    REFERENCES,
    SECTION_NAME,
    SECTION_NUMBER,
    THEOREM,
)

_NUMBER = re.compile(rf"(?:(?:Appendix|APPENDIX) [A-Z\d]{{1,2}}[.:]?|{SECTION_NUMBER}) (?=[^\W\d])")
_NAMED = re.compile(SECTION_NAME, re.I)
_REFERENCES = re.compile(
    rf"\W?(?:\d{{1,2}}(?:\.0?)?|[IVX]{{1,5}}\.|[A-Z]\.?)??(?i:{REFERENCES})\W?"
)
_WORD = re.compile(r"[^\W\d_]{4}")
_ENTRIES = (
    re.compile(r"\[(\d{1,3})\] ?"),
    re.compile(rf"\(?(\d{{1,3}})[.)]? ?(?={LEADING_PARTICLES}[^\W\d_a-z])"),
)
_RUN_IN = re.compile(r"(?:References|REFERENCES)[:.]? (?=\[1\]|1\. )")
_AHEAD = 12  # lines that show whether a list goes on
_LONGEST_FLOAT = 200  # lines of tables and boxes that may interrupt a numbered list
_MOST_RUNS = 40  # lines numbered 1 that are tried as the start of a list
_STATEMENT = re.compile(rf"{THEOREM.pattern} ?[\d.]")


def heading(line: Line, size: float) -> str | None:
    """Return the name of the section that a line opens, if any. `size` is the body text's."""
    text = line.text
    if len(text) > 100 or line.size < 0.75 * size or not _WORD.search(text):
        return None
    number = _NUMBER.match(text)
    name = text[number.end() :] if number else text
    if _NAMED.fullmatch(name) and name[0].isupper():
        return name
    if name[0].islower() or _STATEMENT.match(text) or "=" in text or text.endswith(","):
        return None
    large = line.size > 1.12 * size
    if number:
        capitals = name.isupper() and "." not in name and "," not in name and len(name) > 5
        initial = text[0].isalpha() and text[1:3] == ". " and "," in name
        return name if (line.bold and not initial) or large or capitals else None
    words = name[:3].isalpha() and not name.endswith(".")
    stressed = line.bold and (line.size > 1.04 * size or name.isupper())
    return name if words and (large or stressed) else None


def locate_references(lines: list[Line], size: float) -> tuple[list[Line], list[list[Line]]]:
    """Return the running text, and each list of references: a supplement may have its own."""
    lists: list[list[Line]] = []
    taken: set[Line] = set()
    starts = [
        at
        for at, line in enumerate(lines)
        if _is_references_heading(line) or (line.bold and _is_longer_heading(lines, at))
    ]
    reached = -1
    for start, limit in pairwise([*starts, len(lines)]):
        under = lines[start + 1 : limit]
        if run_in := _RUN_IN.match(lines[start].text):
            under.insert(0, replace(lines[start], text=lines[start].text[run_in.end() :]))
        found = _list_under(under, size)
        # The heading may be repeated at the top of each page.
        goes_on = reached == start and _number(found[:1]) != 1
        if not goes_on and not _is_list(found):  # a section about references, or a table's heading
            continue
        if goes_on:
            lists[-1] += found
        else:
            lists.append(found)
        taken.update([lines[start], *found])
        reached = limit if found[-1:] == under[-1:] else -1
    if not lists and (found := _numbered_run(lines, size) or _dense_run(lines, size)):
        lists, taken = [found], set(found)
    return [line for line in lines if line not in taken], lists


def _is_list(lines: list[Line]) -> bool:
    is_short = 0 < len(lines) < _AHEAD and _number(lines[:1]) == 1
    return is_short or count_dated(lines) > len(lines) / 20 or read_as_references(lines[:_AHEAD])


def _is_references_heading(line: Line) -> bool:
    if len(line.text) > 40 or line.text[0].islower():
        return _RUN_IN.match(line.text) is not None
    text = line.text.replace(" ", "")
    if not _REFERENCES.fullmatch(text):
        return False
    is_word = text.lower() in ("reference", "references.", "references,")
    return line.starts_bold or text.isupper() or not is_word


def _is_longer_heading(lines: list[Line], at: int) -> bool:
    """Return whether a heading is such as "Cited References", and not such as "Weak References"."""
    text = lines[at].text
    is_named = len(text) <= 40 and text.endswith(("References", "REFERENCES"))
    return is_named and read_as_references(lines[at + 1 : at + 1 + _AHEAD])


def _list_under(lines: list[Line], size: float) -> list[Line]:
    """Return the lines of the list that starts here, up to a heading after which it stops.

    What looks like a heading may be a line of an entry, or the title of a box or table in the list.
    """
    found: list[Line] = []
    at = 0
    while at < len(lines):
        line = lines[at]
        if not (heading(line, size) or _opens_appendix(line)):
            found.append(line)
        elif (skip := _resumption(found, lines[at : at + _LONGEST_FLOAT])) is None:
            break
        elif skip > 1:
            at += skip - 1
        elif not skip or (found and 0 < line.baseline - found[-1].baseline < 1.5 * line.size):
            found.append(line)
        at += 1
    return found


def _resumption(found: list[Line], rest: list[Line]) -> int | None:
    """Return after how many lines of `rest`, whose first seems a heading, a list goes on."""
    if _number(found[:2] or rest[:1]) == 1:
        following = (_number(found[-_LONGEST_FLOAT:][::-1]) or 0) + 1
        for at, line in enumerate(rest):
            missed = (_number([line]) or 0) - following
            if not missed and read_as_references(rest[at : at + 4]):
                return 1 if 0 < at < 5 and read_as_references(rest[:at]) else at
            # The lines before it may be entries whose labels were lost, each with its year.
            is_near = 0 < missed <= MOST_MISSED and at < _AHEAD * missed
            if is_near and count_dated(rest[:at]) >= missed:
                return 0
    is_known = _NAMED.fullmatch(rest[0].text) or _opens_appendix(rest[0])
    return 1 if not is_known and read_as_references(rest[1 : _AHEAD + 1]) else None


def _number(lines: list[Line]) -> int | None:
    """Return the label of the first of some lines that starts a numbered entry."""
    labels = (form.match(line.text) for line in lines for form in _ENTRIES)
    return next((int(label[1]) for label in labels if label), None)


def _opens_appendix(line: Line) -> bool:
    return line.text.startswith(("Appendix", "APPENDIX", "Supplement", "SUPPLEMENT")) and (
        line.starts_bold or line.text.isupper()
    )


def _numbered_run(lines: list[Line], size: float) -> list[Line]:
    """Return the lines of a numbered list of references that has no heading.

    A second part, as after the methods in some journals, counts on from the first.
    """
    for form in _ENTRIES:
        found = [(i, int(m[1])) for i, line in enumerate(lines) if (m := form.match(line.text))]
        first, count = _run_from(1, found, lines, size)
        if first:
            taken = set(first)
            second, _ = _run_from(count + 1, found, lines, size)
            return first + [line for line in second if line not in taken]
    return []


def _run_from(
    number: int, numbered: list[tuple[int, int]], lines: list[Line], size: float
) -> tuple[list[Line], int]:
    """Return the last run of references that counts on from a number, and how many it has."""
    firsts = [place for place, (_, found) in enumerate(numbered) if found == number]
    for place in firsts[::-1][:_MOST_RUNS]:
        starts = _counting(numbered[place:])
        counted = lines[starts[0] : starts[-1] + 3]
        if len(starts) < 3 or len(counted) >= 10 * len(starts):
            continue
        if sum(map(weigh, counted)) > 0 and count_dated(counted) > len(starts) / 2:
            after = range(starts[-1] + 1, len(lines))
            end = next((i for i in after if heading(lines[i], size)), len(lines))
            # The end of the text may stand over the list in the second column.
            return [line for line in lines[starts[0] : end] if not heading(line, size)], len(starts)
    return [], 0


def _counting(numbered: list[tuple[int, int]]) -> list[int]:
    """Return the indices of the lines that count on by one from the first, not far apart."""
    starts: list[int] = []
    for index, number in numbered:
        if starts and index - starts[-1] >= 60:
            break
        if number == numbered[0][1] + len(starts):
            starts.append(index)
    return starts


def _dense_run(lines: list[Line], size: float) -> list[Line]:
    """Return the lines of a list with neither heading nor numbers: those thickest with signs."""
    best, run = (0.0, 0, 0), (0.0, 0)
    for at, line in enumerate(lines):
        if run[0] <= 0:
            run = 0.0, at
        run = run[0] + weigh(line), run[1]
        best = max(best, (*run, at + 1))
    _, start, end = best
    opening = [at for at in range(max(start - 1, 0), end) if opens_entry(lines[at].text)]
    if (
        len(opening) < max(5, (end - start) / 10)
        or count_dated(lines[start:end]) < len(opening) / 3
    ):
        return []
    return _list_under(lines[opening[0] : end + (not lines[end - 1].text.endswith("."))], size)
