"""Edges laid out for the kernel, in a way that depends only on the data.

A slot is the part of an edge that takes one topic. Readers and writers are each dealt into groups,
and a block holds the slots between one group of each. Blocks that share no group share no row of
R or W, so they can be sampled at the same time.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from uniz_pipeline.topics.gibbs.inputs import Edges

# Heavy edges are capped so that a segment has at most 8 slots an edge, and 4 if it is very large.
MEAN_SLOTS_AN_EDGE = 8
MEAN_SLOTS_AN_EDGE_IF_LARGE = 4
LARGE_SEGMENT_SLOTS = 2**25
MAX_SLOTS_AN_EDGE = 256
# g groups take g**3 times this many slots: more groups allow more threads, but reuse rows less.
SLOTS_FOR_ONE_GROUP = 2**14
MAX_GROUPS = 16
MAX_IN_FLIGHT = 16
# The slots in flight are at most one in this many, so small graphs are sampled exactly.
SLOTS_FOR_ONE_IN_FLIGHT = 500


@dataclass(frozen=True, eq=False)
class Side:
    """The readers or the writers that have an edge, as table rows with each group together."""

    entities: NDArray[np.intp]  # of each row
    group_starts: NDArray[np.intp]  # first row of each group, then the number of rows
    rows: NDArray[np.uint32]  # of each slot


@dataclass(frozen=True, eq=False)
class Slots:
    readers: Side
    writers: Side
    weights: NDArray[np.float32]
    blocks: NDArray[np.int64]  # [reader group, writer group] -> (first slot, end)
    in_flight: int

    @property
    def groups(self) -> int:
        return len(self.blocks)


def slots_of_edges(weights: NDArray[np.float64]) -> NDArray[np.int64]:
    """One slot a unit of weight, up to the highest cap that keeps the total within budget."""
    wanted = np.ceil(np.minimum(weights, MAX_SLOTS_AN_EDGE)).astype(np.int64)
    edges_wanting_more = len(wanted) - np.cumsum(np.bincount(wanted))
    total_by_cap = np.cumsum(edges_wanting_more)
    budget = min(MEAN_SLOTS_AN_EDGE * len(wanted), LARGE_SEGMENT_SLOTS)
    budget = max(budget, MEAN_SLOTS_AN_EDGE_IF_LARGE * len(wanted))
    cap = np.searchsorted(total_by_cap, budget, side="right")
    return np.minimum(wanted, cap, out=wanted)


def lay_out(edges: Edges, in_flight: int | None = None, groups: int | None = None) -> Slots:
    sizes = slots_of_edges(edges.weights)
    total = int(sizes.sum())
    groups = groups or _groups(total)
    in_flight = min(in_flight or min(MAX_IN_FLIGHT, total // SLOTS_FOR_ONE_IN_FLIGHT) or 1, total)
    readers, reader_rows, reader_groups = _deal(edges.readers, sizes, groups, total)
    writers, writer_rows, writer_groups = _deal(edges.writers, sizes, groups, total)

    # By block, reader and writer: the order of the input is forgotten, and rows are reused at once.
    key = writer_groups.astype(np.int64) * len(readers.entities) + reader_rows
    order = np.argsort(key * len(writers.entities) + writer_rows)
    del key
    block_sizes = np.bincount(
        writer_groups.astype(np.intp) * groups + reader_groups, sizes, groups**2
    ).astype(np.int64)
    ends = np.cumsum(block_sizes)
    weights = np.empty(total, np.float32)
    _interleave(
        order, reader_rows, writer_rows, edges.weights, sizes, ends, in_flight,
        readers.rows, writers.rows, weights,
    )  # fmt: skip
    blocks = np.stack([ends - block_sizes, ends], axis=1).reshape(groups, groups, 2)
    return Slots(readers, writers, weights, blocks.swapaxes(0, 1), in_flight)


def _groups(slots: int) -> int:
    groups = 1
    while groups < MAX_GROUPS and (2 * groups) ** 3 * SLOTS_FOR_ONE_GROUP <= slots:
        groups *= 2
    return groups


def _deal(
    entities: NDArray[np.int32], sizes: NDArray[np.int64], groups: int, slots: int
) -> tuple[Side, NDArray[np.uint32], NDArray[np.uint8]]:
    """Even groups, with the row and the group of each edge. `Side.rows` is left to be filled."""
    load = np.bincount(entities, sizes)
    heaviest_first = np.argsort(-load, kind="stable")[: np.count_nonzero(load)]
    turn = np.arange(len(heaviest_first)) % (2 * groups)
    group = np.zeros(len(load), np.uint8)
    group[heaviest_first] = np.minimum(turn, 2 * groups - 1 - turn)  # there and back again
    by_row = heaviest_first[np.argsort(group[heaviest_first], kind="stable")]
    row = np.zeros(len(load), np.uint32)
    row[by_row] = np.arange(len(by_row))
    starts = np.searchsorted(group[by_row], np.arange(groups + 1))
    return Side(by_row, starts, np.empty(slots, np.uint32)), row[entities], group[entities]


@njit(cache=True, nogil=True, error_model="numpy")
def _interleave(
    order: NDArray[np.intp],
    readers: NDArray[np.uint32],
    writers: NDArray[np.uint32],
    weights: NDArray[np.float64],
    sizes: NDArray[np.int64],
    block_ends: NDArray[np.int64],
    in_flight: int,
    slot_readers: NDArray[np.uint32],
    slot_writers: NDArray[np.uint32],
    slot_weights: NDArray[np.float32],
) -> None:
    """Cut each block into `in_flight` runs and weave them, so a batch takes one slot from each.

    The slots of a batch are then far apart in reader order: they share a reader only if it has so
    many edges that it cannot miss a few.
    """
    position = start = 0
    for end in block_ends:
        run, slot, left = 0, start, end - start
        while left:
            edge = order[position]
            position += 1
            left -= sizes[edge]
            # Whole shares where possible, because float32 adds those exactly.
            share = np.floor(weights[edge] / sizes[edge])
            rest = weights[edge] - share * sizes[edge]
            for part in range(sizes[edge]):
                slot_readers[slot] = readers[edge]
                slot_writers[slot] = writers[edge]
                slot_weights[slot] = share + min(max(rest - part, 0.0), 1.0)
                slot += in_flight
                if slot >= end:
                    run += 1
                    slot = start + run
        start = end
