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
from uniz_pipeline.topics.gibbs.chain import Assignment, Chain
from uniz_pipeline.topics.gibbs.fit import thread_mapper
from uniz_pipeline.topics.gibbs.inputs import Edges, Model
from uniz_pipeline.topics.gibbs.slots import Slots, lay_out
from uniz_pipeline.topics.gibbs.start import follow_pilot, lean

CELL = np.dtype([("writer", np.int32), ("topic", np.uint16), ("count", np.float32)])
SLOT_BYTES = 12


@dataclass(frozen=True)
class Files:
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
    """Some readers, numbered from 0, with all their edges. Writers keep their own numbers."""

    files: Files
    number: int
    shape: tuple[int, int]
    model: Model  # without its priors, which are in files
    seed: int

    def with_priors(self) -> Model:
        return replace(
            self.model,
            reader_prior=self.files.load_any("reader_prior", self.number),
            writer_prior=self.files.load_any("writer_prior"),
        )

    def random(self, sweep: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.number, sweep])


@dataclass(frozen=True)
class Held:
    """What a worker keeps between sweeps."""

    shard: Shard
    slots: Slots

    def __sizeof__(self) -> int:
        """So that Dask moves tasks to it, and not it to tasks."""
        return SLOT_BYTES * len(self.slots.weights)

    def assignment(self, sweep: int | None) -> Assignment:
        """As a sweep left it, or else the start."""
        shard, random = self.shard, self.shard.random(0)
        assignment = Assignment(self.slots, shard.model.topics, random)
        if sweep is not None:
            assignment.topics[:] = shard.files.load("topics", shard.number, sweep)
        elif (found := shard.files.load_any("pilot")) is not None:
            follow_pilot(assignment, found, shard.model, random)
        elif (dealt := shard.files.load_any("dealt")) is not None:
            lean(assignment, dealt[self.slots.writers.entities], random)
        return assignment


def hold(shard: Shard) -> Held:
    readers, writers, weights = (
        np.array(shard.files.load(column, shard.number))
        for column in ("readers", "writers", "weights")
    )
    return Held(shard, lay_out(Edges(readers, writers, weights, shard.shape)))


def sweep(held: Held, number: int, threads: int, measure: bool) -> float:
    """Sweep 0 only draws the start. Returns the log-likelihood a unit of weight, if measured."""
    shard, files = held.shard, held.shard.files
    assignment = held.assignment(number - 1 if number else None)
    merged = files.load("merged", number - 1) if number else None
    chain = Chain(assignment, shard.with_priors(), shard.shape[1], shard.random(number), merged)
    with thread_mapper(min(threads, held.slots.groups)) as mapper:
        likelihood = chain.sweep(mapper, measure) if number else np.nan
    del chain
    files.save(assignment.topics, "topics", shard.number, number)
    files.save(_writer_cells(assignment), "cells", shard.number, number)
    return likelihood


def count_readers(held: Held, sweeps: range) -> None:
    """The mean of R over some sweeps."""
    shard, side = held.shard, held.slots.readers
    total = np.zeros((shard.shape[0], shard.model.topics), np.float32)
    for number in sweeps:
        for rows, counts in held.assignment(number).tallies(side):
            total[side.entities[rows]] += counts
    shard.files.save(total / len(sweeps), "reader_counts", shard.number)


def _writer_cells(assignment: Assignment) -> NDArray[Any]:
    """The shard's part of W, without its zeros."""
    side, parts = assignment.slots.writers, []
    for rows, counts in assignment.tallies(side):
        row, topic = np.nonzero(counts)
        cells = np.empty(len(row), CELL)
        cells["writer"], cells["topic"] = side.entities[rows][row], topic
        cells["count"] = counts[row, topic]
        parts.append(cells)
    return np.concatenate(parts)
