"""Read a JSON record, which has a title, an abstract and links to others, but no full text."""

import math
import re
from collections import Counter
from typing import Any

from uniz_pipeline.errors import InputError
from uniz_pipeline.libraries.readers.entries import (
    as_entry,
    identified,
    preprint_id,
    prose,
    record_doi,
    web_address,
)
from uniz_pipeline.libraries.readers.file_links import bibtex_links
from uniz_pipeline.libraries.readers.identifiers import as_arxiv, find_doi
from uniz_pipeline.libraries.readers.json_values import (
    as_list,
    as_names,
    as_text,
    as_year,
    family_names,
)
from uniz_pipeline.libraries.readers.paper import Paper, Paragraph, Reference

_LINKS = ("references", "links", "cites")
# What CSL-JSON, Crossref and Zotero call a field. The first that has a value counts.
_OTHER_NAMES = {
    "abstract": ("abstractnote",),
    "authors": ("author", "creators", "editor", "editors"),
    "keywords": ("keyword",),
    "year": ("issued", "published", "date"),
    "venue": ("container-title", "publicationtitle", "proceedingstitle", "journal", "booktitle"),
    "key": ("citation-key", "citationkey", "id"),
    "pages": ("page",),
    "number": ("issue",),
}
_KINDS = {  # CSL's types, and BibTeX's
    **{"article-journal": "article", "paper-conference": "inproceedings", "book": "book"},
    **{"chapter": "incollection", "thesis": "phdthesis", "report": "techreport"},
}
_WORDS_OF_A_REFERENCE = 3  # with fewer, it is an id


def read_record(record: dict[str, Any]) -> Paper:
    fields = {key.strip().lower(): value for key, value in record.items()}
    fields["creators"] = _first_creators(fields.get("creators"))
    for name, others in _OTHER_NAMES.items():
        fields[name] = next(filter(None, map(fields.get, (name, *others))), None)
    title, abstract = (_prose(fields.get(name), name) for name in ("title", "abstract"))
    own_id, doi, arxiv = (as_text(fields.get(name), name) for name in ("id", "doi", "arxiv"))
    keywords = as_list(fields.get("keywords"), "keywords", "[;,]")
    links = (as_text(link, name) for name in _LINKS for link in _items(fields.get(name), name))
    texts = {name: _if_text(value) for name, value in fields.items()}
    texts["kind"] = _KINDS.get(texts.get("type", ""), "")
    texts["doi"] = doi
    paper = Paper(
        title=title,
        authors=as_names(fields.get("authors")),
        year=as_year(fields.get("year")),
        venue=prose(texts["venue"]) or None,
        abstract=abstract,
        keywords=[text for keyword in keywords if (text := as_text(keyword, "keywords"))],
        doi=record_doi(texts),
        arxiv=as_arxiv(arxiv) or preprint_id(texts),
        url=web_address([texts.get("url", "")]),
        entry=as_entry(texts, family_names(fields["authors"]), bibtex_links(texts.get("file", ""))),
        paragraphs=[Paragraph(abstract, "Abstract")] if abstract else [],
        references=[_reference(link) for link in dict.fromkeys(links) if link not in ("", own_id)],
        record=own_id or None,
        cocited={
            other: count
            for other, count in _cocited(fields.get("cocited")).items()
            if count and other not in ("", own_id)
        },
    )
    return identified(paper)


def _first_creators(creators: object) -> object:
    """Return the authors among Zotero's creators, or else the editors, or else all."""
    if not isinstance(creators, list):
        return creators
    roles = [each.get("creatorType") if isinstance(each, dict) else None for each in creators]
    first = next((role for role in ("author", "editor") if role in roles), None)
    return [each for each, role in zip(creators, roles, strict=True) if not first or role == first]


def _prose(value: object, field: str) -> str:
    if isinstance(value, list) and len(value) == 1:  # as Crossref gives a title
        value = value[0]
    return prose(as_text(value, field))


def _if_text(value: object) -> str:
    """Return a field that no record is rejected for, since others give it other shapes."""
    if isinstance(value, list) and value:
        value = value[0]
    return as_text(value, "") if type(value) in (str, int) else ""


def _items(value: object, field: str) -> list[Any]:
    is_ids = isinstance(value, str) and not re.search(r"[^,; ] ", value)
    return as_list(value, field, "[;,]" if is_ids else ";")


def _reference(link: str) -> Reference:
    if len(link.split()) >= _WORDS_OF_A_REFERENCE:
        return Reference(link)
    return Reference("", doi=find_doi(link), record=link)


def _cocited(value: object) -> dict[str, float]:
    if not isinstance(value, dict):
        counts = Counter(as_text(other, "cocited") for other in _items(value, "cocited"))
        return {other: float(count) for other, count in counts.items()}
    return {as_text(other, "cocited"): _count(count) for other, count in value.items()}


def _count(value: object) -> float:
    try:
        count = float(as_text(value, "cocited"))
    except ValueError:
        count = math.nan
    if not 0 <= count < math.inf:
        raise InputError("each count in `cocited` must be a number, 0 or more.")
    return count
