"""Read a User Behavior Insights (UBI) export: its queries and clicks, and the user of each."""

import itertools
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from uniz_pipeline.errors import InputError
from uniz_pipeline.logs.readers.action_names import folded, meaning
from uniz_pipeline.logs.readers.log_layout import LogLayout
from uniz_pipeline.logs.readers.placeholders import is_missing
from uniz_pipeline.tables import formats
from uniz_pipeline.tables.json_files import read_json_values
from uniz_pipeline.tables.records import json_text

_BULK_ACTIONS = {"index", "create", "update", "delete"}
_FIELDS = [
    *("kind", "user", "client", "session", "query_id"),
    *("query", "page", "action", "time", "fault"),
]
_SCHEMA = pl.Schema({"line": pl.Int64(), **dict.fromkeys(_FIELDS, pl.String())})
_CHUNK_RECORDS = 50_000
# With its query id, this is the user of a query that has no client, until a click in another file
# names the true one. log_day.sql drops the queries that none does.
UNCLAIMED = "ubi-query:"

Record = dict[str, Any]


def read_ubi(path: Path, layout: LogLayout) -> Iterator[pl.DataFrame]:
    """Yield batches of `line`, `fault`, each role, `query_id` and `client_id`."""
    named = set(map(folded, layout.actions))
    rows = (
        (line, *map(fields.get, _FIELDS))
        for line, record in _records(path, layout.options.encoding)
        if (fields := _fields(record, named))
    )
    # A query's user may be named only by a later event, so these few fields are all held.
    frames = [_SCHEMA.to_frame()]
    while chunk := list(itertools.islice(rows, _CHUNK_RECORDS)):
        frames.append(pl.DataFrame(chunk, schema=_SCHEMA, orient="row"))
    frame = pl.concat(frames)
    if frame.height and frame["kind"].is_null().all():
        raise InputError("no line holds a UBI query or event as JSON. Check `format`.")
    frame = _name_users(frame).filter(pl.col("kind").ne_missing("passive"))
    frame = frame.drop("kind").rename({"client": "client_id"}).with_columns(count=1.0)
    yield from frame.iter_slices(formats.BATCH_ROWS)


def _name_users(frame: pl.DataFrame) -> pl.DataFrame:
    """Give each query the user of its client's events, since only events have `user_id`."""
    signed_in = frame.filter(pl.col("user").is_not_null())
    for keys in (["client", "query_id"], ["client"]):
        users = signed_in.select(*keys, known="user").unique().unique(keys, keep="none")
        frame = frame.join(users, on=keys, how="left", maintain_order="left")
        known = pl.when(pl.col("kind") == "query").then("known")
        frame = frame.with_columns(user=pl.coalesce("user", known)).drop("known")
    frame = frame.with_columns(user=pl.coalesce("user", "client"))
    # A server that logs queries may not know the client. Then only the query id ties them.
    events = frame.filter(pl.col("kind") != "query").select("query_id", known="user")
    users = events.drop_nulls().unique().unique("query_id", keep="none")
    frame = frame.join(users, on="query_id", how="left", maintain_order="left")
    is_query = pl.col("kind") == "query"
    known = pl.when(is_query.sum().over("query_id") == 1).then("known")
    stand_in = pl.when(is_query).then(pl.coalesce(known, UNCLAIMED + pl.col("query_id")))
    return frame.with_columns(user=pl.coalesce("user", stand_in)).drop("known")


def _records(path: Path, encoding: str | None) -> Iterator[tuple[int, Record | None]]:
    """Yield each record with its line, or its number in indented JSON; None if broken."""
    for line, value in read_json_values(path, encoding):
        for number, record in enumerate(_unwrap(value), start=1):
            yield line or number, record


def _unwrap(value: Any) -> Iterator[Record | None]:
    if isinstance(value, list):
        for item in value:
            yield from _unwrap(item)
    elif not isinstance(value, dict):
        yield None
    elif wrapper := next((key for key in ("_source", "hits", "doc") if key in value), None):
        is_record = "action_name" in value or "user_query" in value
        yield from [value] if is_record else _unwrap(value[wrapper])
    elif len(value) != 1 or not value.keys() <= _BULK_ACTIONS:
        yield value


def _fields(record: Record | None, named: Collection[str]) -> dict[str, str | None] | None:
    if record is None:
        return {"fault": "not a JSON object"}
    action = _text(record, "action_name")
    if action is None and ("user_query" not in record or "event_attributes" in record):
        return {"fault": "neither a UBI query nor an event with an action_name"}
    attributes = "event_attributes" if action else "query_attributes"
    who = {
        "user": _id(record, "user_id") or _id(record, attributes, "user_id"),
        "client": _id(record, "client_id"),
        "query_id": _id(record, "query_id"),
    }
    page = _text(record, attributes, "object", "object_id") if action else None
    if action and not _is_about_a_page(action, named, has_page=bool(page)):
        return {"kind": "passive", **(who if who["user"] else {})}
    return {
        **who,
        "kind": "click" if action else "query",
        "query": _text(record, "user_query"),
        "page": page,
        "action": action,
        "session": _id(record, "session_id") or _id(record, attributes, "session_id"),
        "time": _text(record, "timestamp") or _text(record, "@timestamp"),
        "fault": "a click with no object_id" if action and not page else None,
    }


def _is_about_a_page(action: str, named: Collection[str], *, has_page: bool) -> bool:
    """Whether an event is a choice of a page. Most events, such as hovering, are not."""
    if folded(action) in ("search", "query", "pageview", "visit"):
        return folded(action) in named and has_page
    return folded(action) in named or meaning(action) not in (None, "nothing")


def _id(record: Record, *keys: str) -> str | None:
    text = _text(record, *keys)
    return None if text is None or is_missing(text) else text


def _text(record: Record, *keys: str) -> str | None:
    value: Any = record
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    if value is None and len(keys) > 1:
        value = record.get(".".join(keys))  # flattened
    return None if isinstance(value, dict | list) else json_text(value) or None
