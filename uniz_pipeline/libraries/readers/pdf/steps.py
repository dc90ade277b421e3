"""Judge whether the rows of a PDF's page read as the steps of an algorithm, or as prose."""

import re
from itertools import pairwise

from uniz_pipeline.libraries.readers.captions import (
    HEADER,
    STEP_NUMBER,
    Caption,
    find_label,
    has_syntax,
    is_statement,
    step_number,
)
from uniz_pipeline.libraries.readers.pdf.page import Line
from uniz_pipeline.libraries.readers.wording import THEOREM

_TICK = re.compile(r"[-\u2212]?\d{1,3}\.\d{1,3}(?: |$)(?![A-Za-z]{2,20} )")


def label_of(row: Line) -> Caption | None:
    return find_label(row.text, is_bold=row.starts_bold)


def is_caption(row: Line) -> bool:
    """Return whether a row has a numbered label in bold or with a colon, as captions do."""
    label = find_label(row.text)
    return label is not None and (row.starts_bold or label.stop == ":")


def _words(row: Line) -> int:
    return sum(word.isalpha() for word in row.text.split())


def is_step(row: Line) -> bool:
    return is_statement(row.text) or bool(STEP_NUMBER.match(row.text) or HEADER.match(row.text))


def is_prose(row: Line) -> bool:
    full = abs(row.indent) < 2 * row.size and row.right_gap < row.size
    if not full or _words(row) <= 5 or is_step(row):
        return False
    # A comment at the right margin, or a second column, fills a row too.
    return all(word.left - before.right < 2 * row.size for before, word in pairwise(row.words))


def has_prose(body: list[Line]) -> bool:
    return sum(map(is_prose, body)) > len(body) / 3


def is_plot(body: list[Line]) -> bool:
    """Return whether many rows start with a decimal fraction, as the ticks of an axis do."""
    return sum(bool(_TICK.match(row.text)) for row in body) > max(2, len(body) / 6)


def count_code_rows(body: list[Line]) -> int:
    return sum(is_statement(row.text) or has_syntax(row.text) for row in body)


def count_syntax_rows(body: list[Line]) -> int:
    return sum(has_syntax(row.text) for row in body)


def count_numbered(body: list[Line]) -> int:
    """Count the rows of words whose numbers run on by one, unlike those of a table of figures."""
    found = (step_number(row.text) for row in body if _words(row))
    numbers = [number for number in found if number is not None]
    steps = sum(after == before + 1 for before, after in pairwise(numbers))
    return steps + bool(steps)


def is_nested(body: list[Line]) -> bool:
    """Return whether rows are indented under others, and some line up as a block's steps do."""
    lefts = [row.text_left if STEP_NUMBER.match(row.text) else row.left for row in body]
    moves = [(after - before) / body[0].size for before, after in pairwise(lefts)]
    aligned = any(after - before < 0.5 for before, after in pairwise(sorted(lefts)))
    return aligned and any(0.4 < move < 5 for move in moves)


def reads_as_code(body: list[Line]) -> bool:
    count = count_code_rows(body)
    return (count >= 2 and count >= len(body) / 6) or (
        count >= 1 and count_numbered(body) >= max(3, len(body) / 2)
    )


def is_program(body: list[Line]) -> bool:
    """Return whether rows are in a programming language: typewritten, or thick with braces."""
    braces = sum(row.text in ("{", "}") for row in body)
    return braces >= 2 or sum(row.font.monospace for row in body) > 0.8 * len(body)


def rows_over(caption: Line, above: list[Line]) -> list[Line]:
    """Return from the top down the rows over a caption, without the paragraph that leads to them.

    `above` has the nearest row first.
    """
    count = len(adjoining(caption, above))
    body = above[:count][::-1]
    if len(rest := without_last_line(above[count : count + 1], body)) < count:
        return rest
    for at, row in enumerate(body):
        if row.indent > 2 or count_code_rows([row]) or is_step(row) or _words(row) < 3:
            return body[at:] if any(map(is_prose, body[:at])) else body
    return body


def without_last_line(before: list[Line], body: list[Line]) -> list[Line]:
    """Return some rows without the first, if that ends the paragraph of the row `before` them.

    The last line of a paragraph is short, and only the line before it shows that it is prose.
    """
    if not (before and body and is_prose(before[-1])):
        return body
    row = body[0]
    is_close = row.baseline - before[-1].baseline < 1.4 * row.size and row.indent < 2
    return body[1:] if is_close and not is_prose(row) and row.text.endswith((".", ":")) else body


def adjoining(start: Line, following: list[Line]) -> list[Line]:
    """Return the rows next to a caption, up or down, as far as a gap or prose."""
    body: list[Line] = []
    for index, row in enumerate(following):
        gap = abs(row.baseline - (body[-1] if body else start).baseline) / start.size
        # Procedures in one figure may stand well apart.
        widest = 4.5 if not body or has_syntax(row.text) else 2.9
        if gap > widest or is_caption(row) or THEOREM.match(row.text):
            break
        near = following[index : index + 2]
        if len(near) == 2 and all(map(is_prose, near)) and row.indent < 2:
            break
        apart = bool(body) and gap > 1.7 and not count_code_rows([row])
        wordy = row.indent < 2 * row.size and not is_step(row) and _words(row) > 7
        if apart and (row.bold or wordy):
            break
        body.append(row)
    return body
