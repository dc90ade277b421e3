"""Run the steps that turn a PDF into a paper."""

from bisect import bisect
from pathlib import Path

from uniz_pipeline.errors import InputError
from uniz_pipeline.libraries.readers.paper import Paper, Paragraph
from uniz_pipeline.libraries.readers.pdf.abstract import take_abstract
from uniz_pipeline.libraries.readers.pdf.extract import extract
from uniz_pipeline.libraries.readers.pdf.first_page import take_front
from uniz_pipeline.libraries.readers.pdf.imprint import find_venue, find_year
from uniz_pipeline.libraries.readers.pdf.ocr import make_legible
from uniz_pipeline.libraries.readers.pdf.page import usual_size
from uniz_pipeline.libraries.readers.pdf.page_layout import reading_order, set_columns
from uniz_pipeline.libraries.readers.pdf.paragraphs import build_paragraphs
from uniz_pipeline.libraries.readers.pdf.pseudo_code import take_pseudo_code
from uniz_pipeline.libraries.readers.pdf.reference_list import split_references
from uniz_pipeline.libraries.readers.pdf.running_heads import strip_running_heads
from uniz_pipeline.libraries.readers.pdf.sections import locate_references
from uniz_pipeline.libraries.readers.pdf.spelling import LineJoiner
from uniz_pipeline.libraries.readers.pdf.type_sizes import measure_sizes


def read_pdf(path: Path) -> Paper:
    """Read a paper. Raise InputError if the file is illegible, encrypted, damaged or too long."""
    pages, metadata = extract(path)
    measure_sizes([line for page in pages for line in page.lines])
    make_legible(path, pages)
    strip_running_heads(pages)
    lines = [line for page in pages for line in page.lines]
    if not lines:
        raise InputError("scanned: its only text is in headers and footers")
    # The references, in smaller print, may outweigh the text of a short paper.
    size = usual_size(lines[: max(2 * len(lines) // 3, 1)])
    join = LineJoiner(line.text for line in lines)
    paper, imprint = take_front(pages, size, metadata.title, join)
    paper.is_ocr = any(page.is_ocr for page in pages)
    set_columns(pages)
    blocks = take_pseudo_code(pages, join)
    text, lists = locate_references([line for page in pages for line in reading_order(page)], size)
    for found in lists:
        references, others = split_references(found, join)
        paper.references += references
        text += others
    imprint.stated, imprint.file_years = metadata.citations, metadata.years
    paper.year, paper.venue = find_year(imprint, paper.references), find_venue(imprint)
    abstract, keywords, text = take_abstract(sorted(text, key=lambda line: line.place), size, join)
    paper.keywords = paper.keywords or keywords
    paragraphs = build_paragraphs(text, size, join)
    paper.paragraphs = [paragraph for _, paragraph in paragraphs]
    places = [place for place, _ in paragraphs]
    for place, block in blocks:
        block.after = bisect(places, place)
        paper.pseudo_code.append(block)
    # Blocks that stand side by side come in the order of their numbers.
    paper.pseudo_code.sort(
        key=lambda block: (block.page, block.after, len(block.label), block.label)
    )
    paper.abstract = abstract or _abstract(paper.paragraphs)
    return paper


def _abstract(paragraphs: list[Paragraph]) -> str:
    """Return the abstract by its heading, or else the first long paragraph before a section."""
    named = [each.text for each in paragraphs if each.section.lower() == "abstract"]
    opening = [each.text for each in paragraphs[:5] if not each.section and len(each.text) > 150]
    return " ".join(named[:3] or opening[:1])
