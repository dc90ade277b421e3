"""Matching the topics of two models one to one, so that a new model can keep the old numbers."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from uniz_pipeline.topics.segment import FinalCounts, Floats, TopicCounts, positions, topic_count

COMPARED = 30_000  # entities of each type, at most
CHUNK = 2**16  # rows


def correlations(ours: list[Floats], theirs: list[Floats]) -> NDArray[np.float64]:
    """Correlate each of our topics with each of theirs, over the entities of some types."""
    a, b = (np.vstack([rows - rows.mean(axis=0) for rows in each]) for each in (ours, theirs))
    lengths = np.outer(np.linalg.norm(a, axis=0), np.linalg.norm(b, axis=0))
    return np.asarray((a.T @ b) / (lengths + 1e-12), np.float64)


def agreement(ours: Floats, theirs: Floats) -> float:
    """Return the mean correlation of matched topics."""
    table = correlations([ours], [theirs])
    return float(table[linear_sum_assignment(table, maximize=True)].mean())


def renumber(final: FinalCounts, parent: TopicCounts, keep: int = 0) -> None:
    """Give each topic, in place, the number of the parent's most similar. The first `keep` stay.

    If there are fewer topics now, those that matched the last numbers take the ones left free.
    """
    old, new = _common(parent, final.counts)
    topics = topic_count(final.counts)
    if not old or min(topics, topic_count(parent)) <= keep:
        return
    numbers, matched = linear_sum_assignment(correlations(old, new)[keep:, keep:], maximize=True)
    order = dict(zip((numbers + keep).tolist(), (matched + keep).tolist(), strict=True))
    order = {n: n for n in range(keep)} | {n: topic for n, topic in order.items() if n < topics}
    others = (topic for topic in range(topics) if topic not in order.values())
    columns = [order[n] if n in order else next(others) for n in range(topics)]
    if columns != sorted(columns):
        for counts in (
            c for by_type in (final.counts, *final.sources.values()) for c in by_type.values()
        ):
            for first in range(0, len(counts.values), CHUNK):
                rows = counts.values[first : first + CHUNK]
                rows[:] = rows[:, columns]


def drift(parent: TopicCounts, counts: TopicCounts) -> list[float | None]:
    """Return 1 minus each topic's correlation with the parent's of that number, or None if new."""
    old, new = _common(parent, counts)
    same = np.diag(correlations(old, new)).tolist() if old else []
    return [1 - min(x, 1) for x in same] + [None] * (topic_count(counts) - len(same))


def _common(first: TopicCounts, second: TopicCounts) -> tuple[list[Floats], list[Floats]]:
    """Return both models' rows for entities that they share, scaled by their evidence."""
    ours, theirs = [], []
    for entity_type in sorted(first.keys() & second.keys()):
        one, other = first[entity_type], second[entity_type]
        found = positions(one.ids, other.ids)
        shared = np.flatnonzero(found >= 0)
        if len(shared := shared[:: len(shared) // COMPARED + 1]):
            ours.append(_scaled(one.values[shared]))
            theirs.append(_scaled(other.values[found[shared]]))
    return ours, theirs


def _scaled(rows: Floats) -> Floats:
    return np.asarray(rows / np.sqrt(rows.sum(axis=1, keepdims=True) + 1e-9))
