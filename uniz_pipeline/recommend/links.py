"""Where a short walk from each query, page or term ends, kept to its likeliest few items."""

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array

from uniz_pipeline.recommend.profiles import Sparse, heaviest, revalued, row_of

Csr = tuple[NDArray[np.float32], NDArray[np.int32], NDArray[np.int32]]

NEIGHBOURS = 100
MAX_LINKS = 8_000_000  # of one kind; a large log keeps fewer neighbours
MIN_NEIGHBOURS = 10
MAX_STEPS = 300  # out of one user, or one query
POPULARITY_PENALTY = 0.3  # the beta of RP3beta (Paudel et al., 2016)


def by_users(profiles: Sparse, span: slice) -> Sparse:
    """Item -> user -> item, with less weight on popular ends, which topics already find."""
    ends = profiles[:, span]
    users = np.bincount(ends.indices, minlength=ends.shape[1])
    ends = _stochastic(heaviest(ends, MAX_STEPS))
    ends.data *= users[ends.indices] ** -POPULARITY_PENALTY
    return two_steps(heaviest(profiles, 3 * MAX_STEPS).T.tocsr(), ends, span.start)


def direct(clicks: Sparse, words: Sparse, popularity: NDArray[np.float32], span: slice) -> Sparse:
    """A query and a page that a click joins; a term, its queries and their pages.

    `clicks` and `words` both have a row for each query, and are square over all positions.
    """
    size = clicks.shape[0]
    one_step = clicks[:, span] + clicks[span].T.tocsr()
    to_queries = revalued(words, popularity[row_of(words)]).T.tocsr()
    itself = eye_array(size, dtype=np.float32, format="csr")
    onward = _stochastic(clicks[:, span]) + itself[:, span]
    return two_steps(itself, one_step, span.start) + two_steps(to_queries, onward, span.start)


def two_steps(first: Sparse, second: Sparse, offset: int) -> Sparse:
    """The largest entries in each row of `first @ second`, scaled to sum to 1.

    Column 0 is the item of row `offset`; a walk that returns to its start does not count.
    """
    reach = np.minimum(first.astype(bool) @ np.diff(second.indptr).astype(np.int64), NEIGHBOURS)
    limit = NEIGHBOURS
    while limit > MIN_NEIGHBOURS and np.minimum(reach, limit).sum() > MAX_LINKS:
        limit -= MIN_NEIGHBOURS
    room = int(np.minimum(reach, limit).sum())
    parts = _largest(_parts(first), _parts(second), second.shape[1], offset, limit, room)
    return _stochastic(csr_array(parts, (first.shape[0], second.shape[1])))


def _stochastic(sparse: Sparse) -> Sparse:
    sums = np.repeat(sparse.sum(axis=1), np.diff(sparse.indptr))
    return revalued(sparse, (sparse.data / sums).astype(np.float32))


def _parts(sparse: Sparse) -> Csr:
    return (
        sparse.data.astype(np.float32, copy=False),
        sparse.indices.astype(np.int32, copy=False),
        sparse.indptr.astype(np.int32, copy=False),
    )


@njit(cache=True, nogil=True)
def _largest(first: Csr, second: Csr, width: int, offset: int, limit: int, room: int) -> Csr:
    (first_values, middles, first_starts), (second_values, ends, second_starts) = first, second
    values, columns = np.empty(room, np.float32), np.empty(room, np.int32)
    starts = np.zeros(len(first_starts), np.int32)
    sums, reached = np.zeros(width, np.float64), np.empty(width, np.int32)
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
        least, ties = 0.0, 0
        if count > limit:
            found = sums[reached[:count]]
            least = np.partition(found, count - limit)[count - limit]
            ties = limit - int((found > least).sum())
        for end in reached[:count]:
            if sums[end] > least or (sums[end] == least and ties > 0):
                if sums[end] == least:
                    ties -= 1
                values[used], columns[used] = sums[end], end
                used += 1
            sums[end] = 0
        starts[row + 1] = used
    return values[:used], columns[:used], starts
