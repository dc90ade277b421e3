"""Read the entries of a RIS file as records."""

import re
from collections.abc import Iterator

import rispy

from uniz_pipeline.errors import InputError
from uniz_pipeline.libraries.readers.entries import (
    Papers,
    as_record,
    name_with_initials,
    read_each,
)
from uniz_pipeline.libraries.readers.file_links import local_path
from uniz_pipeline.libraries.readers.json_values import as_year
from uniz_pipeline.libraries.readers.paper import Name, Paper

_FIELDS = {  # the first tag that has a value counts
    "title": ("TI", "T1", "CT", "BT"),
    "venue": ("JF", "T2", "JO", "BT", "JA", "J2"),
    "abstract": ("AB", "N2"),
    "doi": ("DO", "DI", "L3"),
    "note": ("N1",),
    "volume": ("VL",),
    "number": ("IS",),
    "publisher": ("PB",),
}
_YEARS, _AUTHORS, _LINKS = ("PY", "Y1", "DA"), ("AU", "A1", "ED"), ("UR", "L1", "L2", "L4")
_TAGS = [
    *("TY", "ID", "KW", "SP", "EP", *_YEARS, *_AUTHORS, *_LINKS),
    *(tag for tags in _FIELDS.values() for tag in tags),
]
_KINDS = {
    **dict.fromkeys(("JOUR", "EJOUR", "JFULL", "MGZN"), "article"),
    **dict.fromkeys(("CONF", "CPAPER"), "inproceedings"),
    **{"BOOK": "book", "CHAP": "incollection", "THES": "phdthesis", "RPRT": "techreport"},
}
# One that was pasted from a web page or a mail may have no-break spaces or a dash.
_TAG = re.compile(r"([A-Z][A-Z\d])[ \t\xa0]{1,2}[-\u2013](?:\s|$)")
_PARSER = rispy.RisParser(
    mapping={tag: tag for tag in _TAGS},
    list_tags=_TAGS,
    delimiter_tags_mapping={},
    skip_unknown_tags=True,
)


def read_ris(text: str) -> Papers:
    if text.lstrip().startswith("PMID-"):
        raise InputError("it is in PubMed's own format. A reference manager converts that to RIS.")
    return read_each(_entries(text), _record)


def _entries(text: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the lines of each entry, with the number of its first. rispy keeps no numbers."""
    start, lines = 0, list[str]()
    for number, line in enumerate(text.split("\n"), 1):
        tag = _TAG.match(line)
        if tag and tag[1] == "TY" and lines:
            yield start, [*lines, "ER  - "]
            lines = []
        if tag or (lines and line.strip()):
            start = start if lines else number
            lines.append(f"{tag[1]}  - {line[tag.end() :]}" if tag else line)
        if tag and tag[1] == "ER":
            yield start, lines
            lines = []
    if lines:
        yield start, lines


def _record(lines: list[str]) -> Paper:
    if not lines[0].startswith("TY"):
        raise InputError("the entry does not start with TY, as one of RIS must.")
    if not (parsed := _PARSER.parse_lines(iter(lines))):
        raise InputError("the entry does not end with ER, so the file may be cut short.")
    tags = parsed[0]

    def first(*names: str) -> list[str]:
        return next((tags[name] for name in names if any(tags.get(name, ()))), [])

    fields = {name: " ".join(" ".join(first(*of)).split()) for name, of in _FIELDS.items()}
    if fields["venue"] == fields["title"]:  # BT is a book's own title, and a chapter's book
        fields["venue"] = ""
    links = [link.strip() for tag in _LINKS for line in first(tag) for link in line.split("; ")]
    fields |= {
        # EndNote's is the number of a row, and Zotero's and JabRef's a citation key.
        "key": next((key for key in first("ID") if not key.isdigit()), ""),
        "kind": _KINDS.get(lines[0].removeprefix("TY  - ").strip(), ""),
        "year": next((date for tag in _YEARS for date in first(tag) if as_year(date)), ""),
        "keywords": ";".join([*first("KW"), ""]),
        "pages": "-".join(dict.fromkeys([*first("SP")[:1], *first("EP")[:1]])),
        "url": " ".join(links),
    }
    names = [_name(" ".join(person.split())) for person in first(*_AUTHORS) if person.strip(", ")]
    files = [local_path(line) for tag in _LINKS for line in first(tag)]
    return as_record(fields, names, list(filter(None, files)))


def _name(person: str) -> Name:
    """Read `Family, Given, Suffix`. EndNote ends an organisation's name with a comma."""
    family, given, suffix, *_ = (part.strip() for part in f"{person},,".split(","))
    return name_with_initials(person) or Name(given, f"{family} {suffix}".strip())
