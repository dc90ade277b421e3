"""Matching the topics of two fits one to one, to compare or average them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from uniz_pipeline.topics.refine.constants import SAME_OPTIMUM
from uniz_pipeline.topics.refine.joint_model import Beliefs


def correlations(ours: Beliefs, theirs: Beliefs) -> NDArray[np.float64]:
    """Correlate each of our topics with each of theirs, over the entities."""
    a, b = (
        np.vstack([fit[t] - fit[t].mean(axis=0) for t in sorted(ours)]) for fit in (ours, theirs)
    )
    lengths = np.outer(np.linalg.norm(a, axis=0), np.linalg.norm(b, axis=0))
    return np.asarray((a.T @ b) / (lengths + 1e-12), np.float64)


def match(ours: Beliefs, theirs: Beliefs) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Return the topic of theirs that matches each of ours, and the correlation of each pair."""
    table = correlations(ours, theirs)
    rows, columns = linear_sum_assignment(table, maximize=True)
    return columns, table[rows, columns]


def is_same_optimum(ours: Beliefs, theirs: Beliefs) -> bool:
    return bool(match(ours, theirs)[1].min() > SAME_OPTIMUM)


def average(best: Beliefs, fits: Sequence[Beliefs]) -> Beliefs:
    """Return the mean of the fits, with their topics numbered as in `best`."""
    total = {entity_type: np.zeros_like(rows) for entity_type, rows in best.items()}
    for fit in fits:
        columns, _ = match(best, fit)
        for entity_type, rows in total.items():
            rows += fit[entity_type][:, columns] / len(fits)
    return total


def stability(fits: Sequence[Beliefs]) -> list[float]:
    """Return the mean correlation of matched topics, for each pair of fits."""
    return [float(match(a, b)[1].mean()) for n, a in enumerate(fits) for b in fits[:n]]
