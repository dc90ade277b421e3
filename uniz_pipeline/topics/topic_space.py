"""The topic space, which has each entity's topics and the vector by which it is compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from uniz_pipeline import sql
from uniz_pipeline.topics.describe import top_entities
from uniz_pipeline.topics.segment import KEY, FinalCounts, Floats, Segment, spans

NAMES = pl.Schema({"entity_type": pl.String, "entity_id": pl.String, "value": pl.String})


@dataclass(frozen=True)
class TopicSpace:
    tables: dict[str, pl.DataFrame]  # entity_topics, topics, topic_sources
    arrays: dict[str, NDArray[Any]]  # counts and vectors, a row for each of entity_topics
    info: dict[str, Any]


def proportions(counts: Floats) -> Floats:
    """Return p(z | entity), which is uniform for a row with no counts."""
    totals = counts.sum(axis=1, keepdims=True, dtype=np.float64)
    shares = np.full(counts.shape, 1 / counts.shape[1], np.float32)
    np.divide(counts, totals, out=shares, where=totals > 0, casting="same_kind")
    return shares


def build_space(
    final: FinalCounts,
    segments: Sequence[Segment],
    names: pl.DataFrame | None = None,
    labels: Sequence[str] = (),
    shown: pl.DataFrame | None = None,
) -> TopicSpace:
    """Turn the final counts into the tables and arrays that questions are answered from.

    `labels` are the names that the user gave to the first topics. If `shown` is given, all entities
    that it does not list are private, apart from users.
    """
    counts = final.counts
    types = spans(counts)
    stacked = np.concatenate([counts[t].values for t in types])
    topics = proportions(stacked)
    ids = pl.concat(
        counts[t].ids.to_frame("entity_id").with_columns(entity_type=pl.lit(t)) for t in types
    ).with_row_index("position")
    private = ids.clear()
    if shown is not None:
        private = ids.filter(pl.col("entity_type") != "user").join(shown, on=KEY, how="anti")
    hidden = np.zeros(len(stacked), bool)
    hidden[private["position"]] = True
    degrees = pl.concat(
        shown_degrees(s.edges, s.reader_type, s.writer_type, private) for s in segments
    )
    names = NAMES.to_frame() if names is None else names
    entities = sql.run("entities", {"entities": ids, "ends": degrees, "names": names})
    entity_topics = entities.select(
        "entity_type",
        "entity_id",
        "name",
        top_topic=pl.Series(topics.argmax(axis=1), dtype=pl.Int32),
        topics=pl.Series(topics).arr.to_list(),
        edges="edges",
        position=pl.int_range(pl.len()),
        shown=pl.Series(~hidden),
    )
    visible = stacked * ~hidden[:, None] if hidden.any() else stacked
    text_types = sorted({s.writer_type for s in segments if s.text} & set(types))
    unfit = () if shown is None else ["user"]  # a log's users never label a topic
    top = top_entities(entity_topics, visible, types, text_types, labels, unfit)
    vectors = _vectors(topics, entities["edges"].to_numpy())
    totals = {t: counts[t].values.sum(axis=0, dtype=np.float64).tolist() for t in types}
    return TopicSpace(
        tables={"entity_topics": entity_topics, "topics": top, "topic_sources": _sources(final)},
        arrays={"counts": stacked, "hidden": hidden, "vectors": vectors},
        info={
            "topics": stacked.shape[1],
            "spans": types,
            "segments": {s.name: [s.reader_type, s.writer_type] for s in segments},
            "text_types": text_types,
            "labels": list(labels),
            "type_totals": totals,
        },
    )


def shown_degrees(
    edges: pl.DataFrame, reader_type: str, writer_type: str, private: pl.DataFrame
) -> pl.DataFrame:
    """Count each entity's edges, without those to `private` ones, which a count would betray."""
    ends = [("reader", reader_type), ("writer", writer_type)]
    return pl.concat(
        edges.join(
            private.filter(entity_type=other_type), left_on=other, right_on="entity_id", how="anti"
        )
        .group_by(entity_id=own)
        .agg(edges=pl.len())
        .with_columns(entity_type=pl.lit(own_type))
        for (own, own_type), (other, other_type) in (ends, ends[::-1])
    )


def _sources(final: FinalCounts) -> pl.DataFrame:
    return pl.concat(
        counts.ids.to_frame("entity_id").select(
            pl.lit(entity_type).alias("entity_type"),
            "entity_id",
            source=pl.lit(source),
            weight=pl.Series(counts.values.sum(axis=1)),
            topics=pl.Series(proportions(counts.values)).arr.to_list(),
        )
        for source, by_type in final.sources.items()
        for entity_type, counts in by_type.items()
        if len(counts.ids)
    )


def _vectors(topics: Floats, edges: NDArray[np.int64]) -> Floats:
    """Return the vectors whose dot product scores the similarity of two entities.

    Each is a unit vector, shortened if the entity has few edges, since its topics are then unsure.
    """
    evidence = np.maximum(edges, 1)
    length = np.sqrt(evidence / (evidence + 1)) / np.linalg.norm(topics, axis=1)
    return np.asarray(topics * length[:, None].astype(np.float32))
