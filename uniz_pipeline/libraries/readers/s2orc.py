"""Read S2ORC's JSON, as its 2020 release and the doc2json tool write it."""

from typing import Any

from uniz_pipeline.errors import InputError
from uniz_pipeline.libraries.readers.identifiers import as_arxiv, find_doi
from uniz_pipeline.libraries.readers.json_values import (
    as_list,
    as_names,
    as_text,
    as_year,
    storable,
)
from uniz_pipeline.libraries.readers.paper import Mark, Paper, Paragraph, Reference
from uniz_pipeline.libraries.readers.structured import (
    add_float,
    add_paragraph,
    finish_paper,
    with_raw_text,
)

Json = dict[str, Any]

_PARSES = ("pdf_parse", "latex_parse", "jats_parse", "grobid_parse")


def is_s2orc(record: Json) -> bool:
    return "body_text" in record or any(isinstance(record.get(key), dict) for key in _PARSES)


def read_s2orc(record: Json) -> Paper:
    parse = next((record[key] for key in _PARSES if record.get(key)), record)
    parse = _object(parse, "pdf_parse")
    about = _object(record.get("metadata"), "metadata") or record
    ids = _object(about.get("identifiers"), "identifiers") or about
    entries = _object(parse.get("bib_entries"), "bib_entries")
    places = {key: place for place, key in enumerate(entries)}
    paper = Paper(
        title=as_text(about.get("title"), "title"),
        authors=as_names(about.get("authors")),
        year=as_year(about.get("year")),
        doi=find_doi(as_text(ids.get("doi"), "doi")),
        arxiv=as_arxiv(as_text(ids.get("arxiv_id"), "arxiv_id")),
        references=[_reference(_object(entry, "bib_entries")) for entry in entries.values()],
    )
    abstract = parse.get("abstract") or about.get("abstract")
    for part in [{"text": abstract}] if isinstance(abstract, str) else _objects(abstract):
        add_paragraph(paper, _paragraph(part | {"section": "Abstract"}, places))
    for part in _objects(parse.get("body_text")) + _objects(parse.get("back_matter")):
        add_paragraph(paper, _paragraph(part, places))
    for entry in _object(parse.get("ref_entries"), "ref_entries").values():
        if isinstance(text := _object(entry, "ref_entries").get("text"), str):
            caption, *lines = storable(text).split("\n")
            add_float(paper, caption, lines)
    return finish_paper(paper)


def _object(value: object, field: str) -> Json:
    if value and not isinstance(value, dict):
        raise InputError(f"`{field}` is not laid out as in S2ORC.")
    return value if isinstance(value, dict) else {}


def _objects(value: object) -> list[Json]:
    return [_object(item, "body_text") for item in as_list(value, "body_text")]


def _paragraph(part: Json, places: dict[str, int]) -> Paragraph:
    text = storable(part["text"]) if isinstance(part.get("text"), str) else ""
    marks = []
    for span in _objects(part.get("cite_spans")):
        start, end = span.get("start"), span.get("end")
        place = places.get(as_text(span.get("ref_id"), "ref_id"))
        is_inside = isinstance(start, int) and isinstance(end, int) and 0 <= start < end
        if place is not None and is_inside and span["end"] <= len(text):
            marks.append(Mark(span["start"], span["end"], place))
    return Paragraph(text, as_text(part.get("section"), "section"), marks=marks)


def _reference(entry: Json) -> Reference:
    ids = _object(entry.get("other_ids"), "other_ids")
    doi, arxiv = (
        " ".join(as_text(value, key) for value in as_list(ids.get(key), key))
        for key in ("DOI", "arXiv")
    )
    reference = Reference(
        raw=as_text(entry.get("raw_text"), "raw_text"),
        title=as_text(entry.get("title"), "title") or None,
        surnames=[name.split()[-1] for name in as_names(entry.get("authors"))],
        year=as_year(entry.get("year")),
        doi=find_doi(doi),
        arxiv=as_arxiv(arxiv),
    )
    return with_raw_text(reference, as_text(entry.get("venue"), "venue"))
