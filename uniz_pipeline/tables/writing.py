"""Write the rows of a query to a file that people will open."""

from pathlib import Path

import duckdb

from uniz_pipeline.sql import identifier, literal

WIDE_SIGNS = "\uff1d\uff0b\uff0d\uff20"  # = + - @, as East Asian spreadsheets also take them


def copy(con: duckdb.DuckDBPyConnection, query: str, path: Path, format: str) -> None:
    """Write a query's rows as Parquet, or as CSV that is safe to open in a spreadsheet."""
    query = _inert(con, query) if format == "csv" else query
    con.execute(f"COPY ({query}) TO {literal(str(path))} (FORMAT {format})")


def _inert(con: duckdb.DuckDBPyConnection, query: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    relation = con.sql(query)
    columns = [
        rf"regexp_replace({column}, '^([=+\-@\t\r\n{WIDE_SIGNS}])', '''\1') AS {column}"
        if str(kind) == "VARCHAR"
        else column
        for column, kind in zip(map(identifier, relation.columns), relation.types, strict=True)
    ]
    return f"SELECT {', '.join(columns)} FROM ({query})"
