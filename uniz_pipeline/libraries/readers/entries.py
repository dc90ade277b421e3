"""Make a record of a reference manager's entry, whether it came as BibTeX, RIS or CSL-JSON."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from uniz_pipeline.errors import InputError
from uniz_pipeline.graphs.bibliographies.entries import without_markup
from uniz_pipeline.libraries.readers.identifiers import find_arxiv, find_doi
from uniz_pipeline.libraries.readers.json_values import as_year
from uniz_pipeline.libraries.readers.paper import Entry, Name, Paper, Paragraph

DETAILS = ("volume", "number", "pages", "publisher")  # kept only to be exported again
_INITIALS = re.compile(r"(.{2,}?) ((?:[A-Z]\.?[ -]?){1,3})")
# What Web of Science and Scopus put in the place of an author.
_NOBODY = re.compile(r"(?i)\[(?:anonymous|no author name available)\]")
_SUBSCRIPT = re.compile("</?inf>")  # as Scopus writes it
_TAG_OR_ENTITY = re.compile(r"</|&(?:amp|lt|gt|quot|#\d+);")

Papers = tuple[list[Paper], list[tuple[int, str]]]  # and the rejected lines, with their reasons
Item = TypeVar("Item")


class NoRecords(InputError):
    """A file of records is sound, but has none."""


def read_each(items: Iterable[tuple[int, Item]], read: Callable[[Item], Paper]) -> Papers:
    """Read the items of a file, each with its line. One that cannot be read is a reject."""
    papers, rejects = [], []
    for line, item in items:
        try:
            papers.append(paper := read(item))
        except InputError as error:
            rejects.append((line, str(error)))
        else:
            if paper.entry:
                paper.entry["line"] = line
    if not papers and not rejects:
        raise NoRecords("it holds no records.")
    return papers, rejects


def name_with_initials(text: str) -> Name | None:
    """Return a name that is written as `Moss AB` or `Moss A.B.`, as Scopus and PubMed do."""
    found = None if "," in text else _INITIALS.fullmatch(text)
    return Name(found[2], found[1]) if found and not found[1].isupper() else None


def prose(text: str) -> str:
    """Return a title or an abstract without the HTML that a publisher has left in it."""
    if not _TAG_OR_ENTITY.search(text):
        return text
    return without_markup(_SUBSCRIPT.sub("", text).replace("p><", "p> <"))


def web_address(urls: Iterable[str]) -> str | None:
    """Return the first address that is safe to link to."""
    return next((url for url in urls if re.fullmatch(r"(?i)https?://\S+", url)), None)


def as_record(fields: Mapping[str, str], names: Sequence[Name], files: list[str]) -> Paper:
    """Return the record of an entry whose fields are plain text, under BibTeX's names."""

    def field(name: str) -> str:
        return fields.get(name, "")

    names = [name for name in names if not _NOBODY.fullmatch(str(name))]
    abstract, links = prose(field("abstract")), field("url").split()
    paper = Paper(
        title=prose(field("title")),
        authors=[str(name) for name in names],
        year=as_year(field("year")),
        venue=prose(field("venue")) or None,
        abstract=abstract,
        keywords=_keywords(field("keywords")),
        doi=record_doi(fields),
        arxiv=preprint_id(fields),
        url=web_address(links),
        paragraphs=[Paragraph(abstract, "Abstract")] if abstract else [],
        entry=as_entry(fields, [name.family for name in names], files),
    )
    return identified(paper)


def identified(record: Paper) -> Paper:
    """Return a record, or raise InputError if nothing in it tells which paper it describes."""
    files = record.entry["files"] if record.entry else []
    if not (record.title or record.abstract or record.doi or record.arxiv or files):
        raise InputError("the entry has no title, and no DOI or file by which to find its paper.")
    return record


def record_doi(fields: Mapping[str, str]) -> str | None:
    """Return the DOI, which some programs give only as a link."""
    links = (link for link in fields.get("url", "").split() if "doi.org/" in link)
    return find_doi(fields.get("doi", "")) or find_doi(next(links, ""))


def as_entry(fields: Mapping[str, str], families: list[str], files: list[str]) -> Entry:
    """Return the part of a record that `Entry` holds. `read_each` adds its line."""
    return Entry(
        line=None,
        key=fields.get("key") or None,
        kind=fields.get("kind") or None,
        families=families,
        files=files,
        details=[[name, fields[name]] for name in DETAILS if fields.get(name)],
    )


def _keywords(text: str) -> list[str]:
    parts = (part.strip() for part in text.split(";" if ";" in text else ","))
    return list(dict.fromkeys(filter(None, parts)))


def preprint_id(fields: Mapping[str, str]) -> str | None:
    """Return the arXiv id, for which each program has another field."""
    places = [fields.get(name, "") for name in ("arxiv", "doi", "number", "url")]
    places.append(f"{fields.get('venue')} {fields.get('volume')}")
    if (note := fields.get("note", "")).lower().startswith("arxiv"):  # others may cite a preprint
        places.append(note)
    # Other sites have abs/ in their addresses too.
    found = (find_arxiv(text) for text in places if re.search(r"(?i)arxiv|\bcorr\b", text))
    return next(filter(None, found), None)
