"""The compiled loops that fill tables of counts, each in one pass and with no copies."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.jit import compiled
from uniz_pipeline.topics.gibbs.segment_fit import CountMatrix

Table = NDArray[np.float32]


@compiled
def tally(
    rows: NDArray[np.uint32],
    topics: NDArray[np.uint16],
    weights: NDArray[np.float32],
    first_row: int,
    counts: CountMatrix,
) -> None:
    """Add each slot's weight to its cell of `counts`, which starts at `first_row`."""
    for i in range(len(rows)):
        counts[np.uint64(rows[i] - first_row), topics[i]] += weights[i]


@compiled
def totals(keys: NDArray[Any], weights: NDArray[np.float32], length: int) -> NDArray[np.float64]:
    """Sum the weights by key, as `np.bincount` would after copying its arguments."""
    sums = np.zeros(length)
    for i in range(len(keys)):
        sums[keys[i]] += weights[i]
    return sums


@compiled
def add_rows(out: CountMatrix, entities: NDArray[np.integer], counts: CountMatrix) -> None:
    """Do `out[entities] += counts`, where an entity may repeat."""
    for row in range(len(entities)):
        source, target = counts[row], out[entities[row]]
        for z in range(len(target)):
            target[z] += source[z]


@compiled
def add_prior(
    counts: CountMatrix,
    prior: CountMatrix,
    entities: NDArray[np.intp],
    smoothing: float,
    scales: NDArray[np.float64],
) -> None:
    """Do `counts += scales[:, None] * (prior[entities] + smoothing)`."""
    for row in range(len(entities)):
        source, target, scale = prior[entities[row]], counts[row], scales[row]
        for z in range(len(source)):
            target[z] += scale * (source[z] + smoothing)


@compiled
def add_scaled_columns(table: Table, other: Table, scales: Table) -> None:
    """Do `table += scales * other`, and keep rounding from taking a cell below 0."""
    for row in range(len(table)):
        source, target = other[row], table[row]
        for z in range(len(scales)):
            target[z] = max(target[z] + scales[z] * source[z], np.float32(0))
