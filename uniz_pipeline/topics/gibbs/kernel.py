"""The inner loop: one pass of collapsed Gibbs sampling over one block of slots.

Nothing here checks an index. Names follow the paper: a is a reader, b a writer and z a topic.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from uniz_pipeline.topics.gibbs.vectors import (
    count_below,
    cumulative_sum,
    last,
    load,
    prefetch,
    store,
    zeros,
)

Table = NDArray[np.float32]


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
    in_flight: int
    lanes: tuple[int, ...]  # its length is that of a vector


@njit(cache=True, nogil=True, error_model="numpy")
def sample_block(
    state: State,
    reader_mixture: Table | None,
    writer_mixture: Table | None,
    topic_sums: NDArray[np.float64],
    scratch: Table,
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
    readers, writers, weights, topics, R, W, reader_sums, alpha, beta, empty, batch, lanes = state
    width, step = R.shape[1], len(lanes)
    inverse, running, lane_sums = scratch[0], scratch[1], scratch[2]
    zero, one = np.float32(0), np.float32(1)
    likelihood = measured = 0.0
    until_measure = 1 if measure_every else -1  # below 0, it never gets there

    # A draw that follows a store to its own rows waits for it. So a batch of slots is taken out,
    # drawn and put back in three loops, and the processor overlaps the turns of each.
    for first in range(start, end, batch):
        slots = range(np.uint64(first), np.uint64(min(first + batch, end)))
        until_measure = measure_every - 1 if until_measure == 0 else until_measure - 1

        for i in slots:
            a, b, z, weight = readers[i], writers[i], topics[i], weights[i]
            R[a, z] = max(R[a, z] - weight, zero)
            W[b, z] = max(W[b, z] - weight, zero)
            topic_sums[z] -= weight
        for k in range(len(topic_sums)):
            topic_sum = np.float32(topic_sums[k])
            inverse[k] = one / topic_sum if topic_sum > empty else zero

        for i in slots:
            a, b = readers[i] * width, writers[i] * width
            ahead = min(np.int64(i) + batch, end - 1)
            next_a, next_b = readers[ahead] * width, writers[ahead] * width
            if reader_mixture is not None:
                reader_sum = np.float32(reader_sums[readers[i]] - weights[i])
                share = one / reader_sum if reader_sum > empty else zero

            sums = zeros(lanes)
            for k in range(0, width, step):
                # Equation 5, and without priors equation 3:
                #   p(z) ~ (R[a,z] + lambda_A A[a,z] + alpha)
                #        x (W[b,z] + lambda_B B[b,z] + beta) / (W[*,z] + lambda_B B[*,z] + beta*)
                # The reader's denominator is the same for every z.
                reader = load(R, a + k, lanes) + alpha
                writer = (load(W, b + k, lanes) + beta) * load(inverse, k, lanes)
                # Equation 4 adds the old topics to each fraction instead.
                if reader_mixture is not None:
                    reader = reader * share + load(reader_mixture, a + k, lanes)
                if writer_mixture is not None:
                    writer = writer + load(writer_mixture, b + k, lanes)
                sums = sums + reader * writer
                store(running, k, sums)
                prefetch(R, next_a + k)
                prefetch(W, next_b + k)

            # Pick a lane by its total, then a topic by that lane's running sums.
            sums = cumulative_sum(sums)
            store(lane_sums, 1, sums)
            target = last(sums) * _uniform(key, i)
            lane = min(count_below(sums, target), step - 1)
            target -= lane_sums[np.uint64(lane)]
            topic, span = lane, width // step
            while span > 1:
                half = span >> 1
                topic += half * step * (running[np.uint64(topic + (half - 1) * step)] < target)
                span -= half
            topics[i] = min(topic, len(topic_sums) - 1)  # rounding can reach the padding

            if until_measure == 0:
                p = np.float64(last(sums))
                if reader_mixture is None:
                    p /= max(reader_sums[readers[i]] - weights[i], alpha)
                likelihood += weights[i] * math.log(max(p, 1e-300))
                measured += weights[i]

        for i in slots:
            z, weight = topics[i], weights[i]
            R[readers[i], z] += weight
            W[writers[i], z] += weight
            topic_sums[z] += weight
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
