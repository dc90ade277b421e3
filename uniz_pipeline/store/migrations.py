"""Entries of older store formats, as today's code reads them. No file on disk is changed."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from uniz_pipeline.store.manifest import Entry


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
