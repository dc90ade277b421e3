"""The pruning and inflation of the current column, which is in `rows` and `values`."""

import math
from typing import Any

import numpy as np

from uniz_pipeline.clustering.kernels import inlined, summing
from uniz_pipeline.clustering.kernels.flow import (
    ONE,
    Buffers,
    Entries,
    Pruning,
    Rows,
    Values,
    entry_of,
)
from uniz_pipeline.simd import bits_of, from_bits

OCTAVES = 32  # a column is ordered by the binary exponents of its values, down to this many
SMALLEST = 1e-30
# log2(x) is odd in (x - 1) / (x + 1), and 2 ** x is a series in x. Highest terms first.
LOG2 = tuple(np.float32(2 / math.log(2) / k) for k in (9, 7, 5, 3, 1))
EXP2 = tuple(np.float32(math.log(2) ** k / math.factorial(k)) for k in range(7, -1, -1))
ROOT_HALF = 0x3F3504F3  # the bits of the square root of a half


@summing
def top_and_total(values: Values, count: Any) -> tuple[float, float]:
    top, total = np.uint32(0), 0.0
    for at in range(count):
        top = max(top, bits_of(values[at]))
        total += np.float64(values[at])
    return np.float64(from_bits(top)), total


@summing
def at_least(values: Values, count: Any, threshold: Any) -> tuple[int, float]:
    """Return how many values reach the threshold, and their sum."""
    over, mass = 0, 0.0
    for at in range(count):
        over += values[at] >= threshold
        mass += np.float64(values[at] if values[at] >= threshold else np.float32(0))
    return over, mass


@inlined
def lower_threshold(threshold: Any, over: Any, pruning: Pruning) -> Any:
    """Return the next threshold to try. The count is about inversely proportional to it."""
    return np.float32(threshold * min(max(0.8 * over / pruning.recover, 0.25), 0.8))


@summing
def _squares(values: Values, count: int) -> float:
    squares = 0.0
    for at in range(count):
        squares += np.float64(values[at]) * np.float64(values[at])
    return squares


@inlined
def _recovers(kept: Any, mass: Any, lost: Any, pruning: Pruning) -> Any:
    # Half of the mass left out in expansion is taken to belong to the entries kept.
    return mass + lost / 2 < pruning.mass and kept < pruning.recover


@inlined
def least_kept(faint: Any, over: Any, mass: Any, lost: Any, pruning: Pruning) -> Any:
    """Return the least value that may be kept, given the count and the mass over the cutoff."""
    recovers = _recovers(over, mass, lost, pruning)
    # Even a column so flat that nothing reaches the cutoff has mass to recover.
    return np.float32(max(faint, SMALLEST if recovers or over == 0 else pruning.cutoff))


@inlined
def select(buffers: Buffers, count: int, lost: float, pruning: Pruning) -> int:
    """Apply `mcl`'s selection and recovery, and return how many entries are left."""
    if count <= pruning.select:
        return count
    over, mass = at_least(buffers.values, count, np.float32(pruning.cutoff))
    if over > pruning.select and mass + lost / 2 >= pruning.mass:
        threshold = largest(buffers.values, count, pruning.select, buffers.spare, buffers.tally)
        over, mass = at_least(buffers.values, count, threshold)
        if over <= pruning.recover and not _recovers(over, mass, lost, pruning):
            return _keep(buffers, count, threshold, pruning.recover)
    return keep_largest(buffers, count, pruning.recover)


@inlined
def keep_largest(buffers: Buffers, count: int, most: int) -> int:
    if count <= most:
        return count
    threshold = largest(buffers.values, count, most, buffers.spare, buffers.tally)
    return _keep(buffers, count, threshold, most)


@inlined
def _keep(buffers: Buffers, count: int, threshold: Any, most: int) -> int:
    """Keep the entries over the threshold, and the first of those at it, up to `most` in all."""
    rows, values = buffers.rows, buffers.values
    ties = most
    for at in range(count):
        ties -= values[at] > threshold
    kept = np.uint64(0)
    for at in range(count):
        value = values[at]
        rows[kept], values[kept] = rows[at], value
        kept += np.uint64(value > threshold)
        if value == threshold and ties > 0:
            ties -= 1
            kept += ONE
    return int(np.int64(kept))


@inlined
def largest(values: Values, count: int, rank: int, left: Rows, tally: Rows) -> Any:
    """Return the `rank`-th largest value, by a radix selection on its bits."""
    for at in range(count):
        left[at] = bits_of(values[at])
    while True:
        low, high = left[0], left[0]
        for at in range(count):
            low, high = min(low, left[at]), max(high, left[at])
        if low == high:
            return from_bits(low)
        shift = np.uint64(0)
        while (high - low) >> shift > 255:
            shift += ONE
        for digit in range(256):
            tally[digit] = 0
        for at in range(count):
            tally[(high - left[at]) >> shift] += 1
        digit = 0
        while tally[digit] < rank:
            rank -= tally[digit]
            digit += 1
        kept = np.uint64(0)
        for at in range(count):
            bits = left[at]
            left[kept] = bits
            kept += np.uint64((high - bits) >> shift == np.uint64(digit))
        count = int(np.int64(kept))


@inlined
def power(value: Any, exponent: Any) -> Any:
    """Raise a float32 in (0, 1] to a power. Unlike `pow`, this can be vectorised."""
    octave = np.int32(np.int32(bits_of(value) - ROOT_HALF) >> 23)
    near_one = from_bits(np.int64(bits_of(value)) - (octave << 23))
    ratio = (near_one - np.float32(1)) / (near_one + np.float32(1))
    series = np.float32(0)
    for term in LOG2:
        series = series * (ratio * ratio) + term
    log = max((np.float32(octave) + series * ratio) * exponent, np.float32(-60))
    whole = np.int32(log - np.float32(0.5))
    series = np.float32(0)
    for term in EXP2:
        series = series * (log - np.float32(whole)) + term
    return series * from_bits((whole + 127) << 23)


@inlined
def inflate(values: Values, count: int, inflation: float) -> float:
    """Raise the values to the inflation. Return the column's chaos before that."""
    top, total = top_and_total(values, count)
    chaos = (top / total - _squares(values, count) / (total * total)) * count
    exponent = np.float32(min(inflation, 1 / SMALLEST))
    for at in range(count):
        # Divided by the largest first, so that no inflation makes the column vanish.
        values[at] = power(values[at] / np.float32(top), exponent)
    return chaos


@inlined
def _octave(value: Any) -> Any:
    """Return the octave of a value: 0 for 1, 1 for a half, 2 for a quarter, and so on."""
    return min(np.uint64(127 - (bits_of(value) >> 23)), np.uint64(OCTAVES - 1))


@inlined
def store_column(buffers: Buffers, count: int, column: Entries) -> None:
    """Normalise the current column, and write it in falling order of octave."""
    rows, values, places = buffers.rows, buffers.values, buffers.tally
    scale = 1 / top_and_total(values, count)[1]
    for at in range(count):
        values[at] *= scale
    for octave in range(OCTAVES):
        places[octave] = 0
    for at in range(count):
        places[_octave(values[at])] += 1
    before, octave = 0, 0
    while before < count:
        places[octave], before = before, before + places[octave]
        octave += 1
    for at in range(count):
        which = _octave(values[at])
        place = places[which]
        column[place] = entry_of(rows[at], values[at])
        places[which] = place + 1
    column[count] = 0
