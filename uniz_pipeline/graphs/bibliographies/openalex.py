"""Read OpenAlex works: pages saved from the API, lists of works, and parts of the snapshot."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from uniz_pipeline.graphs.bibliographies.entries import (
    AuthorOrVenue,
    Publication,
    RejectedRecord,
    parse_year,
    squeeze,
    unescape,
)
from uniz_pipeline.tables.json_files import InvalidJson, read_json_values

_MARKUP = re.compile(r"</?(?:i|b|em|strong|sub|sup|scp|tt|u|p|span|(?:mml|jats):\w+)(?: [^<>]*)?>")


def read_publications(path: Path, encoding: str | None) -> Iterator[Publication | RejectedRecord]:
    """Yield the file's works. Those in a page or a list get the line on which it starts."""
    for number, value in read_json_values(path, encoding):
        line = number or 1
        if isinstance(value, InvalidJson):
            yield RejectedRecord(line, value.reason)
            continue
        works = value.get("results", value) if isinstance(value, dict) else value
        for work in works if isinstance(works, list) else [works]:
            try:
                yield _paper(line, work)
            except (AttributeError, TypeError, ValueError):
                yield RejectedRecord(line, "not an OpenAlex work")


def _paper(line: int, work: dict[str, Any]) -> Publication:
    if re.fullmatch(r"[ACFIPST]\d+", _short(work.get("id"))):
        raise ValueError("an author, source or other entity")
    # Snapshots from before 2023 have `host_venue`.
    source = (work.get("primary_location") or {}).get("source") or work.get("host_venue")
    authors = (
        _entity(authorship.get("author"), authorship.get("raw_author_name"))
        for authorship in work.get("authorships") or []
    )
    return Publication(
        line=line,
        id=_short(work.get("id")),
        title=_plain(work.get("title") or work.get("display_name") or ""),
        abstract=_plain(_abstract(work.get("abstract_inverted_index") or {})),
        year=parse_year(str(work.get("publication_year") or work.get("publication_date"))),
        venue=_entity(source),
        authors=[author for author in authors if author],
        cited=[_short(cited) for cited in work.get("referenced_works") or []],
    )


def _short(address: str | None) -> str:
    return (address or "").strip().rpartition("openalex.org/")[2]


def _entity(value: dict[str, Any] | None, fallback_name: str | None = None) -> AuthorOrVenue | None:
    value = value or {}
    name = squeeze(value.get("display_name") or fallback_name or "")
    key = _short(value.get("id")) or name
    return AuthorOrVenue(key, name or key) if key else None


def _abstract(inverted: dict[str, list[int]]) -> str:
    words = sorted((place, word) for word, places in inverted.items() for place in places or [])
    return " ".join(word for _, word in words)


def _plain(text: str) -> str:
    return squeeze(_MARKUP.sub("", unescape(text)))
