"""Expansion: columns of the squared matrix, one at a time or a group of alike ones together.

A product under `Pruning.product` is left out. Columns are in falling order, so the loop over one
just ends early.
"""

from typing import Any

import numpy as np

from uniz_pipeline.clustering.flow import CANDIDATES, LANES, WIDEST, Flow, Pruning, Scratch
from uniz_pipeline.clustering.kernels.basics import (
    ONE,
    add_scaled,
    bits_of,
    clear,
    entry_of,
    kernel,
    lowest_bit,
    prefetch,
    reaching,
    row_of,
    summing,
    survey,
    value_of,
)
from uniz_pipeline.clustering.kernels.prune import (
    at_least,
    count_from,
    floor_of,
    lower,
    top_and_total,
)

AHEAD = 8  # columns that are fetched before they are needed
NARROW = 8  # entries in a column, under which a group gains nothing
BAR, TOP, TOTAL, COUNT, MASS = range(0, 5 * LANES, LANES)  # the parts of `Scratch.lanes`


@summing
def _least_product(flow: Flow, column: int, pruning: Pruning) -> Any:
    squares, start = 0.0, flow.starts[column]
    for at in range(np.uint64(start), np.uint64(start + flow.sizes[column])):
        squares += np.float64(value_of(flow.entries[at])) ** 2
    # The second bound leaves some products even in a very long and flat column.
    return np.float32(squares * min(pruning.product, squares / 4))


@kernel
def _octave_of(value: Any) -> Any:
    """The least entry of a value's octave. A column is in no order within one."""
    return np.uint64(max(bits_of(value) & 0x7F800000, 1)) << np.uint64(32)


@kernel
def expand_one(
    flow: Flow, column: int, pruning: Pruning, faint: float, scratch: Scratch
) -> tuple[int, float]:
    """Put a column's candidates in hand. Returns how many, and the mass of products left out."""
    starts, sizes, entries = flow
    sums, rows, values = scratch.sums, scratch.rows, scratch.values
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
        bar = _octave_of(least / weight)
        while entries[at] >= bar:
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
    floor = floor_of(top * faint, over, mass, 1 - total, pruning)
    if count > 2 * pruning.recover:  # to count is cheaper than to select
        trial = np.float32(pruning.cutoff)
        while over < pruning.recover and trial > floor:
            trial = lower(trial, over, pruning)
            over = count_from(values, count, trial)
        floor = max(floor, trial)
    kept = np.uint64(0)
    for place in range(count):
        value = values[place]
        rows[kept], values[kept] = rows[place], value
        kept += np.uint64(value >= floor)
    return int(np.int64(kept)), 1 - total


@kernel
def expand_group(
    flow: Flow, first: int, width: int, pruning: Pruning, faint: float, scratch: Scratch
) -> bool:
    """Pick the candidates of each column, unless the columns have too few rows in common."""
    size = 0
    for column in range(first, first + width):
        if flow.sizes[column] > WIDEST:
            return False
        size += int(flow.sizes[column])
    if size < NARROW * LANES:
        return False
    shared = _gather(flow, first, width, pruning, scratch)
    alike = size >= pruning.overlap * shared
    if alike:
        count = _multiply(flow, shared, scratch)
        _set_floors(count, pruning, faint, scratch)
        _pick(count, scratch)
    for place in range(1, shared + 1):
        clear(scratch.weights, place)
    return alike


@kernel
def take_lane(lane: int, scratch: Scratch) -> tuple[int, float]:
    """As `expand_one`, for a column of the group. If it had too many candidates, 0 are given."""
    count = scratch.counts[lane] if scratch.counts[lane] < CANDIDATES - 1 else 0
    picked = scratch.picked[lane * CANDIDATES :]
    for at in range(count):
        scratch.rows[at], scratch.values[at] = row_of(picked[at]), value_of(picked[at])
    return count, 1.0 - scratch.lanes[TOTAL + lane]


@kernel
def _gather(flow: Flow, first: int, width: int, pruning: Pruning, scratch: Scratch) -> int:
    """Lay the columns side by side, from place 1 on. Returns how many rows they have."""
    slots, shared, reach = scratch.slots, scratch.shared, scratch.reach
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
            scratch.weights[slot * np.uint64(LANES) + np.uint64(lane)] = value
            reach[slot] = max(reach[slot], value * scale)
    for place in range(ONE, count + ONE):
        slots[shared[place]] = 0
    return int(np.int64(count))


@kernel
def _multiply(flow: Flow, shared: int, scratch: Scratch) -> int:
    """Sum each lane's products into `totals`, from place 1 on. Returns the end of the places."""
    starts, _, entries = flow
    slots, found = scratch.slots, scratch.found
    count = np.uint64(0)
    for place in range(1, shared + 1):
        prefetch(starts, np.int64(scratch.shared[min(place + 2 * AHEAD, shared)]))
        coming = starts[scratch.shared[min(place + AHEAD, shared)]]
        prefetch(entries, coming)
        prefetch(entries, coming + 8)
        at = np.uint64(starts[scratch.shared[place]])
        bar = _octave_of(np.float32(1) / scratch.reach[place])
        while entries[at] >= bar:
            entry = entries[at]
            row = row_of(entry)
            found[count + ONE] = row
            slot = np.uint64(slots[row])
            new = np.uint64(slot == 0)
            count += new
            slot += new * count
            slots[row] = slot
            add_scaled(scratch.totals, slot, scratch.weights, place, value_of(entry))
            at += ONE
    return int(np.int64(count)) + 1


@kernel
def _set_floors(end: int, pruning: Pruning, faint: float, scratch: Scratch) -> None:
    """For each lane, a bar that all the entries which pruning will keep reach, and few others."""
    lanes, floors = scratch.lanes, scratch.reach
    for lane in range(LANES):
        lanes[BAR + lane] = pruning.cutoff
    survey(scratch.totals, end, lanes)
    for lane in range(LANES):
        over, lost = lanes[COUNT + lane], 1.0 - lanes[TOTAL + lane]
        floors[lane] = floor_of(lanes[TOP + lane] * faint, over, lanes[MASS + lane], lost, pruning)
    searching = True
    while searching:
        searching = False
        for lane in range(LANES):
            bar, over = lanes[BAR + lane], lanes[COUNT + lane]
            if over < pruning.recover or bar < floors[lane]:
                bar = lower(bar, over, pruning)
                if end < pruning.recover or lanes[TOP + lane] == 0:
                    bar = 0
                searching |= bar > floors[lane]
                lanes[BAR + lane] = max(bar, floors[lane])
        if searching:
            survey(scratch.totals, end, lanes)


@kernel
def _pick(end: int, scratch: Scratch) -> None:
    counts, totals = scratch.counts, scratch.totals
    for lane in range(LANES):
        counts[lane] = 0
    for slot in range(ONE, np.uint64(end)):
        row = scratch.found[slot]
        scratch.slots[row] = 0
        mask = reaching(totals, slot, scratch.lanes, 0)
        while mask:
            at = np.uint64(lowest_bit(mask))
            mask &= mask - 1
            entry = entry_of(row, totals[slot * np.uint64(LANES) + at])
            count = counts[at]
            scratch.picked[at * np.uint64(CANDIDATES) + np.uint64(count)] = entry
            counts[at] = min(count + 1, CANDIDATES - 1)
        clear(totals, slot)
