"""The text of a block of pseudo-code, with its indentation as spaces."""

from uniz_pipeline.libraries.readers.captions import STEP_NUMBER
from uniz_pipeline.libraries.readers.pdf.page import Line

_MAX_DEPTH = 12


def listing(body: list[Line]) -> str:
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
