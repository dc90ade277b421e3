"""The description of topics for people: their top entities, their labels, and how they nest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from uniz_pipeline.topics.labels import PARTS, name_labels, text_labels
from uniz_pipeline.topics.segment import KEY, Floats, proportions
from uniz_pipeline.topics.top_entities import CHUNK, ranked
from uniz_pipeline.topics.tree import members, topic_parents

TEXTS = pl.Schema({"entity_type": pl.String, "entity_id": pl.String, "text": pl.String})
MAX_TEXTS = 30_000
MAX_CHARACTERS = 5_000_000  # of all texts together; each is cut to its share
MAX_NAMES = 5000  # the heaviest entities, which may label an area as well as the listed ones
TREE = {"topic": pl.Int32, "parent": pl.Int32, "label": pl.String, "size": pl.Int64}


@dataclass(frozen=True)
class Wording:
    """What labels are made of."""

    text_types: Sequence[str] = ()
    texts: pl.DataFrame = field(default_factory=TEXTS.to_frame)
    is_log: bool = False  # whose labels are whole queries, or from its pages' names; never users


def describe(
    entities: pl.DataFrame,
    counts: Floats,
    hidden: NDArray[np.bool_],
    spans: Mapping[str, Sequence[int]],
    wording: Wording,
) -> dict[str, pl.DataFrame]:
    """Return the tables `topics` and `topic_tree`. They say nothing of the `hidden` entities."""
    entities = entities.select("position", *KEY, "name").filter(~hidden[entities["position"]])
    top = (
        pl.concat(
            pl.DataFrame(ranked(counts[start:end], hidden[start:end])._asdict()).with_columns(
                pl.col("position") + start
            )
            for start, end in spans.values()
        )
        .join(entities, on="position")
        .sort("topic", "entity_type", "rank")
    )
    parents = topic_parents(counts)
    within, sizes = members(parents), np.zeros(counts.shape[1])
    for first in range(0, len(counts), CHUNK):
        rows = counts[first : first + CHUNK]
        counted = rows.any(axis=1) & ~hidden[first : first + CHUNK]
        sizes += np.bincount(rows.argmax(axis=1), counted, len(sizes))
    labels = _labels(entities, counts, top, within, wording)
    tree = pl.DataFrame(
        [range(len(parents)), parents, labels, (sizes @ within).astype(int)], TREE, orient="col"
    )
    label = pl.lit(tree["label"]).gather("topic").alias("label")
    topics = top.select(
        "topic", label, "entity_type", "rank", "entity_id", "name", "score", "share"
    )
    return {"topics": topics, "topic_tree": tree}


def with_names(table: pl.DataFrame, names: Mapping[int, str], topics: int) -> pl.DataFrame:
    """Put the names that the user has given to topics in place of their labels."""
    known = {topic: name for topic, name in names.items() if topic < topics}
    named = pl.col("topic").replace_strict(known, default=None, return_dtype=pl.String)
    return table.with_columns(label=pl.coalesce(named, "label"))


def _labels(
    entities: pl.DataFrame, counts: Floats, top: pl.DataFrame, within: Floats, wording: Wording
) -> list[str]:
    """Label every topic and area in the first of these ways that has something to say of it."""
    if wording.is_log:
        entities = entities.filter(pl.col("entity_type") != "user")
    labels = [""] * within.shape[1]
    types = _naming_types(entities, top, wording.text_types, counts.shape[1])
    for way in ["query"] * wording.is_log + [None, *types]:
        if not all(labels):
            own = entities.filter(entity_type=way) if way else entities
            found = (
                _by_names(own, counts, top, within)
                if way
                else _by_texts(own, counts, within, wording)
            )
            labels = [old or new for old, new in zip(labels, found, strict=True)]
    return labels


def _by_names(
    entities: pl.DataFrame, counts: Floats, top: pl.DataFrame, within: Floats
) -> list[str]:
    weights = counts.sum(axis=1)[entities["position"]]
    is_heavy = pl.Series(-weights).rank("ordinal") <= MAX_NAMES
    able = entities.filter(is_heavy | pl.col("position").is_in(top["position"].implode()))
    return name_labels(able["name"], counts[able["position"]], within)


def _by_texts(
    entities: pl.DataFrame, counts: Floats, within: Floats, wording: Wording
) -> list[str]:
    terms = entities.filter(pl.col("entity_type").is_in(wording.text_types)).unique(
        "entity_id", keep="first", maintain_order=True
    )
    if wording.is_log:
        texts = entities.filter(entity_type="page").select("position", text="name")
    else:
        texts = entities.join(wording.texts, on=KEY).sort("position", "text")
    if texts.is_empty() or terms.is_empty():
        return [""] * within.shape[1]
    texts = texts.gather_every(texts.height // MAX_TEXTS + 1)
    of_texts, of_terms = proportions(counts[texts["position"]]), counts[terms["position"]]
    starts = texts["text"].str.head(MAX_CHARACTERS // texts.height)
    return text_labels(starts, of_texts, terms["entity_id"], of_terms, within)


def _naming_types(
    entities: pl.DataFrame, top: pl.DataFrame, text_types: Sequence[str], topics: int
) -> list[str]:
    """Sort types by how well they name topics: terms, then those with many short real names."""
    sizes = entities.group_by("entity_type").len()
    types = top.group_by("entity_type").agg(
        wordless=pl.col("name").str.contains(r"\p{L}{2}").mean() < 0.5,
        length=pl.col("name").str.len_chars().mean(),
    )
    is_few, is_text = pl.col("len") < topics * PARTS, pl.col("entity_type").is_in(text_types)
    ordered = types.join(sizes, on="entity_type").sort(
        ~is_text, "wordless", is_few, "length", "entity_type"
    )
    return ordered["entity_type"].to_list()
