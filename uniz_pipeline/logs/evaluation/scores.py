"""Perplexity (equation 8), recall and nDCG, with every model on the same pairs and candidates."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from uniz_pipeline.ranking.evaluation import best_columns, list_scores
from uniz_pipeline.ranking.rows import Ints
from uniz_pipeline.topics.segment import Segment, positions

Doubles = NDArray[np.float64]
Sparse: TypeAlias = Any  # a csr_array; SciPy ships no types
# From some rows of a task's users to a score for each item, in proportion to p(item | user).
Predictor = Callable[[NDArray[np.intp]], Doubles]
MAX_USERS = 2000
BLOCK_CELLS = 2_000_000


@dataclass(frozen=True)
class Task:
    """Held-out pairs whose user and item both occur in the training segment."""

    segment: Segment
    known: Sparse  # users by items, with the weights of training
    held_out: Sparse
    shown: NDArray[np.bool_]  # by item

    @classmethod
    def of(cls, segment: Segment, pairs: pl.DataFrame, shown: pl.Series | None = None) -> Self:
        users, items = segment.ids[segment.reader_type], segment.ids[segment.writer_type]
        shape, edges = (len(users), len(items)), segment.edges
        ends = positions(edges["reader"], users), positions(edges["writer"], items)
        known = csr_array((segment.weights, ends), shape)
        rows, columns = positions(pairs["reader"], users), positions(pairs["writer"], items)
        kept = (rows >= 0) & (columns >= 0)
        kept &= np.isin(
            rows, np.random.default_rng(0).permutation(np.unique(rows[kept]))[:MAX_USERS]
        )
        held_out = csr_array((np.ones(kept.sum()), (rows[kept], columns[kept])), shape)
        allowed = np.ones(len(items), bool) if shown is None else positions(items, shown) >= 0
        return cls(segment, known, held_out, allowed)

    @property
    def users(self) -> pl.Series:
        return self.segment.ids[self.segment.reader_type]

    @property
    def items(self) -> pl.Series:
        return self.segment.ids[self.segment.writer_type]

    def blocks(self) -> list[NDArray[np.intp]]:
        users = np.flatnonzero(np.diff(self.held_out.indptr))
        size = max(BLOCK_CELLS // len(self.items), 1)
        return [users[start : start + size] for start in range(0, len(users), size)]


def perplexity(task: Task, predict: Predictor) -> float:
    logs = [_log_chances(task, users, predict(users)) for users in task.blocks()]
    return _equation_8(logs)


def measure(task: Task, predict: Predictor) -> dict[str, float]:
    return {"perplexity": perplexity(task, predict)} | ranking_scores(task, predict)


def ranking_scores(task: Task, predict: Predictor) -> dict[str, float]:
    """Return the recall and nDCG of a model's best items. It ranks no known or hidden one."""
    lists = []
    for users in task.blocks():
        scores = predict(users)
        scores[task.known[users].nonzero()] = -np.inf
        scores[:, ~task.shown] = -np.inf
        lists.append(best_columns(scores))
    return scores_of_lists(task, np.concatenate(lists))


def scores_of_lists(task: Task, lists: Ints) -> dict[str, float]:
    """Score a list of items for each user who has held-out ones. A hidden one is a miss."""
    held = task.held_out[np.concatenate(task.blocks())]
    rows = np.broadcast_to(np.arange(len(lists))[:, None], lists.shape)
    hits = (held[rows.ravel(), lists.ravel()].reshape(lists.shape) > 0) & (lists >= 0)
    return list_scores(hits, np.diff(held.indptr))


def _equation_8(logs: list[Doubles]) -> float:
    return float(np.exp(-np.concatenate(logs).mean()))


def _log_chances(task: Task, users: NDArray[np.intp], scores: Doubles) -> Doubles:
    """Return the log probability of each held-out item, among the items new to its user."""
    known, held = task.known[users].nonzero(), task.held_out[users].nonzero()
    mass = scores.sum(axis=1) - np.bincount(known[0], scores[known], len(users))
    return np.asarray(np.log(scores[held] / mass[held[0]]))
