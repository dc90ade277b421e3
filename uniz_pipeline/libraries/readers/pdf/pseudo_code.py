"""Extract the listings of pseudo-code from a PDF's pages, as text with its indentation."""

import re
from bisect import bisect

from uniz_pipeline.libraries.readers.captions import STEP_NUMBER, Caption, find_label
from uniz_pipeline.libraries.readers.paper import PseudoCode
from uniz_pipeline.libraries.readers.pdf.listing_columns import in_one_column, moved
from uniz_pipeline.libraries.readers.pdf.named_listings import named_regions
from uniz_pipeline.libraries.readers.pdf.page import Line, Page, ReadingPosition, rows
from uniz_pipeline.libraries.readers.pdf.regions import CodeRegion, find_region
from uniz_pipeline.libraries.readers.pdf.spelling import LineJoiner
from uniz_pipeline.libraries.readers.pdf.steps import adjoining, count_code_rows, label_of

_CONTINUED = re.compile(r"\bcont(?:inued|'?d|\.)", re.I)
_MOST_CAPTIONS = 50  # on a page; each is tried against all its lines

_MAX_DEPTH = 12


def take_pseudo_code(
    pages: list[Page], join: LineJoiner
) -> list[tuple[ReadingPosition, PseudoCode]]:
    """Find the blocks of pseudo-code, and take their lines off the pages."""
    found: list[tuple[ReadingPosition, PseudoCode]] = []
    for page in pages:
        captions = [(line, label) for line in page.lines if (label := label_of(line))]
        # A heading with no number may belong to a block that has a numbered caption too.
        # A figure or table next to an algorithm must not take its body.
        captions.sort(key=lambda pair: (not pair[1].number, pair[1].is_float, pair[0].place))
        for line, label in captions[:_MOST_CAPTIONS]:
            block = find_region(page, line, label) if line in page.lines else None
            if block is None:
                continue
            code = _take(pages, page, label, block, join)
            earlier = found[-1][1] if found else None
            if earlier and earlier.label == code.label and _CONTINUED.search(code.caption):
                earlier.body += "\n" + code.body
            else:
                found.append((line.place, code))
        for label, block in list(named_regions(page)):
            found.append((block.body[0].place, _take(pages, page, label, block, join)))
    _mend_first_label([code for _, code in found])
    return found


def _mend_first_label(listings: list[PseudoCode]) -> None:
    """Read "Algorithm I" as "Algorithm 1" if the next is "Algorithm 2". OCR confuses the two."""
    labels = {code.label for code in listings}
    for code in listings:
        kind, _, number = code.label.rpartition(" ")
        if number == "I" and f"{kind} 2" in labels and f"{kind} 1" not in labels:
            code.label = f"{kind} 1"


def _take(
    pages: list[Page], page: Page, label: Caption, block: CodeRegion, join: LineJoiner
) -> PseudoCode:
    """Take a listing's lines off its page, with the rest of it in the next column."""
    _remove(page, block.caption)
    lines = _remove(page, block.body)
    rest = [] if block.closed else _continuation(pages, block)
    caption = join(row.text for row in block.caption)
    return PseudoCode(
        label=label.label,
        caption=(find_label(caption, is_bold=True) or label).text,
        body=_indented_text(in_one_column(block.body, lines) + rest),
        page=page.number,
        box=_box(page, [*block.caption, *block.body]),
    )


def _box(page: Page, lines: list[Line]) -> tuple[float, float, float, float]:
    return (
        max(0, (min(line.left for line in lines) - 4) / page.width),
        max(0, (min(line.top for line in lines) - 4) / page.height),
        min(1, (max(line.right for line in lines) + 4) / page.width),
        min(1, (max(line.bottom for line in lines) + 4) / page.height),
    )


def _remove(page: Page, taken: list[Line]) -> list[Line]:
    """Remove from a page, and return, the lines that these rows are made of."""
    taken = sorted(taken, key=lambda row: row.baseline)
    heights = [row.baseline for row in taken]

    def is_taken(line: Line) -> bool:
        place = bisect(heights, line.baseline)
        return any(
            abs(line.baseline - row.baseline) < 0.62 * max(row.size, line.size)
            and row.left <= line.left <= row.right
            for row in taken[max(place - 3, 0) : place + 3]
        )

    lines: tuple[list[Line], list[Line]] = [], []
    for line in page.lines:
        lines[is_taken(line)].append(line)
    page.lines = lines[False]
    return lines[True]


def _continuation(pages: list[Page], block: CodeRegion) -> list[Line]:
    """Take the rest of a block that the end of a column cut off."""
    last = block.body[-1]
    page = pages[last.page - 1]
    column = [
        line for line in page.lines if (line.band, line.column) == (last.band, last.column + 1)
    ]
    if not column and last.page < len(pages):
        page = pages[last.page]
        column = [line for line in page.lines if line.column == 0]
    following = rows(column)
    if not following:
        return []
    body = adjoining(following[0], following)
    if block.rule and body:
        width = block.right - block.left
        for rule in page.rules:
            if (
                abs(rule.right - rule.left - width) < 4
                and rule.left < following[0].left < rule.right
                and rule.top > body[0].baseline
            ):
                body = [row for row in body if row.baseline < rule.top]
                break
    if not body or not (count_code_rows(body) >= len(body) / 3 or STEP_NUMBER.match(body[0].text)):
        return []
    _remove(page, body)
    return moved(body, last.margins[0] - body[0].margins[0])


def _indented_text(body: list[Line]) -> str:
    """Return the rows as text, two spaces a level, with step numbers in a column."""
    numbers = _step_numbers(body)
    texts = [row.text[len(number) :].strip() for row, number in zip(body, numbers, strict=True)]
    starts = [
        row.text_left if number else row.left for row, number in zip(body, numbers, strict=True)
    ]
    # What stands left of the numbered steps, such as their inputs, is at the first level.
    floor = min((x for x, number in zip(starts, numbers, strict=True) if number), default=0.0)
    edge = max(min(starts), floor)
    width = max(map(len, numbers))
    levels: list[float] = []
    lines = []
    for row, number, text, start in zip(body, numbers, texts, starts, strict=True):
        start, tolerance = max(start, floor), 0.4 * row.size
        while levels and levels[-1] > start + tolerance:
            levels.pop()
        if not levels and start > edge + tolerance:
            levels.append(edge)
        if not levels or start > levels[-1] + tolerance:
            levels.append(start)
        indent = "  " * min(len(levels) - 1, _MAX_DEPTH)
        margin = f"{number:>{width}} " if width else ""
        lines.append(f"{margin}{indent}{text}".rstrip())
    return "\n".join(lines)


def _step_numbers(body: list[Line]) -> list[str]:
    found = [STEP_NUMBER.match(row.text) for row in body]
    lefts = [row.left for row, number in zip(body, found, strict=True) if number]
    if len(lefts) < 2:
        return [""] * len(body)
    edge = min(lefts)
    # Further right, a number belongs to a formula.
    return [
        number[0].strip() if number and row.left < edge + row.size else ""
        for row, number in zip(body, found, strict=True)
    ]
