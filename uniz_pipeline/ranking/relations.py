"""From ids to positions: a topic space's entities, and its segments as the ranker's relations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from uniz_pipeline.ranking.graph import Relation
from uniz_pipeline.ranking.rows import Mask
from uniz_pipeline.topics.segment import KEY, Indices, Segment, TopicCounts, positions, spans

CHUNK = 2_000_000  # ids looked up at once; a join of all those of a click log takes a gigabyte


@dataclass(frozen=True)
class Entities:
    """The entities of a topic space."""

    table: pl.DataFrame  # entity_type, entity_id and position, in the order of the positions
    spans: Mapping[str, Sequence[int]]

    @classmethod
    def of(cls, counts: TopicCounts) -> Self:
        """Give the entities of these counts the positions that `build_space` gives them."""
        types = spans(counts)
        ids = (
            counts[t].ids.to_frame("entity_id").with_columns(entity_type=pl.lit(t)) for t in types
        )
        return cls(pl.concat(ids).select(*KEY, position=pl.int_range(pl.len())), types)

    def shown(self, hidden: Mask) -> pl.DataFrame:
        """Return the rows of those that are not `hidden`, which may also cover sessions."""
        return self.table.filter(~hidden[: self.table.height])

    def find(self, types: Sequence[str], ids: pl.Series) -> Indices:
        """Return the position of each id among the entities of these types; -1 if it has none."""
        own = self.table.filter(pl.col("entity_type").is_in(types))
        parts = (ids[n : n + CHUNK] for n in range(0, max(len(ids), 1), CHUNK))
        rows = np.concatenate([positions(part, own["entity_id"]) for part in parts])
        return np.asarray(np.append(own["position"].to_numpy(), -1)[rows], np.int32)

    def relation(self, segment: Segment) -> Relation:
        """Return a segment's edges between the entities that are here."""
        readers = self.find([segment.reader_type], segment.edges["reader"])
        writers = self.find([segment.writer_type], segment.edges["writer"])
        ends = segment.reader_type, segment.writer_type, readers, writers
        whole = Relation(
            segment.name, *ends, segment.aged().weights, segment.weights, text=segment.text
        )
        return whole.where((readers >= 0) & (writers >= 0))
