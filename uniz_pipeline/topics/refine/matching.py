"""Matching the topics of two fits one to one, to compare or average them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from uniz_pipeline.topics.refine.state import Beliefs

SAME_OPTIMUM = 0.9  # the least correlation of matched topics


def correlations(ours: Beliefs, theirs: Beliefs) -> NDArray[np.float64]:
    """Of each of our topics with each of theirs, over the entities."""
    a, b = (
        np.vstack([fit[t] - fit[t].mean(axis=0) for t in sorted(ours)]) for fit in (ours, theirs)
    )
    lengths = np.outer(np.linalg.norm(a, axis=0), np.linalg.norm(b, axis=0))
    return np.asarray((a.T @ b) / (lengths + 1e-12), np.float64)


def match(ours: Beliefs, theirs: Beliefs) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """For each of our topics, theirs, and how the two correlate."""
    table = correlations(ours, theirs)
    rows, columns = linear_sum_assignment(table, maximize=True)
    return columns, table[rows, columns]


def average(best: Beliefs, fits: Sequence[Beliefs]) -> Beliefs:
    """The mean of the fits, under the topic numbers of `best`."""
    total = {entity_type: np.zeros_like(rows) for entity_type, rows in best.items()}
    for fit in fits:
        columns, _ = match(best, fit)
        for entity_type, rows in total.items():
            rows += fit[entity_type][:, columns] / len(fits)
    return total


def stability(fits: Sequence[Beliefs]) -> list[float]:
    """For each pair of fits, the mean correlation of their matched topics."""
    return [float(match(a, b)[1].mean()) for n, a in enumerate(fits) for b in fits[:n]]
