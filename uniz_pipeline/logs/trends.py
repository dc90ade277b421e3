"""Each topic's share of a log from day to day, and which topics are rising."""

import numpy as np
import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.topics.segment import Floats
from uniz_pipeline.topics.space import proportions

DAYS = 90
RECENT, EARLIER = 3, 28  # days with rows


def daily_shares(log: sql.Rows, entity_topics: sql.Rows, counts: Floats) -> pl.DataFrame:
    from scipy.sparse import csr_array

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
        }
    )


def trending(shares: pl.DataFrame, topics: pl.DataFrame) -> pl.DataFrame:
    """`topics`, with the mean share of the latest days, that of the days before, and the change."""
    age = pl.col("day").rank("dense", descending=True)
    recent = min(RECENT, max(shares["day"].n_unique() // 2, 1))
    means = shares.group_by("topic").agg(
        recent_share=pl.col("share").filter(age <= recent).mean(),
        earlier_share=pl.col("share").filter(age.is_between(recent + 1, recent + EARLIER)).mean(),
    )
    return (
        topics.join(means, on="topic", how="left")
        .with_columns(change=pl.col("recent_share") - pl.col("earlier_share"))
        .sort("change", "topic", descending=[True, False], nulls_last=True)
    )
