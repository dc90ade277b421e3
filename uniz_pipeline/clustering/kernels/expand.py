"""Expansion, which computes columns of the squared matrix singly or in groups of like ones.

A product under `Pruning.product` is left out. Columns are in falling order, so the loop over one
just ends early.
"""

from typing import Any

import numpy as np

from uniz_pipeline import simd
from uniz_pipeline.clustering.kernels import inlined, summing
from uniz_pipeline.clustering.kernels.flow import (
    CANDIDATES,
    LANES,
    MAX_COLUMN,
    ONE,
    Buffers,
    Flow,
    Pruning,
    Values,
    entry_of,
    row_of,
    value_of,
)
from uniz_pipeline.clustering.kernels.prune import (
    at_least,
    least_kept,
    lower_threshold,
    top_and_total,
)
from uniz_pipeline.simd import bits_of, lowest_bit, prefetch

AHEAD = 8  # columns that are fetched before they are needed
NARROW = 8  # entries in a column, under which a group gains nothing
THRESHOLD, TOP, TOTAL, COUNT, MASS = range(0, 5 * LANES, LANES)  # the parts of `Buffers.lanes`
GROUP = (0,) * LANES  # gives `simd` the length of a vector


@summing
def _least_product(flow: Flow, column: int, pruning: Pruning) -> Any:
    """Return the smallest product that is worth adding to this column."""
    squares, start = 0.0, flow.starts[column]
    for at in range(np.uint64(start), np.uint64(start + flow.sizes[column])):
        squares += np.float64(value_of(flow.entries[at])) ** 2
    # The second bound leaves some products even in a very long and flat column.
    return np.float32(squares * min(pruning.product, squares / 4))


@inlined
def _octave_of(value: Any) -> Any:
    """Return the least entry in a value's octave. Within one, a column is in no order."""
    return np.uint64(max(bits_of(value) & 0x7F800000, 1)) << np.uint64(32)


@inlined
def expand_one(
    flow: Flow, column: int, pruning: Pruning, faint: float, buffers: Buffers
) -> tuple[int, float]:
    """Expand a column into `rows` and `values`. Return its length and the mass left out."""
    starts, sizes, entries = flow
    sums, rows, values = buffers.sums, buffers.rows, buffers.values
    least = _least_product(flow, column, pruning)
    begin, end = starts[column], starts[column] + sizes[column]
    count: Any = np.uint64(0)
    for own in range(begin, end):
        prefetch(starts, np.int64(row_of(entries[np.uint64(min(own + 2 * AHEAD, end))])))
        coming = starts[row_of(entries[np.uint64(min(own + AHEAD, end))])]
        prefetch(entries, coming)
        prefetch(entries, coming + 8)
        weight = value_of(entries[np.uint64(own)])
        at = np.uint64(starts[row_of(entries[np.uint64(own)])])
        threshold = _octave_of(least / weight)
        while entries[at] >= threshold:
            entry = entries[at]
            row = row_of(entry)
            before = sums[row]
            rows[count] = row
            count += np.uint64(bits_of(before) == 0)
            sums[row] = before + weight * value_of(entry)
            at += ONE
    for place in range(count):
        values[place] = sums[rows[place]]
        sums[rows[place]] = 0
    top, total = top_and_total(values, count)
    over, mass = at_least(values, count, np.float32(pruning.cutoff))
    floor = least_kept(top * faint, over, mass, 1 - total, pruning)
    if count > 2 * pruning.recover:  # to count is cheaper than to select
        trial = np.float32(pruning.cutoff)
        while over < pruning.recover and trial > floor:
            trial = lower_threshold(trial, over, pruning)
            over = at_least(values, count, trial)[0]
        floor = max(floor, trial)
    kept = np.uint64(0)
    for place in range(count):
        value = values[place]
        rows[kept], values[kept] = rows[place], value
        kept += np.uint64(value >= floor)
    return int(np.int64(kept)), 1 - total


@inlined
def expand_group(
    flow: Flow, first: int, width: int, pruning: Pruning, faint: float, buffers: Buffers
) -> bool:
    """Expand columns together into `picked`. Return False if they share too few rows."""
    size = 0
    for column in range(first, first + width):
        if flow.sizes[column] > MAX_COLUMN:
            return False
        size += int(flow.sizes[column])
    if size < NARROW * LANES:
        return False
    shared = _gather(flow, first, width, pruning, buffers)
    alike = size >= pruning.overlap * shared
    if alike:
        count = _multiply(flow, shared, buffers)
        _set_floors(count, pruning, faint, buffers)
        _pick(count, buffers)
    for place in range(1, shared + 1):
        simd.store(buffers.weights, place * LANES, simd.zeros(GROUP))
    return alike


@inlined
def take_lane(lane: int, buffers: Buffers) -> tuple[int, float]:
    """Fetch a group's column as `expand_one` leaves it. The length is 0 if it overflowed."""
    count = buffers.counts[lane] if buffers.counts[lane] < CANDIDATES - 1 else 0
    picked = buffers.picked[lane * CANDIDATES :]
    for at in range(count):
        buffers.rows[at], buffers.values[at] = row_of(picked[at]), value_of(picked[at])
    return count, 1.0 - buffers.lanes[TOTAL + lane]


@inlined
def _gather(flow: Flow, first: int, width: int, pruning: Pruning, buffers: Buffers) -> int:
    """Copy the columns into `weights`, a lane each, from place 1 on. Return their row count."""
    slots, shared, reach = buffers.slots, buffers.shared, buffers.reach
    count = np.uint64(0)
    for lane in range(width):
        scale = np.float32(1) / _least_product(flow, first + lane, pruning)
        start = flow.starts[first + lane]
        for at in range(np.uint64(start), np.uint64(start + flow.sizes[first + lane])):
            row, value = row_of(flow.entries[at]), value_of(flow.entries[at])
            shared[count + ONE], reach[count + ONE] = row, 0
            slot = np.uint64(slots[row])
            new = np.uint64(slot == 0)
            count += new
            slot += new * count
            slots[row] = slot
            buffers.weights[slot * np.uint64(LANES) + np.uint64(lane)] = value
            reach[slot] = max(reach[slot], value * scale)
    for place in range(ONE, count + ONE):
        slots[shared[place]] = 0
    return int(np.int64(count))


@inlined
def _multiply(flow: Flow, shared: int, buffers: Buffers) -> int:
    """Sum each lane's products into `totals`, from place 1 on. Return the first unused place."""
    starts, _, entries = flow
    slots, found = buffers.slots, buffers.found
    count = np.uint64(0)
    for place in range(1, shared + 1):
        prefetch(starts, np.int64(buffers.shared[min(place + 2 * AHEAD, shared)]))
        coming = starts[buffers.shared[min(place + AHEAD, shared)]]
        prefetch(entries, coming)
        prefetch(entries, coming + 8)
        at = np.uint64(starts[buffers.shared[place]])
        threshold = _octave_of(np.float32(1) / buffers.reach[place])
        weights = simd.load(buffers.weights, place * LANES, GROUP)
        while entries[at] >= threshold:
            entry = entries[at]
            row = row_of(entry)
            found[count + ONE] = row
            slot = np.uint64(slots[row])
            new = np.uint64(slot == 0)
            count += new
            slot += new * count
            slots[row] = slot
            total = simd.load(buffers.totals, slot * LANES, GROUP)
            simd.store(buffers.totals, slot * LANES, total + weights * value_of(entry))
            at += ONE
    return int(np.int64(count)) + 1


@inlined
def _set_floors(end: int, pruning: Pruning, faint: float, buffers: Buffers) -> None:
    """Give each lane a threshold that all entries which pruning will keep reach, and few more."""
    lanes, floors = buffers.lanes, buffers.reach
    for lane in range(LANES):
        lanes[THRESHOLD + lane] = pruning.cutoff
    _summarise(buffers.totals, end, lanes)
    for lane in range(LANES):
        over, lost = lanes[COUNT + lane], 1.0 - lanes[TOTAL + lane]
        floors[lane] = least_kept(
            lanes[TOP + lane] * faint, over, lanes[MASS + lane], lost, pruning
        )
    searching = True
    while searching:
        searching = False
        for lane in range(LANES):
            threshold, over = lanes[THRESHOLD + lane], lanes[COUNT + lane]
            if over < pruning.recover or threshold < floors[lane]:
                threshold = lower_threshold(threshold, over, pruning)
                if end < pruning.recover or lanes[TOP + lane] == 0:
                    threshold = 0
                searching |= threshold > floors[lane]
                lanes[THRESHOLD + lane] = max(threshold, floors[lane])
        if searching:
            _summarise(buffers.totals, end, lanes)


@inlined
def _summarise(totals: Values, end: int, lanes: Values) -> None:
    """Find each lane's largest value and sum, and the count and sum of those at its threshold."""
    thresholds = simd.load(lanes, THRESHOLD, GROUP)
    top = total = count = mass = simd.zeros(GROUP)
    for slot in range(end):
        values = simd.load(totals, slot * LANES, GROUP)
        top, total = simd.maximum(top, values), total + values
        count = count + simd.where_at_least(values, thresholds, 1.0)
        mass = mass + simd.where_at_least(values, thresholds, values)
    simd.store(lanes, TOP, top)
    simd.store(lanes, TOTAL, total)
    simd.store(lanes, COUNT, count)
    simd.store(lanes, MASS, mass)


@inlined
def _pick(end: int, buffers: Buffers) -> None:
    """Move the entries that reach their lane's threshold from `totals` to `picked`."""
    counts, totals = buffers.counts, buffers.totals
    for lane in range(LANES):
        counts[lane] = 0
    thresholds = simd.load(buffers.lanes, THRESHOLD, GROUP)
    for slot in range(ONE, np.uint64(end)):
        row = buffers.found[slot]
        buffers.slots[row] = 0
        mask = simd.lanes_at_least(simd.load(totals, slot * LANES, GROUP), thresholds)
        while mask:
            at = np.uint64(lowest_bit(mask))
            mask &= mask - 1
            entry = entry_of(row, totals[slot * np.uint64(LANES) + at])
            count = counts[at]
            buffers.picked[at * np.uint64(CANDIDATES) + np.uint64(count)] = entry
            counts[at] = min(count + 1, CANDIDATES - 1)
        simd.store(totals, slot * LANES, simd.zeros(GROUP))
