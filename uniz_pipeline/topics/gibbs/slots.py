"""The layout of a segment's edges for the kernel, which depends only on the data.

A slot is the part of an edge that takes one topic. Readers and writers are each dealt into groups,
and a block holds the slots between one group of each. Blocks that share no group share no row of
R or W, so they can be sampled at the same time.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.jit import compiled
from uniz_pipeline.topics.gibbs.arguments import SegmentEdges
from uniz_pipeline.topics.memory import group_count

# Heavy edges are capped so that a segment has at most 8 slots an edge, and 4 if it is very large.
MEAN_SLOTS_AN_EDGE = 8
MEAN_SLOTS_AN_EDGE_IF_LARGE = 4
LARGE_SEGMENT_SLOTS = 2**25
MAX_SLOTS_AN_EDGE = 256
MAX_IN_FLIGHT = 16
# The slots in flight are at most one in this many, so small graphs are sampled exactly.
SLOTS_FOR_ONE_IN_FLIGHT = 500


@dataclass(frozen=True, eq=False)
class Side:
    """The readers or the writers that have an edge, as table rows with each group together."""

    entities: NDArray[np.intp]  # of each row
    group_starts: NDArray[np.intp]  # first row of each group, then the number of rows
    rows: NDArray[np.uint32]  # of each slot

    def rows_of(self, group: int) -> slice:
        return slice(*self.group_starts[group : group + 2])


@dataclass(frozen=True, eq=False)
class Slots:
    """All the slots of a segment, sorted into blocks."""

    readers: Side
    writers: Side
    weights: NDArray[np.float32]
    blocks: NDArray[np.int64]  # [reader group, writer group] -> (first slot, end)
    in_flight: int

    @property
    def groups(self) -> int:
        return len(self.blocks)


def slots_of_edges(weights: NDArray[np.float64]) -> NDArray[np.uint16]:
    """Give each edge a slot for each unit of weight, up to the highest cap within the budget."""
    wanted = np.ceil(np.minimum(weights, MAX_SLOTS_AN_EDGE)).astype(np.uint16)
    edges_wanting_more = len(weights) - np.cumsum(np.bincount(wanted))
    budget = min(MEAN_SLOTS_AN_EDGE * len(weights), LARGE_SEGMENT_SLOTS)
    budget = max(budget, MEAN_SLOTS_AN_EDGE_IF_LARGE * len(weights))
    cap = int(np.searchsorted(np.cumsum(edges_wanting_more), budget, side="right"))
    return wanted.clip(max=cap)


def lay_out(edges: SegmentEdges, in_flight: int | None = None, groups: int | None = None) -> Slots:
    sizes = slots_of_edges(edges.weights)
    total = int(sizes.sum())
    groups = groups or group_count(total)
    in_flight = min(in_flight or min(MAX_IN_FLIGHT, total // SLOTS_FOR_ONE_IN_FLIGHT) or 1, total)
    readers, reader_rows, _ = _group_entities(edges.readers, sizes, groups)
    writers, writer_rows, writer_load = _group_entities(edges.writers, sizes, groups)

    # By block, reader and writer: the order of the input is forgotten, and rows are reused at once.
    # Two counting sorts do it, first by writer and then, within a group of writers, by reader.
    rows, shares = np.empty(total, np.uint32), np.empty(total, np.float32)
    writer_starts = np.concatenate([[0], np.cumsum(writer_load)])
    _cut_into_slots(
        edges.readers, edges.writers, edges.weights, sizes,
        reader_rows, writer_rows, writer_starts.copy(), rows, shares,
    )  # fmt: skip
    weights = np.empty(total, np.float32)
    blocks = np.empty((groups, groups, 2), np.int64)
    for group, (first, end) in enumerate(pairwise(writers.group_starts)):
        blocks[:, group] = _interleave(
            first, writer_starts[first : end + 1], rows, shares, readers.group_starts, in_flight,
            readers.rows, writers.rows, weights,
        )  # fmt: skip
    return Slots(readers, writers, weights, blocks, in_flight)


def _group_entities(
    entities: NDArray[np.int32], sizes: NDArray[np.uint16], groups: int
) -> tuple[Side, NDArray[np.uint32], NDArray[np.int64]]:
    """Split one side's entities into groups with about as many slots each.

    Return the side, whose `rows` are yet to fill, each entity's row, and each row's slot count.
    """
    load = np.bincount(entities, sizes).astype(np.int64)
    present = np.flatnonzero(load)
    heaviest_first = present[np.argsort(-load[present], kind="stable")]
    turn = np.arange(len(present)) % (2 * groups)
    group = np.minimum(turn, 2 * groups - 1 - turn).astype(np.uint8)  # a snake order evens loads
    by_row = heaviest_first[np.argsort(group, kind="stable")]
    row = np.zeros(len(load), np.uint32)
    row[by_row] = np.arange(len(by_row))
    starts = np.concatenate([[0], np.cumsum(np.bincount(group, minlength=groups))])
    return Side(by_row, starts, np.empty(load.sum(), np.uint32)), row, load[by_row]


@compiled
def _cut_into_slots(
    readers: NDArray[np.int32],
    writers: NDArray[np.int32],
    weights: NDArray[np.float64],
    sizes: NDArray[np.uint16],
    reader_rows: NDArray[np.uint32],
    writer_rows: NDArray[np.uint32],
    next_slots: NDArray[np.int64],
    rows: NDArray[np.uint32],
    shares: NDArray[np.float32],
) -> None:
    """Write each slot's reader row and weight, at the next free place of its writer's row."""
    for edge in range(len(weights)):
        size, writer = sizes[edge], writer_rows[writers[edge]]
        # Whole shares where possible, because float32 adds those exactly.
        share = np.floor(weights[edge] / size)
        rest = weights[edge] - share * size
        for part in range(size):
            rows[next_slots[writer] + part] = reader_rows[readers[edge]]
            shares[next_slots[writer] + part] = share + min(max(rest - part, 0.0), 1.0)
        next_slots[writer] += size


@compiled
def _interleave(
    first_writer: int,
    writer_starts: NDArray[np.int64],
    rows: NDArray[np.uint32],
    shares: NDArray[np.float32],
    reader_groups: NDArray[np.intp],
    in_flight: int,
    slot_readers: NDArray[np.uint32],
    slot_writers: NDArray[np.uint32],
    slot_weights: NDArray[np.float32],
) -> NDArray[np.int64]:
    """Lay out the blocks of one group of writers, and return where each starts and ends.

    A block is cut into `in_flight` runs, which are woven so that a batch takes one slot from each.
    The slots of a batch are then far apart in reader order: they share a reader only if it has so
    many edges that it cannot miss a few.
    """
    start, end = writer_starts[0], writer_starts[-1]
    places = np.zeros(reader_groups[-1] + 1, np.int64)
    for slot in range(start, end):
        places[rows[slot] + 1] += 1
    for reader in range(1, len(places)):
        places[reader] += places[reader - 1]
    blocks = np.empty((len(reader_groups) - 1, 2), np.int64)
    for group in range(len(blocks)):
        blocks[group, 0] = start + places[reader_groups[group]]
        blocks[group, 1] = start + places[reader_groups[group + 1]]

    writers, weights = np.empty(end - start, np.uint32), np.empty(end - start, np.float32)
    for writer in range(len(writer_starts) - 1):
        for slot in range(writer_starts[writer], writer_starts[writer + 1]):
            place = places[rows[slot]]
            writers[place], weights[place] = first_writer + writer, shares[slot]
            places[rows[slot]] += 1

    place = 0
    for group in range(len(blocks)):
        run = slot = blocks[group, 0]
        for reader in range(reader_groups[group], reader_groups[group + 1]):
            while place < places[reader]:
                slot_readers[slot], slot_writers[slot] = reader, writers[place]
                slot_weights[slot] = weights[place]
                place += 1
                slot += in_flight
                if slot >= blocks[group, 1]:
                    run += 1
                    slot = run
    return blocks
