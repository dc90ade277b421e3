"""Filling the kernel's float32 tables from counts and priors, each in one pass."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from uniz_pipeline.topics.gibbs.segment_fit import Counts

Table = NDArray[np.float32]

CACHE_LINE = 64


def aligned_zeros(rows: int, columns: int) -> Table:
    """A table that starts on a cache line, so that no vector lies across two."""
    memory = np.zeros(rows * columns + CACHE_LINE // 4, np.float32)
    skip = -memory.ctypes.data % CACHE_LINE // 4
    return memory[skip : skip + rows * columns].reshape(rows, columns)


@njit(cache=True, nogil=True)
def tally(
    rows: NDArray[np.uint32],
    topics: NDArray[np.uint16],
    weights: NDArray[np.float32],
    first_row: int,
    counts: Counts,
) -> None:
    """Add each slot's weight to its cell of `counts`, which starts at `first_row`."""
    for i in range(len(rows)):
        counts[np.uint64(rows[i] - first_row), topics[i]] += weights[i]


@njit(cache=True, nogil=True)
def totals(keys: NDArray[Any], weights: NDArray[np.float32], length: int) -> NDArray[np.float64]:
    """`np.bincount`, without its copies of the arguments."""
    sums = np.zeros(length)
    for i in range(len(keys)):
        sums[keys[i]] += weights[i]
    return sums


@njit(cache=True, nogil=True)
def describe(weights: NDArray[np.float32]) -> tuple[float, float, bool]:
    """The lightest and the heaviest weight, and whether float32 adds them all up exactly."""
    lightest = heaviest = weights[0]
    total, whole = 0.0, True
    for weight in weights:
        lightest, heaviest = min(lightest, weight), max(heaviest, weight)
        total += weight
        whole &= weight == np.floor(weight)
    return lightest, heaviest, whole and total < 2**24


@njit(cache=True, nogil=True)
def add_to_entities(counts: Counts, entities: NDArray[np.intp], out: Counts) -> None:
    """`out[entities] += counts`."""
    for row in range(len(entities)):
        source, target = counts[row], out[entities[row]]
        for z in range(len(target)):
            target[z] += source[z]


@njit(cache=True, nogil=True)
def add_prior(
    counts: Counts,
    prior: Counts,
    entities: NDArray[np.intp],
    smoothing: float,
    scales: NDArray[np.float64],
) -> None:
    """`counts += scales[:, None] * (prior[entities] + smoothing)`."""
    for row in range(len(entities)):
        source, target, scale = prior[entities[row]], counts[row], scales[row]
        for z in range(len(source)):
            target[z] += scale * (source[z] + smoothing)


@njit(cache=True, nogil=True)
def add_scaled_columns(table: Table, other: Table, scales: Table) -> None:
    """`table += scales * other`, where rounding may not take a cell below 0."""
    for row in range(len(table)):
        source, target = other[row], table[row]
        for z in range(len(scales)):
            target[z] = max(target[z] + scales[z] * source[z], np.float32(0))
