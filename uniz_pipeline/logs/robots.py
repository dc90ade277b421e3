"""Telling robots from keen people."""

from collections.abc import Sequence

import polars as pl

from uniz_pipeline import sql

ROBOTS = pl.Schema({"user_id": pl.String, "events": pl.Int64, "why": pl.String})
DAILY_ROWS = 200
RULES = {
    "times_typical": 5,  # no robot's busiest day is less than this many times the median user's
    "times_busy": 20,  # a fast day, over the busiest day of the user at the 90th percentile
    "echoes": 5,  # rows of one second with the same query and page, that count as one
    "undated": 25,  # times `daily_rows`, where all rows count as one day's; years of a keen person
    "hours": 22,  # of one day with rows in each; people sleep
    "ticks": 100,  # intervals that are all alike; fewer could be one sitting
}


def find_robots(
    events: sql.Rows, daily_rows: int = DAILY_ROWS, people: Sequence[str] = ()
) -> pl.DataFrame:
    """ROBOTS. A day of up to `daily_rows` is never too fast, and `people` are never robots."""
    given = {"daily_rows": daily_rows, "people": list(people)}
    return sql.run("log_robots", {"log": events}, **given, **RULES).cast(ROBOTS)
