"""PLSA and NMF of one segment, as association counts that can serve as a prior (section 2.2)."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uniz_pipeline.jit import compiled
from uniz_pipeline.topics.gibbs.arguments import MAX_TOPICS, SegmentEdges, check_edges, whole_number
from uniz_pipeline.topics.gibbs.segment_fit import Callback, Curve, SegmentFit

Factor = NDArray[np.float64]

# Added to every probability, so that each edge has some topic to go to.
FLOOR = 1e-30


def fit_plsa(
    readers: ArrayLike,
    writers: ArrayLike,
    topics: int,
    *,
    weights: ArrayLike | None = None,
    shape: tuple[int, int] | None = None,
    iterations: int = 100,
    seed: int = 0,
    callback: Callback | None = None,
) -> SegmentFit:
    """Fit PLSA by `iterations` steps of EM. The arguments are those of `fit_segment`."""
    topics, iterations, random = _check_settings(topics, iterations, seed)
    edges = _prepare(check_edges(readers, writers, weights, shape), topics, "plsa")
    reader_counts, writer_counts = (random.random((rows, topics)) for rows in edges.shape)
    curve = Curve(iterations, callback)
    for step in range(1, iterations + 1):
        reader_counts, writer_counts, likelihood = _expected_counts(
            edges, reader_counts, writer_counts, measure=step in curve.sweeps
        )
        curve.record(step, likelihood)
    return SegmentFit(reader_counts, writer_counts, curve.points)


def fit_nmf(
    readers: ArrayLike,
    writers: ArrayLike,
    topics: int,
    *,
    weights: ArrayLike | None = None,
    shape: tuple[int, int] | None = None,
    iterations: int = 100,
    seed: int = 0,
    callback: Callback | None = None,
) -> SegmentFit:
    """Fit least-squares NMF, and share each edge among the topics by their parts in its value.

    scikit-learn reports no progress, so the curve has one point, at the end.
    """
    from scipy.sparse import csr_array
    from sklearn.decomposition import non_negative_factorization

    topics, iterations, random = _check_settings(topics, iterations, seed)
    edges = _prepare(check_edges(readers, writers, weights, shape), topics, "nmf")
    matrix = csr_array((edges.weights, (edges.readers, edges.writers)), shape=edges.shape)
    reader_factor, components, _ = non_negative_factorization(
        matrix, n_components=topics, init="random", max_iter=iterations, tol=0,
        random_state=int(random.integers(2**32)),
    )  # fmt: skip
    writer_factor = components.T
    # A topic's scale moves to the readers' side, since p(w|z) is normalised over writers.
    reader_counts, writer_counts, likelihood = _expected_counts(
        edges, reader_factor * writer_factor.sum(axis=0), writer_factor, measure=True
    )
    if callback is not None:
        callback(iterations, likelihood)
    return SegmentFit(reader_counts, writer_counts, [(iterations, likelihood)])


def _check_settings(
    topics: int, iterations: int, seed: int
) -> tuple[int, int, np.random.Generator]:
    return (
        whole_number("topics", topics, 1, MAX_TOPICS),
        whole_number("iterations", iterations, 1),
        np.random.default_rng(whole_number("seed", seed, 0)),
    )


def _prepare(edges: SegmentEdges, topics: int, method: str) -> SegmentEdges:
    """Check that the fit has enough memory, and merge the edges that join the same pair."""
    edges.require_memory(topics, method=method)
    keys = edges.readers.astype(np.int64) * edges.shape[1] + edges.writers
    pairs, pair_of_edge = np.unique(keys, return_inverse=True)
    readers, writers = (part.astype(np.int32) for part in np.divmod(pairs, edges.shape[1]))
    weights = np.bincount(pair_of_edge, edges.weights).astype(np.float64, copy=False)
    return SegmentEdges(readers, writers, weights, edges.shape)


def _expected_counts(
    edges: SegmentEdges, reader_factor: Factor, writer_factor: Factor, measure: bool
) -> tuple[Factor, Factor, float]:
    """Take one EM step. Return R, W, and the mean log-likelihood of the factors given."""
    theta, phi = _normalise(reader_factor, axis=1), _normalise(writer_factor, axis=0)
    reader_counts, writer_counts = np.zeros(theta.shape), np.zeros(phi.shape)
    likelihood = _share_edges(
        edges.readers, edges.writers, edges.weights,
        theta, phi, reader_counts, writer_counts, measure,
    )  # fmt: skip
    return reader_counts, writer_counts, likelihood / float(edges.weights.sum())


def _normalise(factor: Factor, axis: int) -> Factor:
    sums = factor.sum(axis=axis, keepdims=True)
    return np.ascontiguousarray(factor / np.where(sums > 0, sums, 1) + FLOOR)


@compiled
def _share_edges(
    readers: NDArray[np.int32],
    writers: NDArray[np.int32],
    weights: NDArray[np.float64],
    theta: Factor,
    phi: Factor,
    reader_counts: Factor,
    writer_counts: Factor,
    measure: bool,
) -> float:
    likelihood = 0.0
    for i in range(len(weights)):
        a, b = readers[i], writers[i]
        p = 0.0
        for z in range(theta.shape[1]):
            p += theta[a, z] * phi[b, z]
        scale = weights[i] / p
        for z in range(theta.shape[1]):
            # p(z | a, b) = p(z|a) p(b|z) / p(b|a)
            share = theta[a, z] * phi[b, z] * scale
            reader_counts[a, z] += share
            writer_counts[b, z] += share
        if measure:
            likelihood += weights[i] * math.log(p)
    return likelihood
