"""The graph that joins all segments. It has the entities, and knows where the edges are."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from uniz_pipeline.topics.edge_source import EdgeSource
from uniz_pipeline.topics.joint import constants
from uniz_pipeline.topics.segment import Floats, Indices, damped, positions, union

BATCH = 4_000_000  # edges that are in memory as text at once
SIZE_STEPS = 2**10  # to a size of 1; sums of such sizes are exact, in whatever order


@dataclass(frozen=True)
class JointGraph:
    """All segments as one graph. An entity's *position* counts through all types in turn."""

    ids: dict[str, pl.Series]  # by type, sorted
    segments: list[EdgeSource]  # those that have edges, by name
    seed: int

    @classmethod
    def of(cls, segments: Sequence[EdgeSource], others: Mapping[str, pl.Series], seed: int) -> Self:
        """Join the segments. The graph also has the `others`, which are ids by type."""
        segments = sorted((each for each in segments if each.height), key=lambda each: each.name)
        parts = [*(each.ids for each in segments), others]
        types = sorted({t for part in parts for t, ids in part.items() if len(ids)})
        return cls({t: union(*(p[t] for p in parts if t in p)) for t in types}, segments, seed)

    @property
    def types(self) -> list[str]:
        return list(self.ids)

    @cached_property
    def bounds(self) -> list[int]:
        """The first position of each type, and then the number of entities."""
        return [0, *accumulate(map(len, self.ids.values()))]

    @property
    def spans(self) -> dict[str, tuple[int, int]]:
        return dict(zip(self.ids, pairwise(self.bounds), strict=True))

    @cached_property
    def end_types(self) -> Indices:
        """For each segment, the numbers of its readers' and its writers' types."""
        numbers = [[self.types.index(t) for t in each.types] for each in self.segments]
        return np.array(numbers, np.int32).reshape(-1, 2)

    @cached_property
    def heights(self) -> NDArray[np.int64]:
        return np.array([each.height for each in self.segments])

    @property
    def is_small(self) -> bool:
        return bool(self.heights.sum() < constants.MIN_EDGES)

    @property
    def score_shares(self) -> NDArray[np.float64]:
        """Each segment's share of a score. Roots of sizes keep the largest from ruling."""
        return np.asarray(self.heights**0.5 / (self.heights**0.5).sum())

    def find(self, entity_type: str, ids: pl.Series) -> Indices:
        """Return the position of each id, or -1 if the graph does not have it."""
        found = positions(ids, self.ids[entity_type])
        return np.where(found < 0, found, found + np.int32(self.spans[entity_type][0]))

    def joining_types(self) -> list[int]:
        """Return the types that several segments share, busiest first, or else the readers'.

        The terms of texts are left out. Tied to one topic each, they smear every text over many.
        """
        has = np.array([(self.end_types == n).any(axis=1) for n in range(len(self.ids))])
        segments, edges = has.sum(axis=1), has @ self.heights
        segments[self.end_types[[each.text for each in self.segments], 1]] = 0
        shared = [int(n) for n in np.lexsort((-edges, -segments)) if segments[n] > 1]
        return shared or [int(self.end_types[0, 0])]

    def read(
        self, part: int, parts: int
    ) -> Iterator[tuple[int, Indices, Floats, NDArray[np.bool_]]]:
        """Yield one part of every segment, in batches: its number, ends, sizes and held-out edges.

        Edges are held out by pair, so that no repeat or reverse of one stays.
        """
        keys = np.random.default_rng(self.seed).random(self.bounds[-1])
        for number, segment in enumerate(self.segments):
            first, last = (segment.height * n // parts for n in (part, part + 1))
            share = min(constants.HELD_OUT_SHARE, constants.MAX_HELD_OUT / segment.height)
            recency = segment.ages()
            for start in range(first, last, BATCH):
                rows = segment.scan().slice(start, min(BATCH, last - start))
                readers, writers, weights = rows.select("reader", "writer", "weight").collect()
                ends = np.stack(list(map(self.find, segment.types, (readers, writers))))
                ages = 1 if recency is None else recency[start : start + len(weights)]
                sizes = np.ceil(damped(weights.to_numpy() * ages, segment.median) * SIZE_STEPS)
                # The sum is the same both ways, and the factor makes its fraction look random.
                is_held = keys[ends].sum(axis=0) * 7919 % 1 < share * (not self.is_small)
                yield number, ends, (np.maximum(sizes, 1) / SIZE_STEPS).astype(np.float32), is_held
