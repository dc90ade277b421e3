"""The scores of what a log publishes, and its experiments."""

from functools import partial
from itertools import product, starmap

import polars as pl

from uniz_pipeline import code_versions as code
from uniz_pipeline.graphs.evaluation.metrics import dated, summarise
from uniz_pipeline.graphs.evaluation.quality import quality_scores
from uniz_pipeline.graphs.graph_ranker import ranker_metrics
from uniz_pipeline.logs.evaluation.compare import evaluate
from uniz_pipeline.logs.evaluation.figures import FIGURES, NOTE, figure_metrics, figure_table
from uniz_pipeline.logs.evaluation.splits import Sample, sample
from uniz_pipeline.logs.evaluation.studies import study
from uniz_pipeline.logs.window import load_log
from uniz_pipeline.project.log_settings import LogSettings
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.store.digests import fingerprint
from uniz_pipeline.store.versions import Content, Stored
from uniz_pipeline.topics.segment import Segment


def log_metrics(last: Stored | None, space: Stored) -> Content:
    """Score the published topics and ranker. An update keeps its full fit's dated scores."""
    measured = fingerprint([space.info["fit"], space.info["ranker_scores"], code.METRICS])
    if last and last.info.get("measured") == measured and last.is_whole():
        return Content({"metrics": last.table("metrics")}, info=last.info)
    metrics = pl.concat([ranker_metrics(space), summarise("UniZ", [quality_scores(space)])])
    return Content({"metrics": dated(metrics)}, info={"measured": measured})


def run_experiments(
    work: Workspace[LogSettings], space: Stored, window: Stored, names: pl.DataFrame
) -> Content:
    """Train UniZ and its baselines again on two splits, and measure the paper's figures."""
    settings = work.settings.overridden(None, space.info["topics"])
    whole = sample(load_log(window), settings.seed)
    work.say(f"training again on {whole.note}, without the held-out events")
    found = evaluate(whole, settings, work.threads, names, _catalogue(space, whole))
    tables = _figures(work, window, space.info["topics"])
    metrics = pl.concat([found.metrics, *starmap(figure_metrics, tables.items())])
    scored = found.notes or "nothing: there are too few pairs of a user and an item to hold out"
    info = {"note": NOTE, "sample": whole.note, "scored": scored}
    return Content(tables | {"metrics": dated(metrics)}, info=info)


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


def _figures(work: Workspace[LogSettings], window: Stored, topics: int) -> dict[str, pl.DataFrame]:
    """Measure Figures 6, 7 and 8 with several seeds, and return a table for each."""
    first = work.settings.seed
    tasks = list(product(FIGURES, range(first, first + work.settings.experiments.seeds)))
    runs: dict[str, list[pl.DataFrame]] = {}
    for (figure, seed), run in zip(
        tasks, work.map(partial(_run, window, first, topics), tasks), strict=True
    ):
        runs.setdefault(figure, []).append(run)
        work.progress(f"{figure}, seed {seed}")
    return {figure: figure_table(figure, pl.concat(of)) for figure, of in runs.items()}


def _run(
    window: Stored, sample_seed: int, topics: int, threads: int, task: tuple[str, int]
) -> pl.DataFrame:
    figure, seed = task
    return study(figure, sample(load_log(window), sample_seed), topics, seed, threads)
