"""A log's stored evaluation, and the paper's figures as measured on it."""

from functools import partial
from itertools import product

import polars as pl

from uniz_pipeline import code_versions as code
from uniz_pipeline.graphs.evaluation.metrics import dated, summarise
from uniz_pipeline.graphs.evaluation.quality import quality_scores
from uniz_pipeline.logs.evaluation.compare import evaluate
from uniz_pipeline.logs.evaluation.figures import FIGURES, NOTE, figure_metrics, figure_table
from uniz_pipeline.logs.evaluation.splits import Sample, sample
from uniz_pipeline.logs.evaluation.studies import study
from uniz_pipeline.logs.window import load_log
from uniz_pipeline.project.log_settings import LogSettings
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.store.warehouse import Content, Stored
from uniz_pipeline.topics.segment import Segment


def evaluate_log(
    work: Workspace[LogSettings],
    last: Stored | None,
    space: Stored,
    window: Stored,
    names: pl.DataFrame,
) -> Content:
    """Measure a full fit beside its baselines. Its updates keep those metrics, with their date."""
    measured = [space.info["fit"], code.METRICS, code.RANKER]
    if last and last.info.get("measured") == measured and last.is_whole():
        return Content({"metrics": last.table("metrics")}, info=last.info)
    settings = work.settings.overridden(None, space.info["topics"])
    whole = sample(load_log(window), settings.seed)
    work.say(f"training again on {whole.note}, without the held-out events")
    found = evaluate(whole, settings, work.threads, names, _catalogue(space, whole))
    metrics = pl.concat([found.metrics, summarise("UniZ", [quality_scores(space)])])
    scored = found.notes or "nothing: there are too few pairs of a user and an item to hold out"
    info = {"measured": measured, "sample": whole.note, "scored": scored}
    return Content({"metrics": dated(metrics)}, info=info)


def _catalogue(space: Stored, whole: Sample) -> list[Segment]:
    """Return the catalogue's edges of the pages in a sample."""
    pages = pl.concat([whole.events["page"], whole.clicks["page"]]).implode()
    return [
        Segment(name, reader, writer, edges, writer == "term", optional=True)
        for name, (reader, writer) in space.info["segments"].items()
        if reader == "page"
        for edges in [
            space.table(f"edges_{name}").filter(pl.col("reader").is_in(pages)).drop("edge_type")
        ]
    ]


def run_figures(work: Workspace[LogSettings], window: Stored, topics: int) -> Content:
    """Measure Figures 6, 7 and 8 with several seeds, and return a table for each."""
    first = work.settings.seed
    tasks = list(product(FIGURES, range(first, first + work.settings.experiments.seeds)))
    runs: dict[str, list[pl.DataFrame]] = {}
    for (figure, seed), run in zip(
        tasks, work.map(partial(_run, window, first, topics), tasks), strict=True
    ):
        runs.setdefault(figure, []).append(run)
        work.progress(f"{figure}, seed {seed}")
    tables = {figure: figure_table(figure, pl.concat(of)) for figure, of in runs.items()}
    metrics = pl.concat(figure_metrics(figure, table) for figure, table in tables.items())
    return Content(tables | {"metrics": dated(metrics)}, info={"note": NOTE})


def _run(
    window: Stored, sample_seed: int, topics: int, threads: int, task: tuple[str, int]
) -> pl.DataFrame:
    figure, seed = task
    return study(figure, sample(load_log(window), sample_seed), topics, seed, threads)
