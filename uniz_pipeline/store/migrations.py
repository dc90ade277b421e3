"""Entries and tables of older stores, as today's code reads them. No file on disk is changed."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from uniz_pipeline.store.manifest import Entry

# The tables and columns that a library's first releases did not store, with their types.
LATER_COLUMNS = {
    "papers": "venue VARCHAR, added DATE",
    "works": "authors VARCHAR[], venue VARCHAR, doi VARCHAR, arxiv VARCHAR, reference VARCHAR",
    "work_aliases": "alias VARCHAR, work_id VARCHAR",
    "paper_health": "paper_id VARCHAR, file VARCHAR, problem VARCHAR, correction VARCHAR",
    "methods": "position UINTEGER, method_id VARCHAR, name VARCHAR, long_form VARCHAR, "
    "work_id VARCHAR, paper_id VARCHAR, mentions INTEGER, papers INTEGER",
    "method_names": "method_id VARCHAR, key VARCHAR, name VARCHAR, support DOUBLE",
    "method_mentions": "method_id VARCHAR, paper_id VARCHAR, sentence_number INTEGER, "
    "sentence VARCHAR, uses INTEGER",
    "method_listings": "method_id VARCHAR, algorithm_id VARCHAR",
    "unnamed_works": "position UINTEGER, work_id VARCHAR",
}


def library_views(stored: Mapping[str, str]) -> dict[str, str]:
    """Return the queries of a library's tables. What it lacks is empty, or a column of nulls."""
    views = dict(stored)
    for table, columns in LATER_COLUMNS.items():
        typed = (column.split() for column in columns.split(", "))
        nulls = ", ".join(f'NULL::{type} AS "{name}"' for name, type in typed)
        before = f"({stored[table]}) UNION ALL BY NAME " if table in stored else ""
        views[table] = f"{before}(SELECT {nulls} WHERE false)"
    return views


def from_format_1(entry: "Entry") -> "Entry":
    """Add what format 1 lacks: which files of a log were ingested, and its privacy policy."""
    name, info = entry.key.partition("/")[2], entry.info
    if name in ("raw_events", "raw_clicks") and "files" in info:
        files = {key: _parsed_file(record) for key, record in info["files"].items()}
        return replace(entry, info=info | {"files": files, "accepted": []})
    if "trending" in entry.tables:
        return replace(entry, info=info | {"privacy": None, "labels": []})
    return entry


def _parsed_file(record: dict[str, Any]) -> dict[str, Any]:
    expired = record["expired"]
    days = {day: part for day, part in record["days"].items() if day not in expired}
    return record | {"days": days, "expired": max(expired, default=""), "ingested": True}
