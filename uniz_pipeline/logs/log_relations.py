"""A log as the ranker's relations: who had what, together with what, and in which order."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
from numpy.typing import NDArray

from uniz_pipeline.logs.log_segments import LEAST_RECENCY
from uniz_pipeline.project.log_settings import ITEMS
from uniz_pipeline.ranking.graph import Counted, Relation
from uniz_pipeline.ranking.ranker import Timely
from uniz_pipeline.ranking.rows import Ints, Mask
from uniz_pipeline.ranking.signals import NEWNESS, POPULAR_NOW

FROM_EVENTS = ("user_query", "user_page", "query_page")  # the segments that these relations replace
FOLLOWING = 3  # events after one, which count as following it
# The half-life of the timely signals is this part of the log's span, and at most a month.
SPAN_PARTS, LONGEST_HALF_LIFE = 8, timedelta(days=30)
DAY = timedelta(days=1)


def event_relations(events: pl.DataFrame, size: int, half_life: float | None) -> Iterator[Relation]:
    """Yield the relations of the rows of sql/log_events.sql. Sessions start at position `size`."""
    weight = pl.col("count")
    if half_life:
        age = ((pl.col("time").max() - pl.col("time")) / (half_life * DAY)).fill_null(0)
        weight = weight * (0.5**age).clip(LEAST_RECENCY)
    events = events.with_columns(weight=weight, one=1.0)
    for item in ITEMS:
        yield _relation(f"user_{item}", events, "user", item, pl.col("count").sum(), "weight")
        steps = _steps(events.drop_nulls([item, "time"]), item)
        following = _relation(f"next {item}", steps, item, "next", pl.lit(0.0), "none")
        yield replace(following, writer_type=item, directed=True)
    yield _relation("query_page", events, "query", "page", pl.col("user").n_unique(), "people")
    visits = events.drop_nulls(["session", "page"]).filter(
        pl.col("page").n_unique().over("session") > 1
    )
    visits = visits.with_columns(pl.col("session") + size - 1, weight="one")
    yield _relation("session_page", visits, "session", "page", pl.lit(0.0), "none")


def _relation(
    name: str, rows: pl.DataFrame, reader: str, writer: str, count: pl.Expr, counted: Counted
) -> Relation:
    pairs = rows.drop_nulls([reader, writer]).group_by(reader, writer)
    edges = pairs.agg(pl.col("weight").sum().cast(pl.Float32), count=count).sort(reader, writer)
    readers, writers, weights, counts = (column.to_numpy() for column in edges)
    return Relation(name, reader, writer, readers, writers, weights, counts, counted)


def _steps(events: pl.DataFrame, item: str) -> pl.DataFrame:
    """Pair each event with the user's next few, unless they are in one moment or two sessions."""

    def at(distance: int) -> pl.DataFrame:
        def same(column: str) -> pl.Expr:
            return pl.col(column).eq_missing(pl.col(column).shift(-distance))

        steps = events.with_columns(next=pl.col(item).shift(-distance), weight=1 / distance)
        follows = same("user") & same("session") & ~same("time") & ~same(item)
        return steps.filter(follows).select(item, "next", "weight")

    return pl.concat(map(at, range(1, FOLLOWING + 1)))


def without_private(relations: Iterable[Relation], private: Mask, min_users: int) -> list[Relation]:
    """Drop the edges that a walk must not follow. `private` is the topic space's mask."""
    relations, users = list(relations), np.zeros(len(private), np.int64)
    for relation in (each for each in relations if each.name == "user_page"):
        users = np.bincount(relation.writers, minlength=len(private))
    kept = []
    for each in relations:
        ends = (each.reader_type, each.readers), (each.writer_type, each.writers)
        is_personal = each.name in FROM_EVENTS or each.counted == "none"
        kept.append(
            each.where(may_be_walked(ends, private, users < min_users, is_personal=is_personal))
        )
    return kept


def may_be_walked(
    ends: Iterable[tuple[str, Ints]], private: Mask, is_rare: Mask, *, is_personal: bool
) -> Mask:
    """Return which edges have no private end, and are not what users did with a rare page.

    Such a page is shown because it is in the catalogue. A walk from it would list one person's
    history to anybody.
    """
    barred = (
        private[positions] | (is_rare[positions] & (is_personal and of_type == "page"))
        for of_type, positions in ends
        if of_type != "session"
    )
    return np.asarray(~np.logical_or.reduce(list(barred)))


def timely_signals(events: pl.DataFrame, size: int, moments: pl.Series, min_users: int) -> Timely:
    """Return `popularity now` and `newness`, each with a row for each moment.

    The first is the log of an item's users before the moment, each faded by the age of their last
    event. The second is how far its first event has faded. Both are 0 with under `min_users`, or
    they would list what a few people have just done.
    """
    times = pl.col("time")
    span = events.select(times.max() - times.quantile(0.02, "lower")).item()
    if moments.is_empty() or not span:
        return {}
    users, newness = np.zeros((2, len(moments), size), np.float32)
    half_life = max(min(span / SPAN_PARTS, LONGEST_HALF_LIFE), timedelta(seconds=1))

    def faded(uses: pl.DataFrame, item: str, moment: datetime) -> NDArray[np.floating]:
        shares = uses.select(item, 0.5 ** ((moment - times) / half_life))
        positions, weights = (column.to_numpy() for column in shares)
        return np.asarray(np.bincount(positions, weights, size), np.float64)

    for item in ITEMS:
        uses = events.drop_nulls([item, "time"]).select("user", item, "time")
        uses = uses.filter(pl.col("user").n_unique().over(item) >= min_users)
        uses = uses.sort(pl.all()).with_columns(later=times.shift(-1).over("user", item))
        firsts = uses.group_by(item).agg(times.min())
        for row, moment in enumerate(moments):
            is_last = (times < moment) & (pl.col("later") >= moment).fill_null(True)
            users[row] += faded(uses.filter(is_last), item, moment)
            newness[row] += faded(firsts.filter(times < moment), item, moment)
    return {POPULAR_NOW: np.log1p(users), NEWNESS: newness}
