"""The order of a shard's edges, in which threads can sweep them without writing to the same row."""

from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from uniz_pipeline.topics.joint.graph import BATCH, JointGraph
from uniz_pipeline.topics.joint.vectors import Longs
from uniz_pipeline.topics.segment import Floats, Indices

EDGES_A_THREAD = 25_000  # with fewer, waking it would cost more than it saves
MAX_THREADS = 64
DEALS, MAX_HAND = 32, 256  # to each group, from a type that has enough entities; rows in one
Stages = list[list[Longs]]  # of tasks that may run together; a task is rows of segment, start, end


@dataclass(frozen=True)
class Layout:
    """A shard's edges. Their ends are its own rows, which stand for the entities at `positions`."""

    positions: Indices  # sorted
    ends: Indices
    sizes: Floats
    stages: tuple[Stages, Stages]  # without the held-out edges, and with them
    held_out: list[Indices]  # by segment, the ends of the edges that score a model
    threads: int

    def of_segments(self, segments: int) -> list[Longs]:
        """Return all runs of each segment."""
        runs = np.concatenate([task for tasks in self.stages[True] for task in tasks])
        return [runs[runs[:, 0] == segment] for segment in range(segments)]


def lay_out(graph: JointGraph, part: int, parts: int, threads: int) -> Layout:
    """Read a part of the graph's edges, and sort each batch of them into tasks.

    Entities are dealt into groups. Stage s has the edges between groups i and j with i + j = s,
    modulo their number, so each group is in just one of a stage's tasks.
    """
    size = int(
        sum(height * (part + 1) // parts - height * part // parts for height in graph.heights)
    )
    threads = max(min(threads, size // EDGES_A_THREAD, MAX_THREADS), 1)
    groups = 2 * max(threads, 2) if size > EDGES_A_THREAD else 1  # which also suits one's cache
    # They are dealt many at a time, or the processor would fetch rows that another thread writes.
    hands = np.clip(np.diff(graph.bounds) // (DEALS * groups), 1, MAX_HAND).astype(np.int32)
    ends, sizes = np.empty((2, size), np.int32), np.empty(size, np.float32)
    is_touched = np.zeros(graph.bounds[-1], bool)
    held_out = [[np.empty((2, 0), np.int32)] for _ in graph.segments]
    runs, done = [np.empty((0, 5), np.int64)], 0  # task, whether held out, segment, start, end
    for segment, some, their_sizes, is_held in graph.read(part, parts):
        is_touched[some] = True
        is_loop = some[0] == some[1]  # it says nothing, and so is in no run
        held_out[segment].append(some[:, (is_held | graph.is_small) & ~is_loop])
        i, j = some // hands[graph.end_types[segment], None] % groups
        keys = ((i + j) % groups * groups + np.minimum(i, j)) * 2 + is_held
        keys = np.where(is_loop, 2 * groups**2, keys).astype(np.uint16)
        order, batch = np.argsort(keys, kind="stable"), slice(done, done + len(keys))
        ends[:, batch], sizes[batch] = some[:, order], their_sizes[order]
        counts = np.bincount(keys, minlength=2 * groups**2)[: 2 * groups**2]
        used, stops = np.flatnonzero(counts), done + np.cumsum(counts)
        columns = (
            used // 2,
            used % 2,
            np.full(len(used), segment),
            (stops - counts)[used],
            stops[used],
        )
        runs.append(np.column_stack(columns))
        done += len(keys)

    positions = np.flatnonzero(is_touched).astype(np.int32)
    rows = np.cumsum(is_touched, dtype=np.int32) - 1
    for side, start in product(ends, range(0, size, BATCH)):
        side[start : start + BATCH] = rows[side[start : start + BATCH]]
    every = np.concatenate(runs)
    stages = _stages(every[every[:, 1] == 0], groups), _stages(every, groups)
    held = [rows[np.concatenate(batches, axis=1)] for batches in held_out]
    return Layout(positions, ends, sizes, stages, held, threads)


def _stages(runs: Longs, groups: int) -> Stages:
    stages: Stages = [[] for _ in range(groups)]
    for task in np.unique(runs[:, 0]):
        stages[task // groups].append(np.ascontiguousarray(runs[runs[:, 0] == task, 2:]))
    for tasks in stages:  # the longest first, so that threads end together
        tasks.sort(key=lambda task: (task[:, 1] - task[:, 2]).sum())
    return [tasks for tasks in stages if tasks] or [[np.empty((0, 3), np.int64)]]


def row_runs(bounds: Longs, threads: int) -> list[Longs]:
    """Return for each thread an equal part of the rows, as runs of one entity type."""
    types = np.arange(len(bounds) - 1)
    return [
        np.column_stack(
            [types, *(np.clip(edge, first, last) for edge in (bounds[:-1], bounds[1:]))]
        )
        for first, last in pairwise(np.linspace(0, bounds[-1], threads + 1).astype(np.int64))
    ]
