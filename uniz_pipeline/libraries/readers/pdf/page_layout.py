"""Work out the layout of pages: running headers and footers, columns, and reading order."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterable
from itertools import groupby

from uniz_pipeline.libraries.readers.captions import find_label
from uniz_pipeline.libraries.readers.pdf.page import Line, Page, rows

_NOT_LETTERS = re.compile(r"[\W\d]+")
_PAGE_NUMBER = re.compile(
    r"(?:page )?[-\u2013 ]{0,2}\d{1,5}(?:(?::| of |/)\d{1,4})?[-\u2013 ]{0,2}", re.I
)


def strip_running_heads(pages: list[Page]) -> None:
    """Move page numbers and running headers and footers to each page's `margin_texts`."""
    for page in pages:
        _strip_line_numbers(page)
    edges = [_edge_lines(page) for page in pages]
    seen = Counter(key for lines in edges for key in {_key(line) for line in lines})
    for page, lines in zip(pages, edges, strict=True):
        running = set()
        for line in lines:
            text, height = _key(line)
            repeats = sum(seen[text, height + step] for step in (-1, 0, 1))
            if _PAGE_NUMBER.fullmatch(line.text):
                if repeats >= min(len(pages) / 3, 4) and _is_outermost(line, page):
                    running.add(line)
            elif len(text) > 3 and repeats >= (2 if len(pages) < 8 else 3):
                running.add(line)
        page.margin_texts += [line.text for line in lines if line in running]
        page.lines = [line for line in page.lines if line not in running]


def _strip_line_numbers(page: Page) -> None:
    """Remove the line numbers in the margin of a manuscript under review."""
    numbers = [line for line in page.lines if line.text.isdecimal()]
    words = [line for line in page.lines if len(line.text) > 30]
    if len(numbers) >= 20 and words:
        left, right = min(line.left for line in words), max(line.right for line in words)
        outside = {line for line in numbers if line.right < left - 8 or line.left > right + 8}
        if len(outside) >= 20 and min(line.left for line in outside) < left:
            page.lines = [line for line in page.lines if line not in outside]


def _key(line: Line) -> tuple[str, int]:
    return _NOT_LETTERS.sub("", line.text), round(line.baseline / 2)


def _is_outermost(line: Line, page: Page) -> bool:
    heights = [other.baseline for other in page.lines]
    return line.baseline < min(heights) + 3 or line.baseline > max(heights) - 3


def _edge_lines(page: Page) -> list[Line]:
    """Return the lines at the top and bottom of a page that a gap separates from its text."""
    found: list[Line] = []
    down = sorted(page.lines, key=lambda line: line.baseline)
    for lines in (down, down[::-1]):
        apart = 0
        for count, line in enumerate(lines[:8], 1):
            if 0.16 < line.baseline / page.height < 0.8 or find_label(line.text):
                break
            if abs(line.baseline - lines[0].baseline) > 2.6 * line.size:
                break
            if count == len(lines) or abs(lines[count].baseline - line.baseline) > 1.5 * line.size:
                apart = count
        found += lines[:apart]
    return found


def set_columns(pages: list[Page]) -> None:
    """Give each line its page, band, column and margins."""
    # Odd and even pages of a book have different margins.
    for side in (pages[::2], pages[1::2]):
        usual = _margins([line for page in side for line in page.lines], (0, pages[0].width))
        for page in side:
            own = _margins(page.lines, usual)
            _set_columns(page, own if own[1] - own[0] > 0.9 * (usual[1] - usual[0]) else usual)


def _margins(lines: Iterable[Line], default: tuple[float, float]) -> tuple[float, float]:
    long = [line for line in lines if len(line.text) > 30]
    if len(long) < 4:
        return default
    lefts, rights = sorted(line.left for line in long), sorted(line.right for line in long)
    outliers = max(len(long) // 12, 1)
    return lefts[outliers], rights[-1 - outliers]


def _set_columns(page: Page, margins: tuple[float, float]) -> None:
    """Assign a page's lines to bands and columns, if it is set in two columns."""
    left, right = margins
    middle, width = (left + right) / 2, right - left
    sides: tuple[list[Line], list[Line]] = [], []
    across = []
    for line in page.lines:
        line.page, line.margins = page.number, margins
        if line.left < middle - 4 and line.right > middle + 12:
            across.append(line)
        else:
            sides[line.left >= middle - 4].append(line)
    full = [[line for line in side if line.right - line.left > 0.36 * width] for side in sides]
    wide = sum(line.right - line.left > 0.6 * width for line in across)
    flush = sum(line.left < middle + 0.08 * width for line in full[1])
    if not (flush >= 3 and len(full[0]) + flush > wide) and not (len(full[0]) > 8 and wide < 2):
        return
    columns = _margins(sides[0], (left, middle - 9)), _margins(sides[1], (middle + 9, right))
    columns = (left, columns[0][1]), (min(columns[1][0], left + right - columns[0][1] + 2), right)
    across.sort(key=lambda line: line.baseline)
    heights = [line.baseline for line in across]
    for column, side in enumerate(sides):
        for line in side:
            index = bisect(heights, line.baseline - 0.6 * line.size)
            if index < len(heights) and heights[index] < line.baseline + 0.6 * line.size:
                line.band = 2 * index + 1  # the rest of a row that crosses the gutter
            else:
                line.band, line.column, line.margins = 2 * index, column, columns[column]
    for line in across:
        line.band = 2 * bisect(heights, line.baseline - 0.6 * line.size) + 1


def reading_order(page: Page) -> list[Line]:
    ordered = sorted(page.lines, key=lambda line: line.place)
    return [
        row for _, lines in groupby(ordered, lambda line: line.place[:3]) for row in rows(lines)
    ]
