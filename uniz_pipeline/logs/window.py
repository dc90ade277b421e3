"""The rows that a model learns from: no robots, and nothing that is blocked."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.readers.logs import normalise_pages, normalise_queries

ROBOT_EVENTS = 200  # at least, and
ROBOT_TIMES = 20  # this many times as many as the user at the 90th percentile
NOTHING = r"[^\s\S]"


def find_robots(events: sql.Rows) -> pl.DataFrame:
    return sql.run("log_robots", {"log": events}, least=ROBOT_EVENTS, times=ROBOT_TIMES)


def write_window(
    path: Path, rows: sql.Rows, robots: pl.DataFrame, queries: Sequence[str], pages: Sequence[str]
) -> int:
    """Write the rows without the robots' and without the blocked `queries` and `pages`."""
    blocked = {
        "queries": _pattern(queries, normalise_queries),
        "pages": _pattern(pages, normalise_pages),
    }
    return sql.write(path, sql.source("log_window"), {"log": rows, "robots": robots}, **blocked)


def _pattern(blocked: Sequence[str], normalise: Callable[[pl.Series], pl.Series]) -> str:
    """Whole values, in any case, spelled as the log or as the user does; * is any text.

    A URL may be given without its scheme.
    """
    normalised = normalise(pl.Series(blocked, dtype=pl.String)).drop_nulls()
    escaped = (
        re.sub(r"([^\w\s*\x80-\U0010ffff])", r"\\\1", text) for text in {*blocked, *normalised}
    )
    return (
        "(?is)(?:https?://(?:www\\.)?)?(?:"
        + "|".join([NOTHING, *sorted(text.replace("*", ".*") for text in escaped)])
        + ")"
    )
