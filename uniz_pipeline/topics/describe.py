"""The description of topics for people, by the top entities of each and a label."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from uniz_pipeline.topics.segment import Floats
from uniz_pipeline.topics.words import stem

TOP = 20
LABEL_WORDS = 3
LABEL_LENGTH = 40


def ranked(counts: Floats, top: int = TOP) -> pl.DataFrame:
    """Return the rows that best stand for each topic: frequent in it, and rare in the others."""
    totals = np.maximum(counts.sum(axis=1), 1e-30)
    parts = []
    for topic in range(counts.shape[1]):
        column = counts[:, topic].astype(np.float64)
        relevance = column * column / totals
        best = np.arange(len(column))
        if len(column) > top:
            best = np.argpartition(-relevance, top)[:top]
        best = best[np.lexsort((best, -relevance[best]))]
        best = best[relevance[best] > 0]
        rows = {
            "topic": np.full(len(best), topic, np.int32),
            "rank": np.arange(1, len(best) + 1, dtype=np.int32),
            "position": best.astype(np.int64),
            "score": column[best] / max(column.sum(), 1e-30),
            "share": column[best] / totals[best],
        }
        parts.append(pl.DataFrame(rows))
    return pl.concat(parts)


def top_entities(
    entities: pl.DataFrame,
    counts: Floats,
    spans: Mapping[str, Sequence[int]],
    text_types: Sequence[str],
    given: Sequence[str] = (),
    unfit: Sequence[str] = (),
) -> pl.DataFrame:
    """Return each topic's label and its top entities of every type.

    `score` is p(entity | topic) within the entity's type, and `share` is p(topic | entity).
    The first topics have the `given` labels, and no label is made of the types that are `unfit`.
    """
    top = pl.concat(
        ranked(counts[start:end]).with_columns(pl.col("position") + start)
        for start, end in spans.values()
    ).join(entities.select("position", "entity_type", "entity_id", "name"), on="position")
    top = top.sort("topic", "entity_type", "rank")
    usable = top.filter(~pl.col("entity_type").is_in(unfit))
    label_type = _label_type(usable, spans, text_types, counts.shape[1])
    best_first = usable.sort(pl.col("entity_type") != label_type, "rank", maintain_order=True)
    names = best_first.group_by("topic").agg("name")
    labels = {topic: _label(words) for topic, words in names.iter_rows()} | dict(enumerate(given))
    label = pl.col("topic").replace_strict(labels, default="", return_dtype=pl.String)
    columns = "entity_type", "rank", "entity_id", "name", "score", "share"
    return top.select("topic", label.alias("label"), *columns)


def _label(names: Sequence[str]) -> str:
    """Join the first few names, without other forms of one, such as query and queries."""
    chosen: dict[str, str] = {}
    for name in names:
        short = name if len(name) <= LABEL_LENGTH else name[:LABEL_LENGTH] + "…"
        chosen.setdefault(stem(name), short)
    return ", ".join(list(chosen.values())[:LABEL_WORDS])


def _label_type(
    top: pl.DataFrame, spans: Mapping[str, Sequence[int]], text_types: Sequence[str], topics: int
) -> str:
    """Choose the type that labels topics: terms, or else one with many short real names."""
    if text_types or top.is_empty():
        return next(iter(text_types), "")
    types = top.group_by("entity_type").agg(
        wordless=pl.col("name").str.contains(r"\p{L}{2}").mean() < 0.5,
        length=pl.col("name").str.len_chars().mean(),
    )
    few = [t for t, (start, end) in spans.items() if end - start < topics * LABEL_WORDS]
    ordered = types.sort("wordless", pl.col("entity_type").is_in(few), "length", "entity_type")
    return str(ordered["entity_type"][0])
