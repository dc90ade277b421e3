"""warehouse.duckdb: a file of views over the current Parquet files, replaced as a whole."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import duckdb

from uniz_pipeline.sql import connect, identifier, literal, scan
from uniz_pipeline.store.access import is_readable
from uniz_pipeline.store.manifest import Entry


def write_catalogue(path: Path, entries: Iterable[Entry], data: Path) -> None:
    with connect() as con:
        # The oldest storage format, so that older clients open it too.
        con.execute(f"ATTACH {literal(str(path))} AS new (STORAGE_VERSION 'v1.0.0')")
        con.execute("USE new; BEGIN")
        create_catalogue(con, "new", entries, data)
        con.execute("COMMIT")


def create_catalogue(
    con: duckdb.DuckDBPyConnection, database: str, entries: Iterable[Entry], data: Path
) -> None:
    """Create the views. Tables that several assets publish under one name become one view."""
    views: dict[tuple[str, str], list[Path]] = defaultdict(list)
    for entry in entries:
        for table, view in entry.views.items():
            file = data / entry.folder / f"{table}.parquet"
            # A deleted file must not keep its own rebuild from committing, nor one that is
            # private to another account keep this one from the other sections.
            if is_readable(file):
                views[entry.section, view].append(file)
    for (section, view), files in views.items():
        schema = f"{database}.{identifier(section)}"
        con.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
        con.execute(f"CREATE VIEW {schema}.{identifier(view)} AS {scan(files)}")
