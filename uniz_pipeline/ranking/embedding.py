"""A fine low-rank embedding of all entities: the leading eigenvectors of the normalised graph."""

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from uniz_pipeline.ranking.graph import Relation, merged
from uniz_pipeline.ranking.rows import Floats

MAX_RANK = 256
NUMBERS_AN_EDGE = 32  # at most, so that a sparse graph of many entities takes little memory
# Added to every degree. Otherwise each small island of the graph would take an eigenvector.
REGULARISER = 8.0
ROUNDS, DEGREE = 3, 4  # of the subspace iteration, and of its Chebyshev filter
DAMPED_BELOW = 0.25  # the filter suppresses the eigenvalues below this, or less in a sparse graph
COLUMNS = 64  # that one thread filters at a time


def embed(relations: Sequence[Relation], size: int, seed: int, pool: Executor) -> Floats:
    """Return a unit vector for each entity that has edges. The coarsest dimensions come first."""
    adjacency = csr_array((size, size), dtype=np.float32)
    for each in merged(relations):
        adjacency += csr_array((each.damped(), (each.readers, each.writers)), (size, size))
    rank = min(MAX_RANK, adjacency.nnz**0.5 / 2, NUMBERS_AN_EDGE * adjacency.nnz / size, size / 4)
    adjacency += adjacency.T
    degrees = adjacency.sum(axis=1)
    scales = ((degrees + REGULARISER) ** -0.5).astype(np.float32)
    adjacency.data *= scales[adjacency.indices] * np.repeat(scales, np.diff(adjacency.indptr))

    random = np.random.default_rng([seed, 5])
    basis = random.standard_normal((size, max(int(rank), 1)), np.float32)
    basis *= degrees[:, None] > 0
    # The regulariser shrinks the eigenvalues. The largest is between these two.
    least, most = (
        float(d / (d + REGULARISER))
        for d in (degrees.sum() / max(np.count_nonzero(degrees), 1), max(degrees.max(), 1))
    )
    damped = -most, min(DAMPED_BELOW, least / 2)

    def refine(first: int) -> None:
        columns = slice(first, first + COLUMNS)
        basis[:, columns] = _filtered(adjacency, basis[:, columns], *damped)

    for _ in range(ROUNDS):
        list(pool.map(refine, range(0, basis.shape[1], COLUMNS)))
        squares, axes = np.linalg.eigh((basis.T @ basis).astype(np.float64))
        lengths = np.sqrt(np.maximum(squares, 1e-6 * squares.max() + 1e-30))
        basis = basis @ (axes / lengths).astype(np.float32)
    _, axes = np.linalg.eigh((basis.T @ (adjacency @ basis)).astype(np.float64))
    basis = basis @ axes[:, ::-1].astype(np.float32)
    basis /= np.sqrt(np.einsum("ek,ek->e", basis, basis))[:, None] + np.float32(1e-20)
    return basis


def _filtered(adjacency: Any, vectors: Floats, low: float, high: float) -> Floats:
    """Apply a Chebyshev polynomial of the matrix, which is small from `low` to `high`."""

    def shifted(block: Floats) -> Floats:
        moved: Floats = adjacency @ block
        moved -= (high + low) / 2 * block
        moved *= 2 / (high - low)
        return moved

    before = np.ascontiguousarray(vectors)
    now = shifted(before)
    for _ in range(DEGREE - 1):
        before, now = now, 2 * shifted(now) - before
    return now
