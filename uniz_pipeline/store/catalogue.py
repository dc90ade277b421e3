"""warehouse.duckdb: a file of views over the current Parquet files, replaced as a whole."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from uniz_pipeline.sql import connect, identifier, literal, scan
from uniz_pipeline.store.manifest import Entry


def write_catalogue(path: Path, entries: Iterable[Entry], data: Path) -> None:
    """Tables that several assets publish under one name, such as rejects, become one view."""
    views: dict[tuple[str, str], list[Path]] = defaultdict(list)
    for entry in entries:
        for table, view in entry.views.items():
            file = data / entry.folder / f"{table}.parquet"
            if file.exists():  # a deleted file must not keep its own rebuild from committing
                views[entry.section, view].append(file)
    with connect() as con:
        # The oldest storage format, so that older clients open it too.
        con.execute(f"ATTACH {literal(str(path))} AS new (STORAGE_VERSION 'v1.0.0')")
        con.execute("USE new; BEGIN")
        for (section, view), files in views.items():
            schema = identifier(section)
            con.execute(f"CREATE SCHEMA IF NOT EXISTS new.{schema}")
            con.execute(f"CREATE VIEW new.{schema}.{identifier(view)} AS {scan(files)}")
        con.execute("COMMIT")
