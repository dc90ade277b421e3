"""TEI as GROBID writes it."""

from uniz_pipeline.readers.documents.identifiers import as_arxiv, find_doi
from uniz_pipeline.readers.documents.json_values import as_year
from uniz_pipeline.readers.documents.markup import Element, lines_of, marked_text, text_of
from uniz_pipeline.readers.documents.model import Paper, Paragraph, Reference
from uniz_pipeline.readers.documents.structured import add_float, add_paragraph, describe, finish

_ID = "{http://www.w3.org/XML/1998/namespace}id"


def read_tei(root: Element) -> Paper:
    entries = root.findall("text//listBibl/biblStruct")
    places = {f"#{entry.get(_ID)}": place for place, entry in enumerate(entries)}
    source = "teiHeader/fileDesc/sourceDesc"
    keywords = root.findall("teiHeader//keywords/term") or root.findall("teiHeader//keywords")
    paper = Paper(
        title=text_of(root.find("teiHeader//titleStmt/title")),
        authors=[
            " ".join(text_of(part) for part in name if part.tag in ("forename", "surname"))
            for name in root.findall(f"{source}//author/persName")
        ],
        year=_year(root.find("teiHeader/fileDesc")),
        keywords=[text for keyword in keywords if (text := text_of(keyword))],
        doi=find_doi(text_of(root.find(f"{source}//idno[@type='DOI']"))),
        arxiv=as_arxiv(text_of(root.find(f"{source}//idno[@type='arXiv']"))),
        references=[_reference(entry) for entry in entries],
    )
    for abstract in root.findall("teiHeader//abstract"):
        for part in abstract.findall(".//p") or [abstract]:
            add_paragraph(paper, _paragraph(part, "Abstract", places))
    for part in root.findall("text"):
        _add_parts(paper, part, "", places)
    return finish(paper)


def _add_parts(paper: Paper, parent: Element, section: str, places: dict[str, int]) -> None:
    for part in parent:
        if part.tag == "head":
            section = text_of(part)
        elif part.tag == "figure":
            _add_figure(paper, part, section, places)
        elif part.tag in ("p", "formula", "item", "note") and part.find("p") is None:
            add_paragraph(paper, _paragraph(part, section, places))
        elif part.tag != "listBibl":
            _add_parts(paper, part, section, places)


def _add_figure(paper: Paper, figure: Element, section: str, places: dict[str, int]) -> None:
    head, description = text_of(figure.find("head")), figure.find("figDesc")
    first, *lines = [""] if description is None else lines_of(description)
    lines += [text_of(row) for row in figure.iter("row")]
    # GROBID sometimes repeats the head in the description.
    is_repeated = first.replace(" ", "").startswith(head.replace(" ", ""))
    heading = first if is_repeated else f"{head} {first}"
    if not add_float(paper, heading.strip(), lines) and description is not None:
        add_paragraph(paper, _paragraph(description, section, places))


def _paragraph(part: Element, section: str, places: dict[str, int]) -> Paragraph:
    def cited(node: Element) -> list[int]:
        return [places[key] for key in node.get("target", "").split() if key in places]

    text, marks = marked_text(part, cited)
    return Paragraph(text, section, marks=marks)


def _reference(entry: Element) -> Reference:
    venue = text_of(entry.find("monogr/title"))
    is_book = entry.find("monogr/title[@level='m']") is not None
    reference = Reference(
        raw=text_of(entry.find("note[@type='raw_reference']")),
        title=text_of(entry.find("analytic/title")) or (venue if is_book else "") or None,
        surnames=[text_of(name) for name in entry.findall(".//author//surname")],
        year=_year(entry),
        doi=find_doi(text_of(entry.find(".//idno[@type='DOI']"))),
        arxiv=as_arxiv(text_of(entry.find(".//idno[@type='arXiv']"))),
    )
    return describe(reference, venue)


def _year(parent: Element | None) -> int | None:
    dates = [] if parent is None else parent.iter("date")
    return next(filter(None, (as_year(date.get("when") or text_of(date)) for date in dates)), None)
