"""One shard's part in training a segment, as tasks that a worker runs.

A task reads the state of one sweep from files and writes that of the next, so another worker can
repeat it, with the same bits.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.store.atomic import replacing
from uniz_pipeline.topics.gibbs.arguments import GibbsModel, SegmentEdges
from uniz_pipeline.topics.gibbs.chain import Assignment, Chain
from uniz_pipeline.topics.gibbs.slots import Slots, lay_out
from uniz_pipeline.topics.gibbs.start import follow_pilot, move_to_writers_topics
from uniz_pipeline.topics.threads import thread_mapper

CELL = np.dtype([("writer", np.int32), ("topic", np.uint16), ("count", np.float32)])
SLOT_BYTES = 12


@dataclass(frozen=True)
class ShardFiles:
    folder: Path

    def path(self, *name: object) -> Path:
        return self.folder / f"{'-'.join(map(str, name))}.npy"

    def save(self, array: NDArray[Any], *name: object) -> None:
        with replacing(self.path(*name)) as partial, partial.open("wb") as file:
            np.save(file, array, allow_pickle=False)

    def load(self, *name: object) -> NDArray[Any]:
        return np.asarray(np.load(self.path(*name), mmap_mode="r"))

    def load_any(self, *name: object) -> NDArray[Any] | None:
        return self.load(*name) if self.path(*name).exists() else None


@dataclass(frozen=True)
class Shard:
    """A run of readers, numbered from 0, with all their edges. Writers keep their numbers."""

    files: ShardFiles
    number: int
    shape: tuple[int, int]
    model: GibbsModel  # without its priors, which are in files
    seed: int

    def with_priors(self) -> GibbsModel:
        return replace(
            self.model,
            reader_prior=self.files.load_any("reader_prior", self.number),
            writer_prior=self.files.load_any("writer_prior"),
        )

    def random(self, sweep: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.number, sweep])


@dataclass(frozen=True)
class LoadedShard:
    """A shard with its slots laid out, which a worker keeps in memory between sweeps."""

    shard: Shard
    slots: Slots

    def __sizeof__(self) -> int:
        """Report the true size, so that Dask moves tasks to the shard and not the shard to them."""
        return SLOT_BYTES * len(self.slots.weights)

    def assignment(self, sweep: int | None) -> Assignment:
        """Return the assignment after a sweep, or the first one if `sweep` is None."""
        shard, random = self.shard, self.shard.random(0)
        assignment = Assignment(self.slots, shard.model.topics, random)
        if sweep is not None:
            assignment.topics[:] = shard.files.load("topics", shard.number, sweep)
        elif (found := shard.files.load_any("pilot")) is not None:
            follow_pilot(assignment, found, shard.model, random)
        elif (dealt := shard.files.load_any("dealt")) is not None:
            move_to_writers_topics(assignment, dealt[self.slots.writers.entities], random)
        return assignment


def load_shard(shard: Shard) -> LoadedShard:
    readers, writers, weights = (
        np.array(shard.files.load(column, shard.number))
        for column in ("readers", "writers", "weights")
    )
    return LoadedShard(shard, lay_out(SegmentEdges(readers, writers, weights, shard.shape)))


def sweep(loaded: LoadedShard, number: int, threads: int, measure: bool) -> float:
    """Run sweep `number`, or for 0 draw the start. Return the mean log-likelihood if measured."""
    shard, files = loaded.shard, loaded.shard.files
    assignment = loaded.assignment(number - 1 if number else None)
    merged = files.load("merged", number - 1) if number else None
    chain = Chain(assignment, shard.with_priors(), shard.shape[1], shard.random(number), merged)
    with thread_mapper(min(threads, loaded.slots.groups)) as mapper:
        likelihood = chain.sweep(mapper, measure) if number else np.nan
    del chain
    files.save(assignment.topics, "topics", shard.number, number)
    files.save(_writer_cells(assignment), "cells", shard.number, number)
    return likelihood


def count_readers(loaded: LoadedShard, sweeps: range) -> None:
    """Save the mean of the shard's R over these sweeps."""
    shard, side = loaded.shard, loaded.slots.readers
    total = np.zeros((shard.shape[0], shard.model.topics), np.float32)
    for number in sweeps:
        for rows, counts in loaded.assignment(number).tallies(side):
            total[side.entities[rows]] += counts
    shard.files.save(total / len(sweeps), "reader_counts", shard.number)


def _writer_cells(assignment: Assignment) -> NDArray[Any]:
    """Return the cells of the shard's part of W that are not zero."""
    side, parts = assignment.slots.writers, []
    for rows, counts in assignment.tallies(side):
        row, topic = np.nonzero(counts)
        cells = np.empty(len(row), CELL)
        cells["writer"], cells["topic"] = side.entities[rows][row], topic
        cells["count"] = counts[row, topic]
        parts.append(cells)
    return np.concatenate(parts)
