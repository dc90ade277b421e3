"""A published space's tables as every question and export sees them: without what is private."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import duckdb

from uniz_pipeline.sql import identifier, literal, scan
from uniz_pipeline.store.warehouse import Stored


def create_views(
    con: duckdb.DuckDBPyConnection, stored: Stored, changed: Mapping[str, str], hides: bool
) -> None:
    """`changed` has the queries that take the place of some stored tables."""
    files: dict[str, list[Path]] = defaultdict(list)
    for table in stored.entry.tables:
        files[stored.entry.views.get(table, table)].append(stored.path(table))
    queries = {view: scan(paths) for view, paths in files.items()} | dict(changed)
    if hides:
        hidden = (
            f"SELECT entity_id FROM ({queries['entity_topics']}) WHERE NOT shown AND entity_type"
        )
        queries["edges"] = " UNION ALL ".join(
            f"({scan([stored.path(f'edges_{name}')])} "
            f"WHERE reader NOT IN ({hidden} = {literal(reader)}) "
            f"AND writer NOT IN ({hidden} = {literal(writer)}))"
            for name, (reader, writer) in stored.info["segments"].items()
        )
        queries["entity_topics"] = f"FROM ({queries['entity_topics']}) WHERE shown"
    for view, query in queries.items():
        con.execute(f"CREATE VIEW {identifier(view)} AS {query}")
