"""The inner loop: one pass of collapsed Gibbs sampling over one block of slots.

Nothing here checks an index. Names follow the paper: a is a reader, b a writer and z a topic.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from uniz_pipeline.jit import compiled
from uniz_pipeline.simd import (
    DRAWS,
    bisect,
    load,
    minimum,
    pick_lanes,
    prefetch,
    reciprocal,
    store,
    uniforms,
    zeros,
)
from uniz_pipeline.topics.gibbs.kernel_tables import Table

# A heavy slot moves all at once, so its edge's other slots would hold it in place for ever. It is
# drawn with this much more smoothing for each unit of weight above 1.
HEAVY_SMOOTHING = np.float32(0.1)


class ChainState(NamedTuple):
    """The arrays that the kernel works on. Rows are padded with zeros to whole vectors."""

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
    heavy: bool  # whether any slot weighs more than 1
    # Numba compiles for the length of a tuple, which makes these two constants.
    lanes: tuple[int, ...]  # as long as a vector
    vectors: tuple[int, ...]  # one for each vector of a row; empty if too many to unroll


class BatchBuffers(NamedTuple):
    """Working space for one block. All but the first have a row for each slot in flight."""

    inverse: Table  # 1 / the writer's denominator
    running: Table  # running sums of the conditional, down each lane
    totals: Table  # of each lane
    targets: Table
    picks: NDArray[np.uint32]


@compiled
def sample_block(
    state: ChainState,
    reader_mixture: Table | None,
    writer_mixture: Table | None,
    topic_sums: NDArray[np.float64],
    scratch: BatchBuffers,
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
    empty, topic_count, batch, heavy, lanes, vectors = state[9:]
    inverse, running, totals, targets, picks = scratch
    step = len(lanes)
    width = step * len(vectors) if len(vectors) else R.shape[1]
    # Flat and unsigned indices cost the fewest instructions.
    flat_R, flat_W = R.reshape(-1), W.reshape(-1)
    index = np.uint64
    zero = np.float32(0)
    likelihood = measured = 0.0

    # Each step of a draw waits for the one before, and the first for the last draw's stores. So
    # a batch of slots takes each step together, and the processor overlaps them.
    until_measured = 0 if measure_every else -1
    for first in range(start, end, batch):
        count = min(batch, end - first)
        slots = range(index(first), index(first + count))

        for i in slots:
            z, weight = topics[i], weights[i]
            in_R, in_W = index(readers[i] * width + z), index(writers[i] * width + z)
            flat_R[in_R] = max(flat_R[in_R] - weight, zero)
            flat_W[in_W] = max(flat_W[in_W] - weight, zero)
            topic_sums[z] -= weight
        for k in range(0, width, step):
            store(inverse, k, reciprocal(load(topic_sums, k, lanes), empty))

        if until_measured == 0 or not heavy:
            _conditionals(state, reader_mixture, writer_mixture, scratch, first, count, end, None)
        if until_measured == 0:
            until_measured = measure_every
            for i in slots:
                p = np.float64(0)
                for lane in range(step):
                    p += totals[i - slots.start, lane]
                if reader_mixture is None:
                    p /= max(reader_sums[readers[i]] - weights[i], empty)
                likelihood += weights[i] * math.log(max(p, 1e-300))
                measured += weights[i]
        until_measured -= 1
        if heavy:
            _conditionals(
                state, reader_mixture, writer_mixture, scratch, first, count, end, HEAVY_SMOOTHING
            )

        # Pick a lane by its total, then a topic by bisecting that lane's running sums.
        for j in range(0, count, DRAWS):
            pick_lanes(totals, j, lanes, uniforms(key, first + j), picks, targets)
        span = width // step
        while span > 1:
            half = span >> 1
            for j in range(0, count, DRAWS):
                bisect(running, width, j, half * step, step, picks, targets)
            span -= half

        for i in slots:
            # Rounding can reach the padding.
            z, weight = np.uint16(min(picks[i - slots.start], topic_count - 1)), weights[i]
            topics[i] = z
            flat_R[index(readers[i] * width + z)] += weight
            flat_W[index(writers[i] * width + z)] += weight
            topic_sums[z] += weight
    return likelihood, measured


@njit(nogil=True, error_model="numpy", forceinline=True)
def _conditionals(
    state: ChainState,
    reader_mixture: Table | None,
    writer_mixture: Table | None,
    scratch: BatchBuffers,
    first: int,
    count: int,
    end: int,
    smoothing: np.float32 | None,
) -> None:
    """Fill `running` and `totals` with a batch's conditionals, and fetch the next batch's rows."""
    readers, writers, weights, _, R, W, reader_sums, alpha, beta, empty = state[:10]
    inverse, running, totals = scratch[:3]
    lanes, step = state.lanes, len(state.lanes)
    width = step * len(state.vectors) if len(state.vectors) else R.shape[1]
    zero, one = np.float32(0), np.float32(1)
    ahead = min(count, end - first - count)
    for j in range(count):
        i = np.uint64(first + j)
        row_a, row_b = readers[i] * width, writers[i] * width
        coming = np.uint64(first + j + ahead)
        next_a, next_b = readers[coming] * width, writers[coming] * width
        if smoothing is not None:
            extra = smoothing * max(weights[i] - one, zero)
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
            reader, writer = load(R, row_a + k, lanes), load(W, row_b + k, lanes)
            if smoothing is not None:
                reader = reader + (alpha + extra)
                writer = minimum((writer + (beta + extra)) * load(inverse, k, lanes), one)
            else:
                reader = reader + alpha
                if writer_mixture is None:
                    writer = writer + beta
                writer = writer * load(inverse, k, lanes)
            # Equation 4 adds the old topics to each fraction instead.
            if reader_mixture is not None:
                reader = reader * share + load(reader_mixture, row_a + k, lanes)
                prefetch(reader_mixture, next_a + k)
            if writer_mixture is not None:
                writer = writer + load(writer_mixture, row_b + k, lanes)
                prefetch(writer_mixture, next_b + k)
            sums = sums + reader * writer
            store(running, j * width + k, sums)
            prefetch(R, next_a + k)
            prefetch(W, next_b + k)
        store(totals, j * step, sums)
