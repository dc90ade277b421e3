"""Perplexity (equation 8), recall and nDCG, with every model on the same pairs and candidates."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from uniz_pipeline.ranking.profiles import Sparse, matrix, row_of
from uniz_pipeline.ranking.recommender import Doubles
from uniz_pipeline.topics.segment import Segment, positions

# From some rows of a task's users to a score for each item, in proportion to p(item | user).
Predictor = Callable[[NDArray[np.intp]], Doubles]
CUTOFFS = (10, 20)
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
        known = matrix(
            segment.weights,
            positions(edges["reader"], users),
            positions(edges["writer"], items),
            shape,
        )
        rows, columns = positions(pairs["reader"], users), positions(pairs["writer"], items)
        kept = (rows >= 0) & (columns >= 0)
        kept &= np.isin(
            rows, np.random.default_rng(0).permutation(np.unique(rows[kept]))[:MAX_USERS]
        )
        held_out = matrix(np.ones(kept.sum()), rows[kept], columns[kept], shape)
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
    logs, hits = [], []
    for users in task.blocks():
        scores = predict(users)
        logs.append(_log_chances(task, users, scores))
        hits.append(_hits(task, users, scores))
    return {"perplexity": _equation_8(logs)} | _ranking_scores(task, np.concatenate(hits))


def ranking_scores(task: Task, predict: Predictor) -> dict[str, float]:
    """Return recall and nDCG alone, for a model whose scores are not probabilities."""
    hits = [_hits(task, users, predict(users)) for users in task.blocks()]
    return _ranking_scores(task, np.concatenate(hits))


def _equation_8(logs: list[Doubles]) -> float:
    return float(np.exp(-np.concatenate(logs).mean()))


def _log_chances(task: Task, users: NDArray[np.intp], scores: Doubles) -> Doubles:
    """Return the log probability of each held-out item, among the items new to its user."""
    known, held = task.known[users], task.held_out[users]
    rows = row_of(known)
    mass = scores.sum(axis=1) - np.bincount(rows, scores[rows, known.indices], len(users))
    return np.asarray(np.log(scores[row_of(held), held.indices] / mass[row_of(held)]))


def _hits(task: Task, users: NDArray[np.intp], scores: Doubles) -> NDArray[np.bool_]:
    """Whether each of a user's best items is held out. Known and hidden items are not ranked."""
    shown = np.flatnonzero(task.shown)
    known, scores = task.known[users][:, shown], scores[:, shown]
    scores[row_of(known), known.indices] = -np.inf
    hits = np.zeros((len(users), max(CUTOFFS)), bool)
    if depth := min(max(CUTOFFS), len(shown)):
        rows = np.arange(len(users))[:, None]
        best = np.sort(np.argpartition(scores, -depth, axis=1)[:, -depth:], axis=1)
        best = best[rows, np.argsort(-scores[rows, best], axis=1, kind="stable")]
        hits[:, :depth] = task.held_out[users].astype(bool).toarray()[rows, shown[best]]
    return hits


def _ranking_scores(task: Task, hits: NDArray[np.bool_]) -> dict[str, float]:
    """Return recall and nDCG as means over users. A hidden held-out item counts as a miss."""
    wanted = np.diff(task.held_out.indptr)
    wanted = wanted[wanted > 0]
    gains = 1 / np.log2(np.arange(max(CUTOFFS)) + 2)
    scores = {}
    for k in CUTOFFS:
        ideal = np.cumsum(gains)[np.minimum(wanted, k) - 1]
        scores[f"recall@{k}"] = float((hits[:, :k].sum(axis=1) / wanted).mean())
        scores[f"nDCG@{k}"] = float((hits[:, :k] @ gains[:k] / ideal).mean())
    return scores
