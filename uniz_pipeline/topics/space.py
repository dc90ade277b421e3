"""The topic space: one row an entity, with its topics, and the vectors that compare them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from uniz_pipeline import sql
from uniz_pipeline.topics.describe import top_entities
from uniz_pipeline.topics.segment import KEY, Floats, Learnt, Segment, spans

NAMES = pl.Schema({"entity_type": pl.String, "entity_id": pl.String, "value": pl.String})


@dataclass(frozen=True)
class TopicSpace:
    tables: dict[str, pl.DataFrame]  # entity_topics, topics, topic_sources
    arrays: dict[str, NDArray[Any]]  # counts and vectors, a row for each of entity_topics
    info: dict[str, Any]


def proportions(counts: Floats) -> Floats:
    """p(z | entity); uniform for a row with no counts."""
    totals = counts.sum(axis=1, keepdims=True, dtype=np.float64)
    shares = np.full(counts.shape, 1 / counts.shape[1], np.float32)
    np.divide(counts, totals, out=shares, where=totals > 0, casting="same_kind")
    return shares


def build_space(
    learnt: Learnt,
    segments: Sequence[Segment],
    names: pl.DataFrame | None = None,
    labels: Sequence[str] = (),
    shown: pl.DataFrame | None = None,
) -> TopicSpace:
    """`labels` are the names that the user gave to the first topics.

    If `shown` is given, it lists all that may be shown, apart from users.
    """
    counts = learnt.counts
    types = spans(counts)
    stacked = np.concatenate([counts[t].values for t in types])
    topics = proportions(stacked)
    degrees = pl.concat(
        s.edges.group_by(entity_id=side).agg(edges=pl.len()).with_columns(entity_type=pl.lit(t))
        for s in segments
        for side, t in (("reader", s.reader_type), ("writer", s.writer_type))
    )
    ids = pl.concat(
        counts[t].ids.to_frame("entity_id").with_columns(entity_type=pl.lit(t)) for t in types
    )
    kinds = [(s.name, s.reader_type, s.writer_type) for s in segments]
    entities = sql.run(
        "entities",
        {
            "entities": ids.with_row_index("position"),
            "ends": degrees,
            "names": pl.DataFrame(schema=NAMES) if names is None else names,
        },
    )
    entity_topics = entities.select(
        "entity_type",
        "entity_id",
        "name",
        top_topic=pl.Series(topics.argmax(axis=1), dtype=pl.Int32),
        topics=pl.Series(topics).arr.to_list(),
        edges="edges",
        position=pl.int_range(pl.len()),
    )
    hidden = np.zeros(len(stacked), bool)
    if shown is not None:
        private = entity_topics.filter(pl.col("entity_type") != "user")
        hidden[private.join(shown, on=KEY, how="anti")["position"]] = True
    entity_topics = entity_topics.with_columns(shown=pl.Series(~hidden))
    visible = stacked * ~hidden[:, None] if hidden.any() else stacked
    text_types = sorted({s.writer_type for s in segments if s.text} & set(types))
    return TopicSpace(
        tables={
            "entity_topics": entity_topics,
            "topics": top_entities(
                entity_topics, visible, types, text_types, labels, () if shown is None else ["user"]
            ),
            "topic_sources": _sources(learnt),
        },
        arrays={
            "counts": stacked,
            "hidden": hidden,
            "vectors": _vectors(topics, entities["edges"].to_numpy()),
        },
        info={
            "topics": stacked.shape[1],
            "spans": types,
            "segments": {name: [reader, writer] for name, reader, writer in kinds},
            "text_types": text_types,
            "type_totals": {
                t: counts[t].values.sum(axis=0, dtype=np.float64).tolist() for t in types
            },
        },
    )


def _sources(learnt: Learnt) -> pl.DataFrame:
    return pl.concat(
        counts.ids.to_frame("entity_id").select(
            pl.lit(entity_type).alias("entity_type"),
            "entity_id",
            source=pl.lit(source),
            weight=pl.Series(counts.values.sum(axis=1)),
            topics=pl.Series(proportions(counts.values)).arr.to_list(),
        )
        for source, by_type in learnt.sources.items()
        for entity_type, counts in by_type.items()
        if len(counts.ids)
    )


def _vectors(topics: Floats, edges: NDArray[np.int64]) -> Floats:
    """Unit vectors, shortened where few edges back them, so that a dot product is the score."""
    evidence = np.maximum(edges, 1)
    length = np.sqrt(evidence / (evidence + 1)) / np.linalg.norm(topics, axis=1)
    return np.asarray(topics * length[:, None].astype(np.float32))
