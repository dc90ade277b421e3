"""Assemble a paper from the paragraphs, floats and references of TEI, JATS or S2ORC."""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

from uniz_pipeline.errors import InputError
from uniz_pipeline.libraries.readers.captions import (
    Caption,
    count_statements,
    listing_body,
    parse_caption,
    split_caption,
)
from uniz_pipeline.libraries.readers.paper import (
    LONGEST_RANGE,
    Mark,
    Paper,
    Paragraph,
    PseudoCode,
    Reference,
)

_DASH = re.compile(r"[\]})]? ?[\u2010-\u2015\u2212-] ?(?:\^\{|[\[(])?")
_RANGE = re.compile(r"[\[(]?(\d{1,4})\]? ?[\u2010-\u2015\u2212-] ?\[?(\d{1,4})[\]),]?")
_LONGEST_BODY = 20_000  # characters; after that, more paragraphs make another listing


def add_paragraph(paper: Paper, paragraph: Paragraph) -> None:
    """Add a paragraph, or a listing if it is one that a PDF parser took for text."""
    text = paragraph.text
    if not text.strip():
        return
    caption = parse_caption(text)
    if caption and not caption.is_float and count_statements(caption.text) >= 2:
        first, *lines = text.split("\n")
        if add_float(paper, first, lines):
            return
    heading = parse_caption(paragraph.section)
    if heading and not heading.is_float and count_statements(text):
        last = paper.pseudo_code[-1] if paper.pseudo_code else None
        if last and last.label == heading.label and len(last.body) < _LONGEST_BODY:
            last.body += "\n" + _body(text.split("\n"))
        else:
            add_listing(paper, heading, text.split("\n"))
        return
    paragraph.text = text.replace("\n", " ")
    paragraph.marks = _with_ranges(text, paragraph.marks or [])
    paper.paragraphs.append(paragraph)


def add_float(paper: Paper, heading: str, lines: list[str]) -> bool:
    """Add a figure, table or box if it is pseudo-code, and return whether it was."""
    caption = parse_caption(heading)
    if caption is None:
        return False
    text, start = split_caption(caption.text)
    lines = [start, *lines] if start else lines
    if caption.is_float:
        # The picture of a listing has no text, but its caption can still be searched.
        is_named = re.search(r"pseudo[- ]?code", text[:80], re.IGNORECASE)
        if not (is_named or (caption.names_code and count_statements("\n".join(lines)) >= 2)):
            return False
    elif not lines and count_statements(text) >= 2:
        text, lines = "", [text]
    add_listing(paper, replace(caption, text=text), lines)
    return True


def add_listing(paper: Paper, caption: Caption, lines: list[str]) -> None:
    code = PseudoCode(caption.label, caption.text, _body(lines), after=len(paper.paragraphs))
    paper.pseudo_code.append(code)


def with_raw_text(reference: Reference, venue: str) -> Reference:
    """Return the reference with `raw` written from its fields, if it has no text."""
    parts = [", ".join(reference.surnames), reference.title, venue, str(reference.year or "")]
    written = " ".join(f"{part.rstrip('.')}." for part in dict.fromkeys(parts) if part)
    return replace(reference, raw=reference.raw or written)


def finish_paper(paper: Paper) -> Paper:
    """Refuse an empty paper, set its abstract, and note if its citations are still to be found."""
    if not (paper.title or paper.paragraphs):
        raise InputError("it has neither a title nor any text.")
    paper.abstract = " ".join(p.text for p in paper.paragraphs if p.section == "Abstract")
    if not any(paragraph.marks for paragraph in paper.paragraphs):
        for paragraph in paper.paragraphs:
            paragraph.marks = None  # this file does not mark its citations
    return paper


def _body(lines: list[str]) -> str:
    return listing_body(line for line in lines if line.strip())


def _with_ranges(text: str, marks: list[Mark]) -> list[Mark]:
    """Add marks for the inside of a range such as [3-6], where formats link only its ends."""
    spans = [
        (first.start, last.end, first.reference, last.reference)
        for first, last in pairwise(marks)
        if _DASH.fullmatch(text, first.end, last.start) and text[first.end - 1] in "0123456789])"
    ]
    linked = Counter(mark.start for mark in marks)
    for mark in marks:
        if (found := _RANGE.fullmatch(text, mark.start, mark.end)) and linked[mark.start] == 1:
            past = mark.reference + int(found[2]) - int(found[1]) + 1
            spans.append((mark.start, mark.end, mark.reference, past))
    inner = [
        Mark(start, end, reference)
        for start, end, first, past in spans
        if past - first <= LONGEST_RANGE
        for reference in range(first + 1, past)
    ]
    return sorted(marks + inner, key=lambda mark: (mark.start, mark.reference))
