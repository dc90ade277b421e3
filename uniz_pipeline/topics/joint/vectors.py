"""What the joint model's kernels share: the layout of its tables, and arithmetic on their rows."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.jit import compiled
from uniz_pipeline.simd import (
    bits_as_number,
    floor,
    lane_sum,
    load,
    maximum,
    number_as_bits,
    store,
    zeros,
)
from uniz_pipeline.topics.segment import Floats

F = np.float32
Longs = NDArray[np.int64]
LANES = 16
VECTOR = (0,) * LANES
NEVER = F(-1e30)  # the log-probability in a row's padding
# These leave out Numba's runtime, which would count references to every array of every call.
kernel: Callable[[Any], Callable[..., Any]] = partial(compiled, _nrt=False)
inlined: Callable[[Any], Callable[..., Any]] = partial(compiled, _nrt=False, forceinline=True)


class Tables(NamedTuple):
    """A row for each entity. The first two are padded to whole vectors."""

    beliefs: Floats  # a mixed entity's counts plus its prior; a focused one's log-probabilities
    # What a sweep has told each entity so far. A sum of integers does not depend on the order of
    # its terms, so any split of the edges among threads or machines gives the same bits.
    evidence: NDArray[np.int32]
    units: Floats  # of the evidence, to one count or nat


def row_width(topics: int) -> int:
    return -(-topics // LANES) * LANES


@inlined
def log(x: Any) -> Any:
    """Return the natural logarithm of a vector of positive numbers, to 0.006."""
    rough = bits_as_number(x) * F(2**-23) - F(127)
    part = rough - floor(rough)
    return (rough + (part - part * part) * F(0.3466)) * F(0.6931472)


@inlined
def exponentiate(table: Floats, row: int, largest: Any, width: int) -> Any:
    """Replace each x in a row by e**(x - largest), to 0.3%. Return their sum."""
    total = zeros(VECTOR)
    for k in range(row, row + width, LANES):
        # Much smaller floats would be slow.
        power = maximum(load(table, k, VECTOR) - largest, F(-30)) * F(1.442695)
        part = power - floor(power)
        odds = number_as_bits((power - (part - part * part) * F(0.34) + F(127)) * F(2**23))
        store(table, k, odds)
        total = total + odds
    return lane_sum(total)
