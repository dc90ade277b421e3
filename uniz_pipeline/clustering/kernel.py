"""The inner loops of MCL: expansion, pruning and inflation, fused for one column at a time.

Nothing here checks an index. Indices are unsigned, which spares Numba a test for negative ones.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

Rows = NDArray[np.uint32]
Values = NDArray[np.float32]

OCTAVES = 32  # a column is ordered by the binary exponents of its values, down to this many


class Flow(NamedTuple):
    """A column-stochastic matrix. Each column runs from its largest octave to its smallest."""

    starts: NDArray[np.int64]
    rows: Rows
    values: Values


class Pruning(NamedTuple):
    """What a column keeps. The first four are `mcl`'s -P, -S, -R and -pct."""

    cutoff: float = 1e-4
    select: int = 1100
    recover: int = 1400
    mass: float = 0.9
    faint: float = 1e-5  # after inflation, as a share of the column's largest entry
    product: float = 1e-5  # in expansion, as a share of the column's sum of squares


class Scratch(NamedTuple):
    """One thread's working space: each array is one longer than a column can be."""

    sums: Values  # all zero between columns
    rows: Rows
    values: Values
    spare: Values


@njit(cache=True, nogil=True)
def advance(
    flow: Flow,
    first: int,
    inflation: float,
    pruning: Pruning,
    scratch: Scratch,
    sizes: NDArray[np.int64],
    rows: Rows,
    values: Values,
) -> float:
    """Write the next iterate's columns from `first` on, and return the largest chaos of any."""
    used, chaos = 0, 0.0
    for offset in range(len(sizes)):
        count, lost = _expand(flow, first + offset, pruning.product, scratch)
        count = _prune(scratch, count, lost, pruning)
        count, unrest = _inflate(scratch, count, inflation, pruning.faint)
        _by_octave(scratch.rows[:count], scratch.values[:count], rows[used:], values[used:])
        sizes[offset] = count
        used += count
        chaos = max(chaos, unrest)
    return chaos


@njit(cache=True, nogil=True)
def _expand(flow: Flow, column: int, product: float, scratch: Scratch) -> tuple[int, float]:
    """One column of the squared matrix: its length, and the mass of the products left out."""
    starts, rows, values = flow
    sums, found = scratch.sums, scratch.rows
    begin, end = starts[column], starts[column + 1]
    squares, work = 0.0, 0
    for at in range(begin, end):
        squares += values[at] * values[at]
        work += starts[rows[at] + 1] - starts[rows[at]]
    least = np.float32(product * squares)
    # With this much work, a scan for the rows reached costs less than a note of each.
    scan = work > 4 * len(sums)
    count = np.uint64(0)
    for at in range(begin, end):
        weight = values[at]
        low = starts[rows[at]]
        high = _first_below(values, low, starts[rows[at] + 1], least / weight)
        if scan:
            for entry in range(np.uint64(low), np.uint64(high)):
                sums[rows[entry]] += weight * values[entry]
        else:
            for entry in range(np.uint64(low), np.uint64(high)):
                row = rows[entry]
                found[count] = row
                count += np.uint64(sums[row] == 0)
                sums[row] += weight * values[entry]
    if scan:
        for node in range(np.uint64(len(sums))):
            found[count] = node
            count += np.uint64(sums[node] != 0)
    total = 0.0
    for place in range(count):
        scratch.values[place] = sums[found[place]]
        total += sums[found[place]]
        sums[found[place]] = 0
    return int(np.int64(count)), 1.0 - total


@njit(cache=True, nogil=True, inline="always")
def _first_below(values: Values, low: int, high: int, bar: np.float32) -> int:
    """Where a column falls below `bar`, to within an octave."""
    if values[high - 1] >= bar:
        return high
    while low < high:
        middle = (low + high) >> 1
        if values[np.uint64(middle)] >= bar:
            low = middle + 1
        else:
            high = middle
    return low


@njit(cache=True, nogil=True)
def _prune(scratch: Scratch, count: int, lost: float, pruning: Pruning) -> int:
    """Cut off, select and recover, as `mcl` does. Returns how many entries are left."""
    rows, values = scratch.rows, scratch.values
    bar = np.float32(pruning.cutoff)
    kept, mass = _at_least(values[:count], bar)
    if kept > pruning.select:
        bar = _largest(values[:count], pruning.select, bar, scratch.spare)
        kept, mass = _at_least(values[:count], bar)
    # Half of the mass left out in expansion is taken to belong to the entries kept.
    if mass + lost / 2 < pruning.mass and kept < pruning.recover:
        floor = bar if _at_least(values[:count], bar)[0] >= pruning.recover else np.float32(0)
        bar = _largest(values[:count], pruning.recover, floor, scratch.spare)
    ties = pruning.recover
    for at in range(count):
        ties -= values[at] > bar
    kept = 0
    for at in range(count):
        if values[at] > bar or (values[at] == bar and ties > 0):
            ties -= values[at] == bar
            rows[kept], values[kept] = rows[at], values[at]
            kept += 1
    return kept


@njit(cache=True, nogil=True)
def _at_least(values: Values, bar: np.float32) -> tuple[int, float]:
    count, mass = 0, 0.0
    for value in values:
        count += value >= bar
        mass += value * (value >= bar)
    return count, mass


@njit(cache=True, nogil=True)
def _largest(values: Values, rank: int, floor: np.float32, spare: Values) -> np.float32:
    """The value of this rank, or `floor` if too few reach it. A radix selection on the bits."""
    bits, left = values.view(np.uint32), spare.view(np.uint32)
    count = 0
    for at in range(len(values)):
        left[count] = bits[at]
        count += values[at] >= floor
    if count < rank:
        return floor
    tally = np.empty(256, np.int64)
    for shift in (23, 15, 7, 0):
        tally[:] = 0
        for at in range(count):
            tally[(left[at] >> shift) & 255] += 1
        digit = 255
        while tally[digit] < rank:
            rank -= tally[digit]
            digit -= 1
        before, count = count, 0
        for at in range(before):
            left[count] = left[at]
            count += (left[at] >> shift) & 255 == digit
    return np.float32(spare[0])


@njit(cache=True, nogil=True)
def _inflate(scratch: Scratch, count: int, inflation: float, faint: float) -> tuple[int, float]:
    """Raise to the power and normalise. Returns the new length and the chaos, 0 at the limit."""
    rows, values = scratch.rows, scratch.values
    top, total, squares = 0.0, 0.0, 0.0
    for at in range(count):
        top = max(top, values[at])
        total += values[at]
        squares += np.float64(values[at]) ** 2
    chaos = (top / total - squares / total**2) * count
    bar = top * faint ** (1 / inflation)
    kept, total = 0, 0.0
    for at in range(count):
        if values[at] >= bar:
            # Divided by the largest first, so that no inflation makes the column vanish.
            value = np.float32(values[at] / top) ** np.float32(inflation)
            rows[kept], values[kept] = rows[at], value
            kept += 1
            total += float(value)
    for at in range(kept):
        values[at] /= total
    return kept, chaos


@njit(cache=True, nogil=True)
def _octave(bits: int) -> int:
    """0 for a value of 1, 1 for a half, 2 for a quarter, from the bits of a float32."""
    return min(127 - (bits >> 23), OCTAVES - 1)


@njit(cache=True, nogil=True)
def _by_octave(rows: Rows, values: Values, to_rows: Rows, to_values: Values) -> None:
    """Copy a column in falling order of exponent: a counting sort."""
    bits = values.view(np.uint32)
    places = np.zeros(OCTAVES + 1, np.int64)
    for at in range(len(bits)):
        places[_octave(bits[at]) + 1] += 1
    for octave in range(OCTAVES):
        places[octave + 1] += places[octave]
    for at in range(len(bits)):
        octave = _octave(bits[at])
        to_rows[places[octave]], to_values[places[octave]] = rows[at], values[at]
        places[octave] += 1
