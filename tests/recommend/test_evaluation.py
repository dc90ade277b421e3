import math

import numpy as np
import polars as pl
import pytest
from logs import paper_settings

from uniz_pipeline.logs.evaluation import splits
from uniz_pipeline.logs.evaluation.compare import evaluate
from uniz_pipeline.logs.evaluation.figures import RUNS, figure_table
from uniz_pipeline.logs.evaluation.scores import Task, measure
from uniz_pipeline.logs.evaluation.splits import Sample, as_clicks, by_pairs, by_time, sample
from uniz_pipeline.logs.evaluation.studies import Order, predictor, with_click_log
from uniz_pipeline.logs.log_segments import Log
from uniz_pipeline.topics.segment import Counts, Segment

PAIR = ["reader", "writer"]


def pairs(text):
    return pl.DataFrame([(*pair, 1.0) for pair in text.split()], [*PAIR, "weight"], orient="row")


def tiny_task(shown=None):
    segment = Segment("user_page", "user", "page", pairs("ua vb vc vd"))
    return Task.of(segment, pairs("ub ud uz wa"), shown)  # z and w were never seen


def chances(users):
    return np.tile([0.5, 0.25, 0.15, 0.1], (len(users), 1))


def test_scores_of_a_tiny_case():
    scores = measure(tiny_task(), chances)
    assert scores["perplexity"] == pytest.approx(1 / math.sqrt(0.5 * 0.2))
    assert scores["recall@10"] == 1
    assert scores["nDCG@10"] == pytest.approx((1 + 1 / 2) / (1 + 1 / math.log2(3)))


def test_a_hidden_item_is_a_miss():
    scores = measure(tiny_task(pl.Series(["a", "c", "d"])), chances)
    assert scores["recall@10"] == 0.5
    assert scores["perplexity"] == measure(tiny_task(), chances)["perplexity"]


@pytest.mark.parametrize("split", [lambda log: by_pairs(log, 0), by_time])
def test_no_segment_keeps_a_held_out_event(events, split):
    # Every event has a query, a term and a page of its own, so that any trace of it shows.
    own = pl.format("w{}", pl.int_range(pl.len()))
    events = events.with_columns(query=own, page=own)
    made = split(Sample(events, as_clicks(events)))
    held = set(made.test["query"]["writer"]) | set(made.test["page"]["writer"])
    assert len(held) > 50
    segments = made.train.segments()
    assert len(segments) == 5
    for segment in segments.values():
        assert set(segment.edges["writer"]) == set(events["page"]) - held


def test_a_repeated_pair_leaves_whole(log):
    made = by_pairs(log, 0)
    for target, held in made.test.items():
        kept = made.train.segments()[f"user_{target}"].edges
        assert held.height > 40
        assert kept.join(held, on=PAIR).is_empty()


def test_the_split_by_time_trains_on_the_past(log, events):
    past = by_time(log).train.events
    assert past.height == events.filter(pl.col("time") <= past["time"].max()).height
    assert past.height == pytest.approx(0.9 * events.height, abs=10)
    undated = events.with_columns(
        pl.lit(None).cast(events[c].dtype).alias(c) for c in ("day", "time")
    )
    assert by_time(Sample(undated, log.clicks)) is None


def test_a_large_log_is_sampled_by_whole_users(events, monkeypatch):
    monkeypatch.setattr(splits, "MAX_EVENTS", 8)
    monkeypatch.setattr(splits, "SAMPLED_EVENTS", 8)
    part = sample(Log(events, as_clicks(events)), seed=0)
    (user,) = part.events["user_id"].unique()
    assert part.events.height == events.filter(user_id=user).height
    assert {page.partition("/")[0] for page in part.clicks["page"]} == {user.rstrip("0123456789")}
    assert "1 of the 90 users" in part.note


def test_uniz_finds_planted_kinds_whatever_the_threads(log):
    metrics = evaluate(log, paper_settings(3)).metrics
    assert metrics.equals(evaluate(log, paper_settings(3), threads=2).metrics)
    perplexities = metrics.filter(metric="perplexity").pivot("model", index="task", values="value")
    assert perplexities.height == 4
    assert (perplexities["UniZ"] < 0.6 * perplexities["Most popular"]).all()
    assert (perplexities["LDA (tuned)"] < perplexities["Most popular"]).all()


def test_nothing_is_predicted_from_noise(events):
    # A leak would show as a gain over popularity.
    noise = events.with_columns(pl.col("user_id").shuffle(seed=0))
    metrics = evaluate(Sample(noise, as_clicks(noise)), paper_settings(3)).metrics
    scores = metrics.filter(metric="perplexity").pivot("model", index="task", values="value")
    assert (scores["UniZ"] > 0.9 * scores["Most popular"]).all()


def test_too_little_data_gives_no_rows(events):
    few = Sample(events.head(20), events.clear())
    assert evaluate(few, paper_settings(2, preset="auto")).metrics.is_empty()


@pytest.mark.parametrize(("model", "theta"), [("dual", 0.25), ("mixture", 0.5)])
def test_a_prior_enters_the_prediction_as_in_equations_4_and_5(model, theta):
    task = tiny_task()
    counts = {
        "user": Counts(task.users, np.float32([[1e4, 0], [1, 1]])),
        "page": Counts(task.items, np.float32([[1e4, 0], [0, 1e4], [0, 0], [0, 0]])),
    }
    prior = {"user": Counts(pl.Series(["u"]), np.float32([[0, 3e4]]))}
    predicted = predictor(task, counts, prior, Order(("UD", "UQ"), model))(np.array([0]))
    assert predicted[0] == pytest.approx([theta, 1 - theta, 0, 0], abs=1e-3)


def test_a_click_log_is_built_from_the_other_users(events):
    made = with_click_log(events, seed=0)
    others = events.join(made.events, on="user_id", how="anti")
    assert 0 < made.events.height < others.height == made.clicks["count"].sum()


def test_changes_are_against_lda_on_the_same_split():
    runs = [("LDA", 0, 100), ("UQ-UD", 0, 90), ("LDA", 1, 200), ("UQ-UD", 1, 140)]
    runs = pl.DataFrame([("query", m, 5, seed, p) for m, seed, p in runs], RUNS, orient="row")
    table = figure_table("figure_6", runs)
    assert table["change"].to_list() == pytest.approx([0, -20, -24.4, -20.9])
    assert table["source"].to_list() == ["measured"] * 2 + ["published"] * 2
