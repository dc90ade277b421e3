"""A segment as the joint model takes it, whose edges stay in their file until they are needed."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from uniz_pipeline.store.versions import scan
from uniz_pipeline.topics.segment import EDGES, Segment, union

MEDIAN_SAMPLE = 1_000_000  # edges
SKETCH_SIZE = 256  # which tells the size of a change to about a tenth


@dataclass(frozen=True, eq=False)
class EdgeSource:
    """A segment whose edges are in a frame or in a Parquet file."""

    name: str
    types: tuple[str, str]  # of the readers and of the writers
    edges: pl.DataFrame | Path
    recency: NDArray[np.float64] | Path | None = None
    text: bool = False
    optional: bool = False

    @classmethod
    def of(cls, segment: Segment) -> Self:
        types = segment.reader_type, segment.writer_type
        return cls(
            segment.name, types, segment.edges, segment.recency, segment.text, segment.optional
        )

    def scan(self) -> pl.LazyFrame:
        return scan(self.edges) if isinstance(self.edges, Path) else self.edges.lazy()

    def ages(self) -> NDArray[np.float64] | None:
        """Return the `recency` of every edge, if the segment has it."""
        recency = self.recency
        return np.load(recency, mmap_mode="r") if isinstance(recency, Path) else recency

    def load(self) -> Segment:
        edges = self.scan().select(EDGES.names()).collect()
        return Segment(self.name, *self.types, edges, self.text, self.ages(), self.optional)

    @cached_property
    def height(self) -> int:
        return int(self.scan().select(pl.len()).collect().item())

    @cached_property
    def ids(self) -> dict[str, pl.Series]:
        """The sorted ids of each entity type, as `Segment.ids`."""
        ends = [
            self.scan().select(pl.col(end).unique()).collect(engine="streaming").to_series()
            for end in ("reader", "writer")
        ]
        return {
            own: union(*(ids for ids, t in zip(ends, self.types, strict=True) if t == own))
            for own in self.types
        }

    @cached_property
    def median(self) -> float:
        some = self.scan().select("weight").gather_every(self.height // MEDIAN_SAMPLE + 1)
        return float(some.collect(engine="streaming").median().item() or 1.0)

    def sketch(self) -> NDArray[np.int64]:
        """Return a count sketch of the pairs, which names none of them.

        The squared distance of two sketches estimates the pairs that just one has. Another version
        of Polars may hash otherwise, and then all seem to have changed.
        """
        hashes = pl.struct("reader", "writer", name=pl.lit(self.name)).hash()
        cells = self.scan().group_by(cell=(hashes % (2 * SKETCH_SIZE)).cast(pl.Int64)).len()
        cell, pairs = (each.to_numpy() for each in cells.collect(engine="streaming"))
        plus, minus = np.bincount(cell, pairs, 2 * SKETCH_SIZE).astype(np.int64).reshape(2, -1)
        return np.asarray(plus - minus)
