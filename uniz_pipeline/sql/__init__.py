"""The relational steps, as .sql files, and the one way that DuckDB is opened to run them."""

from __future__ import annotations

import glob
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.resources import files
from pathlib import Path
from tempfile import gettempdir
from typing import TYPE_CHECKING, Any, TypeAlias

import duckdb

from uniz_pipeline import machine

if TYPE_CHECKING:
    import polars as pl

Rows: TypeAlias = "pl.DataFrame | list[Path]"
# Shares of the memory. A step also holds frames and arrays, and others may run beside it.
QUESTION_SHARE, STEP_SHARE = 0.8, 0.25
THREAD_BYTES = 250_000_000  # with much less for each thread, DuckDB fails rather than spills
SMALL = 5000  # rows of a frame, for which a query takes less time than opening a database
_SPILL = ContextVar[Path | None]("spill", default=None)
_SHARED = ContextVar[duckdb.DuckDBPyConnection | None]("shared", default=None)


def connect(share: float = QUESTION_SHARE) -> duckdb.DuckDBPyConnection:
    """Open an in-memory database, within a share of the memory. It downloads no extension."""
    limit = int(share * machine.memory())
    threads = max(min(machine.cores(), limit // THREAD_BYTES), 1)
    # DuckDB makes the folder only if it spills, and removes it.
    spill = (_SPILL.get() or Path(gettempdir())) / f"uniz-{uuid.uuid4().hex}"
    return duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "memory_limit": f"{limit}B",
            "threads": threads,
            "temp_directory": str(spill),
        }
    )


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    """Quote a text for the statements that take no parameters: views, ATTACH and COPY."""
    return "'" + text.replace("'", "''") + "'"


def source(name: str) -> str:
    return files(__name__).joinpath(f"{name}.sql").read_text(encoding="utf-8")


def scan(files: Iterable[Path]) -> str:
    """Return a query for all rows of the files, whatever characters their paths hold."""
    paths = ", ".join(literal(glob.escape(str(file))) for file in files)
    return f"SELECT * FROM read_parquet([{paths}], union_by_name=true, hive_partitioning=false)"


@contextmanager
def spilling_to(folder: Path) -> Iterator[None]:
    """Let the queries in this block spill to `folder`, and not to the system's temporary one."""
    token = _SPILL.set(folder)
    try:
        yield
    finally:
        _SPILL.reset(token)


@contextmanager
def one_database() -> Iterator[None]:
    """Let the queries in this block share one database, since each takes 10 ms to open."""
    with _open() as con:
        con.execute("SET enable_external_file_cache = false")  # or it would fill with every file
        token = _SHARED.set(con)
        try:
            yield
        finally:
            _SHARED.reset(token)


def _open() -> duckdb.DuckDBPyConnection:
    return connect(STEP_SHARE)


@cache
def _for_small_frames() -> duckdb.DuckDBPyConnection:
    """Return a database that stays open. It has no threads of its own, and writes nothing."""
    con = _open()
    con.execute("SET threads = 1; SET temp_directory = ''")
    return con


@contextmanager
def over(
    tables: Mapping[str, Rows], database: duckdb.DuckDBPyConnection | None = None
) -> Iterator[duckdb.DuckDBPyConnection]:
    """Yield a connection that shows frames and Parquet files by name, and can spill to disk."""
    shared = database or _SHARED.get()
    with shared.cursor() if shared else _open() as con:
        for name, rows in tables.items():
            if isinstance(rows, list):
                con.execute(f"CREATE TEMP VIEW {identifier(name)} AS {scan(rows)}")
            else:
                con.register(name, rows)
        yield con


def run(name: str, tables: Mapping[str, Rows], **params: Any) -> pl.DataFrame:
    """Run NAME.sql over the given tables."""
    return query(source(name), tables, **params)


def query(text: str, tables: Mapping[str, Rows], **params: Any) -> pl.DataFrame:
    are_small = [not isinstance(rows, list) and len(rows) <= SMALL for rows in tables.values()]
    with over(tables, _for_small_frames() if tables and all(are_small) else None) as con:
        result: pl.DataFrame = con.sql(text, params=params or None).pl()
        return result


def write(path: Path, text: str, tables: Mapping[str, Rows], **params: Any) -> int:
    """Stream a query's rows into a Parquet file, and return how many there are."""
    with over(tables) as con:
        copy = f"COPY ({text}) TO {literal(str(path))} (FORMAT parquet, COMPRESSION zstd)"
        return int(con.execute(copy, params or None).fetchall()[0][0])
