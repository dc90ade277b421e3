"""Telling rows of pseudo-code from rows of prose."""

from uniz_pipeline.libraries.readers.captions import STEP_NUMBER, Caption, find_label, is_statement
from uniz_pipeline.libraries.readers.pdf.page import Line
from uniz_pipeline.libraries.readers.wording import THEOREM


def label_of(row: Line) -> Caption | None:
    return find_label(row.text, is_bold=row.starts_bold)


def is_caption(row: Line) -> bool:
    """Return whether a row has a numbered label in bold or with a colon, as captions do."""
    label = find_label(row.text)
    return label is not None and (row.starts_bold or label.stop == ":")


def _words(row: Line) -> int:
    return sum(word.isalpha() for word in row.text.split())


def is_step(row: Line) -> bool:
    return is_statement(row.text) or STEP_NUMBER.match(row.text) is not None


def _is_prose(row: Line) -> bool:
    full = abs(row.indent) < 2 * row.size and row.slack < row.size
    return full and _words(row) > 5 and not is_step(row)


def has_prose(body: list[Line]) -> bool:
    return sum(map(_is_prose, body)) > len(body) / 3


def adjoining(start: Line, following: list[Line]) -> list[Line]:
    """Return the rows next to a caption, up or down, as far as a gap or prose."""
    body: list[Line] = []
    for index, row in enumerate(following):
        gap = abs(row.baseline - (body[-1] if body else start).baseline) / start.size
        if gap > (2.9 if body else 4.5) or is_caption(row) or THEOREM.match(row.text):
            break
        near = following[index : index + 2]
        if len(near) == 2 and all(map(_is_prose, near)) and row.indent < 2:
            break
        apart = bool(body) and gap > 1.7 and not is_statement(row.text)
        wordy = row.indent < 2 * row.size and not is_step(row) and _words(row) > 7
        if apart and (row.bold or wordy):
            break
        body.append(row)
    return body


def count_statements(body: list[Line]) -> int:
    return sum(is_statement(row.text) for row in body)


def reads_as_code(body: list[Line]) -> bool:
    count = count_statements(body)
    return count >= 2 and count >= len(body) / 6
