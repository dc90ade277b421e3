"""A section's tables as Parquet, CSV or a DuckDB file that needs no project."""

from pathlib import Path

import duckdb

from uniz_pipeline.atomic import replacing
from uniz_pipeline.errors import UniZError, suggest
from uniz_pipeline.sql import identifier, literal

FORMATS = {"parquet": "parquet", "csv": "csv", "duckdb": "duckdb", "db": "duckdb"}
WIDE_SIGNS = "\uff1d\uff0b\uff0d\uff20"  # = + - @, as East Asian spreadsheets also take them
TABLES = (
    *("entity_topics", "topics", "edges", "metrics"),
    *("recommendations", "topic_trends"),
    *("papers", "works", "paper_references", "citations", "algorithms", "cocitations", "clusters"),
)


def export(
    con: duckdb.DuckDBPyConnection, name: str, path: Path, format: str | None, force: bool
) -> list[Path]:
    """FILE.parquet and FILE.csv get the vectors; a DuckDB file or a folder gets every table."""
    suffix = None if path.is_dir() else FORMATS.get(path.suffix.lower().lstrip("."))
    format = format or suffix or "parquet"
    if format not in FORMATS:
        raise UniZError(f"Unknown format {format}. {suggest(format, FORMATS)}")
    format = FORMATS[format]
    if suffix not in (None, format):
        raise UniZError(f"{path.name} is no name for a {format} file.")
    there = {view for (view,) in con.sql("SELECT view_name FROM duckdb_views()").fetchall()}
    queries = {table: f"SELECT * FROM {table}" for table in TABLES if table in there}
    if format == "duckdb":
        _refuse_to_overwrite([path], force)
        _database(con, name, queries, path)
        return [path]
    files = {TABLES[0]: path} if suffix else {t: path / f"{t}.{format}" for t in queries}
    _refuse_to_overwrite(list(files.values()), force)
    for table, file in files.items():
        if format == "csv":
            write_csv(con, queries[table], file)
        else:
            _copy(con, queries[table], file, format)
    return list(files.values())


def write_csv(con: duckdb.DuckDBPyConnection, query: str, path: Path) -> None:
    _copy(con, _inert(con, query), path, "csv")


def _copy(con: duckdb.DuckDBPyConnection, query: str, path: Path, format: str) -> None:
    with replacing(path) as partial:
        con.execute(f"COPY ({query}) TO {literal(str(partial))} (FORMAT {format})")


def _refuse_to_overwrite(files: list[Path], force: bool) -> None:
    for file in files:
        if file.exists() and not force:
            raise UniZError(f"{file} exists. Choose another path, or replace it with --force.")


def _database(
    con: duckdb.DuckDBPyConnection, name: str, queries: dict[str, str], path: Path
) -> None:
    with replacing(path) as partial:
        con.execute(f"ATTACH {literal(str(partial))} AS copy (STORAGE_VERSION 'v1.0.0')")
        con.execute(f"CREATE SCHEMA copy.{identifier(name)}")
        for table, query in queries.items():
            con.execute(f"CREATE TABLE copy.{identifier(name)}.{table} AS {query}")
        con.execute("DETACH copy")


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
