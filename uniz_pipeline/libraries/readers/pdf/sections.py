"""Recognise a PDF's headings, and separate its lists of references from the running text."""

import re

from uniz_pipeline.libraries.readers.pdf.page import Line
from uniz_pipeline.libraries.readers.wording import (
    REFERENCES,
    SECTION_NAME,
    SECTION_NUMBER,
    THEOREM,
    YEAR,
)

_NUMBER = re.compile(rf"(?:(?:Appendix|APPENDIX) [A-Z\d]{{1,2}}[.:]?|{SECTION_NUMBER}) (?=[^\W\d])")
_NAMED = re.compile(SECTION_NAME, re.I)
_REFERENCES = re.compile(rf"(?:\d{{1,2}}\.?|[IVX]{{1,5}}\.)?(?i:{REFERENCES})[:.]?")
_WORD = re.compile(r"[^\W\d_]{4}")
_ENTRIES = re.compile(r"\[(\d{1,3})\] "), re.compile(r"(\d{1,3})\.? ?(?=[A-Z])")
_STATEMENT = re.compile(rf"{THEOREM.pattern} ?[\d.]")


def heading(line: Line, size: float) -> str | None:
    """Return the name of the section that a line opens, if any. `size` is the body text's."""
    text = line.text
    if len(text) > 100 or line.size < 0.75 * size or not _WORD.search(text):
        return None
    number = _NUMBER.match(text)
    name = text[number.end() :] if number else text
    if _NAMED.fullmatch(name) and name[0].isupper():
        return name
    if name[0].islower() or _STATEMENT.match(text) or "=" in text or text.endswith(","):
        return None
    large = line.size > 1.12 * size
    if number:
        capitals = name.isupper() and "." not in name and "," not in name and len(name) > 5
        initial = text[0].isalpha() and text[1:3] == ". " and "," in name
        return name if (line.bold and not initial) or large or capitals else None
    words = name[:3].isalpha() and not name.endswith(".")
    stressed = line.bold and (line.size > 1.04 * size or name.isupper())
    return name if words and (large or stressed) else None


def locate_references(lines: list[Line], size: float) -> tuple[list[Line], list[list[Line]]]:
    """Return the running text, and each list of references: a supplement may have its own."""
    text: list[Line] = []
    lists: list[list[Line]] = []
    inside = False
    for line in lines:
        if line.text[0].isalnum() and _is_references_heading(line):
            inside = True
            lists.append([])
            continue
        if inside and (heading(line, size) or _opens_appendix(line)):
            inside = False
        (lists[-1] if inside else text).append(line)
    for found in lists:
        if not _is_dated(found):  # a section about references, or a table's heading
            text += found
    lists = [found for found in lists if _is_dated(found)]
    return (text, lists) if lists else _unheaded(lines, size)


def _is_dated(lines: list[Line]) -> bool:
    return sum(bool(YEAR.search(line.text)) for line in lines) > len(lines) / 20


def _is_references_heading(line: Line) -> bool:
    text = line.text.replace(" ", "")
    if text[0].islower() or not _REFERENCES.fullmatch(text):
        return False
    return line.starts_bold or text.isupper() or text.lower() not in ("reference", "references.")


def _opens_appendix(line: Line) -> bool:
    return line.text.startswith(("Appendix", "APPENDIX", "Supplement", "SUPPLEMENT")) and (
        line.starts_bold or line.text.isupper()
    )


def _unheaded(lines: list[Line], size: float) -> tuple[list[Line], list[list[Line]]]:
    """Split off a numbered list of references that has no heading, as in some journals."""
    for form in _ENTRIES:
        found = [(i, int(m[1])) for i, line in enumerate(lines) if (m := form.match(line.text))]
        firsts = [place for place, (_, number) in enumerate(found) if number == 1]
        for place in firsts[::-1][:5]:
            starts = _counting(found[place:])
            if len(starts) < 3:
                continue
            after = range(starts[-1] + 1, len(lines))
            end = next((i for i in after if heading(lines[i], size)), len(lines))
            # The end of the text may stand over the list in the second column.
            own = [line for line in lines[starts[0] : end] if not heading(line, size)]
            dated = sum(bool(YEAR.search(line.text)) for line in own)
            if dated > len(starts) / 2 and len(own) < 10 * len(starts):
                taken = set(own)
                return [line for line in lines if line not in taken], [own]
    return lines, []


def _counting(numbered: list[tuple[int, int]]) -> list[int]:
    """Return the indices of the lines that count 1, 2, 3 and on, not far apart."""
    starts: list[int] = []
    for index, number in numbered:
        if number == len(starts) + 1 and (not starts or index - starts[-1] < 60):
            starts.append(index)
    return starts
