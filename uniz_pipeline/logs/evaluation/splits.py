"""Held-out pairs and a split by time. Both remove events, so that no segment can keep a trace."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.logs.log_segments import ROWS, Log
from uniz_pipeline.project.log_settings import ITEMS, LOG_EDGES
from uniz_pipeline.topics.segment import Segment

SHARE = 0.1
MAX_EVENTS = 250_000  # of a log that is taken whole
SAMPLED_EVENTS = 100_000
MAX_CLICKS = 100_000  # pairs of a query and a page
MAX_ENTITIES = 60_000  # each costs as much as several events
PAIR = ["query", "page"]


@dataclass(frozen=True)
class Sample:
    """A part of a log that is small enough to train on many times, as ROWS in a fixed order."""

    events: pl.DataFrame
    clicks: pl.DataFrame
    note: str = ""

    def segments(self, half_life: float | None = None) -> dict[str, Segment]:
        """Return the segments that have edges."""
        every = (Log(self.events, self.clicks).segment(name, half_life) for name in LOG_EDGES)
        return {segment.name: segment for segment in every if segment.edges.height}


@dataclass(frozen=True)
class Split:
    train: Sample
    test: dict[str, pl.DataFrame]  # by target type: reader and writer of the pairs to predict


def sample(log: Log, seed: int) -> Sample:
    """Sample whole users, and the click log's heaviest pairs that touch their queries or pages."""
    with sql.over({"events": log.events, "clicks": log.clicks}) as con:
        users = con.sql(sql.source("recommend_users")).pl()
        shuffled = users[np.random.default_rng([seed, 0]).permutation(users.height)]
        most = SAMPLED_EVENTS if users["events"].sum() > MAX_EVENTS else MAX_EVENTS
        share = 1.0
        while True:
            kept = shuffled.filter(pl.col("events").cum_sum() - pl.col("events") < share * most)
            con.register("kept", kept)
            events = con.sql(sql.source("recommend_events")).pl().cast(ROWS)
            con.register("sampled", events)
            pairs = {"most": int(share * MAX_CLICKS)}
            clicks = con.sql(sql.source("recommend_clicks"), params=pairs).pl()
            items = sum(pl.concat([events[c], clicks[c]]).n_unique() for c in PAIR)
            if kept.height + items <= MAX_ENTITIES or kept.height <= 1:
                break
            share *= min(0.8, MAX_ENTITIES / (kept.height + items))
    notes = []
    if kept.height < users.height:
        notes.append(f"a sample of {kept.height:,} of the {users.height:,} users")
    if clicks.height:
        notes.append(f"the {clicks.height:,} heaviest pairs of the click log that the users touch")
    return Sample(events, as_clicks(clicks), "; ".join(notes) or "the whole log")


def as_clicks(rows: pl.DataFrame) -> pl.DataFrame:
    """Sum rows into a C-Log, which has one for each query and page, with no user and no time."""
    pairs = rows.drop_nulls(PAIR).group_by(PAIR).agg(pl.col("count").sort().sum()).sort(PAIR)
    return (
        pairs.with_columns(day=None, time=None, user_id=None, action=None, session=None)
        .select(ROWS.names())
        .cast(ROWS)
    )


def by_pairs(whole: Sample, seed: int) -> Split:
    """Hold out a tenth of the distinct pairs of each type, with every event that has one."""
    random, test = np.random.default_rng([seed, 1]), {}
    events = whole.events
    gone = np.zeros(events.height, bool)
    for target in ITEMS:
        pairs = _pairs(events, target)
        test[target] = pairs.filter(random.random(pairs.height) < SHARE)
        held = test[target].select(user_id="reader", **{target: pl.col("writer")}, held=True)
        marked = events.join(held, on=["user_id", target], how="left", maintain_order="left")
        gone |= marked["held"].is_not_null().to_numpy()
    clicks = _less(whole.clicks, events.filter(gone))
    return Split(Sample(events.filter(~gone), clicks), test)


def by_time(whole: Sample) -> Split | None:
    """Predict the new pairs of the last tenth of the events. None if all share one moment."""
    moment = pl.coalesce("time", pl.col("day").cast(ROWS["time"]))
    moments = whole.events.select(moment).to_series().drop_nulls().sort()
    if moments.n_unique() < 2:
        return None
    first = max(moments[int(len(moments) * (1 - SHARE))], moments.unique().sort()[1])
    late = (moment >= first).fill_null(False)
    before, after = whole.events.filter(~late), whole.events.filter(late)
    test = {
        target: _pairs(after, target).join(
            _pairs(before, target), on=["reader", "writer"], how="anti", maintain_order="left"
        )
        for target in ITEMS
    }
    return Split(Sample(before, _less(whole.clicks, after)), test)


def _pairs(events: pl.DataFrame, target: str) -> pl.DataFrame:
    pairs = events.select(reader="user_id", writer=target).drop_nulls().unique()
    return pairs.sort("reader", "writer")


def _less(clicks: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """Subtract the held-out events from a click log, which may have counted them too."""
    taken = as_clicks(events).select(*PAIR, taken="count")
    left = clicks.join(taken, on=PAIR, how="left", maintain_order="left")
    left = left.with_columns(pl.col("count") - pl.col("taken").fill_null(0))
    return left.filter(pl.col("count") > 0).drop("taken")
