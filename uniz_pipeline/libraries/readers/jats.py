"""Read JATS, the XML format of PubMed Central and of many journals."""

from itertools import takewhile

from uniz_pipeline.libraries.readers.captions import count_statements, parse_caption
from uniz_pipeline.libraries.readers.identifiers import find_doi
from uniz_pipeline.libraries.readers.json_values import as_year
from uniz_pipeline.libraries.readers.markup import (
    Element,
    lines_of,
    outermost,
    paragraph_of,
    text_of,
)
from uniz_pipeline.libraries.readers.paper import Paper, Reference
from uniz_pipeline.libraries.readers.structured import (
    add_float,
    add_listing,
    add_paragraph,
    finish_paper,
    with_raw_text,
)

_FLOATS = ("fig", "table-wrap", "boxed-text", "statement")
_LAID_OUT = ("preformat", "code", "list")
_CITATIONS = ("mixed-citation", "element-citation", "citation", "nlm-citation")
_HEADS = ("label", "title", "caption")
_INDENT = "  "


def read_jats(article: Element) -> Paper:
    entries = _entries(article, "back") or _entries(article, "body")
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
    # An abstract with a type is a summary for lay readers, so prefer one that has none.
    for abstract in sorted(abstracts, key=lambda part: "abstract-type" in part.attrib)[:1]:
        for part in list(outermost(abstract, "p")) or [abstract]:
            add_paragraph(paper, paragraph_of(part, "Abstract", "rid", places))
    for part in article:
        if part.tag in ("body", "back", "floats-group"):
            _add_parts(paper, part, "", places)
    return finish_paper(paper)


def _entries(article: Element, tag: str) -> list[Element]:
    return [entry for part in article.iterfind(tag) for entry in outermost(part, "ref")]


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
                add_paragraph(paper, paragraph_of(part, section, "rid", places))
                for inner in part.iterchildren(*_FLOATS, "fig-group"):
                    _add_part(paper, inner, section, places)
        elif part.tag not in ("ref-list", "table"):
            _add_part(paper, part, section, places)


def _add_part(paper: Paper, part: Element, section: str, places: dict[str, int]) -> None:
    if not (part.tag in (*_FLOATS, "sec", "list") and _add_if_code(paper, part)):
        _add_parts(paper, part, section, places)


def _add_if_code(paper: Paper, part: Element) -> bool:
    heading = " ".join(map(text_of, part.iterchildren(*_HEADS)))
    if not parse_caption(heading) or (part.tag not in _FLOATS and part.find("sec") is not None):
        return False
    lines = [line for child in part if child.tag not in _HEADS for line in _lines(child)]
    is_code = part.tag != "sec" or count_statements("\n".join(lines)) > len(lines) / 3
    return is_code and add_float(paper, heading, lines)


def _add_listing_after(paper: Paper, paragraph: Element) -> int:
    """Add the listing that a paragraph captions, and return how many elements it took."""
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


def _reference(entry: Element) -> Reference:
    citation = next(entry.iter(*_CITATIONS), entry)
    is_written_out = citation.tag == "mixed-citation" or len(citation) == 0
    source = text_of(citation.find("source"))
    title = text_of(next(citation.iter("article-title", "chapter-title", "data-title"), None))
    editors = set(citation.iterfind("person-group[@person-group-type='editor']//surname"))
    reference = Reference(
        raw=text_of(citation) if is_written_out else "",
        label=text_of(entry.find("label")).strip("[](). ") or None,
        title=title or (source if citation.get("publication-type") == "book" else "") or None,
        surnames=[text_of(name) for name in outermost(citation, "surname") if name not in editors],
        year=as_year(text_of(citation.find(".//year"))),
        doi=find_doi(text_of(citation.find("pub-id[@pub-id-type='doi']"))),
    )
    return with_raw_text(reference, source)
