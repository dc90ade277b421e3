"""JATS, the XML of PubMed Central and of many journals."""

from itertools import takewhile

from uniz_pipeline.readers.documents.captions import count_statements, parse_caption
from uniz_pipeline.readers.documents.identifiers import find_doi
from uniz_pipeline.readers.documents.json_values import as_year
from uniz_pipeline.readers.documents.markup import Element, lines_of, marked_text, text_of
from uniz_pipeline.readers.documents.model import Paper, Paragraph, Reference
from uniz_pipeline.readers.documents.structured import (
    add_float,
    add_listing,
    add_paragraph,
    describe,
    finish,
)

_FLOATS = ("fig", "table-wrap", "boxed-text", "statement")
_LAID_OUT = ("preformat", "code", "list")
_CITATIONS = ("mixed-citation", "element-citation", "citation", "nlm-citation")
_INDENT = "  "


def read_jats(article: Element) -> Paper:
    entries = article.findall("back//ref") or article.findall("body//ref")
    places = {entry.get("id", ""): place for place, entry in enumerate(entries)}
    meta = "front/article-meta"
    authors = article.findall(f"{meta}/contrib-group/contrib")
    years = (as_year(text_of(year)) for year in article.findall(f"{meta}/pub-date/year"))
    paper = Paper(
        title=text_of(article.find(f"{meta}/title-group/article-title")),
        authors=[
            name
            for author in authors
            if author.get("contrib-type", "author") == "author" and (name := _name(author))
        ],
        year=min(filter(None, years), default=None),
        keywords=[text_of(keyword) for keyword in article.findall(f"{meta}/kwd-group/kwd")],
        doi=find_doi(text_of(article.find(f"{meta}/article-id[@pub-id-type='doi']"))),
        references=[_reference(entry) for entry in entries],
    )
    abstracts = article.findall(f"{meta}/abstract")
    # The others are summaries for lay readers.
    for abstract in sorted(abstracts, key=lambda part: "abstract-type" in part.attrib)[:1]:
        for part in abstract.findall(".//p") or [abstract]:
            add_paragraph(paper, _paragraph(part, "Abstract", places))
    for part in article:
        if part.tag in ("body", "back", "floats-group"):
            _add_parts(paper, part, "", places)
    return finish(paper)


def _name(author: Element) -> str:
    parts = (text_of(author.find(f".//{tag}")) for tag in ("given-names", "surname"))
    whole = text_of(author.find("string-name")) or text_of(author.find("collab"))
    return " ".join(filter(None, parts)) or whole


def _add_parts(paper: Paper, parent: Element, section: str, places: dict[str, int]) -> None:
    used = 0
    for part in parent:
        if used:
            used -= 1
        elif part.tag == "title" and parent.tag != "caption":
            section = text_of(part)
        elif part.tag == "p":
            used = _add_listing_after(paper, part)
            if not used:
                add_paragraph(paper, _paragraph(part, section, places))
                for inner in part.iterchildren(*_FLOATS, "fig-group"):
                    _add_part(paper, inner, section, places)
        elif part.tag not in ("ref-list", "table"):
            _add_part(paper, part, section, places)


def _add_part(paper: Paper, part: Element, section: str, places: dict[str, int]) -> None:
    if part.tag in (*_FLOATS, "sec", "list"):
        heads = list(part.iterchildren("label", "title", "caption"))
        lines = [line for child in part if child not in heads for line in _lines(child)]
        is_code = part.tag in _FLOATS or (part.find("sec") is None and _is_code(part, lines))
        if is_code and add_float(paper, " ".join(map(text_of, heads)), lines):
            return
    _add_parts(paper, part, section, places)


def _is_code(part: Element, lines: list[str]) -> bool:
    return part.tag == "list" or count_statements("\n".join(lines)) > len(lines) / 3


def _add_listing_after(paper: Paper, paragraph: Element) -> int:
    """Where a paragraph is the caption of the lines that follow, says how many it took."""
    caption = parse_caption(text_of(paragraph))
    if caption is None or (caption.is_float and not caption.names_code):
        return 0
    body = list(takewhile(_is_line, paragraph.itersiblings()))
    if body:
        add_listing(paper, caption, [line for part in body for line in _lines(part)])
    return len(body)


def _is_line(part: Element) -> bool:
    if part.tag != "p":
        return part.tag in (*_LAID_OUT, "disp-formula")
    text = text_of(part)
    is_step = len(text) < 200 and count_statements(text) > 0 and not text.endswith(".")
    return (part.get("specific-use") == "line" or is_step) and not parse_caption(text)


def _lines(part: Element, indent: str = "") -> list[str]:
    if part.tag in ("object-id", "graphic", "label", "title") or not isinstance(part.tag, str):
        return []
    if part.tag in ("p", "preformat", "code", "tr", "disp-formula"):
        if part.tag == "p" and (inner := list(part.iterchildren(*_LAID_OUT))):
            lead = [indent + part.text.strip()] if part.text and part.text.strip() else []
            return lead + [line for child in inner for line in _lines(child, indent + _INDENT)]
        return [indent + line for line in lines_of(part)]
    deeper = indent + _INDENT if part.tag == "list" else indent
    return [line for child in part for line in _lines(child, deeper)]


def _paragraph(part: Element, section: str, places: dict[str, int]) -> Paragraph:
    def cited(node: Element) -> list[int]:
        return [places[key] for key in node.get("rid", "").split() if key in places]

    text, marks = marked_text(part, cited)
    return Paragraph(text, section, marks=marks)


def _reference(entry: Element) -> Reference:
    citation = next(entry.iter(*_CITATIONS), entry)
    is_written_out = citation.tag == "mixed-citation" or len(citation) == 0
    source = text_of(citation.find("source"))
    title = text_of(next(citation.iter("article-title", "chapter-title", "data-title"), None))
    editors = citation.findall("person-group[@person-group-type='editor']//surname")
    reference = Reference(
        raw=text_of(citation) if is_written_out else "",
        label=text_of(entry.find("label")).strip("[](). ") or None,
        title=title or (source if citation.get("publication-type") == "book" else "") or None,
        surnames=[text_of(name) for name in citation.iter("surname") if name not in editors],
        year=as_year(text_of(citation.find(".//year"))),
        doi=find_doi(text_of(citation.find("pub-id[@pub-id-type='doi']"))),
    )
    return describe(reference, source)
