"""Read AMiner's citation format, in which each line of a record starts with a tag like `#*`."""

import re
from collections.abc import Iterator
from pathlib import Path

from uniz_pipeline.graphs.bibliographies import aminer_json
from uniz_pipeline.graphs.bibliographies.entries import (
    AuthorOrVenue,
    Publication,
    RejectedRecord,
    opening,
    parse_year,
    squeeze,
    unescape,
)
from uniz_pipeline.tables.streams import read_lines

_TAG = re.compile(r"\s*#(index|year|arnetid|citation(?=-?\d*\s*$)|[*@tco%!])(.*)")
_AUTHOR_COMMA = re.compile(r",(?! ?(?:Jr|Sr|II|III|IV)\.? ?(?:,|$))")


def read_publications(path: Path, encoding: str | None) -> Iterator[Publication | RejectedRecord]:
    """Yield the file's records. The releases from version 10 on are JSON."""
    read = aminer_json.read_publications if opening(path).startswith(("{", "[")) else _read_tagged
    return read(path, encoding)


def _read_tagged(path: Path, encoding: str | None) -> Iterator[Publication | RejectedRecord]:
    """Yield the records of tagged lines. Releases differ in their first tag, and in empty lines."""
    fields: dict[str, list[str]] = {}
    start, tag = 0, ""
    for number, line in enumerate(read_lines(path, encoding), start=1):
        match = _TAG.match(line)
        if match is None:
            if not line.strip():
                if "*" in fields and "index" in fields:
                    tag = ""
            elif tag in ("*", "!"):
                fields[tag].append(line)
            elif start:  # the first line of some releases is a count
                yield RejectedRecord(number, "the line has no AMiner tag, such as #* or #index")
            continue
        is_new = match[1] != "%" and match[1] in fields
        if is_new or (not tag and match[1] in ("*", "index")):
            if fields:
                yield _paper(start, fields)
            fields = {}
        if not fields:
            start = number
        tag = match[1]
        fields.setdefault(tag, []).append(match[2])
    if fields:
        yield _paper(start, fields)


def _paper(line: int, fields: dict[str, list[str]]) -> Publication:
    def field(tag: str) -> str:
        return squeeze(unescape(" ".join(fields.get(tag, []))))

    # The releases that write #year also write #conf, which is matched as the tag #c and then "onf".
    venue = field("c").removeprefix("onf").strip() if "year" in fields else field("c")
    authors = field("@")
    names = authors.split(";") if ";" in authors else _AUTHOR_COMMA.split(authors)
    return Publication(
        line=line,
        id=field("index"),
        title=field("*"),
        abstract=field("!"),
        year=parse_year(field("t") or field("year")),
        venue=AuthorOrVenue(venue, venue) if venue else None,
        authors=[AuthorOrVenue(name, name) for name in map(str.strip, names) if _is_person(name)],
        cited=[cited for value in fields.get("%", []) for cited in value.replace(";", " ").split()],
    )


def _is_person(name: str) -> bool:
    return re.fullmatch(r"|et al\.?|\d+ others", name) is None
