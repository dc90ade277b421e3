"""The tree in which topics nest. Its leaves are the topics, and the later numbers are areas."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]  # questions use this module, and must not import Polars
SAMPLE = 100_000  # entities


def topic_parents(counts: Floats) -> list[int | None]:
    """Return the parent of each topic and area, by merging the two that most often occur together.

    Two topics occur together if one entity has both, more often than their sizes explain.
    """
    some = counts[:: len(counts) // SAMPLE + 1].astype(np.float64)
    some /= np.sqrt(some.sum(axis=1, keepdims=True) + 1e-9)
    together, topics = some.T @ some, counts.shape[1]
    sizes = together.sum(axis=1) + 1e-9
    lifts = together / np.outer(sizes, sizes)
    np.fill_diagonal(lifts, -np.inf)
    nodes, parents = list(range(topics)), list[int | None]([None] * (2 * topics - 1))
    nearest = lifts.argmax(axis=1)
    for area in range(topics, 2 * topics - 1):
        kept = int(lifts[np.arange(topics), nearest].argmax())
        gone = int(nearest[kept])
        parents[nodes[kept]] = parents[nodes[gone]] = nodes[kept] = area
        both = [kept, gone]
        lifts[kept] = lifts[:, kept] = (lifts[both] * sizes[both, None]).sum(axis=0) / sizes[
            both
        ].sum()
        lifts[gone] = lifts[:, gone] = -np.inf
        sizes[kept] += sizes[gone]
        stale = np.isin(nearest, both)
        nearest[stale] = lifts[stale].argmax(axis=1)
    return parents


def members(parents: Sequence[int | None]) -> Floats:
    """Return a matrix with a 1 where a topic, by row, is in a topic or an area, by column."""
    table = np.eye((len(parents) + 1) // 2, len(parents), dtype=np.float32)
    for node, parent in enumerate(parents):  # each comes before its parent
        if parent is not None:
            table[:, parent] += table[:, node]
    return table


def level(parents: Sequence[int | None], areas: int) -> list[int]:
    """Return the topics and areas that there were when merging had left so many."""
    made = len(parents) + 1 - min(areas, (len(parents) + 1) // 2)
    return [n for n, parent in enumerate(parents[:made]) if parent is None or parent >= made]
