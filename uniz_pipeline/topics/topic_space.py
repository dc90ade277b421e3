"""The topic space, which has each entity's topics and the vector by which it is compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from uniz_pipeline import sql
from uniz_pipeline.topics.describe import TEXTS, Wording, describe, with_names
from uniz_pipeline.topics.edge_source import EdgeSource
from uniz_pipeline.topics.segment import (
    KEY,
    FinalCounts,
    Floats,
    proportions,
    spans,
    stacked_counts,
)

LABELLED = ("topics", "topic_tree")
NAMES = pl.Schema({"entity_type": pl.String, "entity_id": pl.String, "value": pl.String})


@dataclass(frozen=True)
class TopicSpace:
    tables: dict[str, pl.DataFrame]  # entity_topics, topics, topic_tree, topic_sources
    arrays: dict[str, NDArray[Any]]  # counts and vectors, a row for each of entity_topics
    info: dict[str, Any]


def build_space(
    final: FinalCounts,
    segments: Sequence[EdgeSource],
    names: pl.DataFrame | None = None,
    texts: pl.DataFrame | None = None,
    shown: pl.DataFrame | None = None,
) -> TopicSpace:
    """Turn the final counts into the tables and arrays that questions are answered from.

    Labels are made from the entities' `texts`. A log gives what is `shown`: all other entities are
    private, apart from users.
    """
    counts = final.counts
    types = spans(counts)
    stacked = stacked_counts(counts)
    topics = proportions(stacked)
    ids = pl.concat(
        counts[t].ids.to_frame("entity_id").with_columns(entity_type=pl.lit(t)) for t in types
    ).with_row_index("position")
    private = ids.clear()
    if shown is not None:
        private = ids.filter(pl.col("entity_type") != "user").join(shown, on=KEY, how="anti")
    hidden = np.zeros(len(stacked), bool)
    hidden[private["position"]] = True
    degrees = pl.concat(shown_degrees(s.scan(), s.types, private) for s in segments)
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
    text_types = sorted({s.types[1] for s in segments if s.text} & set(types))
    wording = Wording(text_types, TEXTS.to_frame() if texts is None else texts, shown is not None)
    described = describe(entity_topics, stacked, hidden, types, wording)
    vectors = _vectors(topics, entities["edges"].to_numpy())
    totals = {t: counts[t].values.sum(axis=0, dtype=np.float64).tolist() for t in types}
    return TopicSpace(
        tables={"entity_topics": entity_topics, **described, "topic_sources": _sources(final)},
        arrays={"counts": stacked, "hidden": hidden, "vectors": vectors},
        info={
            "topics": stacked.shape[1],
            "spans": types,
            "segments": {s.name: list(s.types) for s in segments},
            "text_types": text_types,
            "has_tree": True,
            "type_totals": totals,
        },
    )


def named_tables(
    tables: Mapping[str, pl.DataFrame], names: Mapping[int, str], topics: int
) -> dict[str, pl.DataFrame]:
    """Return `topics` and `topic_tree` with the names that the user has given to topics."""
    return {each: with_names(tables[each], names, topics) for each in LABELLED}


def shown_degrees(edges: pl.LazyFrame, types: Sequence[str], private: pl.DataFrame) -> pl.DataFrame:
    """Count each entity's edges, without those to `private` ones, which a count would betray."""
    ends = list(zip(("reader", "writer"), types, strict=True))
    return pl.concat(
        edges.join(
            private.lazy().filter(entity_type=other_type),
            left_on=other,
            right_on="entity_id",
            how="anti",
        )
        .group_by(entity_id=own)
        .agg(edges=pl.len())
        .with_columns(entity_type=pl.lit(own_type))
        .collect(engine="streaming")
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
