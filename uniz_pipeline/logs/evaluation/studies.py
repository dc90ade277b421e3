"""The studies of section 3.2 (Figures 6, 7 and 8), with the paper's models and settings."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
import polars as pl

from uniz_pipeline.logs.evaluation.baselines import by_topics, shares
from uniz_pipeline.logs.evaluation.compare import held_out_tasks
from uniz_pipeline.logs.evaluation.figures import LDA, RUNS
from uniz_pipeline.logs.evaluation.scores import Doubles, Predictor, Task, perplexity
from uniz_pipeline.logs.evaluation.splits import Sample, as_clicks, by_pairs
from uniz_pipeline.logs.log_segments import Log
from uniz_pipeline.project.log_settings import PAPER, PAPER_CLICK_WEIGHT
from uniz_pipeline.topics.incorporate import Prior, Recipe, fit_model
from uniz_pipeline.topics.segment import Segment, TopicCounts

Model = Literal["dual", "mixture"]
# The paper's notation. The last two are of the C-Log.
SEGMENTS = {
    "UQ": "user_query",
    "UD": "user_page",
    "QT": "query_term",
    "QD": "clicks",
    "CT": "click_term",
}
GRANULARITIES = (10, 25, 50, 100, 150, 200)
B_LOG_SHARE = 0.2  # of the users, where the others have to stand in for a C-Log


@dataclass(frozen=True)
class Order:
    """Segments as the paper lists them: the task's first, and each a prior of the one before."""

    segments: tuple[str, ...]
    model: Model = "dual"
    weight: float = 1.0  # of the prior of the task's segment

    @property
    def label(self) -> str:
        if len(self.segments) == 1:
            return LDA
        if "QD" in self.segments:
            return f"{self.segments[0]}-QD-QT (C-Log, weight {self.weight:g})"
        return f"{'-'.join(self.segments)} ({self.model})"


def _orders(*written: str, model: Model = "dual", weight: float = 1.0) -> list[Order]:
    return [Order(tuple(order.split("-")), model, weight) for order in written]


_LDA, _B_LOG = _orders("UQ", "UD"), ("UQ-UD", "UQ-QT", "UD-UQ", "UD-UQ-QT")
_C_LOG = ("UQ-QD-CT", "UD-QD-CT")
FIGURE_6 = _LDA + [Order(o.segments, m) for o in _orders(*_B_LOG) for m in ("mixture", "dual")]
FIGURE_7 = _LDA + _orders("UQ-QT", "UD-UQ-QT")
# Also at weight 1, since 0.01 suits only a C-Log that is far larger than the B-Log.
FIGURE_8 = _LDA + _orders(*_B_LOG) + _orders(*_C_LOG, weight=PAPER_CLICK_WEIGHT) + _orders(*_C_LOG)


def study(
    figure: str, whole: Sample, topics: int, seed: int, threads: int | None = None
) -> pl.DataFrame:
    """Return one seed's RUNS of a figure. Orders that need a missing segment are left out."""
    orders = {"figure_6": FIGURE_6, "figure_7": FIGURE_7, "figure_8": FIGURE_8}[figure]
    log = Sample(whole.events, whole.clicks.clear())
    if figure == "figure_8":
        log = whole if whole.clicks.height else with_click_log(whole.events, seed)
    split = by_pairs(log, seed)
    # Here QT is of the B-Log alone, and the C-Log has its own.
    segments = Sample(split.train.events, whole.clicks.clear()).segments()
    if split.train.clicks.height:
        c_log = Log(clicks=split.train.clicks)
        segments |= {"clicks": c_log.segment("clicks"), "click_term": c_log.segment("query_term")}
    tasks = held_out_tasks(split, segments)
    rows = [
        (target, label, count, seed, value)
        for count in (GRANULARITIES if figure == "figure_7" else (topics,))
        for target, label, value in _perplexities(orders, segments, tasks, count, seed, threads)
    ]
    return pl.DataFrame(rows, RUNS, orient="row")


def with_click_log(events: pl.DataFrame, seed: int) -> Sample:
    """Make a B-Log of some users' events, and a C-Log of the clicks of all the others."""
    users = events["user_id"].unique().sort()
    kept = users.filter(np.random.default_rng([seed, 3]).random(len(users)) < B_LOG_SHARE)
    in_b_log = pl.col("user_id").is_in(kept.implode())
    return Sample(events.filter(in_b_log), as_clicks(events.filter(~in_b_log)))


def _perplexities(
    orders: Sequence[Order],
    segments: Mapping[str, Segment],
    tasks: Mapping[str, Task],
    topics: int,
    seed: int,
    threads: int | None,
) -> Iterator[tuple[str, str, float]]:
    def upstream(order: Order) -> TopicCounts:
        rest = order.segments[1:]
        return fitted(Order(rest, order.model if len(rest) > 1 else "dual")) if rest else {}

    @cache
    def fitted(order: Order) -> TopicCounts:
        prior = upstream(order)
        return fit_model(
            segments[SEGMENTS[order.segments[0]]],
            {"upstream": Prior(prior, (order.weight,) * 2)} if prior else {},
            Recipe(model=order.model, alpha=PAPER["alpha"], beta=PAPER["beta"]),
            topics=topics,
            seed=seed,
            threads=threads,
        ).counts

    for order in orders:
        needed = [segments.get(SEGMENTS[name]) for name in order.segments]
        target = "query" if order.segments[0] == "UQ" else "page"
        if target in tasks and all(segment and segment.edges.height for segment in needed):
            predict = predictor(tasks[target], fitted(order), upstream(order), order)
            yield target, order.label, perplexity(tasks[target], predict)


def predictor(task: Task, counts: TopicCounts, prior: TopicCounts, order: Order) -> Predictor:
    """The two factors of equations 3, 4 and 5, as p(z | user) and p(item | z)."""

    def factor(entity_type: str, smoothing: float, axis: int) -> Doubles:
        own = counts[entity_type]
        if entity_type not in prior:  # equation 3
            return shares(own.values + smoothing, axis)
        theirs = order.weight * prior[entity_type].on(own.ids) + smoothing
        if order.model == "dual":  # equation 5
            return shares(own.values + theirs, axis)
        totals = np.maximum(own.values.sum(axis=axis, keepdims=True), 1e-30)
        return shares(own.values / totals + shares(theirs, axis), axis)  # equation 4

    target = task.segment.writer_type
    return by_topics(factor("user", PAPER["alpha"], 1), factor(target, PAPER["beta"], 0))
