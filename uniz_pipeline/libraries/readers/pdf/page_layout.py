"""Work out the columns of pages, and the order in which their lines are read."""

import re
from bisect import bisect, bisect_left
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby, pairwise

from uniz_pipeline.libraries.readers.pdf.page import Line, Page, rows

_PROSE = re.compile(r"[^\W\d_]{2,20},? [^\W\d_]{2,20},? [^\W\d_]{2}|[\u4e00-\u9fff]{8}")
_WORD = re.compile(r"[^\W\d_]{4}")
_FEWEST_LINES = 8  # in a column that the rest of the paper gives no reason to expect
_MOST_COLUMNS = 4

Margins = tuple[float, float]


def set_columns(pages: list[Page]) -> None:
    """Give each line its page, band, column and margins."""
    margins: dict[int, Margins] = {}
    # Odd and even pages of a book have different margins.
    for side in (pages[::2], pages[1::2]):
        usual = _margins([line for page in side for line in page.lines], (0, pages[0].width))
        for page in side:
            margins[page.number] = _page_margins(page, usual)
    halves = [_halves(page, margins[page.number], is_expected=False) for page in pages]
    is_expected = sum(map(bool, halves)) > len(pages) / 3
    uneven = [
        None if columns else _uneven_columns(page, margins[page.number])
        for page, columns in zip(pages, halves, strict=True)
    ]
    for at, page in enumerate(pages):
        whole = margins[page.number]
        for line in page.lines:
            line.page, line.margins = page.number, whole
        columns = halves[at] or uneven[at] or _fitting(page, uneven[max(at - 4, 0) : at + 5])
        if not columns and is_expected:
            columns = _halves(page, whole, is_expected=True)
        if columns:
            _assign(page, columns)


def _page_margins(page: Page, usual: Margins) -> Margins:
    left, right = _margins(page.lines, usual)
    # The keys of a list of references hang out to the usual margin, and are too short to count.
    if sum(abs(line.left - usual[0]) < 2 for line in page.lines) >= _FEWEST_LINES:
        left = min(left, usual[0])
    return (left, right) if right - left > 0.9 * (usual[1] - usual[0]) else usual


def _margins(lines: Iterable[Line], default: Margins) -> Margins:
    long = [line for line in lines if len(line.text) > 30]
    if len(long) < 4:
        return default
    lefts, rights = sorted(line.left for line in long), sorted(line.right for line in long)
    outliers = max(len(long) // 12, 1)
    return lefts[outliers], rights[-1 - outliers]


@dataclass
class _Columns:
    """The columns of a page, and where a line must start to be in the second, third and so on."""

    margins: list[Margins]
    gutters: list[float]


def _split(lines: list[Line], gutters: list[float]) -> tuple[list[list[Line]], list[Line]]:
    """Return the lines of each column, and those that cross a gutter."""
    sides: list[list[Line]] = [[] for _ in range(len(gutters) + 1)]
    across: list[Line] = []
    for line in lines:
        column = bisect(gutters, line.left)
        crosses = column < len(gutters) and line.right > gutters[column] + 16
        (across if crosses else sides[column]).append(line)
    return sides, across


def _halves(page: Page, margins: Margins, *, is_expected: bool) -> _Columns | None:
    """Return a page's two equal columns. Less proof is needed if other pages have them."""
    left, right = margins
    middle, width = (left + right) / 2, right - left
    sides, across = _split(page.lines, [middle - 4])
    full = [[line for line in side if line.right - line.left > 0.36 * width] for side in sides]
    wide = sum(line.right - line.left > 0.6 * width for line in across)
    flush = sum(line.left < middle + 0.08 * width for line in full[1])
    if not (
        (flush >= 3 and (len(full[0]) + flush > wide or (is_expected and len(full[0]) >= 3)))
        or min(len(full[0]), flush) >= _FEWEST_LINES
        or (len(full[0]) > _FEWEST_LINES and wide < 2 and len(across) < len(full[0]))
    ):
        return None
    end = _margins(sides[0], (left, middle - 9))[1]
    start = min(_margins(sides[1], (middle + 9, right))[0], left + right - end + 2)
    return _Columns([(left, end), (start, right)], [middle - 4])


def _uneven_columns(page: Page, margins: Margins) -> _Columns | None:
    """Return three or four columns, or two of unequal width, from where lines of prose start."""
    left, right = margins
    step = 0.18 * (right - left)
    inner = [line for line in page.lines if line.left > left + step and len(line.text) > 20]
    if len(inner) < _FEWEST_LINES:
        return None
    starts = Counter(round(line.left / 3) for line in inner if _PROSE.search(line.text))
    gutters: list[float] = []
    for start, _ in starts.most_common(2 * _MOST_COLUMNS):
        count = sum(starts[start + near] for near in (-1, 0, 1))
        # The labels of a list of references stand further out than most of its lines.
        for x in range(3 * start - 6, 3 * start - 36, -6) if count >= _FEWEST_LINES else ():
            crossing = sum(line.left < x < line.right for line in page.lines)
            if crossing < count / 2 and all(abs(x - other) > step for other in gutters):
                gutters.append(x)
                break
    gutters.sort()
    sides, _ = _split(page.lines, gutters)
    # Notes and captions may stand in a margin, left of two columns.
    main = sides[1:] if len(sides) > 2 and sides[0] else sides
    if not gutters or not all(map(_is_running_text, main)):
        return None
    spans = [(min(line.left for line in side), max(line.right for line in side)) for side in sides]
    return _Columns([_margins(*pair) for pair in zip(sides, spans, strict=True)], gutters)


def _fitting(page: Page, others: list[_Columns | None]) -> _Columns | None:
    """Return the columns of a page nearby, if this page's lines keep to them.

    Ragged columns, such as those of references, are no proof on their own.
    """
    for columns in filter(None, others):
        sides, across = _split(page.lines, columns.gutters)
        counts = [sum(len(line.text) > 20 for line in side) for side in sides]
        if len(across) <= len(page.lines) / 20 and sorted(counts)[-2] >= _FEWEST_LINES:
            return columns
    return None


def _is_running_text(lines: list[Line]) -> bool:
    """Return whether a column holds mostly full lines of prose, unlike that of a table or code."""
    prose = sorted(line.right - line.left for line in lines if _PROSE.search(line.text))
    if len(prose) < max(_FEWEST_LINES, len(lines) / 3):
        return False
    return prose[len(prose) // 2] > 0.85 * prose[-2]


def _assign(page: Page, columns: _Columns) -> None:
    """Assign a page's lines to bands and columns."""
    sides, crossing = _split(page.lines, columns.gutters)
    for side in sides:
        side.sort(key=lambda line: line.baseline)
    overhanging = _overhanging(crossing, sides, columns)
    across = [line for line in crossing if line not in overhanging]
    heights = sorted(line.baseline for line in across)
    for line in page.lines:
        column = bisect(columns.gutters, line.left)
        index = bisect(heights, line.baseline - 0.6 * line.size)
        if index < len(heights) and heights[index] < line.baseline + 0.6 * line.size:
            line.band = 2 * index + 1  # a row that crosses a gutter
        else:
            line.band, line.column, line.margins = 2 * index, column, columns.margins[column]


def _overhanging(crossing: list[Line], sides: list[list[Line]], columns: _Columns) -> set[Line]:
    """Return the lines that only jut into the next column, whose text runs on past them.

    So do a long address, and the caption of a figure that the next column flows around.
    """
    blocks: list[list[Line]] = []
    for line in sorted(crossing, key=lambda line: line.baseline):
        if blocks and line.baseline - blocks[-1][-1].baseline < 1.5 * line.size:
            blocks[-1].append(line)
        else:
            blocks.append([line])
    return {
        line
        for block in blocks
        if all(_stops_short(line, columns) for line in block)
        and any(_is_passed(line, sides, columns) for line in block)
        for line in block
    }


def _stops_short(line: Line, columns: _Columns) -> bool:
    column = bisect(columns.gutters, line.left)
    left, right = columns.margins[column][0], columns.margins[column + 1][1]
    return line.left < left + 4 * line.size and line.right < right - 5 * line.size


def _is_passed(line: Line, sides: list[list[Line]], columns: _Columns) -> bool:
    """Return whether the next column has text just above a line, and also just below."""
    column = bisect(columns.gutters, line.left)
    start = columns.margins[column + 1][0]
    side = sides[column + 1]
    at = bisect_left(side, line.baseline, key=lambda other: other.baseline)
    return all(
        any(
            abs(other.baseline - line.baseline) < 2.6 * line.size
            and _WORD.search(other.text)
            and (
                other.left < start + 3 * line.size
                or (other.left > line.right and abs(other.size - line.size) > 0.3)
            )
            for other in near
        )
        for near in (side[max(at - 3, 0) : at], side[at : at + 3])
    )


def reading_order(page: Page) -> list[Line]:
    """Return a page's rows, down each column of each band."""
    ordered = []
    by_place = sorted(page.lines, key=lambda line: line.place)
    for _, group in groupby(by_place, lambda line: line.place[:3]):
        lines = list(group)
        cuts = [at for at, pair in enumerate(pairwise(lines), 1) if _stands_on(*pair)]
        for start, end in pairwise([0, *cuts, len(lines)]):
            ordered += rows(lines[start:end])
    return ordered


def _stands_on(upper: Line, lower: Line) -> bool:
    """Return whether a heading is set so close over a line that the two would pass for one row."""
    return (
        upper.size > 1.1 * lower.size
        and lower.baseline - upper.baseline > 0.3 * lower.size
        and min(upper.right, lower.right) - max(upper.left, lower.left) > 3 * upper.size
        and _WORD.search(upper.text) is not None
        and _WORD.search(lower.text) is not None
    )
