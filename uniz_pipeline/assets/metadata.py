"""An asset's result as the Dagster UI shows it. Users' text goes in tables, never in Markdown."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any

import dagster as dg
import polars as pl

from uniz_pipeline.findings import Finding
from uniz_pipeline.graphs.evaluation.plots import Plot
from uniz_pipeline.store.versions import Content

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_ROWS = 300
ROW_COUNT = "dagster/row_count"


@dataclass(frozen=True)
class Materialized:
    """An asset's result. Unlike Dagster's own, it can be pickled, and so come from a worker."""

    content: Content
    findings: Sequence[Finding]
    metadata: dict[str, Any]


@dataclass(frozen=True)
class DayPlot(Plot):
    """Lines over days, from zero up."""

    y: str
    lines: Mapping[str, Sequence[tuple[date, float]]]

    def draw(self, figure: "Figure") -> None:
        from matplotlib.dates import DateFormatter
        from matplotlib.ticker import MaxNLocator

        axes = figure.subplots()
        for name, points in self.lines.items():
            axes.plot(*zip(*points, strict=True), marker=".", label=name)
        axes.set(title=self.title, ylabel=self.y, ylim=(0, None))
        axes.grid(alpha=0.25)
        axes.legend(frameon=False, fontsize="small")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))  # whole days, never hours
        axes.xaxis.set_major_formatter(DateFormatter("%Y-%m-%d"))  # type: ignore[no-untyped-call]
        figure.autofmt_xdate()


def materialized(content: Content, *findings: Finding, **shown: Any) -> Materialized:
    """Return an asset's result. `shown` are its metadata: numbers, text, frames and plots."""
    metadata = {name: _value(value) for name, value in shown.items()}
    if content.tables:
        main = next(iter(content.tables.values()))
        metadata = table_metadata(main.height, main.schema) | metadata
    if len(content.tables) > 2:
        metadata["rows_by_table"] = {name: table.height for name, table in content.tables.items()}
    return Materialized(content, findings, metadata)


def table_metadata(rows: int, schema: pl.Schema) -> dict[str, Any]:
    return {ROW_COUNT: rows, "dagster/column_schema": _schema(schema)}


def _schema(schema: pl.Schema) -> dg.TableSchema:
    return dg.TableSchema([dg.TableColumn(name, str(kind)) for name, kind in schema.items()])


def _value(value: Any) -> Any:
    if isinstance(value, pl.DataFrame):
        records = [dg.TableRecord(row) for row in value.head(MAX_ROWS).iter_rows(named=True)]
        return dg.MetadataValue.table(records, _schema(value.schema))
    if isinstance(value, Plot):
        image = base64.b64encode(value.png()).decode()
        return dg.MetadataValue.md(f"![{value.title}](data:image/png;base64,{image})")
    return value
