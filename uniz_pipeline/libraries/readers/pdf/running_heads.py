"""Remove what recurs in the margins of pages: headers, footers, page numbers and line numbers."""

import re
from collections import Counter

from uniz_pipeline.libraries.readers.captions import find_label
from uniz_pipeline.libraries.readers.pdf.page import Line, Page

_NOT_LETTERS = re.compile(r"[\W\d]+")
_PAGE_NUMBER = re.compile(
    r"(?:page )?[-\u2013 ]{0,2}\d{1,5}(?:(?::| of |/)\d{1,4})?[-\u2013 ]{0,2}", re.I
)
_LONG_HEAD = 20  # letters


def strip_running_heads(pages: list[Page]) -> None:
    """Move page numbers and running headers and footers to each page's `margin_texts`."""
    for page in pages:
        _strip_line_numbers(page)
    edges = [_edge_lines(page) for page in pages]
    edge_keys = [{_key(line) for line in lines} for lines in edges]
    seen = Counter(key for keys in edge_keys for key in keys)
    for page, lines in zip(pages, edges, strict=True):
        running = set()
        for line in lines:
            text, height = _key(line)
            repeats = sum(seen[text, height + step] for step in (-1, 0, 1))
            if _PAGE_NUMBER.fullmatch(line.text):
                if repeats >= min(len(pages) / 3, 4) and line in _rim(page):
                    running.add(line)
            elif len(text) > 3 and repeats >= (2 if len(pages) < 8 else 3):
                running.add(line)
        _move(page, [line for line in lines if line in running])
    _strip_drifting(pages[1:], Counter(text for keys in edge_keys for text, _ in keys))


def _move(page: Page, running: list[Line]) -> None:
    if running:
        page.margin_texts += [line.text for line in running]
        gone = set(running)
        page.lines = [line for line in page.lines if line not in gone]


def _strip_drifting(pages: list[Page], at_edges: Counter[str]) -> None:
    """Remove a scan's long heads, which keep no one height and may stand close to the text.

    The first page is not among `pages`, since a running head may repeat its title. `at_edges`
    counts the texts that stood apart at the edges of pages, some of which have gone already.
    """
    rims = [[(line, _key(line)[0]) for line in _rim(page)] for page in pages]
    counts = at_edges | Counter(text for rim in rims for text in {text for _, text in rim})
    least = max(4, len(pages) / 3)
    for page, rim in zip(pages, rims, strict=True):
        _move(
            page, [line for line, text in rim if len(text) > _LONG_HEAD and counts[text] >= least]
        )


def _rim(page: Page) -> list[Line]:
    """Return the lines of a page's first and last rows."""
    heights = [line.baseline for line in page.lines]
    top, bottom = min(heights, default=0) + 3, max(heights, default=0) - 3
    return [line for line in page.lines if not top <= line.baseline <= bottom]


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
