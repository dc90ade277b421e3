"""A log's edges as sparse matrices for the walks, and the split that holds some of them out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from uniz_pipeline import sql
from uniz_pipeline.ranking.profiles import Sparse, matrix, revalued
from uniz_pipeline.topics.segment import Floats, Indices, Segment, TopicCounts, positions, spans

VALIDATION_SHARE = 0.1
VALIDATION_USERS = 3000
CHUNK = 2_000_000  # ids looked up at once; a join of all those of a click log takes a gigabyte


@dataclass(frozen=True)
class SpaceEntities:
    """The entities of a topic space, in the order of its arrays."""

    ids: pl.Series
    spans: Mapping[str, Sequence[int]]
    counts: Floats
    hidden: NDArray[np.bool_]

    @classmethod
    def of(cls, counts: TopicCounts, shown: pl.DataFrame) -> Self:
        """Stack the counts as `build_space` does. `shown` has entity_type and entity_id."""
        types = spans(counts)
        ids = [counts[t].ids for t in types]
        listed = [shown.filter(entity_type=t)["entity_id"] for t in types]
        hidden = np.concatenate(list(map(positions, ids, listed))) < 0
        return cls(pl.concat(ids), types, np.concatenate([counts[t].values for t in types]), hidden)

    def table(self) -> pl.DataFrame:
        """Return a frame of entity_type, entity_id and position."""
        return pl.concat(
            self.ids[start:end]
            .to_frame("entity_id")
            .with_columns(entity_type=pl.lit(t), position=pl.int_range(start, end))
            for t, (start, end) in self.spans.items()
        )

    def find(self, entity_type: str, ids: pl.Series) -> Indices:
        """Return the position of each id; -1 if it has none."""
        start, end = self.spans.get(entity_type, (0, 0))
        parts = (ids[n : n + CHUNK] for n in range(0, max(len(ids), 1), CHUNK))
        found = np.concatenate([positions(part, self.ids[start:end]) for part in parts])
        return np.where(found < 0, found, found + start)

    def edges(self, weights: NDArray[np.floating], readers: Indices, writers: Indices) -> Sparse:
        known = (readers >= 0) & (writers >= 0)
        return matrix(weights[known], readers[known], writers[known], (len(self.ids),) * 2)


@dataclass(frozen=True)
class WalkGraph:
    """A log's edges, as square matrices over positions whose rows are the readers."""

    used: Sparse  # UQ and UD
    query_page: Sparse  # QD of the B-Log
    clicks: Sparse  # QD of the C-Log
    words: Sparse  # QT

    def profiles(self) -> Sparse:
        """Return the users' profiles, as `profiles` would form them from their histories."""
        both = self.used + self.used.astype(bool).astype(np.float32) @ self.words.astype(bool)
        both.sort_indices()
        return revalued(both, np.log2(1 + both.data))


def log_graph(entities: SpaceEntities, segments: Mapping[str, Segment]) -> WalkGraph:
    def edges(name: str) -> Sparse:
        if name not in segments:
            return entities.edges(np.empty(0), np.empty(0, np.int32), np.empty(0, np.int32))
        segment = segments[name]
        readers = entities.find(segment.reader_type, segment.edges["reader"])
        writers = entities.find(segment.writer_type, segment.edges["writer"])
        return entities.edges(segment.weights, readers, writers)

    used = edges("user_query") + edges("user_page")
    return WalkGraph(used, edges("query_page"), edges("clicks"), edges("query_term"))


def validation_split(
    entities: SpaceEntities, graph: WalkGraph, events: sql.Rows, seed: int
) -> tuple[Sparse, WalkGraph]:
    """Return some users' held-out pairs, and the graph without the events that made them.

    A page is removed together with the query that led to it, which would give the page away.
    """
    random = np.random.default_rng([seed, 4])
    sampled = random.permutation(np.flatnonzero(np.diff(graph.used.indptr)))[:VALIDATION_USERS]
    kept = entities.ids.gather(sampled).to_frame("user_id")
    rows = sql.run("recommend_events", {"events": events, "kept": kept})
    users, queries, pages = (
        entities.find(column.removesuffix("_id"), rows[column])
        for column in ("user_id", "query", "page")
    )
    counts = rows["count"].to_numpy()
    chosen = []
    for items in (queries, pages):
        pairs, pair_of = np.unique(users.astype(np.int64) << 32 | items + 1, return_inverse=True)
        chosen.append((random.random(len(pairs)) < VALIDATION_SHARE)[pair_of] & (items >= 0))
    by_query, by_page = chosen
    held = entities.edges(counts * by_query, users, queries)
    held += entities.edges(counts * by_page, users, pages)
    gone = counts * (by_query | by_page)
    used = entities.edges(gone, users, queries) + entities.edges(gone, users, pages)
    clicked = entities.edges(gone, queries, pages)
    # A click log may have counted the same events.
    rest = _less(graph.used, used), _less(graph.query_page, clicked), _less(graph.clicks, clicked)
    return held, WalkGraph(*rest, graph.words)


def _less(edges: Sparse, taken: Sparse) -> Sparse:
    left = edges - taken * np.float32(1 + 1e-5)  # so that rounding leaves no trace of an edge
    return revalued(left, np.maximum(left.data, 0))
