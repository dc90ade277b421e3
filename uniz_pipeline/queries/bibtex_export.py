"""Write a library's papers and the works that they cite as BibTeX."""

import os
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from bibtexparser.entrypoint import write_string
from bibtexparser.library import Library
from bibtexparser.model import Entry, Field
from duckdb import DuckDBPyConnection

from uniz_pipeline.libraries.readers.file_links import CONTROL
from uniz_pipeline.libraries.readers.latex import to_latex
from uniz_pipeline.libraries.works.surnames import fold
from uniz_pipeline.libraries.works.titles import SUFFIX, content_words, title_key, words
from uniz_pipeline.queries.holdings import first_surname
from uniz_pipeline.queries.space import Row, rows

_WORKS = """
    SELECT works.*, file, is_record, url, abstract, keywords, entries.* EXCLUDE (paper_id)
    FROM works LEFT JOIN papers USING (paper_id) LEFT JOIN {entries} entries USING (paper_id)
    ORDER BY paper_id IS NULL, added, work_id
"""
_KEY = re.compile(r"[^\W_][\w:./+-]*", re.ASCII)
_MEETING = re.compile(
    r"(?i)\bproc(?:eedings|\.)|\bconf(?:erence|\.)|workshop|symposium|advances in"
)
_VENUE_FIELDS = {  # by the kinds of entry that BibTeX's own styles know
    **dict.fromkeys(("inproceedings", "conference", "incollection", "inbook"), "booktitle"),
    **dict.fromkeys(("phdthesis", "mastersthesis"), "school"),
    **{"article": "journal", "techreport": "institution", "book": "series", "misc": "howpublished"},
}
_BIBLATEX = {"thesis": "phdthesis", "report": "techreport"}


def write_bibtex(
    con: DuckDBPyConnection, path: Path, root: Path, folder: Path, min_citations: int = 0
) -> None:
    """Write an entry for each work. `folder` is where the file will lie, for paths to start at."""
    has_entries = con.sql("FROM duckdb_views() WHERE view_name = 'entries'").fetchall()
    entries = "entries" if has_entries else "(SELECT NULL::VARCHAR AS paper_id, NULL AS key)"
    works = rows(con.sql(_WORKS.format(entries=entries)))
    library = Library()
    for key, work in sorted(zip(_keys(works), works, strict=True), key=lambda pair: pair[0]):
        if not work["paper_id"] and work["cited_by"] < min_citations:  # the keys stay the same
            continue
        kind = _kind(work)
        fields = [*_fields(work, kind), ("file", _file_link(work, root, folder))]
        library.add(Entry(kind, key, [Field(name, f"{{{text}}}") for name, text in fields if text]))
    path.write_text(write_string(library, unparse_stack=[]), encoding="utf-8")


def _keys(works: Sequence[Row]) -> list[str]:
    """Return a record's own key, or one like moss2016sorting. BibTeX ignores their case.

    Where several want one key, the record or paper that came first has it. The others add a hash
    of their titles, so that their keys do not depend on how many there are.
    """
    own = [key if _KEY.fullmatch(key := work["key"] or "") else None for work in works]
    keys, taken = [""] * len(works), set[str]()
    for at in sorted(range(len(works)), key=lambda at: not own[at]):
        key = wanted = own[at] or _made_key(works[at])
        tail = title_key(works[at]["title"])
        while key.lower() in taken:
            key, tail = f"{wanted}-{zlib.crc32(tail.encode()):08x}", tail + works[at]["work_id"]
        taken.add(key.lower())
        keys[at] = key
    return keys


def _made_key(work: Row) -> str:
    author = fold(first_surname(work["authors"]))
    word = next(iter(content_words(words(work["title"]))), "")
    key = re.sub(r"[^a-z0-9]", "", f"{author[:30]}{work['year'] or ''}{word[:30]}")
    return key if key and not key.isdigit() else f"work{key}"


def _kind(work: Row) -> str:
    if (kind := _BIBLATEX.get(work.get("kind") or "", work.get("kind"))) in _VENUE_FIELDS:
        return str(kind)
    if not (work["venue"] and work["authors"] and work["year"]):  # which the other kinds require
        return "misc"
    return "inproceedings" if _MEETING.search(work["venue"]) else "article"


def _fields(work: Row, kind: str) -> Iterator[tuple[str, str]]:
    names, families = work["authors"] or [], work.get("families") or []
    families = families if len(families) == len(names) else [""] * len(names)
    yield "author", " and ".join(map(_author, names, families))
    yield "title", _title(work["title"] or work["work_id"])
    yield _VENUE_FIELDS[kind], to_latex(work["venue"] or "")
    yield "year", str(work["year"] or "")
    for name, text in work.get("details") or ():
        parts = re.split(" ?[-\u2013]+ ?", text) if name == "pages" else [text]
        yield name, "--".join(map(to_latex, parts))
    # Styles set these as they stand, so only what would end the field is escaped.
    for name in ("doi", "url"):
        yield name, re.sub(r"[{}\\\s]", lambda found: quote(found[0]), work[name] or "")
    if work["arxiv"]:
        yield "eprint", re.sub(r"[^\w./-]", "", work["arxiv"])
        yield "archiveprefix", "arXiv"
    yield "keywords", "; ".join(map(to_latex, work["keywords"] or ()))
    yield "abstract", to_latex(work["abstract"] or "")
    if not (work["paper_id"] or work["venue"]):  # styles do not print it
        yield "annote", to_latex(work["reference"] or "")


def _author(name: str, family: str) -> str:
    """Return a name in a form that BibTeX parts as its record did, or else at its last word."""

    def whole(part: str) -> str:
        is_ambiguous = re.search(r"(?i),|\band\b|^others$", part)
        return f"{{{to_latex(part)}}}" if is_ambiguous else to_latex(part)

    if family == name and " " in name:  # an organisation
        return f"{{{to_latex(name)}}}"
    if "," not in name and (suffix := SUFFIX.search(name)):  # or BibTeX takes Jr. for the surname
        rest = name[: suffix.start()]
        last = family.removesuffix(suffix[0]) or rest.rpartition(" ")[2]
        if rest.endswith(f" {last}"):
            return f"{whole(last)},{suffix[0]}, {whole(rest.removesuffix(last).strip())}"
    if family and name.endswith(f" {family}"):
        return f"{whole(family)}, {whole(name.removesuffix(family).strip())}"
    return ", ".join(whole(part.strip()) for part in name.strip(", ").split(",", 1))


def _title(title: str) -> str:
    """Return a title with braces round its capitals, which a style would make lower case."""
    return " ".join(
        f"{{{to_latex(word)}}}" if (rest := word[not at :]) != rest.lower() else to_latex(word)
        for at, word in enumerate(title.split())
    )


def _file_link(work: Row, root: Path, folder: Path) -> str:
    """Return the path of a paper's full text as JabRef writes it, if a field can hold it."""
    if not work["file"] or work["is_record"]:
        return ""
    path = Path(os.path.relpath(root.resolve() / work["file"], folder)).as_posix()
    if re.search(r"[{}\\]", path) or CONTROL.search(path):
        return ""
    escaped = re.sub("[:;]", r"\\\g<0>", path)
    return f":{escaped}:{Path(path).suffix[1:].upper()}"
