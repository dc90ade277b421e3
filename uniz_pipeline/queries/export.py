"""A section's tables as Parquet, CSV or a DuckDB file that needs no project."""

from collections.abc import Callable
from pathlib import Path

import duckdb

from uniz_pipeline.errors import UniZError, suggest
from uniz_pipeline.sql import identifier, literal
from uniz_pipeline.store.access import Access
from uniz_pipeline.store.atomic import replacing
from uniz_pipeline.tables.writing import copy

FORMATS = {"parquet": "parquet", "csv": "csv", "duckdb": "duckdb", "db": "duckdb"}
TABLES = (
    *("entity_topics", "topics", "edges", "metrics"),
    *("recommendations", "topic_trends"),
    *("papers", "works", "paper_references", "citations", "algorithms", "cocitations", "clusters"),
)


def export(
    con: duckdb.DuckDBPyConnection,
    name: str,
    path: Path,
    format: str | None,
    access: Access,
    check: Callable[[Path], None],
) -> list[Path]:
    """Write the vectors to FILE.parquet or FILE.csv, or all tables to a DuckDB file or folder.

    `check` sees each file before any is written, and raises if it must not be.
    """
    ending = "" if path.is_dir() else path.suffix.lower().lstrip(".")
    if ending[:1].isalpha() and ending not in FORMATS:
        raise UniZError(
            f"UniZ does not write .{ending} files. Name a .parquet, .csv or .duckdb file, or a "
            "folder. A folder with such a name must exist already."
        )
    suffix = FORMATS.get(ending)
    format = format or suffix or "parquet"
    if format not in FORMATS:
        raise UniZError(f"Unknown format {format}. {suggest(format, FORMATS)}")
    format = FORMATS[format]
    if suffix not in (None, format):
        raise UniZError(f"{path.name} is no name for a {format} file.")
    there = {view for (view,) in con.sql("SELECT view_name FROM duckdb_views()").fetchall()}
    queries = {table: f"SELECT * FROM {table}" for table in TABLES if table in there}
    is_one_file = suffix or format == "duckdb"
    files = {TABLES[0]: path} if is_one_file else {t: path / f"{t}.{format}" for t in queries}
    for file in files.values():
        check(file)
    for table, file in files.items():
        with replacing(file, access=access) as partial:
            if format == "duckdb":
                _database(con, name, queries, partial)
            else:
                copy(con, queries[table], partial, format)
    return list(files.values())


def _database(
    con: duckdb.DuckDBPyConnection, name: str, queries: dict[str, str], path: Path
) -> None:
    con.execute(f"ATTACH {literal(str(path))} AS copy (STORAGE_VERSION 'v1.0.0')")
    con.execute(f"CREATE SCHEMA copy.{identifier(name)}")
    for table, query in queries.items():
        con.execute(f"CREATE TABLE copy.{identifier(name)}.{table} AS {query}")
    con.execute("DETACH copy")
