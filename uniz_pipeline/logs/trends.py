"""Each topic's share of a log from day to day, and which topics are rising."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from uniz_pipeline import sql
from uniz_pipeline.topics.segment import Floats, proportions

DAYS = 90
RECENT, EARLIER = 3, 28  # days with rows
FULL_DAY = 0.5  # of the median day's activity; a day with less fills only part of a period


def daily_shares(log: sql.Rows, entity_topics: sql.Rows, counts: Floats) -> pl.DataFrame:
    """Return each topic's share of the activity of each of the last DAYS days."""
    activity = sql.run("log_activity", {"log": log, "entity_topics": entity_topics}, days=DAYS)
    days, topics = activity["day"].unique().sort(), counts.shape[1]
    rows = activity["day"].rank("dense").cast(pl.Int64).to_numpy() - 1
    weights = activity["weight"].cast(pl.Float32).to_numpy()
    by_day = csr_array((weights, (rows, activity["position"].to_numpy())), (len(days), len(counts)))
    return pl.DataFrame(
        {
            "day": days.gather(np.repeat(np.arange(len(days)), topics)),
            "topic": np.tile(np.arange(topics, dtype=np.int32), len(days)),
            "share": proportions(by_day @ proportions(counts)).ravel().astype(np.float64),
            "activity": np.repeat(by_day.sum(axis=1, dtype=np.float64), topics),
        }
    )


def trending(shares: pl.DataFrame, topics: pl.DataFrame) -> pl.DataFrame:
    """Add to `topics` their share of the latest days, that of the days before, and the change.

    A day weighs by its activity, so one that has only just begun changes next to nothing.
    """
    days = shares.select("day", "activity").unique().sort("day", descending=True)
    activity = pl.col("activity")
    days = days.with_columns(length=(activity / (FULL_DAY * activity.median())).clip(0, 1))
    recent = min(RECENT, max(round(days["length"].sum()) // 2, 1))

    def weight(start: int, end: int) -> pl.Expr:
        """Return the part of each day's activity that is from `start` to `end` full days old."""
        age, length = pl.col("length").cum_sum(), pl.col("length")
        return activity * (age.clip(start, end) - (age - length).clip(start, end)) / length

    def mean(period: str) -> pl.Expr:
        return ((pl.col("share") * pl.col(period)).sum() / pl.col(period).sum()).fill_nan(None)

    days = days.select("day", recent=weight(0, recent), earlier=weight(recent, recent + EARLIER))
    means = (
        shares.join(days, on="day", maintain_order="left")
        .group_by("topic")
        .agg(recent_share=mean("recent"), earlier_share=mean("earlier"))
    )
    return (
        topics.join(means, on="topic", how="left")
        .with_columns(change=pl.col("recent_share") - pl.col("earlier_share"))
        .sort("change", "topic", descending=[True, False], nulls_last=True)
    )
