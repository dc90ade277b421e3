"""Write a section's tables to files that need no project, or a library for other programs."""

from pathlib import Path

from duckdb import DuckDBPyConnection

from uniz_pipeline import sql
from uniz_pipeline.errors import UniZError, suggest
from uniz_pipeline.project.loading import load_project
from uniz_pipeline.project.yaml_file import FILE
from uniz_pipeline.queries.published_section import PublishedSection
from uniz_pipeline.store.access import Access
from uniz_pipeline.store.atomic import replacing
from uniz_pipeline.store.warehouse import VERSIONED
from uniz_pipeline.tables.files import is_own_file, present_files, would_match
from uniz_pipeline.tables.writing import copy

OF_LIBRARIES = {"bib": "bibtex", "gexf": "gexf", "json": "vosviewer"}  # by their endings
ENDINGS = {"parquet": "parquet", "csv": "csv", "duckdb": "duckdb", "db": "duckdb", **OF_LIBRARIES}
FORMATS = ENDINGS | {format: format for format in ENDINGS.values()}
TABLES = (
    *("entity_topics", "topics", "edges", "metrics"),
    *("recommendations", "neighbours", "topic_trends", "nightly_scores"),
    *("papers", "works", "paper_references", "citations", "algorithms", "cocitations", "clusters"),
    *("methods", "work_aliases", "paper_health"),
)


def export(
    root: Path,
    section: PublishedSection,
    path: Path,
    format: str | None,
    force: bool,
    min_citations: int = 0,
) -> list[Path]:
    """Write the vectors to FILE.parquet or FILE.csv, or all tables to a DuckDB file or folder.

    FILE.bib takes a library's works, and FILE.gexf or FILE.json its co-citation network.
    """
    format, is_one_file = _format(path, format)
    if format in OF_LIBRARIES.values() and section.kind != "library":
        raise UniZError(f"{section.name} is not a library, so it cannot be written as {format}.")
    if min_citations and format not in OF_LIBRARIES.values():
        raise UniZError("`min_citations` is for a library's .bib, .gexf or .json file.")
    with sql.connect() as con:
        section.create_views(con)
        for report in ("metrics", "nightly_scores"):
            if stored := section.report_files(report):
                con.execute(f"CREATE OR REPLACE VIEW {report} AS {sql.scan(stored)}")
        views = {view for (view,) in con.sql("SELECT view_name FROM duckdb_views()").fetchall()}
        version = f", {sql.literal(section.version)} AS version"
        tables = {t: f"SELECT *{version * (t in VERSIONED)} FROM {t}" for t in TABLES if t in views}
        files = {TABLES[0]: path} if is_one_file else {t: path / f"{t}.{format}" for t in tables}
        patterns = _check_targets(root, list(files.values()), force)
        inputs = present_files(root, patterns.get(section.name, ()))
        # Only those who can read both the results and their inputs may read an export.
        access = Access.of([section.stored.path("entity_topics"), *inputs], path.parent)
        for table, file in files.items():
            with replacing(file, access=access) as partial:
                if format == "duckdb":
                    _write_database(con, section.name, tables, partial)
                elif format in OF_LIBRARIES.values():
                    _write_library(con, format, partial, root, file.parent, min_citations)
                else:
                    copy(con, tables[table], partial, format)
    return list(files.values())


def _format(path: Path, format: str | None) -> tuple[str, bool]:
    """Return the format to write, and whether `path` names one file rather than a folder."""
    ending = "" if path.is_dir() else path.suffix.lower().lstrip(".")
    if ending[:1].isalpha() and ending not in ENDINGS:
        raise UniZError(
            f"UniZ does not write .{ending} files. Name a .parquet, .csv or .duckdb file, a "
            "folder, or for a library a .bib, .gexf or .json file. A folder with such a name "
            "must exist already."
        )
    suffix = ENDINGS.get(ending)
    format = format or suffix or "parquet"
    if format not in FORMATS:
        raise UniZError(f"Unknown format {format}. {suggest(format, FORMATS)}")
    format = FORMATS[format]
    if suffix not in (None, format):
        raise UniZError(f"{path.name} is no name for a {format} file.")
    if format in OF_LIBRARIES.values() and path.is_dir():
        raise UniZError(f"{path} is a folder. Name a file, since {format} is written as one.")
    return format, suffix is not None or format not in ("parquet", "csv")


def _check_targets(root: Path, files: list[Path], force: bool) -> dict[str, list[str]]:
    """Refuse to write over data, or where a run would read it. Return each section's patterns."""
    try:
        sections, problem = load_project(root).settings.sections, None
    except UniZError as error:  # a store that is served without uniz.yaml has no inputs
        sections, problem = {}, error if (root / FILE).exists() else None
    for file in files:
        if is_own_file(file, root):
            raise UniZError(f"{file} belongs to the warehouse. Export somewhere else.")
        for name, section in sections.items():
            inputs = present_files(root, section.patterns) if file.exists() else []
            if file.resolve() in map(Path.resolve, inputs):
                raise UniZError(f"{file} is an input of {name}. Export somewhere else.")
            for pattern in (p for p in section.patterns if would_match(file, root, p)):
                raise UniZError(
                    f"{file} matches {pattern!r}, so the next run would read it as an input of "
                    f"{name}. Export somewhere else."
                )
        if file.exists() and not force:
            raise UniZError(f"{file} exists. Choose another path, or replace it with --force.")
        if file.exists() and problem:
            raise UniZError(f"{problem} Until it is mended, {file} might be an input.")
    return {name: section.patterns for name, section in sections.items()}


def _write_library(
    con: DuckDBPyConnection, format: str, path: Path, root: Path, folder: Path, min_citations: int
) -> None:
    from uniz_pipeline.queries import bibtex_export, network_export  # slow to import

    if format == "bibtex":
        bibtex_export.write_bibtex(con, path, root, folder, min_citations)
    elif format == "gexf":
        network_export.write_gexf(con, path, min_citations)
    else:
        network_export.write_vosviewer(con, path, min_citations)


def _write_database(con: DuckDBPyConnection, name: str, tables: dict[str, str], path: Path) -> None:
    con.execute(f"ATTACH {sql.literal(str(path))} AS copy (STORAGE_VERSION 'v1.0.0')")
    con.execute(f"CREATE SCHEMA copy.{sql.identifier(name)}")
    for table, query in tables.items():
        con.execute(f"CREATE TABLE copy.{sql.identifier(name)}.{table} AS {query}")
    con.execute("DETACH copy")
