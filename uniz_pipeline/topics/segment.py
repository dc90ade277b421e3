"""Segments (the edges of one type) and what is learnt from them (topic counts by entity)."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.int32]
EDGES = pl.Schema({"reader": pl.String, "writer": pl.String, "weight": pl.Float64})
KEY = ["entity_type", "entity_id"]  # the columns that name an entity


def positions(ids: pl.Series, within: pl.Series) -> Indices:
    """Return the index of each id in `within`, or -1 if it is not there."""
    index = pl.DataFrame({"id": within}).with_row_index("position")
    found = pl.DataFrame({"id": ids}).join(index, on="id", how="left", maintain_order="left")
    # Numba would compile each kernel again for a read-only array.
    return found["position"].cast(pl.Int32).fill_null(-1).to_numpy(writable=True)


def union(*ids: pl.Series) -> pl.Series:
    return pl.concat([part.alias("id").unique() for part in ids]).unique().sort()


def damped(weights: NDArray[np.float64], median: float) -> NDArray[np.float64]:
    """Return log2(1 + weight / median), so that a few very heavy edges do not decide the topics."""
    with np.errstate(over="ignore", invalid="ignore"):  # sums of huge weights are infinite
        ratios = np.nan_to_num(weights / (median or 1.0), nan=1)
    return np.asarray(np.log2(1 + np.minimum(ratios, 2.0**64)))


@dataclass(frozen=True)
class Segment:
    """The edges of one type. The paper calls an edge's two ends its reader and its writer."""

    name: str
    reader_type: str
    writer_type: str
    edges: pl.DataFrame  # reader, writer, weight; one row a pair
    text: bool = False
    recency: NDArray[np.float64] | None = None  # a factor on each edge's weight, in training
    optional: bool = False  # whether training goes on if it is empty, or apart from its priors

    @cached_property
    def ids(self) -> dict[str, pl.Series]:
        """The sorted ids of each entity type. If both ends are of one type, they share a list."""
        readers, writers = self.edges["reader"], self.edges["writer"]
        if self.reader_type == self.writer_type:
            return {self.reader_type: union(readers, writers)}
        return {self.reader_type: union(readers), self.writer_type: union(writers)}

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        return self.edges["weight"].to_numpy()

    def aged(self) -> "Segment":
        """Return the segment with each weight multiplied by its edge's recency."""
        if self.recency is None:
            return self
        edges = self.edges.with_columns(weight=self.weights * self.recency)
        return replace(self, edges=edges, recency=None)

    def damped(self) -> "Segment":
        """Return the aged segment with its weights `damped`."""
        aged, median = self.aged(), float(np.median(self.weights)) if len(self.weights) else 1.0
        return replace(aged, edges=aged.edges.with_columns(weight=damped(aged.weights, median)))

    @property
    def density(self) -> float:
        """The density of footnote 7, which is edges / (distinct readers x distinct writers)."""
        cells = self.edges["reader"].n_unique() * self.edges["writer"].n_unique()
        edges = self.weights.sum() if self.text else self.edges.height
        return float(edges / cells) if cells else 0.0


@dataclass(frozen=True)
class Counts:
    """Association counts of one entity type: a row for each id, a column for each topic."""

    ids: pl.Series
    values: Floats

    def on(self, ids: pl.Series) -> Floats:
        """Return the rows of the given ids, with zeros for an id that is not known."""
        rows = positions(ids, self.ids)
        values = np.zeros((len(ids), self.values.shape[1]), np.float32)
        values[rows >= 0] = self.values[rows[rows >= 0]]
        return values

    def without_zeros(self) -> Self:
        kept = np.asarray(self.values.any(axis=1))
        return self if kept.all() else type(self)(self.ids.filter(kept), self.values[kept])


TopicCounts = dict[str, Counts]  # by entity type


class StoredCounts(TopicCounts):
    """Counts whose types are, in sorted order, the rows of one array."""

    def __init__(self, counts: TopicCounts, stacked: Floats) -> None:
        super().__init__(counts)
        self.stacked = stacked


@dataclass(frozen=True)
class FinalCounts:
    """The result of training: each entity's topic counts, and their parts by source.

    A source is a segment, an outside matrix or the seeds. Its part is already weighted.
    """

    counts: TopicCounts
    sources: dict[str, TopicCounts]


def proportions(counts: Floats) -> Floats:
    """Return p(z | entity), which is uniform for a row with no counts."""
    totals = counts.sum(axis=1, keepdims=True, dtype=np.float64)
    shares = np.full(counts.shape, 1 / counts.shape[1], np.float32)
    np.divide(counts, totals, out=shares, where=totals > 0, casting="same_kind")
    return shares


def spans(counts: TopicCounts) -> dict[str, list[int]]:
    """Return the start and end of each type's rows, when the types are stacked in sorted order."""
    sizes = {t: len(counts[t].ids) for t in sorted(counts) if len(counts[t].ids)}
    ends = zip(sizes.items(), accumulate(sizes.values()), strict=True)
    return {t: [end - size, end] for (t, size), end in ends}


def stacked_counts(counts: TopicCounts) -> Floats:
    """Return the rows of all types, as `spans` lays them out. Stored ones stay in their file."""
    if isinstance(counts, StoredCounts):
        return counts.stacked
    return np.concatenate([counts[each].values for each in spans(counts)])


def topic_count(counts: TopicCounts) -> int:
    return int(next(iter(counts.values())).values.shape[1])
