"""The relational steps, as .sql files, and the one way that DuckDB is opened to run them."""

from __future__ import annotations

from collections.abc import Mapping
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import duckdb

if TYPE_CHECKING:
    import polars as pl


def connect() -> duckdb.DuckDBPyConnection:
    """An in-memory connection that never downloads an extension."""
    return duckdb.connect(config={"autoinstall_known_extensions": False})


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    """For the statements that take no parameters: views, ATTACH and COPY."""
    return "'" + text.replace("'", "''") + "'"


def source(name: str) -> str:
    return files(__name__).joinpath(f"{name}.sql").read_text(encoding="utf-8")


def run(name: str, tables: Mapping[str, pl.DataFrame], **params: Any) -> pl.DataFrame:
    """Run NAME.sql over the given frames."""
    with connect() as con:
        for table, frame in tables.items():
            con.register(table, frame)
        result: pl.DataFrame = con.sql(source(name), params=params or None).pl()
        return result
