"""`reference_step` for many rows, compiled. It gives the same result, several times sooner."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.jit import compiled
from uniz_pipeline.ranking.rows import Floats, Ints, Rows

DIGIT = 8  # bits
SAMPLE = 2  # times the number to keep: the ends from which a row's floor is taken
Csr = tuple[NDArray[Any], ...]


def compiled_step(
    walks: Rows, lengths: Ints, links: Rows, keep: int, skipped: Rows, scales: Floats
) -> Rows:
    matrices = _read_only(*walks), _read_only(*links), _read_only(*skipped)
    return Rows(*_step(*matrices, _read_only(lengths, scales), keep))


def _read_only(*arrays: NDArray[Any]) -> Csr:
    """Stored arrays are read-only, and Numba would compile again for those that are not."""
    views = [array.view() for array in arrays]
    for view in views:
        view.setflags(write=False)
    return tuple(views)


@compiled
def _step(walks: Csr, links: Csr, skipped: Csr, limits: Csr, keep: int) -> Csr:
    (walk_starts, middles, weights), (link_starts, ends, link_values) = walks, links
    (skipped_starts, skipped_ends, _), (lengths, scales) = skipped, limits
    height, index = len(walk_starts) - 1, np.uint64  # unsigned indices need no test for wrapping
    starts = np.zeros(height + 1, np.int64)
    columns, values = np.empty(height * keep + 1, np.int32), np.empty(height * keep + 1, np.float32)
    sums, reached = np.zeros(len(scales)), np.empty(len(scales) + 1, np.uint32)
    scores, used = np.empty(len(scales), np.float32), 0
    scratch = np.empty(len(scales) + 1, np.uint32), np.empty(2**DIGIT, np.int32)
    bits = scores.view(np.uint32)  # none is negative, so these sort as the scores do
    for row in range(height):
        count = index(0)
        for entry in range(walk_starts[row], walk_starts[row + 1]):
            first, weight = link_starts[middles[entry]], weights[entry]
            for link in range(index(first), index(first + lengths[entry])):
                end, added = np.uint32(ends[link]), weight * link_values[link]
                reached[count] = end  # kept only if it is new, with no branch to mispredict
                count += index((sums[end] == 0) & (added > 0))
                sums[end] += added
        for entry in range(skipped_starts[row], skipped_starts[row + 1]):
            sums[skipped_ends[entry]] = 0
        count = _score(sums, scales, reached[:count], scores, keep, scratch)
        least, ties = _threshold(bits[:count], keep, *scratch) if count > keep else (0, 0)
        for n in range(count):
            columns[used], values[used] = reached[n], scores[n]
            used += bits[n] > least
            if bits[n] == least and ties > 0:
                ties, used = ties - 1, used + 1
        starts[row + 1] = used
    return starts, columns[:used], values[:used]


@compiled
def _score(
    sums: NDArray[np.float64], scales: Floats, ends: Ints, scores: Floats, keep: int, scratch: Csr
) -> np.uint64:
    """Move the `ends` that may be kept to the front, score them, and return their number.

    The threshold among the first few is a floor for that of all, and few of the others pass it.
    It clears the `sums`.
    """
    floor, passed = np.float32(0), np.uint64(0)
    for some in (ends[: SAMPLE * keep], ends[SAMPLE * keep :]):
        if len(some) and passed >= keep:
            least, _ = _threshold(scores[:passed].view(np.uint32), keep, *scratch)
            floor = np.uint32(least).view(np.float32)
        for end in some:
            score = np.float32(sums[end] * scales[end])
            ends[passed], scores[passed], sums[end] = end, score, 0
            passed += np.uint64(score > floor)
    return passed


@compiled
def _threshold(bits: Ints, keep: int, left: Ints, histogram: Ints) -> tuple[int, int]:
    """Return the least of the `keep` largest numbers, and, unless it is 0, how many equal it.

    It is found a digit at a time, among the numbers that have the digits so far.
    """
    least, mask = 0, 2**DIGIT - 1
    for shift in range(31 - DIGIT, -DIGIT, -DIGIT):
        shift, digit, count = max(shift, 0), mask, 0
        histogram[:] = 0
        for number in bits:
            histogram[np.uint32(number >> shift & mask)] += 1
        while histogram[digit] < keep:
            keep, digit = keep - histogram[digit], digit - 1
        for number in bits:
            left[np.uint64(count)] = number
            count += number >> shift & mask == digit
        least, bits = least | digit << shift, left[:count]
    return least, keep * (least > 0)
