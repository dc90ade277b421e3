"""Describe how a log is laid out in its files, and the columns that every log is read into."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal
from zoneinfo import ZoneInfo

import polars as pl

from uniz_pipeline.errors import InputError, suggest
from uniz_pipeline.tables.formats import ReadOptions

ROLES = ("user", "query", "page", "time", "count", "users", "action", "session")
ROWS = pl.Schema(
    {
        "day": pl.Date(),
        "time": pl.Datetime("us"),
        "user_id": pl.String(),
        "query": pl.String(),
        "page": pl.String(),
        "query_id": pl.String(),
        "client_id": pl.String(),
        "count": pl.Float64(),
        "users": pl.Float64(),
        "action": pl.String(),
        "session": pl.String(),
        "line": pl.Int64(),
    }
)


@dataclass(frozen=True)
class LogLayout:
    """How a log's rows are written in its files.

    `columns` maps roles to header names or numbers from 1, and is empty for UBI.
    `time` may list a date and a time of day, or a year, a month and a day. `timezone` is the zone
    of times that carry none, and the zone in which days begin. `query_names` has the text of
    each query, by its id in lower case, for a log that holds ids.
    """

    columns: Mapping[str, str | int | Sequence[str | int]]
    format: Literal["table", "ubi"] = "table"
    timezone: str = "UTC"
    date_order: Literal["dmy", "mdy"] | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    query_names: Mapping[str, str] = field(default_factory=dict)
    needs_day: bool = False  # whether a time of day alone is a reject
    actions: Collection[str] = ()  # in UBI: the site's own actions that are to be read too

    def check(self) -> None:
        """Raise `InputError` if no file could be read this way."""
        try:
            ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise InputError(
                f"`timezone: {self.timezone}` is not known. Give a name such as Europe/Paris."
            ) from None
        if self.format == "ubi":
            return
        for role in self.columns:
            if role not in ROLES:
                raise InputError(f"`columns` has no role `{role}`. {suggest(role, ROLES)}")
        if len({"user", "query", "page"} & set(self.columns)) < 2:
            raise InputError("`columns` needs at least two of `user`, `query` and `page`.")
        if any(isinstance(column, int) and column < 1 for column in self.fields().values()):
            raise InputError("`columns` counts from 1.")

    def fields(self) -> dict[str, str | int]:
        """Map each role to one column. The time's parts are `time_0`, `time_1` and `time_2`."""
        fields: dict[str, str | int] = {}
        for role, given in self.columns.items():
            parts = [given] if isinstance(given, str | int) else given
            if not 1 <= len(parts) <= (3 if role == "time" else 1):
                raise InputError(
                    "in `columns`, only `time` may be a list: "
                    "[date, time of day] or [year, month, day]."
                )
            fields |= {f"time_{n}" if role == "time" else role: p for n, p in enumerate(parts)}
        return fields
