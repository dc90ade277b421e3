"""A fine low-rank embedding of all entities: the leading eigenvectors of the normalised graph."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from uniz_pipeline.ranking.graph import Relation, merged
from uniz_pipeline.ranking.rows import Floats, Ints

MAX_RANK = 256
NUMBERS_AN_EDGE = 32  # at most, so that a sparse graph of many entities takes little memory
MAX_NUMBERS = 2**28  # which take 1 GB, and allow the full rank up to a million entities
# Added to every degree. Otherwise each small island of the graph would take an eigenvector.
REGULARISER = 8.0
ROUNDS, DEGREE = 3, 4  # of the subspace iteration, and of its Chebyshev filter
DAMPED_BELOW = 0.25  # the filter suppresses the eigenvalues below this, or less in a sparse graph
PARTS = 8  # of the rows, for threads to share


class EarlierEmbedding(NamedTuple):
    """An embedding of earlier edges, and the position now of each of its first rows, or -1."""

    vectors: Floats
    positions: Ints


def embed(
    relations: Sequence[Relation],
    size: int,
    seed: int,
    pool: Executor,
    start: EarlierEmbedding | None = None,
) -> Floats:
    """Return a unit vector for each entity that has edges. The coarsest dimensions come first.

    From the `start` that a like graph has given, it takes one round.
    """
    adjacency = csr_array((size, size), dtype=np.float32)
    for each in merged(relations):
        adjacency += csr_array((each.damped(), (each.readers, each.writers)), (size, size))
    numbers = min(NUMBERS_AN_EDGE * adjacency.nnz, MAX_NUMBERS)
    rank = min(MAX_RANK, adjacency.nnz**0.5 / 2, numbers / size, size / 4)
    adjacency += adjacency.T
    degrees = adjacency.sum(axis=1)
    scales = ((degrees + REGULARISER) ** -0.5).astype(np.float32)
    adjacency.data *= scales[adjacency.indices] * np.repeat(scales, np.diff(adjacency.indptr))

    random = np.random.default_rng([seed, 5])
    basis = random.standard_normal((size, max(int(rank), 1)), np.float32)
    if start:
        known = np.flatnonzero((start.positions >= 0) & start.vectors.any(axis=1))
        width = min(start.vectors.shape[1], basis.shape[1])
        # The others start as random unit vectors, since they may have no neighbour that is known.
        basis /= np.float32(basis.shape[1] ** 0.5)
        basis[start.positions[known], :width] = start.vectors[known, :width]
        basis /= scales[:, None]  # an eigenvector grows with the root of the degree
    basis *= degrees[:, None] > 0
    # The regulariser shrinks the eigenvalues. The largest is between these two.
    least, most = (
        float(d / (d + REGULARISER))
        for d in (degrees.sum() / max(np.count_nonzero(degrees), 1), max(degrees.max(), 1))
    )
    damped = -most, min(DAMPED_BELOW, least / 2)

    for _ in range(1 if start else ROUNDS):
        basis = _filtered(adjacency, basis, *damped, pool)
        squares, axes = np.linalg.eigh((basis.T @ basis).astype(np.float64))
        lengths = np.sqrt(np.maximum(squares, 1e-6 * squares.max() + 1e-30))
        basis = basis @ (axes / lengths).astype(np.float32)
    moved = _combined(adjacency, (1, 0, 0), basis, np.zeros_like(basis), pool)
    _, axes = np.linalg.eigh((basis.T @ moved).astype(np.float64))
    basis = np.matmul(basis, axes[:, ::-1].astype(np.float32), out=moved)
    basis /= np.sqrt(np.einsum("ek,ek->e", basis, basis))[:, None] + np.float32(1e-20)
    return basis


def _filtered(adjacency: Any, vectors: Floats, low: float, high: float, pool: Executor) -> Floats:
    """Apply a Chebyshev polynomial of the matrix, which is small from `low` to `high`.

    The vectors are overwritten.
    """
    scale, shift = 2 / (high - low), -(high + low) / (high - low)
    before = vectors
    now = _combined(adjacency, (scale, shift, 0), before, np.zeros_like(before), pool)
    for _ in range(DEGREE - 1):  # T(n + 1) = 2 x T(n) - T(n - 1)
        before, now = now, _combined(adjacency, (2 * scale, 2 * shift, -1), now, before, pool)
    return now


def _combined(
    adjacency: Any, factors: Sequence[float], now: Floats, out: Floats, pool: Executor
) -> Floats:
    """Apply `recur` to all rows of `out`, and return it."""
    from uniz_pipeline.ranking.filter_kernel import recur  # questions need no Numba

    matrix = adjacency.indptr.astype(np.int64), adjacency.indices, adjacency.data
    of_rows = partial(recur, matrix, np.array(factors, np.float32), now, out)
    list(pool.map(of_rows, np.array_split(np.arange(len(now)), PARTS)))
    return out
