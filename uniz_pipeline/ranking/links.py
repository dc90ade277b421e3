"""The transition matrices of short walks from each query, page or term, kept sparse."""

import heapq

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array

from uniz_pipeline.jit import compiled
from uniz_pipeline.ranking.profiles import Sparse, revalued, row_of
from uniz_pipeline.topics.segment import Floats

Csr = tuple[NDArray[np.float32], NDArray[np.int32], NDArray[np.int32]]

NEIGHBOURS = 100
MIN_NEIGHBOURS = 10
MAX_LINKS = 6_000_000  # from one product; a large log keeps fewer neighbours
MAX_STEPS = 100_000_000  # in one product; a large log follows only its heaviest edges
POPULARITY_PENALTY = 0.15  # the beta of RP3beta
SHARPNESS = 4.0  # the power of a cosine, so that near neighbours outweigh many far ones


def by_users(profiles: Sparse, span: slice) -> Sparse:
    """Return item -> user -> item walks (RP3beta), with less weight on popular items."""
    ends = profiles[:, span]
    users = np.maximum(np.bincount(ends.indices, minlength=ends.shape[1]), 1)
    first, second = _affordable(profiles.T.tocsr(), ends)
    return two_steps(first, _stochastic(second), span.start, users**-POPULARITY_PENALTY)


def direct(clicks: Sparse, words: Sparse, popularity: Floats, span: slice) -> Sparse:
    """Return the walks that pass no user: across a click, to similar items, and from a term.

    `clicks` (both ways round) and `words` (a row for each query) are square over all positions.
    """
    ones = np.ones(span.stop - span.start)
    across = two_steps(_identity(clicks.shape[0]), clicks[:, span], span.start, ones)
    to_queries = revalued(words, popularity[row_of(words)]).T.tocsr()
    onward = across + _identity(clicks.shape[0])[:, span]
    from_terms = two_steps(*_affordable(to_queries, onward), span.start, ones)
    return across + from_terms + _alike(clicks, popularity, span)


def _alike(clicks: Sparse, popularity: Floats, span: slice) -> Sparse:
    """Link pages by the tf-idf cosine of their queries, or queries by that of their pages."""
    own, size = clicks[span], clicks.shape[0]
    rarity = np.log1p(own.shape[0] / np.maximum(np.diff(clicks.indptr), 1)).astype(np.float32)
    lengths = np.sqrt(own.power(2) @ rarity**2, dtype=np.float64) + 1e-9
    first, second = _affordable(own, clicks[:, span])
    first.data *= rarity[first.indices] ** 2
    first = _identity(size)[:, span] @ first  # back to a row for each position
    # A row's own length cancels when the row is scaled to sum to 1.
    return two_steps(first, second, span.start, popularity[span] / lengths**SHARPNESS, SHARPNESS)


def two_steps(
    first: Sparse, second: Sparse, offset: int, scales: NDArray[np.floating], power: float = 1.0
) -> Sparse:
    """Return each row's largest entries of `(first @ second) ** power * scales`, summing to 1.

    Column 0 is the item of row `offset`; a walk that returns to its start does not count.
    """
    reach, limit = _reach(first, second), NEIGHBOURS
    while limit > MIN_NEIGHBOURS and np.minimum(reach, limit).sum() > MAX_LINKS:
        limit -= MIN_NEIGHBOURS
    return _stochastic(_product(first, second, offset, scales, power, limit))


def _affordable(first: Sparse, second: Sparse) -> tuple[Sparse, Sparse]:
    """Keep only the heaviest entries of both matrices if their product would cost too much."""
    uses = np.bincount(first.indices, minlength=first.shape[1])
    outs, ons = np.diff(first.indptr), np.diff(second.indptr)
    whole = limit = int(max(outs.max(initial=0), ons.max(initial=0)))
    while limit > MIN_NEIGHBOURS:
        kept = np.minimum(outs, limit).sum() / max(first.nnz, 1)
        if kept * (uses @ np.minimum(ons, limit)) <= MAX_STEPS:
            break
        limit = limit * 3 // 4
    if limit == whole:
        return first, second
    first, second = (
        _product(_identity(m.shape[0]), m, m.shape[0], np.ones(m.shape[1]), 1.0, limit)
        for m in (first, second)
    )
    return first, second


def _identity(size: int) -> Sparse:
    return eye_array(size, dtype=np.float32, format="csr")


def _reach(first: Sparse, second: Sparse) -> NDArray[np.int64]:
    """Return how many two-step walks leave each row."""
    return np.asarray(first.astype(bool) @ np.diff(second.indptr).astype(np.int64))


def _product(
    first: Sparse,
    second: Sparse,
    offset: int,
    scales: NDArray[np.floating],
    power: float,
    limit: int,
) -> Sparse:
    room = int(np.minimum(_reach(first, second), limit).sum())
    scales = scales.astype(np.float64) ** (1 / power)
    values, columns, starts = _largest(_parts(first), _parts(second), scales, offset, limit, room)
    shape = first.shape[0], second.shape[1]
    return csr_array((values.astype(np.float64) ** power, columns, starts), shape)


def _stochastic(sparse: Sparse) -> Sparse:
    sums = np.repeat(sparse.sum(axis=1), np.diff(sparse.indptr))
    return revalued(sparse, (sparse.data / sums).astype(np.float32))


def _parts(sparse: Sparse) -> Csr:
    return (
        sparse.data.astype(np.float32, copy=False),
        sparse.indices.astype(np.int32, copy=False),
        sparse.indptr.astype(np.int32, copy=False),
    )


@compiled
def _largest(
    first: Csr, second: Csr, scales: NDArray[np.float64], offset: int, limit: int, room: int
) -> Csr:
    """Multiply two CSR matrices, scale the columns, and keep the `limit` largest of each row."""
    (first_values, middles, first_starts), (second_values, ends, second_starts) = first, second
    values, columns = np.empty(room, np.float32), np.empty(room, np.int32)
    starts = np.zeros(len(first_starts), np.int32)
    sums, reached = np.zeros(len(scales)), np.empty(len(scales), np.int32)
    used = 0
    for row in range(len(first_starts) - 1):
        count = 0
        for a in range(first_starts[row], first_starts[row + 1]):
            middle, weight = middles[a], np.float64(first_values[a])
            for b in range(second_starts[middle], second_starts[middle + 1]):
                end, step = ends[b], weight * second_values[b]
                if end != row - offset and step > 0:
                    if sums[end] == 0:
                        reached[count] = end
                        count += 1
                    sums[end] += step
        for end in reached[:count]:
            sums[end] *= scales[end]
        least, ties = 0.0, 0
        if count > limit:
            largest = [0.0] * limit  # a heap, since `np.partition` takes seconds to compile
            for end in reached[:count]:
                if sums[end] > largest[0]:
                    heapq.heapreplace(largest, sums[end])
            least = largest[0]
            ties = largest.count(least)
        for end in reached[:count]:
            if sums[end] > least or (sums[end] == least and ties > 0):
                if sums[end] == least:
                    ties -= 1
                values[used], columns[used] = sums[end], end
                used += 1
            sums[end] = 0
        starts[row + 1] = used
    return values[:used], columns[:used], starts
