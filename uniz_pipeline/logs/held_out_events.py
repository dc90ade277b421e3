"""Which of a log's events are held out, so that the ranker's weights can be fitted on them."""

import numpy as np
import polars as pl

from uniz_pipeline.project.log_settings import ITEMS
from uniz_pipeline.ranking.lessons import ASKERS, HELD_OUT
from uniz_pipeline.ranking.weights import MIN_ASKERS

PERIOD = 0.15  # of the events
MAX_PERIODS = 3  # a small log has few returning users in one
# Returning users stand for all, unless their histories are this many times as long.
UNUSUALLY_LONG = 3
# A period that takes more than this share of the log's time is only its thin tail.
LONGEST_PERIOD = 0.5
PAIRS_HELD_OUT = 0.15  # of the pairs of a user whose events are not in order
# A last day with more events than both of these hides their order, if there are no times of day.
FEW_EVENTS, SMALL_SHARE = 3, 0.2
USER, TIME = pl.col("user"), pl.col("time")


def hold_out(events: pl.DataFrame, seed: int) -> list[pl.DataFrame]:
    """Return one or more copies of the events, each with three marks.

    An event is `held` out or not; it `asks` if lessons are to be made of it; and it is `by_time` if
    its user's held-out events are later than their others. The best test is the log's last period,
    since recommendations are for the next. Failing that, each user has their own cut.
    """
    random = np.random.default_rng([seed, 4])
    has_clock = bool(events.select((TIME.dt.truncate("1d") != TIME).any()).item())
    periods = _last_periods(events, random) if has_clock else []
    return periods or [_last_moments(events, random, has_clock=has_clock)]


def some_users(users: pl.Series, most: int, random: np.random.Generator) -> pl.Expr:
    """Return whether an event is of one of a sample of these users."""
    users = users.unique().sort()
    return USER.is_in(users.gather(random.permutation(len(users))[:most]).implode())


def _last_periods(events: pl.DataFrame, random: np.random.Generator) -> list[pl.DataFrame]:
    """Hold out all after a time, and again after earlier ones until enough users have returned."""
    periods, askers, end = list[pl.DataFrame](), 0, events["time"].max()
    last = TIME.quantile(0.999, "lower")  # a few stray dates do not lengthen the log
    length = (last - TIME.quantile(1 - PERIOD, "lower")) / (last - TIME.quantile(0.001, "lower"))
    if not events.select(length.fill_nan(1) <= LONGEST_PERIOD).item():
        return periods
    while len(periods) < MAX_PERIODS and askers < ASKERS / 2:
        start = events["time"].quantile(1 - PERIOD * (len(periods) + 1), "lower")
        held, is_later = TIME.gt(start).fill_null(False), TIME.gt(end).fill_null(False)
        active = events.filter(held & ~is_later)["user"]
        histories = events.filter(~held).group_by("user").len()
        returning = histories.filter(USER.is_in(active.implode()))
        lengths = [each.select(pl.median("len")).item() for each in (returning, histories)]
        if returning.height < MIN_ASKERS or lengths[0] > UNUSUALLY_LONG * lengths[1]:
            break
        asks = some_users(returning["user"], ASKERS, random) | some_users(active, ASKERS, random)
        periods.append(events.with_columns(held=held, asks=asks & ~is_later, by_time=True))
        askers, end = askers + returning.height, start
    return periods


def _last_moments(
    events: pl.DataFrame, random: np.random.Generator, *, has_clock: bool
) -> pl.DataFrame:
    """Hold out some users' last moments, or random pairs where times do not order their events."""
    able = events.group_by("user").len().filter(pl.col("len") > 1)["user"]
    events = events.with_row_index("event").with_columns(asks=some_users(able, ASKERS, random))
    own, moment = events.filter("asks"), TIME.rank("dense").over("user")
    is_late = (moment > 1) & (moment > (1 - HELD_OUT) * moment.max().over("user"))
    own = own.with_columns(late=is_late.fill_null(False), drawn=False)
    for item in ITEMS:
        pairs = own.select(pl.struct("user", item).rank("dense")).to_series().to_numpy()
        drawn = (random.random(own.height + 1) < PAIRS_HELD_OUT)[pairs.astype(np.intp)]
        own = own.with_columns(pl.col("drawn") | (pl.col(item).is_not_null() & drawn))
    late = pl.col("late").sum().over("user")
    is_small = late <= pl.max_horizontal(FEW_EVENTS, SMALL_SHARE * pl.len().over("user"))
    own = own.with_columns(by_time=(late > 0) & (is_small | has_clock))
    own = own.select("event", "by_time", held=pl.when("by_time").then("late").otherwise("drawn"))
    marked = events.join(own, on="event", how="left", maintain_order="left")
    return marked.with_columns(pl.col("by_time", "held").fill_null(False))
