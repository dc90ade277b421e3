"""For any log, a split leaves no trace of a held-out pair in training, and loses nothing else."""

from collections import Counter
from datetime import datetime, timedelta

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from uniz_pipeline.logs.evaluation.splits import Sample, as_clicks, by_pairs, by_time
from uniz_pipeline.logs.log_segments import ROWS

TARGETS = ("query", "page")
ITEMS = st.sampled_from([*"abcde", None])
HOURS = st.none() | st.integers(0, 60)


@st.composite
def logs(draw):
    """Events, and a click log that has counted each of them and one click of its own."""
    drawn = st.lists(
        st.tuples(HOURS, st.sampled_from("uvwx"), ITEMS, ITEMS), min_size=8, max_size=40
    )
    rows = []
    for hours, user, query, page in draw(drawn):
        time = None if hours is None else datetime(2026, 1, 1) + timedelta(hours=hours)
        rows.append((time and time.date(), time, user, query, page, 1.0))
    events = pl.DataFrame([(*row, None, None) for row in rows], ROWS, orient="row")
    own = pl.DataFrame([(None, None, None, "a", "a", 1.0, None, None)], ROWS, orient="row")
    return Sample(events, as_clicks(pl.concat([events, own])))


def pairs(events, target):
    return set(events.select("user_id", target).drop_nulls().rows())


def check_clicks(train):
    """Only the clicks of the training events are left, and the log's own."""
    expected = Counter([("a", "a"), *train.events.select(TARGETS).drop_nulls().rows()])
    assert {(q, p): n for q, p, n in train.clicks.select(*TARGETS, "count").rows()} == expected


@given(logs(), st.integers(0, 1000))
def test_held_out_pairs(whole, seed):
    split = by_pairs(whole, seed)
    held = {target: set(split.test[target].rows()) for target in TARGETS}
    assert all(held[target] <= pairs(whole.events, target) for target in TARGETS)
    assert split.train.events.to_dicts() == [
        event
        for event in whole.events.to_dicts()
        if not any((event["user_id"], event[target]) in held[target] for target in TARGETS)
    ]
    check_clicks(split.train)


@given(logs())
def test_split_by_time(whole):
    split = by_time(whole)
    assert (split is None) == (whole.events["time"].drop_nulls().n_unique() < 2)
    if split is None:
        return
    past = split.train.events
    is_past = (pl.col("time") <= past["time"].max()).fill_null(True)
    assert past.equals(whole.events.filter(is_past))
    assert past.height < whole.events.height
    for target in TARGETS:
        assert set(split.test[target].rows()) == pairs(whole.events, target) - pairs(past, target)
    check_clicks(split.train)
