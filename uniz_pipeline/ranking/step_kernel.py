"""`reference_step` for many rows, compiled. It gives the same result, several times sooner."""

import heapq
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.jit import compiled
from uniz_pipeline.ranking.rows import Floats, Ints, Rows

Csr = tuple[NDArray[Any], ...]


def compiled_step(
    walks: Rows, lengths: Ints, links: Rows, keep: int, skipped: Rows, scales: Floats
) -> Rows:
    matrices = _read_only(*walks), _read_only(*links), _read_only(*skipped)
    return Rows(*_step(*matrices, _read_only(lengths, scales), keep))


def _read_only(*arrays: NDArray[Any]) -> Csr:
    """Stored arrays are read-only, and Numba would compile again for those that are not."""
    views = tuple(array.view() for array in arrays)
    for view in views:
        view.flags.writeable = False
    return views


@compiled
def _step(walks: Csr, links: Csr, skipped: Csr, limits: Csr, keep: int) -> Csr:
    (walk_starts, middles, weights), (link_starts, ends, link_values) = walks, links
    (skipped_starts, skipped_ends, _), (lengths, scales) = skipped, limits
    height = len(walk_starts) - 1
    starts = np.zeros(height + 1, np.int64)
    columns, values = np.empty(height * keep, np.int32), np.empty(height * keep, np.float32)
    sums, reached = np.zeros(len(scales)), np.empty(len(scales) + 1, np.int32)
    scores, used = np.empty(len(scales), np.float32), 0
    for row in range(height):
        count = 0
        for entry in range(walk_starts[row], walk_starts[row + 1]):
            first, weight = link_starts[middles[entry]], weights[entry]
            for link in range(first, first + lengths[entry]):
                end, added = ends[link], weight * link_values[link]
                reached[count] = end  # kept only if it is new, with no branch to mispredict
                count += (sums[end] == 0) & (added > 0)
                sums[end] += added
        for entry in range(skipped_starts[row], skipped_starts[row + 1]):
            sums[skipped_ends[entry]] = 0
        for n in range(count):
            scores[n] = sums[reached[n]] * scales[reached[n]]
            sums[reached[n]] = 0
        least, ties = np.float32(0), 0
        if count > keep:
            largest = [least] * keep  # a heap, since `np.partition` takes seconds to compile
            for score in scores[:count]:
                if score > largest[0]:
                    heapq.heapreplace(largest, score)
            least = largest[0]
            ties = largest.count(least) if least > 0 else 0
        for n in range(count):
            if scores[n] > least or (scores[n] == least and ties > 0):
                ties -= scores[n] == least
                columns[used], values[used] = reached[n], scores[n]
                used += 1
        starts[row + 1] = used
    return starts, columns[:used], values[:used]
