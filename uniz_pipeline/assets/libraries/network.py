"""The co-citation graph, its clusters, and the measures and studies of those."""

from functools import partial

import polars as pl

from uniz_pipeline.assets.execute import REPORTS
from uniz_pipeline.assets.raw import read_options
from uniz_pipeline.assets.space import quality_scores
from uniz_pipeline.assets.step import Context, Files, Result, Step
from uniz_pipeline.graphs.evaluation.metrics import summarise
from uniz_pipeline.libraries import cluster_studies as study
from uniz_pipeline.libraries.cocitation import cocitations
from uniz_pipeline.libraries.work_clusters import cluster_keywords, work_clusters
from uniz_pipeline.project.library_settings import Library
from uniz_pipeline.queries.export import copy
from uniz_pipeline.sql import over
from uniz_pipeline.store.atomic import replacing
from uniz_pipeline.store.manifest import SPACE
from uniz_pipeline.tables.read import read_table, read_values


def network_steps(section: str, library: Library) -> list[Step]:
    return [
        Step(
            section,
            "cocitations",
            "Pairs of works that papers cite together, with their weights.",
            partial(_cocitations, library),
            settings=library.preset,
            inputs=["papers", "works", "citations"],
        ),
        Step(
            section,
            "clusters",
            "Markov clusters of the co-citation graph at one inflation, with five keywords each.",
            partial(_clusters, library),
            settings=library.cluster_memory,
            inputs=["cocitations", "works"],
            kind="numba",
            partitions=[str(inflation) for inflation in library.inflations],
        ),
    ]


def study_steps(section: str, library: Library) -> list[Step]:
    sheet = Files([f"{REPORTS}/{section}/precision_sheet.*"], optional=True)
    return [
        Step(
            section,
            "evaluation",
            "Measures of the topics, and of the clusters against `groups` and a filled-in sheet.",
            partial(_evaluation, library, sheet),
            settings=library.groups and library.groups.model_dump(),
            inputs=[SPACE],
            files=[sheet, *([Files(library.groups.file)] if library.groups else ())],
            views={"metrics": "metrics"},
            kind="numpy",
        ),
        Step(
            section,
            "experiment_tables",
            "The paper's Table 1 and Figure 2, and a sheet of clusters for its precision study.",
            partial(_study, section, library, sheet),
            settings=[library.sheet_sizes, library.seed],
            inputs=[SPACE],
            views={"table_1": "table_1"},
            experiment=True,
        ),
    ]


def _cocitations(library: Library, context: Context) -> Result:
    papers = context.inputs["papers"]
    records = papers.table("papers").filter("is_record")
    links = (
        context.inputs["works"].table("paper_references").join(records, on="paper_id", how="semi")
    )
    citations = context.inputs["citations"].table("citations")
    return Result(
        {"cocitations": cocitations(citations, links, papers.table("stated"), library.preset)}
    )


def _clusters(library: Library, context: Context) -> Result:
    graph, inflation = (
        context.inputs["cocitations"].table("cocitations"),
        float(str(context.partition)),
    )
    clusters, dropped, note = work_clusters(
        graph, inflation, context.threads, library.cluster_memory
    )
    if note:
        context.say(f"{note} The setting is `cluster_memory`.")
    keywords = cluster_keywords(clusters, context.inputs["works"].table("works"))
    largest = keywords.sort("size", "cluster_id", descending=[True, False]).head(20)
    tables = {"clusters": clusters, "cluster_keywords": keywords}
    return Result(
        {
            name: t.select(pl.lit(inflation).alias("inflation"), pl.all())
            for name, t in tables.items()
        },
        metadata={
            "clusters": keywords.height,
            "dropped_mass": dropped,
            "largest": largest.with_columns(pl.col("keywords").list.join(", ")),
        },
    )


def _filled_in(sheet: Files, context: Context) -> pl.DataFrame:
    columns = {name: name for name in ("inflation", "cluster_id", "work_id", "related")}
    table = read_table(sheet.find(context.root), columns, root=context.root, optional=["related"])
    return table.rows.drop_nulls("related")


def _evaluation(library: Library, sheet: Files, context: Context) -> Result:
    space = context.inputs[SPACE]
    clusters = space.table("clusters")
    metrics = [
        summarise("UniZ", [quality_scores(space)]),
        study.sheet_scores(_filled_in(sheet, context), clusters),
    ]
    if source := library.groups:
        files = Files(source.file).find(context.root)
        groups = read_values(
            files, root=context.root, columns=source.columns, options=read_options(source)
        )
        metrics.append(study.grouping_scores(clusters, space.table("works"), groups.rows))
    table = pl.concat(metrics)
    return Result(
        {"metrics": table}, metadata={"metrics": table.select("task", "model", "metric", "value")}
    )


def _study(section: str, library: Library, sheet: Files, context: Context) -> Result:
    space = context.inputs[SPACE]
    clusters, path = (
        space.table("clusters"),
        context.root / REPORTS / section / "precision_sheet.csv",
    )
    note = f"Put yes or no under `related` in {path}, and run again to score it."
    if _filled_in(sheet, context).height:
        note = f"The sheet in {path.parent} has judgements, so it is kept. Move it to get another."
    else:
        keywords, works = space.table("cluster_keywords"), space.table("works")
        rows = study.precision_sheet(clusters, keywords, works, library.sheet_sizes, library.seed)
        access = context.warehouse.access(section)
        with over({"sheet": rows}) as con, replacing(path, access=access) as partial_file:
            copy(con, "FROM sheet", partial_file, "csv")
    table = study.table_1(clusters)
    return Result(
        {"table_1": table},
        info={"note": note},
        metadata={"table_1": table, "figure_2": study.figure_2(clusters)},
    )
