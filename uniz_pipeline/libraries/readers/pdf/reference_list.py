"""Split a PDF's list of references into entries, by their labels, indents or gaps."""

import re
from bisect import bisect_left
from itertools import groupby, pairwise
from typing import NamedTuple

from uniz_pipeline.libraries.readers.captions import find_label
from uniz_pipeline.libraries.readers.paper import Reference
from uniz_pipeline.libraries.readers.pdf.page import Line, usual_size
from uniz_pipeline.libraries.readers.pdf.reference_signs import (
    MOST_MISSED,
    OPENS_WITH_NAME,
    has_signs,
    is_sentence,
)
from uniz_pipeline.libraries.readers.pdf.spelling import LineJoiner
from uniz_pipeline.libraries.readers.wording import YEAR

# [12], [Moss, 2019], <12>, or a key with a stop for its brackets: MLR+19.
_BRACKETED = re.compile(
    r"[\[<]?((?<=\[)[^\[\]]{1,60}(?=\])|(?<=<)\d{1,3}(?=>)|^[A-Z][A-Za-z+]{1,7}\d\d[a-z]?(?=\. ))"
    r"[\]>.] ?"
)
# Recognised text may have lost a bracket, or have another sign for it.
_NUMBERED = re.compile(r"[\[({]? ?(\d{1,4})(?: ?[.)\]}] ?| |(?=[^\W\d_a-z]))")
_MISREAD_LABEL = re.compile(r"(?:\S{1,6}|\S{1,2} \S{1,3}[.\]]) ")
_LABEL_NOISE = re.compile(r"[\^{} ]")
_HISTORY = re.compile(r"(?:(?:Final )?[Mm]anuscript|Received|Revised|Accepted)\b")
_ALNUM = re.compile(r"\w")
_LONGEST_ENTRY = 600  # characters, but for rare ones


class _Label(NamedTuple):
    name: str | None = None
    length: int = 0  # of its text at the start of the line


EntryStarts = dict[int, _Label]  # the first lines of entries, with their labels


def split_references(lines: list[Line], join: LineJoiner) -> tuple[list[Reference], list[Line]]:
    """Return the entries, and the lines of floats and of other text that stood among them."""
    size = usual_size(lines[:60]) if lines else 0
    own = _without_floats(lines, size)
    if not own:
        return [], lines
    outer = _outer(own, size)
    starts = _bracketed(own, outer) or _numbered(own, outer)
    starts = _with_misread(starts, own, outer) if starts else _unlabelled(own, outer)
    leading = _leading(own)
    entries = []
    for start, end in pairwise([*starts, len(own)]):
        entry, label = _until_gap(own[start:end], leading), starts[start]
        raw = join(line.text for line in entry)[label.length :].strip()
        if label.name or len(raw) > 10:
            entries.append((Reference(raw, label.name), entry))
    # Biographies and appendices may follow without a heading.
    while entries and not entries[-1][0].label and not _is_entry(entries[-1][0].raw):
        entries.pop()
    used = {line for _, entry in entries for line in entry}
    return [reference for reference, _ in entries], [line for line in lines if line not in used]


def _is_entry(text: str) -> bool:
    if _HISTORY.match(text):
        return False
    if OPENS_WITH_NAME.match(text) and YEAR.search(text) and len(text) < _LONGEST_ENTRY / 2:
        return True
    return has_signs(text) or (YEAR.search(text) is not None and not is_sentence(text))


def _without_floats(lines: list[Line], size: float) -> list[Line]:
    """Return the lines that are neither captions nor set apart in another size."""
    kept: list[Line] = []
    caption = None
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        label = find_label(line.text)
        if (label and label.stop) or (caption and _adjoin(caption, line, size)):
            caption = line
            continue
        is_sized = abs(line.size - size) < 0.15 * size or _BRACKETED.match(line.text)
        # A line of an entry may start in small capitals or a typewriter face.
        is_attached = (kept and _adjoin(kept[-1], line, size)) or (
            following and following.size == size and _adjoin(line, following, size)
        )
        if (is_sized or (is_attached and line.size > 0.65 * size)) and _ALNUM.search(line.text):
            caption = None
            kept.append(line)
    return kept


def _adjoin(upper: Line, lower: Line, size: float) -> bool:
    return 0 < lower.baseline - upper.baseline < 1.4 * size


def _leading(lines: list[Line]) -> float:
    """Return the distance between the baselines of one entry."""
    gaps = (line.baseline - before.baseline for before, line in pairwise(lines))
    down = sorted(gap for gap in gaps if gap > 0)
    return down[len(down) // 5] if down else 0.0


def _until_gap(entry: list[Line], leading: float) -> list[Line]:
    """Return an entry's lines up to white space, or up to prose that follows its full stop."""
    for count, (before, line) in enumerate(pairwise(entry), 1):
        gap = line.baseline - before.baseline if line.place[:3] == before.place[:3] else None
        if gap is not None and gap > max(2.6 * line.size, 1.3 * leading):
            return entry[:count]
        may_end = before.text.endswith(".") and (gap is None or gap > 1.3 * leading)
        if may_end and is_sentence(" ".join(line.text for line in entry[count : count + 4])):
            return entry[:count]
    return entry


def _outer(lines: list[Line], size: float) -> list[bool]:
    """Return whether each line starts at its column's edge, and so is not indented."""
    outer: list[bool] = []
    for _, group in groupby(lines, lambda line: (line.page, line.margins)):
        column = list(group)
        lefts = sorted(line.left for line in column)
        # A stray line may stand further out than all entries.
        is_stray = len(lefts) > 12 and lefts[1] - lefts[0] > 0.4 * size
        flush = [line.left < lefts[is_stray] + 0.4 * size for line in column]
        # A column may hold nothing but the end of an entry.
        only_tail = all(flush) and bool(outer) and column[0].indent > 0.4 * size
        outer += [False] * len(column) if only_tail else flush
    return outer


def _bracketed(lines: list[Line], outer: list[bool]) -> EntryStarts:
    labels = {i: label for i, line in enumerate(lines) if (label := _BRACKETED.match(line.text))}
    if not labels or min(labels) > 5 or len(labels) < min(len(lines) / 15, 3):
        return {}
    numeric = sum(label[1].strip().isdecimal() for label in labels.values()) > len(labels) / 2
    if min(labels) > 2 and len(labels) < len(lines) / 10:
        return {}
    starts = {}
    for index, label in labels.items():
        name = label[1] if "," in label[1] else _LABEL_NOISE.sub("", label[1])
        is_key = any(map(str.isdecimal, name)) or outer[index] or lines[index].indent < 3
        # An entry's second line may start with a year in brackets.
        if name.isdecimal() and not YEAR.fullmatch(name) if numeric else is_key:
            starts[index] = _Label(name, label.end())
    counted = _numbered(lines, outer) if numeric else {}
    return counted if len(counted) > len(starts) else starts


def _numbered(lines: list[Line], outer: list[bool]) -> EntryStarts:
    starts: EntryStarts = {}
    expected = 1
    for index, line in enumerate(lines):
        label = _NUMBERED.match(line.text)
        if not label:
            continue
        last = lines[next(reversed(starts))] if starts else line
        # An entry's second line may start with a number too, but further in.
        inset = not outer[index] and line.indent > last.indent + 0.7 * line.size
        is_sure = OPENS_WITH_NAME.match(line.text, label.end())
        if inset and not (is_sure and int(label[1]) == expected):
            continue
        if expected <= int(label[1]) <= expected + (MOST_MISSED if is_sure else 1):
            starts[index] = _Label(label[1], label.end())
            expected = int(label[1]) + 1
    # Where there are enough labels to be sure, any amount of other text may follow them.
    span = max(starts) if len(starts) > 4 else len(lines)
    return starts if starts and min(starts) <= 5 and len(starts) > span / 12 else {}


def _with_misread(starts: EntryStarts, lines: list[Line], outer: list[bool]) -> EntryStarts:
    """Add the entries whose labels cannot be read, where numbers are missing between two others."""
    found, spaced = dict(starts), _spaced(lines)
    for (start, first), (end, second) in pairwise([(-1, _Label("0")), *starts.items()]):
        if not (first.name and first.name.isdecimal() and second.name and second.name.isdecimal()):
            continue
        missing = range(int(first.name) + 1, int(second.name))
        edge = lines[end].indent + 0.6 * lines[end].size
        is_out = {at: outer[at] or lines[at].indent < edge for at in range(start + 1, end)}
        between = [at for at in is_out if is_out[at]]
        if missing and len(between) != len(missing):
            # OCR may have dropped the labels, and left only the space between the entries.
            between = [at for at in is_out if at in spaced]
        if len(between) == len(missing):
            for at, number in zip(between, missing, strict=True):
                label = _MISREAD_LABEL.match(lines[at].text) if is_out[at] else None
                found[at] = _Label(str(number), label.end() if label else 0)
    return dict(sorted(found.items()))


def _unlabelled(lines: list[Line], outer: list[bool]) -> EntryStarts:
    """Find the starts of entries by the layout, unless their wording gives a far better split."""
    ways = [_spaced(lines), _named(lines)]
    if outer.count(False) >= max(len(lines) / 8, 1):
        ways.insert(0, _hanging(outer))
    merits = [_merit(way, lines) for way in ways]
    enough = max(merits) - 0.3 * abs(max(merits))
    return next(way for way, merit in zip(ways, merits, strict=True) if merit >= enough)


def _hanging(outer: list[bool]) -> EntryStarts:
    """Find the starts of entries by their hanging indents."""
    # Some styles indent an entry's first line instead.
    return {index: _Label() for index, flush in enumerate(outer) if flush == outer[0]}


def _spaced(lines: list[Line]) -> EntryStarts:
    """Find the starts of entries by the gaps between them, or by a short line before."""
    gaps = [line.baseline - before.baseline for before, line in pairwise(lines)]
    leading = min(_leading(lines), 1.5 * lines[0].size)
    spaced = sum(gap > leading + 1.5 for gap in gaps) > len(gaps) / 10
    starts = {0: _Label()}
    for index, gap in enumerate(gaps, 1):
        before = lines[index - 1]
        ended = before.text.endswith(".") and before.right_gap > before.size
        if gap > leading + 1.5 if spaced and gap > 0 else ended:
            starts[index] = _Label()
    return starts


def _named(lines: list[Line]) -> EntryStarts:
    """Find the starts of entries by their names, where the entry before already has its year."""
    starts = {0: _Label()}
    is_dated = False
    for index, (before, line) in enumerate(pairwise(lines), 1):
        is_dated = is_dated or YEAR.search(before.text) is not None
        has_ended = before.text[-1] in ".)" or before.text[-1].isdecimal()
        if is_dated and has_ended and OPENS_WITH_NAME.match(line.text):
            starts[index], is_dated = _Label(), False
    return starts


def _merit(starts: EntryStarts, lines: list[Line]) -> float:
    """Score a way to split a list: an entry should start with a name, have a year and be short."""
    dated = [at for at, line in enumerate(lines) if YEAR.search(line.text)]
    merit = 0.0
    for start, end in pairwise([*starts, len(lines)]):
        has_year = bisect_left(dated, start) < bisect_left(dated, end)
        has_name = OPENS_WITH_NAME.match(lines[start].text) is not None
        is_short = sum(len(line.text) for line in lines[start:end]) < _LONGEST_ENTRY
        merit += 1 if has_year and has_name and is_short else 0.1 if has_year else -0.5
    return merit
