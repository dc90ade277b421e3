"""Telling robots from keen people."""

import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.project.log_settings import Robots

ROBOTS = pl.Schema({"user_id": pl.String, "events": pl.Int64, "why": pl.String})
RULES = {
    "times_typical": 5,  # no robot's busiest day is less than this many times the median user's
    "times_busy": 20,  # a fast day, over the busiest day of the user at the 90th percentile
    "echoes": 5,  # rows of one second with the same query and page, that count as one
    "undated": 25,  # times `daily_rows`, where all rows count as one day's; years of a keen person
    "hours": 22,  # of one day with rows in each; people sleep
    "ticks": 100,  # intervals that are all alike; fewer could be one sitting
}


def find_robots(events: sql.Rows, rule: Robots) -> pl.DataFrame:
    """Return the users who behave as robots do, as a frame of ROBOTS."""
    given = {"daily_rows": rule.daily_rows, "people": rule.people}
    return sql.run("log_robots", {"log": events}, **given, **RULES).cast(ROBOTS)
