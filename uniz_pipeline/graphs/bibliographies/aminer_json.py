"""Read AMiner's citation data from version 10 on, which is JSON Lines or one long JSON list."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from uniz_pipeline.graphs.bibliographies.entries import (
    AuthorOrVenue,
    Publication,
    RejectedRecord,
    parse_year,
    squeeze,
    uninvert,
    without_markup,
)
from uniz_pipeline.graphs.bibliographies.json_stream import read_records
from uniz_pipeline.tables.json_files import InvalidJson
from uniz_pipeline.tables.records import json_text


def read_publications(path: Path, encoding: str | None) -> Iterator[Publication | RejectedRecord]:
    for line, record in read_records(path, encoding):
        if isinstance(record, InvalidJson):
            yield RejectedRecord(line, record.reason)
            continue
        try:
            yield _paper(line, record)
        except (AttributeError, TypeError, ValueError):
            yield RejectedRecord(line, "not an AMiner paper")


def _paper(line: int, record: dict[str, Any]) -> Publication:
    if not record.keys() & {"title", "authors", "references"}:
        raise ValueError("an author or a venue")
    inverted = (record.get("indexed_abstract") or {}).get("InvertedIndex") or {}
    # One venue has an id in some records and none in others, so its name serves as the id.
    given = record.get("venue") or ""
    venue = _name(given, "raw", "name", "name_d", "name_s", "sid") or _id(given)
    people = record.get("authors") or []
    if isinstance(people, str):
        raise TypeError("no list of authors")
    authors = ((_id(author), _name(author, "name")) for author in people if author)
    return Publication(
        line=line,
        id=_id(record),
        title=without_markup(record.get("title") or ""),
        abstract=without_markup(record.get("abstract") or uninvert(inverted)),
        year=parse_year(str(record.get("year"))),
        venue=AuthorOrVenue(venue, venue) if venue else None,
        authors=[AuthorOrVenue(key or name, name or key) for key, name in authors if key or name],
        cited=[_text(cited) for cited in record.get("references") or []],
    )


def _text(value: Any) -> str:
    return squeeze(json_text(value) or "")


def _id(value: str | dict[str, Any]) -> str:
    return "" if isinstance(value, str) else _text(value.get("id", value.get("_id")))


def _name(value: str | dict[str, Any], *keys: str) -> str:
    """Return a name that version 10 gives bare, and later ones under the first of these keys."""
    names = [value] if isinstance(value, str) else filter(None, map(value.get, keys))
    return without_markup(next(iter(names), ""))
