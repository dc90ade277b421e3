"""Compute a library's stored metrics, and write the sheet on which its user judges clusters."""

import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.graphs.evaluation.metrics import dated, summarise
from uniz_pipeline.graphs.evaluation.quality import quality_scores
from uniz_pipeline.graphs.graph_ranker import ranker_metrics
from uniz_pipeline.graphs.inputs import read_pairs
from uniz_pipeline.libraries.cluster_studies import grouping_scores, precision_sheet, sheet_scores
from uniz_pipeline.project.library_settings import Library
from uniz_pipeline.project.workspace import REPORTS, Workspace
from uniz_pipeline.store.atomic import replacing
from uniz_pipeline.store.versions import Stored
from uniz_pipeline.tables.read import read_table
from uniz_pipeline.tables.writing import copy


def sheet_pattern(section: str) -> str:
    """Return the glob for the sheet, which the user may have saved in any format of tables."""
    return f"{REPORTS}/{section}/precision_sheet.*"


def library_metrics(work: Workspace[Library], space: Stored) -> pl.DataFrame:
    """Measure the topics, and the clusters against `groups` and a filled-in sheet."""
    clusters = space.table("clusters")
    metrics = [
        summarise("UniZ", [quality_scores(space)]),
        ranker_metrics(space),
        sheet_scores(_judgements(work), clusters),
    ]
    if source := work.settings.groups:
        groups = read_pairs(work, source).rows
        metrics.append(grouping_scores(clusters, space.table("works"), groups))
    return dated(pl.concat(metrics))


def write_sheet(work: Workspace[Library], space: Stored) -> str:
    """Write a sheet of clusters to judge, unless one has been begun. Return what to do next."""
    path, library = (work.root / sheet_pattern(work.section)).with_suffix(".csv"), work.settings
    if _judgements(work).height:
        return f"The sheet in {path.parent} has judgements, so it is kept. Move it to get another."
    clusters, keywords, works = map(space.table, ("clusters", "cluster_keywords", "works"))
    rows = precision_sheet(clusters, keywords, works, library.sheet_sizes, library.seed)
    access = work.warehouse.access(work.section)
    with sql.over({"sheet": rows}) as con, replacing(path, access=access) as partial:
        copy(con, "FROM sheet", partial, "csv")
    return f"Put yes or no under `related` in {path}, and run again to score it."


def _judgements(work: Workspace[Library]) -> pl.DataFrame:
    columns = {name: name for name in ("inflation", "cluster_id", "work_id", "related")}
    files = work.files([sheet_pattern(work.section)], optional=True)
    table = read_table(files, columns, root=work.root, optional=["related"])
    return table.rows.drop_nulls("related")
