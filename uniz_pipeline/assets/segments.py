"""One segment asset for each edge type of a graph: a row a pair, with text cut into terms."""

from functools import partial

import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.assets.step import Check, Context, Result, Step
from uniz_pipeline.project.graph_settings import Edges
from uniz_pipeline.store.warehouse import Stored
from uniz_pipeline.topics.segment import Segment
from uniz_pipeline.topics.terms import term_edges

NOT_EMPTY = {"not_empty": "The segment has edges."}
FROM_BIBLIOGRAPHY = {
    "paper_term": ("papers", "text"),
    "paper_venue": ("paper_venues", "venue_id"),
    "paper_author": ("paper_authors", "author_id"),
    "cites": ("citations", "cited_id"),
}


def segment_step(section: str, name: str, edges: Edges) -> Step:
    fields = {"reader", "writer", "optional", "text", "stop_words", "extra_stop_words", "min_count"}
    return Step(
        section,
        f"segment_{name}",
        f"The edges from {edges.reader} (reader) to {edges.writer} (writer), one row a pair.",
        partial(_segment, name, edges),
        settings=edges.model_dump(include=fields),
        inputs=[f"raw_{name}" if edges.file else "bibliography"],
        views={"edges": f"segment_{name}"},
        checks=NOT_EMPTY,
    )


def _segment(name: str, edges: Edges, context: Context) -> Result:
    if edges.file:
        rows = context.inputs[f"raw_{name}"].table("rows")
    else:
        table, writer = FROM_BIBLIOGRAPHY[name]
        rows = context.inputs["bibliography"].table(table)
        rows = rows.select(reader="paper_id", writer=writer, weight=pl.lit(1.0))
    rows = rows.select("reader", "writer", "weight")
    if edges.text:
        rows = term_edges(
            rows,
            stop_words=edges.stop_words,
            extra_stop_words=edges.extra_stop_words,
            min_count=edges.min_count,
        )
    pairs = sql.run("segment", {"raw": rows})
    return segment_result(
        Segment(name, edges.reader, edges.writer, pairs, edges.text), edges.optional
    )


def segment_result(segment: Segment, optional: bool) -> Result:
    empty = segment.edges.is_empty()
    message = f"{segment.name} has {segment.edges.height:,} edges."
    if empty:
        message = f"{segment.name} is empty: it has no edges."
        if not optional:
            message += " Check its files" + (" and `min_count`." if segment.text else ".")
    return Result(
        tables={"edges": segment.edges.select(pl.lit(segment.name).alias("edge_type"), pl.all())},
        arrays={} if segment.recency is None else {"recency": segment.recency},
        info={
            "name": segment.name,
            "types": [segment.reader_type, segment.writer_type],
            "text": segment.text,
            "optional": optional,
            "density": segment.density,
        },
        metadata={
            "readers": segment.edges["reader"].n_unique(),
            "writers": segment.edges["writer"].n_unique(),
            "total_weight": float(segment.weights.sum()),
            "density": segment.density,
        },
        checks=[Check("not_empty", not empty, message, broken=empty and not optional)],
    )


def load_segment(stored: Stored) -> Segment:
    reader_type, writer_type = stored.info["types"]
    name, text = stored.info["name"], stored.info["text"]
    recency = stored.array("recency") if stored.entry.arrays else None
    edges = stored.table("edges").drop("edge_type")
    return Segment(name, reader_type, writer_type, edges, text, recency)


def load_segments(context: Context) -> dict[str, Segment]:
    """Every segment among a step's inputs, in the order of their names."""
    stored = [context.inputs[key] for key in sorted(context.inputs) if key.startswith("segment_")]
    return {segment.name: segment for segment in map(load_segment, stored)}
