"""Read OpenAlex works: pages saved from the API, lists of works, and parts of the snapshot."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from uniz_pipeline.errors import InputError
from uniz_pipeline.graphs.bibliographies.entries import (
    AuthorOrVenue,
    Deletion,
    Publication,
    RejectedRecord,
    opening,
    parse_year,
    squeeze,
    uninvert,
    without_markup,
)
from uniz_pipeline.graphs.bibliographies.json_stream import read_records
from uniz_pipeline.tables.files import display_name
from uniz_pipeline.tables.json_files import InvalidJson
from uniz_pipeline.tables.streams import read_lines

FIELDS = {"authorships", "abstract_inverted_index", "referenced_works", "primary_location"}
DELETIONS = "work_id,deleted_date"  # the header of the list of withdrawn works

# Each of these stands for all the authors whom OpenAlex has not identified, or has deleted.
_PLACEHOLDERS = {"A9999999999", "A5317838346", "A5098778687", "A5040317105"}
_PLACEHOLDER_NAME = re.compile(r"(?i)null author(?:_id)?|deleted author|unknown(?: author)?")
# The columns and nested fields that are used. The others are most of a Parquet file.
_USED = re.compile(
    r"id|title|display_name|abstract|publication_(?:year|date)|updated_date"
    r"|(?:abstract_inverted_index|referenced_works)(?:\..*)?"
    r"|authorships(?:\..*\.(?:author\.(?:id|display_name)|raw_author_name))?"
    r"|(?:primary_location|host_venue)(?:\.(?:source\.)?(?:id|display_name)|\.raw_source_name)?"
)
_PARQUET_BATCH = 2000


def read_publications(
    path: Path, encoding: str | None
) -> Iterator[Publication | Deletion | RejectedRecord]:
    """Yield the file's works. Those in a page get the line on which it starts."""
    named = Path(display_name(path, path.parent.parent))  # a copy of an object has another name
    if named.name in ("manifest", "manifest.json"):  # the snapshot's list of its own parts
        return
    start = opening(path)
    if start.startswith(DELETIONS):
        yield from (Deletion(_short(row.partition(",")[0])) for row in read_lines(path, encoding))
        return
    partition = re.search(r"updated_date=([\d-]+)", named.parent.name)
    records = _parquet_rows(path) if start.startswith("PAR1") else read_records(path, encoding)
    for line, value in records:
        if isinstance(value, InvalidJson):
            yield RejectedRecord(line, value.reason)
            continue
        works = value.get("results", value) if isinstance(value, dict) else value
        for work in works if isinstance(works, list) else [works]:
            try:
                yield _paper(line, work, partition[1] if partition else "")
            except (AttributeError, TypeError, ValueError):
                yield RejectedRecord(line, "not an OpenAlex work")


def parquet_columns(path: Path) -> list[str]:
    with _parquet_file(path) as file:
        return list(file.schema_arrow.names)


@contextmanager
def _parquet_file(path: Path) -> Iterator[Any]:
    import pyarrow as pa  # slow to import, and only Parquet needs it
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            yield file
    except pa.ArrowException as error:
        raise InputError(f"it is not whole Parquet ({error}). Download it again.") from error


def _parquet_rows(path: Path) -> Iterator[tuple[int, Any]]:
    with _parquet_file(path) as file:
        used = [leaf.path for leaf in file.schema if _USED.fullmatch(leaf.path)]
        batches = file.iter_batches(_PARQUET_BATCH, columns=used)
        yield from enumerate((row for batch in batches for row in batch.to_pylist()), start=1)


def _paper(line: int, work: dict[str, Any], partition: str) -> Publication:
    key = _short(work.get("id"))
    if key and not re.fullmatch(r"W\d+", key) and not work.keys() & FIELDS:
        raise ValueError("an author, a source, or a record of another database")
    location = _nested(work, "primary_location") or {}
    # Snapshots from before 2023 have `host_venue`.
    source = location.get("source") or _nested(work, "host_venue")
    authors = map(_author, _nested(work, "authorships") or [])
    inverted = dict(_nested(work, "abstract_inverted_index") or {})  # Parquet's maps are pairs
    return Publication(
        line=line,
        id=key,
        title=without_markup(work.get("title") or work.get("display_name") or ""),
        abstract=without_markup(uninvert(inverted) or work.get("abstract") or ""),
        year=parse_year(str(work.get("publication_year") or work.get("publication_date"))),
        venue=_entity(source, location.get("raw_source_name")),
        authors=[author for author in authors if author],
        cited=[_short(cited) for cited in _nested(work, "referenced_works") or []],
        updated=str(work.get("updated_date") or partition).replace(" ", "T"),
    )


def _nested(work: dict[str, Any], field: str) -> Any:
    """Return a list or an object, which Parquet may hold as JSON text."""
    value = work.get(field)
    return from_json(value) if value and isinstance(value, str) else value


def _short(address: str | None) -> str:
    return squeeze(address or "").rpartition("openalex.org/")[2]


def _author(authorship: dict[str, Any]) -> AuthorOrVenue | None:
    author, written = authorship.get("author") or {}, authorship.get("raw_author_name")
    if _short(author.get("id")) not in _PLACEHOLDERS:
        return _entity(author, written)
    name = written or author.get("display_name") or ""
    return None if _PLACEHOLDER_NAME.fullmatch(name) else _entity(None, name)


def _entity(value: dict[str, Any] | None, written_name: str | None) -> AuthorOrVenue | None:
    value = value or {}
    name = squeeze(value.get("display_name") or written_name or "")
    key = _short(value.get("id")) or name
    return AuthorOrVenue(key, name or key) if key else None
