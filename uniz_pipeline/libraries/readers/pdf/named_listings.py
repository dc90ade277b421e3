"""Find the listings on a PDF's page that have no caption, but open with a procedure's name."""

import re
from collections.abc import Iterator
from itertools import groupby, islice

from uniz_pipeline.libraries.readers.captions import (
    COMMENT,
    NAMES_CODE,
    NAMES_EXAMPLE,
    STEP_NUMBER,
    Caption,
    has_syntax,
    is_branch,
    parse_caption,
    parse_signature,
    step_number,
)
from uniz_pipeline.libraries.readers.pdf.page import Line, Page, rows
from uniz_pipeline.libraries.readers.pdf.regions import CodeRegion
from uniz_pipeline.libraries.readers.pdf.steps import (
    adjoining,
    count_code_rows,
    count_numbered,
    count_syntax_rows,
    has_prose,
    is_nested,
    is_program,
    is_prose,
)

_TITLE = re.compile(r"(?:Algorithm|ALGORITHM|Procedure|PROCEDURE) [A-Z][\w-]{2,50}[.:]?")
# Steps that are labelled with their algorithm's initials, as in QS1. OCR reads the 1 as a letter.
_FIRST_STEP = re.compile(r"([A-Z]{1,4})[1lI]\.? ")
_LETTERED = re.compile(r"[A-Z]{1,4}[\dlI]\.? [A-Z\[]")
_FEWEST_ROWS = 4  # fewer are an example in the text more often than an algorithm
_MOST_NAMES = 30  # tried in a column


def named_regions(page: Page) -> Iterator[tuple[Caption, CodeRegion]]:
    """Yield each listing with the label that its name gives it."""
    by_place = sorted(page.lines, key=lambda line: line.place)
    for _, group in groupby(by_place, lambda line: line.place[:3]):
        lines = list(group)
        # Most columns are prose, and are not worth joining into rows.
        short = [line for line in lines if len(line.text) < 60]
        if count_syntax_rows(short) >= 2 or any(_TITLE.fullmatch(line.text) for line in short):
            yield from _in_column(rows(lines))


def _in_column(column: list[Line]) -> Iterator[tuple[Caption, CodeRegion]]:
    names = ((at, name) for at in range(len(column) - 1) if (name := _name(column, at)))
    starts = dict(islice(names, _MOST_NAMES))
    end = 0
    for at, name in starts.items():
        if at < end:
            continue
        head = column[at]
        body = _body(head, column[at + 1 :], {column[other] for other in starts})
        under = [parse_caption(row.text) for row in column[at + 1 + len(body) :][:1]]
        is_example = any(caption and NAMES_EXAMPLE.search(caption.text) for caption in under)
        if _is_listing(head, body) and not is_example:
            end = at + 1 + len(body)
            yield name, CodeRegion([], [head, *body], *head.margins, closed=end < len(column))


def _name(column: list[Line], at: int) -> Caption | None:
    """Return the name on a row that could open a listing: a signature, or a title over step 1."""
    row, after = column[at], column[at + 1]
    number = STEP_NUMBER.match(row.text)
    if number and step_number(row.text) != 1:
        return None
    # Right under a step, it is a call; right under a full line, the end of a sentence.
    before = column[at - 1] if at else None
    is_close = before and row.baseline - before.baseline < 1.5 * row.size
    if before and is_close and (_is_statement(before) or _runs_on(before)):
        return None
    if signature := parse_signature(row.text[number.end() if number else 0 :]):
        return signature
    is_title = row.bold and not number and row.text.count(" ") < 5 and row.text[0].isupper()
    if is_title and step_number(after.text) == 1 and row.size < 1.3 * after.size:
        return Caption("Procedure", "", None, row.text.rstrip(":."))
    return None


def _is_statement(row: Line) -> bool:
    return has_syntax(row.text) and not COMMENT.match(row.text)


def _runs_on(row: Line) -> bool:
    return is_prose(row) and not row.text.endswith((".", ":")) and not row.font.italic


def _body(head: Line, following: list[Line], names: set[Line]) -> list[Line]:
    """Return the rows under a name, as far as the next name or the text that resumes."""
    body: list[Line] = []
    for row in adjoining(head, following):
        is_outer = row.left < head.left + 0.4 * head.size
        gap = (row.baseline - (body[-1] if body else head).baseline) / head.size
        is_text = not STEP_NUMBER.match(row.text) and not count_syntax_rows([row])
        is_wordy = is_prose(row) and not _LETTERED.match(row.text)
        if is_outer and (row in names or is_wordy or (is_text and gap > 1.6)):
            break
        if is_text and (row.left < head.left - head.size or (gap > 1.6 and row.right_gap < 2)):
            break
        body.append(row)
    return body


def _has_lettered_steps(body: list[Line]) -> bool:
    first = next(filter(None, (_FIRST_STEP.match(row.text) for row in body[:3])), None)
    return first is not None and any(row.text.startswith(f"{first[1]}2") for row in body)


def _is_listing(head: Line, body: list[Line]) -> bool:
    if _TITLE.fullmatch(head.text) and _has_lettered_steps(body):
        return True
    if len(body) < _FEWEST_ROWS or has_prose(body):
        return False
    is_numbered = count_numbered(body) >= len(body) / 2
    # A program's function in the running text is an example of how to use a system.
    if is_program(body) and not is_numbered and not NAMES_CODE.match(head.text):
        return False
    # What stands level with the rows under it is a call among them, unless they are a block.
    is_level = abs(body[0].left - head.left) < 2 and is_branch(body[0].text)
    if is_level and not STEP_NUMBER.match(body[0].text) and not NAMES_CODE.match(head.text):
        return False
    branches = any(is_branch(row.text) for row in body)
    is_laid_out = is_numbered or (branches and is_nested([head, *body]))
    return is_laid_out and count_syntax_rows(body) >= 2 and count_code_rows(body) >= 0.4 * len(body)
