"""A graph's files as raw tables: edges, names, labels, a bibliography, an outside matrix."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Literal

import polars as pl

from uniz_pipeline.assets.shrink import GUARD, guard
from uniz_pipeline.assets.step import Check, Context, Files, Result, Step
from uniz_pipeline.graphs.bibliographies import read_bibliography
from uniz_pipeline.project.graph_settings import Bibliography, Edges, Graph, Section
from uniz_pipeline.project.values import FileFormat, Source
from uniz_pipeline.store.digests import digests
from uniz_pipeline.tables.read import ReadOptions, Table, read_edges, read_matrix, read_values
from uniz_pipeline.tables.rejects import REJECTS
from uniz_pipeline.topics.segment import EDGES
from uniz_pipeline.topics.topic_space import NAMES

Normalise = Callable[[pl.Series], pl.Series]
FEW_REJECTS = {"few_rejects": "Unusable rows are at most the share that `max_rejected` allows."}
BIBLIOGRAPHY_TABLES = ("papers", "authors", "venues", "paper_authors", "paper_venues", "citations")


def _raw_step(
    section: str,
    limits: Section,
    name: str,
    description: str,
    read: Callable[[Context], Result],
    settings: object,
    files: list[Files],
    views: Mapping[str, str],
) -> Step:
    def compute(context: Context) -> Result:
        result = read(context)
        kept, rejects = next(iter(result.tables.values())), result.tables["rejects"]
        result.metadata["rejected_rows"] = rejects.height
        result.checks.append(reject_check(rejects, kept.height, section, limits.max_rejected))
        found = digests(context.root, [path for f in files for path in f.find(context.root)])
        optional = any(each.optional for each in files)
        # Rows that were rejected have not gone, and have their own check.
        size = kept.height + rejects.height * result.checks[-1].broken
        guard(result, context, name, size, "rows", found, limits.max_shrink, optional=optional)
        return result

    return Step(
        section,
        name,
        description,
        compute,
        [settings, limits.max_rejected],
        files=files,
        views={**views, "rejects": "rejects"},
        checks=FEW_REJECTS | GUARD,
    )


def raw_steps(section: str, graph: Graph) -> list[Step]:
    step = partial(_raw_step, section, graph)
    steps = []
    if source := graph.bibliography:
        steps.append(
            step(
                "bibliography",
                f"Papers, authors, venues and citations, read from {source.format} records.",
                partial(_bibliography, source),
                source.model_dump(),
                [Files(source.file)],
                {table: table for table in BIBLIOGRAPHY_TABLES},
            )
        )
    for name, edges in graph.edges.items():
        if edges.file:
            steps.append(
                step(
                    f"raw_{name}",
                    f"Every usable row of the {name} files, with its file and line.",
                    partial(_edges, edges),
                    edges.model_dump(include={*Source.model_fields, "weight", "text"}),
                    [Files(edges.file, edges.optional)],
                    {"rows": f"raw_{name}"},
                )
            )
    names, labels = graph.sources("names"), graph.sources("labels")
    return steps + values_steps(section, graph, names, labels, graph.matrix)


def values_steps(
    section: str,
    settings: Section,
    names: dict[str, Source],
    labels: dict[str, Source] | None = None,
    matrix: dict[str, Source] | None = None,
    normalise: Normalise | None = None,
) -> list[Step]:
    """A step for each kind of file that says something of single entities.

    `normalise` gives the ids in `names` the spelling that the edges have.
    """
    steps, step = [], partial(_raw_step, section, settings)
    by_type: list[tuple[str, str, dict[str, Source] | None, Callable[..., Result]]] = [
        (
            "names",
            "The names under which entities are shown.",
            names,
            partial(_names, normalise=normalise),
        ),
        ("labels", "Known classes, used only to evaluate.", labels, _labels),
        ("outside_matrix", "Topic counts from another model.", matrix, _matrix),
    ]
    for name, description, sources, read in by_type:
        if sources:
            given = {entity_type: s.model_dump() for entity_type, s in sources.items()}
            files = [Files(s.file, s.optional) for s in sources.values()]
            steps.append(
                step(name, description, partial(read, sources), given, files, {"rows": name})
            )
    return steps


def read_options(source: FileFormat) -> ReadOptions:
    return ReadOptions(source.encoding, source.separator, source.sheet, source.decimal)


def reject_check(rejects: pl.DataFrame, kept: int, section: str, limit: float) -> Check:
    """Count the rejects aloud, and stop on too many."""
    unusable = rejects.filter(~pl.col("reason").str.starts_with("header")).height
    total = unusable + kept
    message = "No row was rejected."
    if rejects.height:
        file, line, reason = rejects.row(0)
        place = file if line is None else f"{file}, line {line}"
        message = (
            f"Rejected {rejects.height:,} of {total + rejects.height - unusable:,} rows. The first "
            f"is {place}: {reason.rstrip('.')}. All are in {section}.rejects."
        )
    broken = unusable > limit * total
    if broken:
        message += f" That is over {limit * 100:g}%: correct the rows, or raise `max_rejected`."
    return Check("few_rejects", rejects.is_empty(), message, broken)


def _edges(edges: Edges, context: Context) -> Result:
    files = Files(edges.file, edges.optional).find(context.root)
    if not files:
        return Result({"rows": pl.DataFrame(schema=EDGES), "rejects": pl.DataFrame(schema=REJECTS)})
    table = read_edges(
        files,
        root=context.root,
        columns=edges.columns,
        weight=edges.weight,
        text=edges.text,
        options=read_options(edges),
    )
    return Result({"rows": table.rows, "rejects": table.rejects})


def _bibliography(source: Bibliography, context: Context) -> Result:
    read = read_bibliography(
        Files(source.file).find(context.root),
        root=context.root,
        format=source.format,
        venues=source.venues,
        years=source.years,
        encoding=source.encoding,
        progress=lambda records: context.progress(f"{records:,} records read"),
    )
    return Result({table: getattr(read, table) for table in (*BIBLIOGRAPHY_TABLES, "rejects")})


def _by_type(
    kind: Literal["name", "label", "row"],
    sources: Mapping[str, Source],
    context: Context,
    read: Callable[..., Table],
) -> Result:
    """One row an entity. A later row that says something else about it is rejected."""
    rows, rejects = [], [pl.DataFrame(schema=REJECTS)]
    for entity_type, source in sources.items():
        if files := Files(source.file, source.optional).find(context.root):
            table = read(files, source)
            distinct = table.rows.unique(["id", "value"], keep="first", maintain_order=True)
            first = pl.col("id").is_first_distinct()
            kept = distinct.filter(first)
            rows.append(kept.select(entity_type=pl.lit(entity_type), entity_id="id", value="value"))
            reason = pl.lit(f"its id already has another {kind}")
            rejects += [
                table.rejects,
                distinct.filter(~first).select("file", "line", reason=reason),
            ]
    found = pl.concat(rows) if rows else pl.DataFrame(schema=NAMES)
    return Result({"rows": found, "rejects": pl.concat(rejects)})


def _values(
    kind: Literal["name", "label"],
    sources: Mapping[str, Source],
    context: Context,
    normalise: Normalise | None = None,
) -> Result:
    def read(files: list[Path], source: Source) -> Table:
        options = read_options(source)
        table = read_values(files, root=context.root, columns=source.columns, options=options)
        if normalise is None:
            return table
        rows = table.rows.with_columns(written="id", id=normalise(table.rows["id"])).drop_nulls(
            "id"
        )
        # Several spellings of one page may each have a name, and that is no fault of the file's.
        is_other_spelling = pl.col("written") != pl.col("written").first().over("id")
        return Table(rows.filter(~is_other_spelling).drop("written"), table.rejects)

    return _by_type(kind, sources, context, read)


_names, _labels = partial(_values, "name"), partial(_values, "label")


def _matrix(sources: Mapping[str, Source], context: Context) -> Result:
    def read(files: list[Path], source: Source) -> Table:
        table = read_matrix(files, root=context.root, options=read_options(source))
        return Table(table.rows.rename({"topics": "value"}), table.rejects)

    return _by_type("row", sources, context, read)
