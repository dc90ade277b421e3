"""Read-only connections to PostgreSQL, SQLite and DuckDB, and where their SQL differs.

A connection reads one snapshot, so all its statements see the same rows.
"""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from uniz_pipeline import sql
from uniz_pipeline.errors import InputError
from uniz_pipeline.sources.files import file_system
from uniz_pipeline.sources.location import Location, database_file, scheme_of
from uniz_pipeline.tables.files import present_files

BATCH_ROWS = 100_000
CONNECT_SECONDS = 20


class Database:
    """A connection that gives Arrow batches. This class has the SQL of PostgreSQL."""

    def __init__(self, cursor: Any) -> None:
        self._cursor = cursor

    def read(self, statement: str) -> pa.RecordBatchReader:
        self._cursor.execute(statement)
        return self._cursor.fetch_record_batch()

    def checksum(self, columns: Sequence[str]) -> str:
        """Return an aggregate of rows that does not depend on their order."""
        return f"sum(hashtextextended(CAST(ROW({', '.join(columns)}) AS text), 0))"

    def as_cell(self, column: str, kind: pa.DataType) -> str:
        """Return a column as a type that the table reader takes, with 7.00 as the id 7."""
        text = f"CAST({column} AS text)"
        if pa.types.is_floating(kind):
            return column
        if pa.types.is_decimal(kind) or getattr(kind, "type_name", "") == "numeric":
            return f"regexp_replace({text}, '[.]0+$', '')"
        is_list = pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind)
        return f"CAST({column} AS text[])" if is_list else text


class DuckDB(Database):
    def read(self, statement: str) -> pa.RecordBatchReader:
        return self._cursor.sql(statement).to_arrow_reader(BATCH_ROWS)

    def checksum(self, columns: Sequence[str]) -> str:
        return f"sum(hash(ROW({', '.join(columns)})))"


class SQLite(Database):
    """Any column of SQLite's may hold any type, so every one is read as text."""

    def read(self, statement: str) -> pa.RecordBatchReader:
        cursor = self._cursor.execute(statement)
        schema = pa.schema((column[0], pa.string()) for column in cursor.description)
        batches = (
            pa.record_batch(list(map(list, zip(*rows, strict=True))), schema=schema)
            for rows in iter(lambda: cursor.fetchmany(BATCH_ROWS), [])
        )
        return pa.RecordBatchReader.from_batches(schema, batches)

    def checksum(self, columns: Sequence[str]) -> str:
        return f"checksum({', '.join(columns)})"

    def as_cell(self, column: str, kind: pa.DataType) -> str:
        whole = f"CAST({column} AS integer)"
        return (
            f"CAST(CASE WHEN typeof({column}) = 'real' AND {column} = {whole} THEN {whole} "
            f"WHEN typeof({column}) = 'blob' THEN lower(hex({column})) ELSE {column} END AS text)"
        )


class _Checksum:
    """The aggregate that SQLite lacks."""

    total = 0

    def step(self, *row: object) -> None:
        self.total += int.from_bytes(hashlib.blake2b(repr(row).encode(), digest_size=8).digest())

    def finalize(self) -> str:
        return str(self.total)


@contextmanager
def connect(root: Path, location: Location, address: str | None) -> Iterator[Database]:
    """Open the database at `address`, which is the location's with its variables filled in."""
    zone = sql.literal(location.days.timezone if location.days else "UTC")
    if address and scheme_of(address) in ("postgresql", "postgres"):
        with _postgres(address) as connection, connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            cursor.execute(f"SET LOCAL TIME ZONE {zone}")
            cursor.execute("SET LOCAL DateStyle = ISO")
            yield Database(cursor)
        return
    path = _file(root, address) if address else None
    if path and _is_sqlite(path):
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as lite:
            lite.create_aggregate("checksum", -1, _Checksum)  # type: ignore[arg-type]
            lite.execute("BEGIN")
            yield SQLite(lite)
        return
    with sql.connect(sql.STEP_SHARE) as duck:
        duck.execute(f"SET TimeZone = {zone}")
        if path:
            duck.execute(f"ATTACH {sql.literal(str(path))} AS source (READ_ONLY); USE source")
        for url in {scheme_of(url): url for url in location.urls}.values():
            duck.register_filesystem(file_system(url))
        yield DuckDB(duck)


def _postgres(address: str) -> Any:
    try:
        from adbc_driver_postgresql import dbapi
    except ImportError:
        raise InputError('this needs a driver. Run pip install ".[postgres]" in a clone.') from None
    url = "postgresql://" + address.partition("://")[2]
    if "connect_timeout=" not in url:  # libpq would wait for ever
        url += f"{'&' if '?' in url else '?'}connect_timeout={CONNECT_SECONDS}"
    return dbapi.connect(url)


def _file(root: Path, address: str) -> Path:
    if (name := database_file(address)) is None:
        raise InputError("`database` is a postgresql:// URL, or a file of SQLite or DuckDB.")
    if len(paths := present_files(root, [name])) != 1:
        raise InputError("there is no such file. `database` is a path, or a postgresql:// URL.")
    return paths[0].absolute()


def _is_sqlite(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(15) == b"SQLite format 3"
