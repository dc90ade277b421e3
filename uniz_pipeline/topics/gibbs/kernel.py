"""The inner loop: one pass of collapsed Gibbs sampling over one block of slots.

Nothing here checks an index. Names follow the paper: a is a reader, b a writer and z a topic.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from uniz_pipeline.topics.gibbs.vectors import (
    at_most,
    count_below,
    cumulative_sum,
    last,
    load,
    prefetch,
    reciprocal,
    store,
    zeros,
)

Table = NDArray[np.float32]

# A heavy slot moves all at once, so its edge's other slots would hold it in place for ever. It is
# drawn with this much more smoothing for each unit of weight above 1.
HEAVY_SMOOTHING = np.float32(0.1)


class State(NamedTuple):
    """A chain's arrays. Table rows are padded with zeros to a whole number of vectors."""

    readers: NDArray[np.uint32]  # of each slot, as are the next three
    writers: NDArray[np.uint32]
    weights: NDArray[np.float32]
    topics: NDArray[np.uint16]
    R: Table  # R + lambda_A A in equation 5; R alone in equations 3 and 4
    W: Table  # W + lambda_B B, likewise
    reader_sums: NDArray[np.float64]  # the reader's denominator, with no slot taken out
    alpha: np.float32  # 0 on a side that has a mixture term, which holds it instead
    beta: np.float32
    empty: np.float32  # a denominator below this is 0 but for rounding
    topic_count: int
    in_flight: int
    # Numba compiles for the length of a tuple, which makes these two constants.
    lanes: tuple[int, ...]  # as long as a vector
    vectors: tuple[int, ...]  # one for each vector of a row; empty if too many to unroll


class Scratch(NamedTuple):
    """Working space for one block. All but the first have a row for each slot in flight."""

    inverse: Table  # 1 / the writer's denominator
    running: Table  # running sums of the conditional, down each lane
    lane_sums: Table  # 0, then running sums across the lanes
    targets: Table
    picks: NDArray[np.uint32]


@njit(cache=True, nogil=True, error_model="numpy")
def sample_block(
    state: State,
    reader_mixture: Table | None,
    writer_mixture: Table | None,
    topic_sums: NDArray[np.float64],
    scratch: Scratch,
    start: int,
    end: int,
    key: np.uint64,
    measure_every: int,
) -> tuple[float, float]:
    """Draw a new topic for each slot from `start` to `end`.

    `topic_sums` is the writer's denominator for each topic, and is kept up to date. The mixtures
    are the second terms in the brackets of equation 4; Numba compiles away one that is None.
    Returns the sums of weight x log p(b | a), and of weight, over every `measure_every`-th batch.
    """
    readers, writers, weights, topics, R, W, reader_sums = state[:7]
    alpha, beta, empty, topic_count, batch, lanes, vectors = state[7:]
    inverse, running, lane_sums, targets, picks = scratch
    step = len(lanes)
    width = step * len(vectors) if len(vectors) else R.shape[1]
    zero, one = np.float32(0), np.float32(1)
    likelihood = measured = 0.0

    # Each step of a draw waits for the one before, and the first for the last draw's stores. So
    # a batch of slots takes each step together, and the processor overlaps them.
    for first in range(start, end, batch):
        slots = range(np.uint64(first), np.uint64(min(first + batch, end)))

        for i in slots:
            a, b, z, weight = readers[i], writers[i], topics[i], weights[i]
            R[a, z] = max(R[a, z] - weight, zero)
            W[b, z] = max(W[b, z] - weight, zero)
            topic_sums[z] -= weight
        for k in range(0, width, step):
            store(inverse, k, reciprocal(load(topic_sums, k, lanes), empty))

        # A batch that is measured goes through twice, first with no extra smoothing.
        due = measure_every > 0 and (first - start) % (batch * measure_every) == 0
        for measuring in range(int(due), -1, -1):
            heavy_smoothing = zero if measuring else HEAVY_SMOOTHING
            for i in slots:
                row_a, row_b = readers[i] * width, writers[i] * width
                row = np.uint64(i - slots.start) * width
                ahead = np.uint64(min(i + batch, end - 1))
                next_a, next_b = readers[ahead] * width, writers[ahead] * width
                extra = heavy_smoothing * max(weights[i] - one, zero)
                if reader_mixture is not None:
                    reader_sum = np.float32(reader_sums[readers[i]] - weights[i])
                    share = one / reader_sum if reader_sum > empty else zero
                sums = zeros(lanes)
                for k in range(0, width, step):
                    # Equation 5, and without priors equation 3. The reader's denominator is left
                    # out, being the same for every z.
                    #   p(z) ~ (R[a,z] + lambda_A A[a,z] + alpha)
                    #        x (W[b,z] + lambda_B B[b,z] + beta)
                    #        / (W[*,z] + lambda_B B[*,z] + beta*)
                    reader = load(R, row_a + k, lanes) + (alpha + extra)
                    writer = load(W, row_b + k, lanes) + (beta + extra)
                    writer = at_most(writer * load(inverse, k, lanes), one)  # `extra` can pass 1
                    # Equation 4 adds the old topics to each fraction instead.
                    if reader_mixture is not None:
                        reader = reader * share + load(reader_mixture, row_a + k, lanes)
                    if writer_mixture is not None:
                        writer = writer + load(writer_mixture, row_b + k, lanes)
                    sums = sums + reader * writer
                    store(running, row + k, sums)
                    prefetch(R, next_a + k)
                    prefetch(W, next_b + k)
            if measuring:
                for i in slots:
                    sums = load(running, (i - slots.start + 1) * width - step, lanes)
                    p = np.float64(last(cumulative_sum(sums)))
                    if reader_mixture is None:
                        p /= max(reader_sums[readers[i]] - weights[i], empty)
                    likelihood += weights[i] * math.log(max(p, 1e-300))
                    measured += weights[i]

        # Pick a lane by its total, then a topic by bisecting that lane's running sums.
        for j in range(len(slots)):
            sums = cumulative_sum(load(running, (j + 1) * width - step, lanes))
            store(lane_sums, j * (step + 1) + 1, sums)
            targets[j] = last(sums) * _uniform(key, first + j)
        for j in range(len(slots)):
            sums = load(lane_sums, j * (step + 1) + 1, lanes)
            picks[j] = min(count_below(sums, targets[j]), step - 1)
            targets[j] -= lane_sums[j, picks[j]]
        span = width // step
        while span > 1:
            half = span >> 1
            for j in range(len(slots)):
                beyond = running[j, np.uint64(picks[j] + (half - 1) * step)] < targets[j]
                picks[j] += half * step * beyond
            span -= half

        for i in slots:
            # Rounding can reach the padding.
            z = topics[i] = np.uint16(min(picks[i - slots.start], topic_count - 1))
            R[readers[i], z] += weights[i]
            W[writers[i], z] += weights[i]
            topic_sums[z] += weights[i]
    return likelihood, measured


@njit(cache=True, nogil=True)
def _uniform(key: np.uint64, slot: int) -> np.float32:
    """A number in (0, 1): SplitMix64 at position `slot`, so no thread holds any random state."""
    x = key + np.uint64(slot) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.float32(np.int32((x >> np.uint64(40)) | np.uint64(1))) * np.float32(2.0**-24)


@njit(cache=True, nogil=True)
def tally(
    rows: NDArray[np.uint32],
    topics: NDArray[np.uint16],
    weights: NDArray[np.float32],
    first_row: int,
    counts: NDArray[np.float64],
) -> None:
    """Add each slot's weight to its cell of `counts`, which starts at `first_row`."""
    for i in range(len(rows)):
        counts[np.uint64(rows[i] - first_row), topics[i]] += weights[i]
