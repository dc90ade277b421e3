"""A step's result as the Dagster UI shows it. Users' text goes in tables, never in Markdown."""

import base64
from typing import Any

import dagster as dg
import polars as pl

from uniz_pipeline.assets.step import Result

MAX_ROWS = 300


def metadata(result: Result) -> dict[str, Any]:
    found = {name: _value(value) for name, value in result.metadata.items()}
    if result.tables:
        main = next(iter(result.tables.values()))
        found = {"dagster/row_count": main.height, "dagster/column_schema": _schema(main)} | found
    if len(result.tables) > 2:
        found["rows_by_table"] = {name: table.height for name, table in result.tables.items()}
    return found


def _schema(frame: pl.DataFrame) -> dg.TableSchema:
    return dg.TableSchema([dg.TableColumn(name, str(kind)) for name, kind in frame.schema.items()])


def _value(value: Any) -> Any:
    if isinstance(value, pl.DataFrame):
        records = [dg.TableRecord(row) for row in value.head(MAX_ROWS).iter_rows(named=True)]
        return dg.MetadataValue.table(records, _schema(value))
    if hasattr(value, "png"):
        image = base64.b64encode(value.png()).decode()
        return dg.MetadataValue.md(f"![{value.title}](data:image/png;base64,{image})")
    return value
