"""The entities that best stand for each topic."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

TOP = 20
CHUNK = 2**16  # rows


class TopEntities(NamedTuple):
    """Columns with a row for each listed entity, by topic and then by rank."""

    topic: NDArray[np.int32]
    rank: NDArray[np.int32]
    position: NDArray[np.int64]
    score: NDArray[np.float64]  # p(entity | topic)
    share: NDArray[np.float64]  # p(topic | entity)


def ranked(
    counts: NDArray[np.float32],
    hidden: NDArray[np.bool_] | None = None,
    top: int = TOP,
    merged: NDArray[np.float32] | None = None,
) -> TopEntities:
    """List each entity under its main topic: first those frequent in it, and rare in the others.

    `merged` turns the topics into fewer, as a matrix with a column for each.
    """
    main, own, totals = np.zeros(len(counts), np.int32), *np.zeros((2, len(counts)))
    sizes = np.zeros(counts.shape[1] if merged is None else merged.shape[1])
    for first in range(0, len(counts), CHUNK):
        some = slice(first, first + CHUNK)
        rows = counts[some] if merged is None else counts[some] @ merged
        rows = rows if hidden is None else rows * ~hidden[some, None]
        main[some], own[some], totals[some] = (
            rows.argmax(axis=1),
            rows.max(axis=1),
            rows.sum(axis=1),
        )
        sizes += rows.sum(axis=0, dtype=np.float64)
    able = np.flatnonzero(own > 0)
    order = able[np.lexsort((-(own[able] ** 2) / totals[able], main[able]))]
    ranks = np.arange(1, len(order) + 1) - np.searchsorted(main[order], main[order])
    best = order[ranks <= top]
    scores, shares = own[best] / sizes[main[best]], own[best] / totals[best]
    return TopEntities(main[best], ranks[ranks <= top].astype(np.int32), best, scores, shares)
