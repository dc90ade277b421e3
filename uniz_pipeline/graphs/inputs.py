"""A graph's files as raw tables: edges, names, labels, a bibliography, an outside matrix."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from uniz_pipeline.findings import Finding
from uniz_pipeline.graphs.bibliographies import read_bibliography
from uniz_pipeline.graphs.guards import check_input_loss, check_rejects
from uniz_pipeline.project.graph_settings import Bibliography, Edges, Graph, Section
from uniz_pipeline.project.values import Input, TableSource
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.sources.location import Location
from uniz_pipeline.store.versions import Content, Stored
from uniz_pipeline.tables.read import Table, read_edges, read_matrix, read_values
from uniz_pipeline.tables.rejects import REJECTS
from uniz_pipeline.topics.segment import EDGES, KEY
from uniz_pipeline.topics.topic_space import NAMES

BIBLIOGRAPHY_TABLES = ("papers", "authors", "venues", "paper_authors", "paper_venues", "citations")
EDGE_READING = {*TableSource.model_fields, "weight", "split", "text"}
Tables = dict[str, pl.DataFrame]
Work = Workspace[Section]


@dataclass(frozen=True)
class InputFiles:
    """Sources that are read together into the raw tables called `name`."""

    name: str
    description: str
    sources: Sequence[Input]
    settings: dict[str, Any]  # which of the section's settings say how, as pydantic's `include`
    read_tables: Callable[[Work], Tables]

    @property
    def locations(self) -> list[Location]:
        return [source.location for source in self.sources]

    def read(self, work: Work, last: Stored | None) -> tuple[Content, list[Finding]]:
        """Read the files, and check their rejects and what has gone since the `last` version."""
        tables = self.read_tables(work)
        kept, rejects = next(iter(tables.values())).height, tables["rejects"]
        few_rejects = check_rejects(rejects, kept, work.section, work.settings.max_rejected)
        # Rows that were rejected have not gone, and have their own check.
        size = kept + rejects.height * few_rejects.blocks
        files = dict(part for each in self.locations for part in work.fetch(each, optional=True))
        held = {"size": size, "files": files}
        optional = any(isinstance(each, TableSource) and each.optional for each in self.sources)
        views = {table: self.name if table == "rows" else table for table in tables}
        loss = check_input_loss(work, last, held, "rows", optional)
        # A server's rows may have changed since the run looked at their version.
        origin = None if all(each.is_local_files for each in self.locations) else files
        return Content(tables, info={"held": held}, views=views, origin=origin), [few_rejects, loss]


def files_of(work: Work, source: Input) -> list[Path]:
    """Return a source as local files. There may be none only if it is `optional`."""
    optional = isinstance(source, TableSource) and source.optional
    return list(work.fetch(source.location, optional).values())


def graph_inputs(graph: Graph) -> Iterator[InputFiles]:
    if source := graph.bibliography:
        about = f"Papers, authors, venues and citations, read from {source.format} records."
        read = partial(_read_bibliography, source)
        yield InputFiles("bibliography", about, [source], {"bibliography": True}, read)
    for name, edges in graph.edges.items():
        if edges.is_given:
            about = f"Every usable row of {name}, with its file and line."
            settings = {"edges": {name: EDGE_READING}}
            yield InputFiles(f"raw_{name}", about, [edges], settings, partial(_read_edges, edges))
    if names := graph.sources("names"):
        yield names_input(names, {"entities": {each: {"names"} for each in names}})
    if labels := graph.sources("labels"):
        about, by_type = "Known classes, used only to evaluate.", {t: {"labels"} for t in labels}
        read = partial(_read_by_type, "label", labels, read_pairs)
        yield InputFiles("labels", about, [*labels.values()], {"entities": by_type}, read)
    if matrix := graph.matrix:
        about = "Topic counts from another model."
        read = partial(_read_by_type, "row", matrix, _read_matrix)
        yield InputFiles("outside_matrix", about, [*matrix.values()], {"matrix": True}, read)


def names_input(
    sources: Mapping[str, TableSource],
    settings: dict[str, Any],
    normalise: Callable[[pl.Series], pl.Series] | None = None,
) -> InputFiles:
    """Return the input of names by entity type. `normalise` spells ids as the edges do."""

    def read_names(work: Work, source: TableSource) -> Table:
        table = read_pairs(work, source)
        if normalise is None:
            return table
        rows = table.rows.with_columns(written="id", id=normalise(table.rows["id"]))
        # Several spellings of one page may each have a name, and that is no fault of the file's.
        is_first_spelling = pl.col("written") == pl.col("written").first().over("id")
        return Table(rows.drop_nulls("id").filter(is_first_spelling).drop("written"), table.rejects)

    read = partial(_read_by_type, "name", sources, read_names)
    about = "The names under which entities are shown."
    return InputFiles("names", about, [*sources.values()], settings, read)


def load_names(inputs: Iterable[Stored]) -> pl.DataFrame:
    """Return the entities' names: from files of names, and else a catalogue or bibliography."""
    names = [pl.DataFrame(schema=NAMES)]
    for stored in sorted(inputs, key=lambda stored: stored.name != "names"):
        if stored.name == "names":
            names.append(stored.table("rows"))
            continue
        if stored.name == "catalogue":
            pages = stored.table("rows").drop_nulls("name")
            names.append(pages.select(entity_type=pl.lit("page"), entity_id="page", value="name"))
            continue
        for kind, column in (("paper", "title"), ("author", "name"), ("venue", "name")):
            table = stored.table(f"{kind}s")
            names.append(
                table.select(entity_type=pl.lit(kind), entity_id=f"{kind}_id", value=column)
            )
    return pl.concat(names).unique(KEY, keep="first")


def _read_edges(edges: Edges, work: Work) -> Tables:
    files = files_of(work, edges)
    if not files:
        return {"rows": pl.DataFrame(schema=EDGES), "rejects": pl.DataFrame(schema=REJECTS)}
    table = read_edges(
        files,
        root=work.root,
        columns=edges.columns,
        weight=edges.weight,
        split=edges.split,
        text=edges.text,
        options=edges.read_options,
    )
    return {"rows": table.rows, "rejects": table.rejects}


def _read_bibliography(source: Bibliography, work: Work) -> Tables:
    read = read_bibliography(
        files_of(work, source),
        root=work.root,
        format=source.format,
        venues=source.venues,
        years=source.years,
        encoding=source.encoding,
        scratch=work.scratch,
        progress=lambda records: work.progress(f"{records:,} records read"),
    )
    return {table: getattr(read, table) for table in (*BIBLIOGRAPHY_TABLES, "rejects")}


def _read_by_type(
    what: str,
    sources: Mapping[str, TableSource],
    read: Callable[[Work, TableSource], Table],
    work: Work,
) -> Tables:
    """Read one row an entity. A later row that says something else about it is rejected."""
    rows, rejects = [], [pl.DataFrame(schema=REJECTS)]
    for entity_type, source in sources.items():
        if files_of(work, source):
            table = read(work, source)
            distinct = table.rows.unique(["id", "value"], keep="first", maintain_order=True)
            first = pl.col("id").is_first_distinct()
            kept, repeats = distinct.filter(first), distinct.filter(~first)
            rows.append(kept.select(entity_type=pl.lit(entity_type), entity_id="id", value="value"))
            reason = pl.lit(f"its id already has another {what}")
            rejects += [table.rejects, repeats.select("file", "line", reason=reason)]
    found = pl.concat(rows) if rows else pl.DataFrame(schema=NAMES)
    return {"rows": found, "rejects": pl.concat(rejects)}


def read_pairs(work: Work, source: TableSource) -> Table:
    """Read files of an id and a value, such as a name or a label."""
    files = files_of(work, source)
    return read_values(files, root=work.root, columns=source.columns, options=source.read_options)


def _read_matrix(work: Work, source: TableSource) -> Table:
    files = files_of(work, source)
    table = read_matrix(files, root=work.root, options=source.read_options)
    return Table(table.rows.rename({"topics": "value"}), table.rejects)
