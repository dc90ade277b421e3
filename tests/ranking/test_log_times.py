"""What the ranker takes from a log's times: the held-out events, and the timely signals."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from uniz_pipeline.logs.held_out_events import hold_out
from uniz_pipeline.logs.log_relations import timely_signals
from uniz_pipeline.ranking.signals import NEWNESS, POPULAR_NOW

START = datetime(2026, 1, 1)


def events(users, hours, pages):
    times = [START + timedelta(hours=float(each)) for each in hours]
    table = pl.DataFrame({"user": users, "time": times, "page": pages})
    return table.with_columns(query=pl.lit(None, pl.Int64)).sort("user", "time")


def test_a_steady_log_holds_out_its_last_periods():
    random = np.random.default_rng(0)
    log = events(
        np.arange(4000) % 200, random.uniform(0, 999, 4000), random.integers(50, size=4000)
    )
    shares = []
    for marked in hold_out(log, 0):
        assert marked.filter("held")["time"].min() > marked.filter(~pl.col("held"))["time"].max()
        shares.append(marked["held"].mean())
    assert shares == pytest.approx([0.15, 0.3, 0.45], abs=0.001)


def test_times_that_only_number_each_users_events_give_each_user_a_cut():
    lengths = [10] * 300 + [20] * 60 + [60] * 5
    users = np.repeat(np.arange(len(lengths)), lengths)
    hours = np.concatenate([np.arange(length) for length in lengths])
    (marked,) = hold_out(events(users, hours, hours), 0)
    assert marked.filter("held")["user"].n_unique() == len(lengths)


def test_popularity_and_newness_fade_with_an_eighth_of_the_span():
    # A user counts once, by their last event. The last page has too few users.
    log = events([0, 1, 1, 2, 3, 3, 3], [0, 60, 70, 70, 80, 60, 70], [0, 0, 0, 1, 1, 2, 2])
    moments = pl.Series([START + timedelta(hours=hours) for hours in (80, 90)])
    found = timely_signals(log, 3, moments, 2)
    users = [[2**-8 + 1 / 2, 1 / 2, 0], [2**-9 + 1 / 4, 1 / 4 + 1 / 2, 0]]
    assert np.expm1(found[POPULAR_NOW]) == pytest.approx(np.array(users))
    assert found[NEWNESS] == pytest.approx(np.array([[2**-8, 1 / 2, 0], [2**-9, 1 / 4, 0]]))
