"""A log's evaluation: UniZ beside its baselines, on held-out pairs and on a split by time."""

from functools import partial
from typing import Any

import polars as pl

from uniz_pipeline.assets.logs.window import WINDOW, load_log
from uniz_pipeline.assets.models import PARENT
from uniz_pipeline.assets.space import quality_scores
from uniz_pipeline.assets.step import Context, Result, Step
from uniz_pipeline.graphs.evaluation.metrics import summarise
from uniz_pipeline.logs.privacy import Policy
from uniz_pipeline.project.log_settings import LogSettings
from uniz_pipeline.store.manifest import SPACE


def evaluation_step(section: str, settings: LogSettings) -> Step:
    return Step(
        section,
        "evaluation",
        "Perplexity, recall and nDCG of UniZ, LDA and popularity, each trained again without the "
        "held-out events.",
        partial(_evaluation, settings),
        settings=[settings.preset, settings.fixed(), settings.seed],
        inputs=[SPACE, WINDOW, PARENT],
        views={"metrics": "metrics"},
        kind="numba",
    )


def _evaluation(settings: LogSettings, context: Context) -> Result:
    parent, space = context.inputs[PARENT], context.inputs[SPACE]
    shown: dict[str, Any]
    if "metrics" in parent.entry.tables:
        metrics = parent.table("metrics")
        shown = {"measured_on": "the last full fit: an update carries its metrics forward"}
    else:
        held_out, shown = _held_out(settings, space.info["topics"], context)
        metrics = pl.concat([held_out, summarise("UniZ", [quality_scores(space)])])
    scores = metrics.with_columns(pl.col("value").round(3))
    shown["metrics"] = scores.pivot("metric", index=["task", "model"], values="value")
    return Result({"metrics": metrics}, metadata=shown)


def _held_out(
    settings: LogSettings, topics: int, context: Context
) -> tuple[pl.DataFrame, dict[str, Any]]:
    from uniz_pipeline.logs.evaluation.compare import Training, evaluate  # Numba is slow to import
    from uniz_pipeline.logs.evaluation.splits import sample

    whole, threads = sample(load_log(context), settings.seed), context.threads
    context.say(f"training again on {whole.note}, without the held-out events")
    training = Training(
        topics,
        settings.preset,
        settings.fixed(),
        Policy.of(settings),
        settings.seed,
        threads,
        settings.half_life_days,
    )
    found = evaluate(whole, training)
    scored = found.notes or "nothing: there are too few pairs of a user and an item to hold out"
    return found.metrics, {"measured_on": whole.note, "scored": scored}
