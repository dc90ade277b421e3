"""The paper's search-log studies on any log: a partition for each figure, then tables and plots."""

from functools import partial
from typing import Any

import polars as pl

from uniz_pipeline.assets.logs.window import WINDOW, load_log
from uniz_pipeline.assets.models import PARENT
from uniz_pipeline.assets.step import Context, Result, Step
from uniz_pipeline.logs.evaluation.figures import (
    FIGURES,
    NOTE,
    figure_metrics,
    figure_plot,
    figure_table,
)
from uniz_pipeline.project.log_settings import LogSettings


def experiment_steps(section: str, settings: LogSettings) -> list[Step]:
    seeds = list(range(settings.seed, settings.seed + settings.experiments.seeds))
    return [
        Step(
            section,
            "experiment",
            f"The perplexities behind one of the paper's figures, over {len(seeds)} seeds.",
            partial(_experiment, seeds),
            settings=seeds,
            inputs=[WINDOW, PARENT],
            kind="numba",
            partitions=list(FIGURES),
            experiment=True,
        ),
        Step(
            section,
            "experiment_tables",
            "The paper's Figures 6, 7 and 8, as measured on this log.",
            _tables,
            inputs=["experiment"],
            views={name: name for name in (*FIGURES, "metrics")},
            experiment=True,
        ),
    ]


def _experiment(seeds: list[int], context: Context) -> Result:
    runs, notes = zip(
        *context.each(partial(_run, str(context.partition), seeds[0]), seeds), strict=True
    )
    return Result({"runs": pl.concat(runs)}, metadata={"measured_on": notes[0]})


def _run(figure: str, sample_seed: int, context: Context, seed: int) -> tuple[pl.DataFrame, str]:
    from uniz_pipeline.logs.evaluation.splits import sample
    from uniz_pipeline.logs.evaluation.studies import study  # Numba is slow to import

    whole, topics = sample(load_log(context), sample_seed), context.inputs[PARENT].info["topics"]
    return study(figure, whole, topics, [seed], context.threads, context.progress), whole.note


def _tables(context: Context) -> Result:
    tables = {f: figure_table(f, context.inputs[f"experiment/{f}"].table("runs")) for f in FIGURES}
    shown: dict[str, Any] = {"note": NOTE}
    for figure, table in tables.items():
        shown[f"{figure}_table"] = table.with_columns(pl.col(pl.Float64).round(1))
        if plot := figure_plot(figure, table):
            shown[figure] = plot
    metrics = pl.concat(figure_metrics(figure, table) for figure, table in tables.items())
    return Result(tables | {"metrics": metrics}, info={"note": NOTE}, metadata=shown)
