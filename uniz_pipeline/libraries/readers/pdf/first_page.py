"""Read a paper's title, authors, year and identifiers from the first page of its PDF."""

import re

from uniz_pipeline.libraries.readers.front_matter import (
    IMPRINT,
    NOTE_MARKS,
    as_authors,
    find_people,
    find_year,
)
from uniz_pipeline.libraries.readers.identifiers import find_doi
from uniz_pipeline.libraries.readers.paper import Paper
from uniz_pipeline.libraries.readers.pdf.page import Line, Page, rows
from uniz_pipeline.libraries.readers.pdf.spelling import LineJoiner
from uniz_pipeline.libraries.readers.wording import ABSTRACT

_ARXIV = re.compile(r"arXiv: ?((?:\d{4}\.\d{4,5})|[a-z-]{2,12}(?:\.[A-Z]{2})?/\d{7})v\d{1,2} ?\[")


def take_front(page: Page, size: float, join: LineJoiner) -> Paper:
    """Read the front matter from the first page, and remove its lines from the page."""
    paper = Paper()
    lines = sorted(page.lines, key=lambda line: (round(line.baseline / 3), line.left))
    title = _title(lines, page, size)
    if title:
        paper.title = NOTE_MARKS.sub("", join(row.text for row in rows(title))).strip()
        under = [line for line in lines if line.baseline > title[-1].baseline + 0.6 * size]
        end = next((line for line in under if _opens_text(line, size)), None)
        byline = [line for line in under if end is None or line.baseline < end.top][:80]
        paper.authors = _authors(byline)
        above = [line for line in lines if line.baseline < title[0].top]
        page.margin_texts += [line.text for line in above] + [line.text for line in byline if end]
        taken = {*above, *title, *(byline if end else [])}
        page.lines = [line for line in page.lines if line not in taken]
    notes = [
        line.text
        for line in lines
        if line.size < 0.95 * size or line.baseline > max(lines[-1].top - 1, 0.85 * page.height)
    ]
    imprint = page.margin_texts + notes[::-1]
    if arxiv := _ARXIV.search(" ".join(imprint)):
        paper.arxiv = arxiv[1]
    named = [line.text for line in lines if line.text.lower().startswith(("doi", "https://doi"))]
    paper.doi = find_doi("\n".join(named + imprint))
    paper.year = find_year(imprint, [*filter(_ARXIV.search, imprint), *imprint])
    return paper


def _title(lines: list[Line], page: Page, size: float) -> list[Line]:
    """Return the lines of the title: the first run of the largest type in the page's upper half."""
    upper = [line for line in lines if line.baseline < 0.55 * page.height]
    worded = [line for line in upper if sum(map(str.isalpha, line.text)) > 3]
    worded = [line for line in worded if not IMPRINT.match(line.text)] or worded
    # A single word is more often a logo or a paper's number.
    phrases = [line for line in worded if " " in line.text and line.size > 1.05 * size]
    worded = phrases or worded
    if not worded:
        return []
    largest = max(line.size for line in worded)
    title = [next(line for line in worded if line.size > 0.96 * largest)]
    if largest < 1.05 * size and not title[0].bold:
        return title
    for line in upper[upper.index(title[0]) + 1 :]:
        gap = line.baseline - title[-1].baseline
        if gap > 1.9 * largest:
            break
        if line.size > 0.93 * largest or gap < 0.5 * largest:
            title.append(line)
    return title


def _opens_text(line: Line, size: float) -> bool:
    words = line.text.split()
    if ABSTRACT.match(line.text) or words[-1].lower() == "introduction":
        return True
    return sum(word.isalpha() and word.islower() for word in words) > max(5, 0.6 * len(words))


def _authors(byline: list[Line]) -> list[str]:
    """Return the names in the first name's font, since affiliations differ in weight or size."""
    names: list[str] = []
    first = None
    plain = None  # the last line that held no name
    for line in byline:
        found = [name for name in find_people(line.text) if name.count(" ") < 5]
        if first and (line.starts_bold != first.starts_bold or abs(line.size - first.size) > 0.3):
            continue
        if not found:
            plain = plain if "@" in line.text else line
        elif not (plain and 2 < line.baseline - plain.baseline < 1.5 * line.size):
            first = first or line
            names += found
        else:
            plain = line
    return as_authors(names)
