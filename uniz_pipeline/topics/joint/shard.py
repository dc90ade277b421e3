"""A shard: some of the edges, and the beliefs of the entities that they touch.

One machine has a single shard. On a cluster each worker has one, and those that share an entity add
up its evidence after every sweep.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array

from uniz_pipeline.simd import aligned_zeros
from uniz_pipeline.topics.joint.edge_kernel import EdgeArrays, SegmentTerms, sweep_runs
from uniz_pipeline.topics.joint.entity_kernel import (
    Remix,
    Tallies,
    TypeTerms,
    absorb_runs,
    remix_runs,
)
from uniz_pipeline.topics.joint.graph import JointGraph
from uniz_pipeline.topics.joint.layout import Layout, lay_out, row_runs
from uniz_pipeline.topics.joint.vectors import LANES, Longs, Tables, row_width
from uniz_pipeline.topics.segment import Floats, Indices
from uniz_pipeline.topics.threads import thread_mapper

UNITS = 2**30  # of the evidence, to all that an entity's edges could tell it; and of a tally
MAX_MESSAGE = 16  # nats, from an edge of size 1 to a focused entity
CHUNK = 2**16  # rows that NumPy works on at once
Sparse = Any  # SciPy ships no types


class Anchors(NamedTuple):
    """Evidence that no sweep changes, for the first topics: seeds, or an outside matrix."""

    positions: Indices  # sorted
    counts: Floats


@dataclass(frozen=True)
class Census:
    """What all shards together know of every entity."""

    degrees: Sparse  # CSR; a column for each end of each segment
    owners: Indices  # the first shard that has it, which counts it and reads it out
    shared: Indices  # the positions of those that several shards have
    anchors: Anchors


class Shard:
    """A part of the joint model's state. Its methods are the steps that `JointModel` asks for."""

    tables: Tables  # from the first remix on

    def __init__(self, graph: JointGraph, number: int, shards: int, threads: int) -> None:
        self.number, self.bounds, self.segments = number, graph.bounds, len(graph.segments)
        self.layout: Layout = lay_out(graph, number, shards, threads)
        self.memory = aligned_zeros(len(self.layout.sizes), LANES, dtype=np.uint16)
        self.focused = -1  # the number of the focused type
        self.kept: tuple[Floats, int] | None = None  # beliefs, and their focused type

    def degrees(self) -> tuple[Indices, Sparse]:
        """Return the positions of the shard's entities, and their degrees within it."""
        layout, parts = self.layout, []
        for segment, runs in enumerate(layout.of_segments(self.segments)):
            for side, rows in enumerate(layout.ends):
                total = np.zeros(len(layout.positions))
                for _, start, end in runs:
                    np.add.at(total, rows[start:end], layout.sizes[start:end].astype(np.float64))
                found = np.flatnonzero(total)
                parts.append((total[found], found, np.full(len(found), 2 * segment + side)))
        sizes, found, columns = map(np.concatenate, zip(*parts, strict=True))
        shape = self.bounds[-1], 2 * self.segments
        return layout.positions, coo_array(
            (sizes, (layout.positions[found], columns)), shape
        ).tocsr()

    def join(self, census: Census) -> None:
        """Learn what the other shards have of this one's entities."""
        positions = self.layout.positions
        own = census.degrees[positions]
        self.is_owned = census.owners[positions] == self.number
        self.shared_rows = np.flatnonzero(np.isin(positions, census.shared))
        self.shared_places = np.searchsorted(census.shared, positions[self.shared_rows])
        is_here = np.isin(census.anchors.positions, positions)
        self.anchor_rows = np.searchsorted(positions, census.anchors.positions[is_here])
        self.anchor_counts = census.anchors.counts[is_here]
        self.total_degrees = own.sum(axis=1) + 1
        self.total_degrees[self.anchor_rows] += self.anchor_counts.sum(axis=1)
        self.own_degrees = own.tocsc()

        # p(z) at each end of each segment, and then among the entities of each type
        types = np.searchsorted(self.bounds, positions, "right") - 1
        largest = np.maximum(census.degrees.max(axis=0).toarray().ravel(), 1)
        weights, count = own.tocoo(), len(positions)
        cells = np.r_[weights.row, :count], np.r_[weights.col, 2 * self.segments + types]
        values = np.r_[weights.data / largest[weights.col], np.ones(count)] * UNITS
        self.total_count = 2 * self.segments + len(self.bounds) - 1
        tallies = coo_array(
            (values * self.is_owned[cells[0]], cells), (count, self.total_count)
        ).tocsr()
        tallies.eliminate_zeros()
        self.tallies = Tallies(
            tallies.indptr.astype(np.int64),
            tallies.indices.astype(np.int32),
            tallies.data.astype(np.float32),
        )
        self.row_runs = row_runs(np.searchsorted(positions, self.bounds), self.layout.threads)

    def start(self, topics: int, given: list[tuple[Indices, Floats]]) -> None:
        """Keep beliefs to remix from: the given counts, by position, and otherwise uniform ones."""
        positions, self.kept = self.layout.positions, None
        vars(self).pop("tables", None)  # to free their memory first
        beliefs = aligned_zeros(len(positions), row_width(topics))
        beliefs[:, :topics] = 0.1 / topics
        for theirs, counts in given:
            for first in range(0, len(theirs), CHUNK):
                some = theirs[first : first + CHUNK]
                rows = np.minimum(np.searchsorted(positions, some), len(positions) - 1)
                is_here = positions[rows] == some
                beliefs[rows[is_here], :topics] += counts[first : first + CHUNK][is_here]
        self.kept = beliefs, -1

    def keep(self) -> None:
        """Keep the beliefs as the best so far. The next step must be a remix."""
        self.kept = self.tables.beliefs, self.focused

    def drop_kept(self) -> None:
        """Free the kept beliefs, once the search is over."""
        self.kept = None

    def remix(self, remix: Remix, topics: int, focused: int, from_kept: bool) -> Longs:
        """Replace the beliefs by a remix of themselves or of the kept ones. Return the totals."""
        old = self.kept if from_kept else (self.tables.beliefs, self.focused)
        vars(self).pop("tables", None)  # to free its memory first
        shape = len(self.layout.positions), row_width(topics)
        units = UNITS / self.total_degrees
        if focused >= 0:
            units[slice(*np.searchsorted(self.layout.positions, self.bounds[focused:][:2]))] /= (
                MAX_MESSAGE
            )
        evidence = aligned_zeros(*shape, dtype=np.int32)
        self.tables = Tables(aligned_zeros(*shape), evidence, units.astype(np.float32))
        self.topics, self.focused = topics, focused
        new = self.tables.beliefs, focused, topics
        step = partial(remix_runs, old, new, remix, self.layout.positions, self.tallies)
        return self._over_rows(step, row_width(max(len(remix.sources), topics)))

    def sweep(self, terms: SegmentTerms, with_held_out: bool, only: int | None = None) -> Longs:
        """Sweep the edges, or `only` those of one segment. Return rows of gains and of edges."""
        layout, width = self.layout, self.tables.beliefs.shape[1]
        edges = EdgeArrays(layout.ends, layout.sizes, self.memory)

        def of_runs(runs: Longs) -> Longs:
            gains = np.zeros(self.segments, np.int64)
            scratch = aligned_zeros(2, LANES, width), aligned_zeros(4, LANES)
            runs = runs if only is None else runs[runs[:, 0] == only]
            sweep_runs(self.tables, edges, terms, runs, scratch, gains)
            return np.stack(
                [
                    gains,
                    np.bincount(runs[:, 0], runs[:, 2] - runs[:, 1], self.segments).astype(
                        np.int64
                    ),
                ]
            )

        with thread_mapper(layout.threads) as mapper:
            stages = layout.stages[with_held_out]
            return np.asarray(sum(gains for tasks in stages for gains in mapper(of_runs, tasks)))

    def absorb(self, terms: TypeTerms) -> Longs:
        """Turn the evidence into beliefs. Return the totals that `Tallies` describes."""
        anchored = self.anchor_counts * self.tables.units[self.anchor_rows, None]
        self.tables.evidence[self.anchor_rows, : anchored.shape[1]] += anchored.astype(np.int32)
        step = partial(absorb_runs, self.tables, terms, self.tallies)
        return self._over_rows(step, self.tables.beliefs.shape[1])

    def _over_rows(self, step: Callable[..., None], scratch_width: int) -> Longs:
        def of_runs(runs: Longs) -> Longs:
            totals = np.zeros((self.total_count, self.tables.beliefs.shape[1]), np.int64)
            step(runs, aligned_zeros(2, scratch_width), totals)
            return totals

        with thread_mapper(self.layout.threads) as mapper:
            return np.asarray(sum(mapper(of_runs, self.row_runs)))[:, : self.topics]

    def held_out(self) -> list[Floats]:
        """Return for each segment the beliefs at both ends of its held-out edges."""
        return [self.tables.beliefs[ends, : self.topics] for ends in self.layout.held_out]

    def anchored(self) -> tuple[Indices, Floats]:
        """Return the positions and the beliefs of the owned entities that have anchors."""
        rows = self.anchor_rows[self.is_owned[self.anchor_rows]]
        return self.layout.positions[rows], self.tables.beliefs[rows, : self.topics]

    def shared_evidence(self, start: int, end: int) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
        """Return the places and evidence of those of a range of shared entities that it has."""
        some = slice(*np.searchsorted(self.shared_places, [start, end]))
        return self.shared_places[some] - start, self.tables.evidence[self.shared_rows[some]]

    def set_shared_evidence(self, *ranges: NDArray[np.int32]) -> None:
        """Take the sums of all shards' evidence, for each range of the shared entities in turn."""
        start = 0
        for total in ranges:
            some = slice(*np.searchsorted(self.shared_places, [start, start + len(total)]))
            self.tables.evidence[self.shared_rows[some]] = total[self.shared_places[some] - start]
            start += len(total)

    def take_evidence(self, segment: int) -> tuple[Indices, Floats]:
        """Return the positions and the evidence of a segment's owned entities, and clear it."""
        rows = np.unique(self.own_degrees[:, [2 * segment, 2 * segment + 1]].indices)
        owned = rows[self.is_owned[rows]]
        taken = np.empty((len(owned), self.topics), np.float32)
        for first in range(0, len(owned), CHUNK):
            some = owned[first : first + CHUNK]
            taken[first : first + CHUNK] = self.tables.evidence[some, : self.topics]
        taken /= self.tables.units[owned, None]
        self.tables.evidence[rows] = self.tables.evidence[self.shared_rows] = 0
        return self.layout.positions[owned], taken
