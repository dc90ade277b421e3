"""Open a PDF, and extract the lines of text and the horizontal rules of each page."""

import ctypes
import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium

from uniz_pipeline.errors import InputError
from uniz_pipeline.libraries.readers.pdf.characters import View, upright_characters
from uniz_pipeline.libraries.readers.pdf.page import Box, Page
from uniz_pipeline.libraries.readers.pdf.page_lines import read_lines
from uniz_pipeline.libraries.readers.pdf.spelling import mend
from uniz_pipeline.libraries.readers.pdf.steps import label_of

MAX_PAGES = 500
_MAX_OBJECTS = 20_000  # a page with more holds a plot of very many points
_STRIP = 26  # points: the height of a row of text, or of one that wraps
_MAX_DEPTH = 3  # of forms inside forms
_YEAR_OF_DATE = re.compile(r"(?<!\d)(?:19|20)\d\d")
_LETTERS_A_PAGE = 30  # a scan may still carry a stamp or a page number as text


class Metadata(NamedTuple):
    """What a file states of itself, none of which is sure."""

    title: str
    citations: list[str]  # where publishers put the venue, the date or both
    years: list[int]  # of its publication and of its making


def extract(path: Path) -> tuple[list[Page], Metadata]:
    """Return the pages, with text or not. Raise InputError if encrypted, damaged or too long."""
    with open_pdf(path) as document:
        return [_page(document, index) for index in range(len(document))], _metadata(document)


def _metadata(document: Any) -> Metadata:
    def stated(key: str) -> str:
        try:
            return mend(document.get_metadata_value(key)[:1000])
        except UnicodeDecodeError:
            return ""

    citations = map(stated, ("Book", "Subject", "Published", "Date"))
    years = (_YEAR_OF_DATE.search(stated(key)) for key in ("Published", "CreationDate"))
    return Metadata(
        stated("Title"), list(filter(None, citations)), [int(year[0]) for year in years if year]
    )


@contextmanager
def open_pdf(path: Path) -> Iterator[Any]:
    """Give pdfium's document, and turn the faults met while it is open into InputError."""
    try:
        # pdfium would report a failed read as a damaged file, or leave a page out in silence.
        with closing(pypdfium2.PdfDocument(path.read_bytes())) as document:
            if len(document) > MAX_PAGES:
                raise InputError(f"too long: {len(document)} pages, and the limit is {MAX_PAGES}")
            yield document
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise InputError("encrypted: it needs a password") from error
        raise InputError("damaged, or not a PDF") from error
    except OSError as error:
        raise InputError("the file cannot be opened") from error


def has_text(pages: list[Page]) -> bool:
    """Return whether the pages have text of their own, as a scan's do not."""
    texts = {line.text for page in pages for line in page.lines}
    return sum(sum(map(str.isalpha, text)) for text in texts) > _LETTERS_A_PAGE * len(pages)


def _page(document: Any, index: int) -> Page:
    with closing(document[index]) as source, upright_characters(source) as characters:
        lines, sideways = read_lines(characters)
        view = characters.view
        page = Page(index + 1, view.width, view.height, lines, [sideways], turn=view.turn)
        if any(label_of(line) for line in lines):
            _add_rules(page, source.raw, view)
    return page


def _drawings(
    items: Iterable[Any], view: View, matrix: Any, depth: int
) -> Iterator[tuple[Box, int]]:
    """Yield the box and the kind of each wide object but text."""
    x0, y0, x1, y1 = (ctypes.c_float() for _ in range(4))
    for item in items:
        kind = pdfium.FPDFPageObj_GetType(item)
        if kind == pdfium.FPDF_PAGEOBJ_TEXT or not pdfium.FPDFPageObj_GetBounds(
            item, x0, y0, x1, y1
        ):
            continue
        edges = x0.value, y0.value, x1.value, y1.value
        box = view.box(*(matrix.on_rect(*edges) if depth else edges))
        if box.right - box.left < 60:
            continue
        yield box, kind
        # An archive that stamps a paper wraps each of its pages in a form.
        is_page = box.bottom - box.top > view.height / 3
        if kind == pdfium.FPDF_PAGEOBJ_FORM and is_page and depth < _MAX_DEPTH:
            own = pdfium.FS_MATRIX()
            pdfium.FPDFPageObj_GetMatrix(item, own)
            count = min(pdfium.FPDFFormObj_CountObjects(item), _MAX_OBJECTS)
            inner = (pdfium.FPDFFormObj_GetObject(item, index) for index in range(count))
            moved = pypdfium2.PdfMatrix.from_raw(own).multiply(matrix)
            yield from _drawings(inner, view, moved, depth + 1)


def _add_rules(page: Page, handle: Any, view: View) -> None:
    count = min(pdfium.FPDFPage_CountObjects(handle), _MAX_OBJECTS)
    items = (pdfium.FPDFPage_GetObject(handle, index) for index in range(count))
    rules, frames = [], []
    for box, kind in _drawings(items, view, pypdfium2.PdfMatrix(), 0):
        if box.bottom - box.top < 4:
            rules.append(box)
        elif kind == pdfium.FPDF_PAGEOBJ_PATH:  # a frame or a shaded ground
            frames.append(box)
    for box in _without_strips(frames):
        rules += [box._replace(bottom=box.top), box._replace(top=box.bottom)]
    for rule in sorted(rules, key=lambda rule: rule.top):
        if not any(_same(rule, other) for other in page.rules[-3:]):
            page.rules.append(rule)


def _without_strips(frames: list[Box]) -> Iterator[Box]:
    """Yield the frames, with one for a ground that is painted row by row, as listings' are."""
    stacks: list[list[Box]] = []
    for box in frames:
        last = stacks[-1][-1] if stacks else box
        is_low = max(box.bottom - box.top, last.bottom - last.top) < _STRIP
        if (
            stacks
            and is_low
            and _same(last._replace(top=last.bottom), box._replace(bottom=box.top))
        ):
            stacks[-1].append(box)
        else:
            stacks.append([box])
    for stack in stacks:
        yield from [stack[0]._replace(bottom=stack[-1].bottom)] if len(stack) > 2 else stack


def _same(one: Box, other: Box) -> bool:
    return all(abs(a - b) < 4 for a, b in zip(one, other, strict=True))
