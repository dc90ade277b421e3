"""Split a PDF's list of references into entries, by their labels, indents or gaps."""

import re
from itertools import groupby, pairwise

from uniz_pipeline.libraries.readers.captions import find_label
from uniz_pipeline.libraries.readers.paper import Reference
from uniz_pipeline.libraries.readers.pdf.page import Line, usual_size
from uniz_pipeline.libraries.readers.pdf.spelling import LineJoiner

_BRACKETED = re.compile(r"\[([^\[\]]{1,60})\] ?")
_NUMBERED = re.compile(r"\(?(\d{1,4})(?:[.)] ?| |(?=[A-Z]))")
_LABEL_NOISE = re.compile(r"[\^{} ]")


def split_references(lines: list[Line], join: LineJoiner) -> tuple[list[Reference], list[Line]]:
    """Return the entries, and the lines of floats and of other text that stood among them."""
    size = usual_size(lines[:100])
    own = _without_floats(lines, size)
    starts = _bracketed(own) or _numbered(own) or _hanging(own, size) or _spaced(own)
    references = []
    used: set[Line] = set()
    for start, end in pairwise([*starts, len(own)]):
        entry = _until_gap(own[start:end])
        used.update(entry)
        raw, label = join(line.text for line in entry), starts[start]
        if label:
            name = label[1] if "," in label[1] else _LABEL_NOISE.sub("", label[1])
            references.append(Reference(raw[label.end() :].strip(), name))
        elif len(raw) > 10:
            references.append(Reference(raw))
    return references, [line for line in lines if line not in used]


def _without_floats(lines: list[Line], size: float) -> list[Line]:
    kept = []
    caption = None
    for line in lines:
        label = find_label(line.text)
        if (label and label.stop) or (
            caption and 0 < line.baseline - caption.baseline < 1.4 * size
        ):
            caption = line
        elif abs(line.size - size) < 0.15 * size or _BRACKETED.match(line.text):
            caption = None
            kept.append(line)
    return kept


def _until_gap(entry: list[Line]) -> list[Line]:
    for count, (before, line) in enumerate(pairwise(entry), 1):
        if line.place[:3] == before.place[:3] and line.baseline - before.baseline > 2.6 * line.size:
            return entry[:count]
    return entry


EntryStarts = dict[int, re.Match[str] | None]  # the first lines of entries, with their labels


def _bracketed(lines: list[Line]) -> EntryStarts:
    labels = {i: label for i, line in enumerate(lines) if (label := _BRACKETED.match(line.text))}
    if not labels or min(labels) > 2 or len(labels) < min(len(lines) / 15, 3):
        return {}
    numeric = labels[min(labels)][1].isdecimal()
    return {
        index: label
        for index, label in labels.items()
        if (
            label[1].isdecimal()
            if numeric
            else any(map(str.isdecimal, label[1])) or lines[index].indent < 3
        )
    }


def _numbered(lines: list[Line]) -> EntryStarts:
    starts: EntryStarts = {}
    expected = 1
    for index, line in enumerate(lines):
        label = _NUMBERED.match(line.text)
        # An entry's second line may start with a number too, but further in.
        inset = (
            bool(starts) and line.indent > lines[next(reversed(starts))].indent + 0.7 * line.size
        )
        if label and not inset and expected <= int(label[1]) <= expected + 1:
            starts[index] = label
            expected = int(label[1]) + 1
    return starts if starts and min(starts) <= 2 and len(starts) > len(lines) / 12 else {}


def _hanging(lines: list[Line], size: float) -> EntryStarts:
    """Find the starts of entries by their hanging indents."""
    outer: list[bool] = []
    hanging = 0
    for _, group in groupby(lines, lambda line: (line.page, line.margins)):
        column = list(group)
        edge = min(line.left for line in column)
        flush = [line.left < edge + 0.4 * size for line in column]
        hanging += sum(0.4 * size <= line.left - edge < 4 * size for line in column)
        # A column may hold nothing but the end of an entry.
        only_tail = all(flush) and bool(outer) and column[0].indent > 0.4 * size
        outer += [False] * len(column) if only_tail else flush
    if hanging < max(len(lines) / 8, 1):
        return {}
    # Some styles indent an entry's first line instead.
    return {index: None for index, flush in enumerate(outer) if flush == outer[0]}


def _spaced(lines: list[Line]) -> EntryStarts:
    """Find the starts of entries by the gaps between them, or by a short line before."""
    gaps = [line.baseline - before.baseline for before, line in pairwise(lines)]
    down = sorted(gap for gap in gaps if gap > 0)
    leading = min(down[len(down) // 5], 1.5 * lines[0].size) if down else 0.0
    spaced = sum(gap > leading + 1.5 for gap in down) > len(down) / 10
    starts: EntryStarts = {0: None} if lines else {}
    for index, gap in enumerate(gaps, 1):
        before = lines[index - 1]
        ended = before.text.endswith(".") and before.right_gap > before.size
        if gap > leading + 1.5 if spaced and gap > 0 else ended:
            starts[index] = None
    return starts
