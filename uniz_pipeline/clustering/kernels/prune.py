"""Pruning and inflation of the column in hand."""

import math
from typing import Any

import numpy as np

from uniz_pipeline.clustering.flow import Entries, Pruning, Rows, Scratch, Values
from uniz_pipeline.clustering.kernels.basics import (
    ONE,
    bits_of,
    entry_of,
    from_bits,
    kernel,
    summing,
)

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
def at_least(values: Values, count: Any, bar: Any) -> tuple[int, float]:
    """How many values reach the bar, and their sum."""
    over, mass = 0, 0.0
    for at in range(count):
        over += values[at] >= bar
        mass += np.float64(values[at] if values[at] >= bar else np.float32(0))
    return over, mass


@kernel
def count_from(values: Values, count: Any, bar: Any) -> int:
    over = 0
    for at in range(count):
        over += values[at] >= bar
    return over


@kernel
def lower(bar: Any, over: Any, pruning: Pruning) -> Any:
    """The next bar to try, when too few entries reach one. Counts grow about as it falls."""
    return np.float32(bar * min(max(0.8 * over / pruning.recover, 0.25), 0.8))


@summing
def _squares(values: Values, count: int) -> float:
    squares = 0.0
    for at in range(count):
        squares += np.float64(values[at]) * np.float64(values[at])
    return squares


@kernel
def _recovers(kept: Any, mass: Any, lost: Any, pruning: Pruning) -> Any:
    # Half of the mass left out in expansion is taken to belong to the entries kept.
    return mass + lost / 2 < pruning.mass and kept < pruning.recover


@kernel
def floor_of(faint: Any, over: Any, mass: Any, lost: Any, pruning: Pruning) -> Any:
    """The least value that may be kept, given the count and the mass over the cutoff."""
    recovers = _recovers(over, mass, lost, pruning)
    # Even a column so flat that nothing reaches the cutoff has mass to recover.
    return np.float32(max(faint, SMALLEST if recovers or over == 0 else pruning.cutoff))


@kernel
def select(scratch: Scratch, count: int, lost: float, pruning: Pruning) -> int:
    """Select and recover, as `mcl` does. Returns how many entries are left."""
    if count <= pruning.select:
        return count
    over, mass = at_least(scratch.values, count, np.float32(pruning.cutoff))
    if over > pruning.select and mass + lost / 2 >= pruning.mass:
        bar = largest(scratch.values, count, pruning.select, scratch.spare, scratch.tally)
        over, mass = at_least(scratch.values, count, bar)
        if over <= pruning.recover and not _recovers(over, mass, lost, pruning):
            return _keep(scratch, count, bar, pruning.recover)
    return keep_largest(scratch, count, pruning.recover)


@kernel
def keep_largest(scratch: Scratch, count: int, most: int) -> int:
    if count <= most:
        return count
    bar = largest(scratch.values, count, most, scratch.spare, scratch.tally)
    return _keep(scratch, count, bar, most)


@kernel
def _keep(scratch: Scratch, count: int, bar: Any, most: int) -> int:
    """Keep the entries over the bar, and the first of those at it, up to `most` in all."""
    rows, values = scratch.rows, scratch.values
    ties = most
    for at in range(count):
        ties -= values[at] > bar
    kept = np.uint64(0)
    for at in range(count):
        value = values[at]
        rows[kept], values[kept] = rows[at], value
        kept += np.uint64(value > bar)
        if value == bar and ties > 0:
            ties -= 1
            kept += ONE
    return int(np.int64(kept))


@kernel
def largest(values: Values, count: int, rank: int, left: Rows, tally: Rows) -> Any:
    """The value of this rank. A radix selection on the range that the bits span."""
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


@kernel
def power(value: Any, exponent: Any) -> Any:
    """Of a float32 in (0, 1]. Unlike the C library's, it is vectorised."""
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


@kernel
def inflate(values: Values, count: int, inflation: float) -> float:
    """Raise to the power. Returns the chaos before that, which is 0 at the limit."""
    top, total = top_and_total(values, count)
    chaos = (top / total - _squares(values, count) / (total * total)) * count
    exponent = np.float32(min(inflation, 1 / SMALLEST))
    for at in range(count):
        # Divided by the largest first, so that no inflation makes the column vanish.
        values[at] = power(values[at] / np.float32(top), exponent)
    return chaos


@kernel
def _octave(value: Any) -> Any:
    """0 for a value of 1, 1 for a half, 2 for a quarter."""
    return min(np.uint64(127 - (bits_of(value) >> 23)), np.uint64(OCTAVES - 1))


@kernel
def store(scratch: Scratch, count: int, column: Entries) -> None:
    """Normalise, and write in falling order of octave: a counting sort."""
    rows, values, places = scratch.rows, scratch.values, scratch.tally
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
