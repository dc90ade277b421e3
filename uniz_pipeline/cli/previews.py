"""What `uniz check` shows of each input: its first rows as they were understood, and its size."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.english import counted
from uniz_pipeline.logs.parsed_file import STORED, ParsedFile
from uniz_pipeline.logs.privacy import Policy
from uniz_pipeline.project.graph_settings import Edges
from uniz_pipeline.project.log_settings import LogSettings
from uniz_pipeline.topics.segment import Segment
from uniz_pipeline.topics.terms import tokenise

FIRST_ROWS = 3
CELL_LENGTH = 60

Tables = Mapping[str, pl.DataFrame]


@dataclass(frozen=True)
class Preview:
    title: str
    rows: list[dict[str, Any]]


def edge_preview(title: str, edges: Edges, rows: pl.DataFrame, segment: Segment) -> Preview:
    """Return a preview of an edge type's raw `rows`. A text is shown with its terms."""
    ends = {"reader": f"from {edges.reader}", "writer": f"to {edges.writer}"}
    distinct = {label: segment.edges[end].n_unique() for end, label in ends.items()}
    first = rows.head(FIRST_ROWS)
    if edges.text:
        terms = tokenise(first["writer"], stop_words=edges.stop_words)
        kept = pl.element().is_in(segment.edges["writer"].unique().implode())
        first = first.select(
            "reader", text="writer", writer=terms.list.filter(kept), weight="weight"
        )
    return _preview(title, rows.height, distinct, first.rename(ends))


def value_previews(title: str, rows: pl.DataFrame) -> Iterator[Preview]:
    """Yield a preview of each entity type's names, labels or topics."""
    for (entity_type,), own in rows.group_by("entity_type", maintain_order=True):
        pairs = own.select(pl.col("entity_id").alias(f"{entity_type} id"), "value")
        yield _preview(title, own.height, {each.name: each.n_unique() for each in pairs}, pairs)


def page_preview(title: str, log: LogSettings, tables: Tables) -> Preview:
    """Return a preview of a log's catalogue or page names, without blocked pages."""
    rows = tables["rows"]
    if "page" not in rows:
        rows = rows.select(page="entity_id", name="value")
    query = f"FROM pages WHERE NOT regexp_full_match(page, $pages) LIMIT {FIRST_ROWS}"
    first = sql.query(query, {"pages": rows}, pages=Policy.of(log).blocked["pages"])
    distinct = {"page": rows["page"].n_unique()}
    if (attributes := tables.get("catalogue_attributes")) is not None:
        for (name,), own in attributes.group_by("attribute", maintain_order=True):
            distinct[str(name)] = own["value"].n_unique()
            values = own.group_by("page").agg(pl.col("value").alias(f"{name} values"))
            first = first.join(values, on="page", how="left", maintain_order="left")
    return _preview(title, rows.height, distinct, first)


def log_preview(title: str, log: LogSettings, files: Iterable[ParsedFile]) -> Preview:
    """Return a preview of a log's parsed files, which hold no erased user and no secret."""
    paths = [file.tables["file"] for file in sorted(files, key=lambda file: file.name) if file.days]
    tables: dict[str, sql.Rows] = {"log": paths or STORED.to_frame()}
    distinct = sql.run("log_distinct_ids", tables).row(0, named=True)
    tables = {"log": paths[:1] or STORED.to_frame()}
    first = sql.run("log_first_rows", tables, rows=FIRST_ROWS, **Policy.of(log).blocked)
    size = distinct.pop("rows")
    unused = [column.name for column in first if not distinct.get(column.name, column.count())]
    return _preview(title, size, {role: n for role, n in distinct.items() if n}, first.drop(unused))


def _preview(title: str, size: int, distinct: Mapping[str, int], rows: pl.DataFrame) -> Preview:
    counts = ", ".join(f"{name} {count:,}" for name, count in distinct.items())
    first = rows.head(FIRST_ROWS).iter_rows(named=True)
    return Preview(
        f"{title}: {counted(size, 'row')}" + (f". Distinct: {counts}" if size else ""),
        [{name: _short(cell) for name, cell in row.items()} for row in first],
    )


def _short(cell: Any) -> Any:
    if isinstance(cell, float):
        return f"{cell:.10g}"
    if isinstance(cell, list):
        cell = ", ".join(map(str, cell[:CELL_LENGTH]))
    is_long = isinstance(cell, str) and len(cell) > CELL_LENGTH
    return cell[:CELL_LENGTH] + "…" if is_long else cell
