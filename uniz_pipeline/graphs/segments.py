"""Segments: making one from raw rows, storing it, and noting the densities that order them."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.findings import Finding
from uniz_pipeline.project.graph_settings import Edges
from uniz_pipeline.store.atomic import read_cache, write_json
from uniz_pipeline.store.versions import Content, Stored
from uniz_pipeline.store.warehouse import Warehouse
from uniz_pipeline.topics.edge_source import EdgeSource
from uniz_pipeline.topics.segment import Segment
from uniz_pipeline.topics.terms import term_edges

FROM_BIBLIOGRAPHY = {  # the table and the column of writers
    "paper_term": ("papers", "text"),
    "paper_venue": ("paper_venues", "venue_id"),
    "paper_author": ("paper_authors", "author_id"),
    "cites": ("citations", "cited_id"),
}


def raw_name(name: str, edges: Edges) -> str:
    """Return the name of the input that has an edge type's rows."""
    return f"raw_{name}" if edges.is_given else "bibliography"


def raw_rows(name: str, edges: Edges, table: Callable[[str], pl.DataFrame]) -> pl.DataFrame:
    """Return an edge type's reader, writer and weight. `table` gives the raw tables."""
    if edges.is_given:
        return table("rows").select("reader", "writer", "weight")
    source, writer = FROM_BIBLIOGRAPHY[name]
    return table(source).select(reader="paper_id", writer=writer, weight=pl.lit(1.0))


def texts_of(rows: pl.DataFrame, reader_type: str) -> pl.DataFrame:
    """Return the raw rows of a text's edge type as the texts that labels are made from."""
    return rows.select(entity_type=pl.lit(reader_type), entity_id="reader", text="writer")


def build_segment(name: str, edges: Edges, table: Callable[[str], pl.DataFrame]) -> Segment:
    """Sum the rows of each pair, after cutting text into terms."""
    rows = raw_rows(name, edges, table)
    if edges.text:
        rows = term_edges(
            rows,
            stop_words=edges.stop_words,
            extra_stop_words=edges.extra_stop_words,
            min_count=edges.min_count,
        )
    pairs = sql.run("segment", {"raw": rows})
    return Segment(name, edges.reader, edges.writer, pairs, edges.text, optional=edges.optional)


def check_not_empty(segment: Segment) -> Finding:
    if segment.edges.height:
        return Finding("not_empty", True, f"{segment.name} has {segment.edges.height:,} edges.")
    message = f"{segment.name} is empty: it has no edges."
    if not segment.optional:
        message += " Check its files" + (" and `min_count`." if segment.text else ".")
    return Finding("not_empty", False, message, blocks=not segment.optional)


def segment_content(segment: Segment) -> Content:
    return Content(
        tables={"edges": segment.edges.select(pl.lit(segment.name).alias("edge_type"), pl.all())},
        arrays={} if segment.recency is None else {"recency": segment.recency},
        info={
            "name": segment.name,
            "types": [segment.reader_type, segment.writer_type],
            "text": segment.text,
            "optional": segment.optional,
            "density": segment.density,
        },
        views={"edges": f"segment_{segment.name}"},
    )


def edge_source(stored: Stored) -> EdgeSource:
    info, recency = stored.info, stored.files().get("recency")
    reader, writer = info["types"]
    return EdgeSource(
        info["name"],
        (reader, writer),
        stored.path("edges"),
        recency,
        info["text"],
        info["optional"],
    )


def edge_sources(stored: Iterable[Stored]) -> list[EdgeSource]:
    """Return stored segments without reading them, in the order of their names."""
    return [edge_source(each) for each in sorted(stored, key=lambda each: each.name)]


def load_segment(stored: Stored) -> Segment:
    return edge_source(stored).load()


def load_segments(stored: Iterable[Stored]) -> dict[str, Segment]:
    return {source.name: source.load() for source in edge_sources(stored)}


def noted_densities(warehouse: Warehouse, section: str) -> dict[str, float]:
    return read_cache(_note(warehouse, section))


def note_densities(warehouse: Warehouse, section: str, densities: Mapping[str, float]) -> None:
    """Note the densities from which Dagster's definitions take the order of the model assets.

    Only commands do this, never an asset: every step of a run must find the same definitions.
    """
    if densities != noted_densities(warehouse, section):
        with warehouse.lock():
            write_json(_note(warehouse, section), densities)


def _note(warehouse: Warehouse, section: str) -> Path:
    return warehouse.state / "densities" / f"{section}.json"
