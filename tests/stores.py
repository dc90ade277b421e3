"""Looking into a project's store from outside."""

import duckdb
import polars as pl

from uniz_pipeline import open_project
from uniz_pipeline.resources.instance import open_instance
from uniz_pipeline.store.warehouse import Warehouse

TABLES = ("entity_topics", "topics", "edges", "recommendations", "algorithms", "clusters")


def answers(root):
    """What the one section publishes."""
    project = open_project(root)
    (name,) = project.names()
    views = {row["view_name"] for row in project.sql("FROM duckdb_views()")}
    found = {
        table: [tuple(row.values()) for row in project.sql(f"FROM {name}.{table} ORDER BY ALL")]
        for table in TABLES
        if table in views
    }
    if "algorithms" in found:
        found["search"] = project.search(name, "shortest paths")
    return found


def stock_client_rows(root):
    with duckdb.connect(root / "warehouse.duckdb", read_only=True) as con:
        where = "SELECT schema_name FROM duckdb_views() WHERE view_name = 'entity_topics'"
        return con.sql(
            f"FROM {con.sql(where).fetchall()[0][0]}.entity_topics ORDER BY ALL"
        ).fetchall()


def assert_tidy(root):
    """No temporary file is left, and no run is taken to be going on."""
    assert [*root.rglob("*.partial*"), *root.rglob("scratch-*"), *root.rglob("running/*")] == []
    with open_instance(root / ".uniz") as instance:
        assert [run.status for run in instance.get_runs() if not run.is_finished] == []


def holding(root, text):
    """The current tables, and other files of the store, in which a text occurs."""
    found = []
    for key, stored in Warehouse(root).snapshot().items():
        for file in (path for path in stored.folder.rglob("*") if path.is_file()):
            content = file.read_bytes()
            if file.suffix == ".parquet":
                content = str(pl.read_parquet(content).rows()).encode()
            if text.encode() in content:
                found.append(f"{key}: {file.name}")
    return found


def everything_on_disk(root):
    """All that a log's project stores, apart from the user's own files in logs/."""
    files = [p for p in root.rglob("*") if p.is_file() and p.parent.name != "logs"]
    return str(
        [
            pl.read_parquet(p, glob=False).rows() if p.suffix == ".parquet" else p.read_bytes()
            for p in files
        ]
    )
