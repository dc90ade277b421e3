"""A log's model: the parent updated, or a new fit under the parent's topic numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from uniz_pipeline.assets.counts import NOT_COLLAPSED, OWN, counts_result, load_counts
from uniz_pipeline.assets.logs.ingest import INGEST
from uniz_pipeline.assets.models import PARENT
from uniz_pipeline.assets.names import load_names
from uniz_pipeline.assets.refinement import REFINED, load_learnt, refined_result, run_refinement
from uniz_pipeline.assets.segments import load_segments
from uniz_pipeline.assets.step import Check, Context, Result, Step
from uniz_pipeline.project.log_settings import LogSettings
from uniz_pipeline.topics.seeds import find_seeds
from uniz_pipeline.topics.segment import Learnt, TopicCounts

NOT_WORSE = "not_far_worse"
TELLING_SCORE = 0.1  # nats an edge; below it the last model was too weak to compare with


def log_model_step(
    section: str, settings: LogSettings, models: Sequence[str], names: Sequence[str]
) -> Step:
    seeded = settings.seeded_topics
    return Step(
        section,
        REFINED,
        "The parent after a few sweeps over the new edges, or all segments fitted together and "
        "matched to the parent's topic numbers.",
        partial(_model, settings, models),
        settings=[list(models), settings.max_worsening],
        inputs=[
            INGEST,
            PARENT,
            *models,
            *(f"segment_{n}" for n in settings.segments),
            *(names if seeded else ()),
        ],
        checks=NOT_COLLAPSED
        | {NOT_WORSE: "The model is not far worse than its parent."}
        | ({"seeds_found": "Every seed is in the log."} if seeded else {}),
        kind="numba",
    )


def _model(settings: LogSettings, models: Sequence[str], context: Context) -> Result:
    from uniz_pipeline.topics.refine.update import drift  # Numba is slow to import

    parent = context.inputs[PARENT]
    old = load_counts(parent)[OWN] if "blocks" in parent.info else {}
    if parent.info["mode"] == "update":
        learnt, result = _updated(settings, old, context)
    else:
        learnt, result = _fitted(settings, models, old, context)
    result.metadata.pop("top_entities")  # they are private until the floor has been applied

    ingest = context.inputs[INGEST]
    moved = drift(old, learnt.counts)
    run = result.info["run"] = (
        result.info["run"]
        | {key: parent.info[key] for key in ("training", "erased", "edges", "topics")}
        | {"days": ingest.info["days"]}
    )
    result.info |= {"drift": moved, "labels": list(settings.seeded_topics)}
    result.links |= {
        table: path
        for table, path in ingest.files().items()
        if table.startswith(tuple(settings.sources))
    }
    known = [x for x in moved if x is not None]
    result.metadata |= {"mode": parent.info["mode"]} | (
        {"mean_drift": float(np.mean(known))} if known else {}
    )
    # Whoever accepts that much of the data has gone accepts the model that is left.
    limit = 1 if context.allow_shrink else settings.max_worsening
    result.checks.append(_not_far_worse(limit, parent.info, run, known))
    return result


def _fitted(
    settings: LogSettings, models: Sequence[str], old: TopicCounts, context: Context
) -> tuple[Learnt, Result]:
    from uniz_pipeline.topics.refine.refine import Refined
    from uniz_pipeline.topics.refine.update import renumbered

    if settings.refines:
        refined, unknown = run_refinement(settings, models, context)
    else:
        refined, unknown = Refined(load_learnt(context, models)), []
    refined = replace(refined, learnt=renumbered(refined.learnt, old, len(settings.seeded_topics)))
    result, fit = refined_result(settings, refined, unknown, context), refined.fit
    result.info["run"] = {
        "parameters": fit and asdict(fit.parameters),
        "score": fit and fit.score,
        "frozen": list(refined.frozen),
        "edges_when_fitted": sum(context.inputs[PARENT].info["edges"].values()),
        "reported": {key: result.info.get(key, []) for key in ("scores", "stability")}
        | {"predicts": result.info.get("predicts", True)},
    }
    return refined.learnt, result


def _updated(settings: LogSettings, old: TopicCounts, context: Context) -> tuple[Learnt, Result]:
    from uniz_pipeline.topics.refine.state import Parameters
    from uniz_pipeline.topics.refine.update import update

    before, segments = context.inputs[PARENT].info["before"], list(load_segments(context).values())
    seeds, _ = find_seeds(settings.seeded_topics, segments, load_names(context))
    learnt = update(
        segments,
        old,
        before["parameters"] and Parameters(**before["parameters"]),
        before["frozen"],
        seeds=seeds,
        seed=settings.seed,
        threads=context.threads,
        sampler=context.sampler,
    )
    result = counts_result(learnt.counts, learnt.sources)
    result.info |= before["reported"] | {"run": before}
    if seeds:
        result.checks.append(Check("seeds_found", True, "Every topic still has a seed."))
    return learnt, result


def _not_far_worse(
    limit: float, parent: Mapping[str, Any], run: Mapping[str, Any], drifts: Sequence[float]
) -> Check:
    before = parent.get("before")
    worse, message = 0.0, "There is no earlier model with the same settings."
    if parent["mode"] == "update" and drifts:
        worse = float(np.median(drifts))
        message = f"The median topic has drifted by {worse:.2f}."
    elif (
        before
        and before["training"] == run["training"]
        and run["score"] is not None
        and (before["score"] or 0) > TELLING_SCORE
    ):
        worse = 1 - run["score"] / before["score"]
        message = (
            f"Held-out gain went from {before['score']:.3f} to {run['score']:.3f} nats an edge."
        )
    broken = min(worse, 1) > limit
    if broken:
        message += " That is far worse, so the last model stays."
        message += " Check the newest files, or raise `max_worsening` to 1."
    return Check(NOT_WORSE, not broken, message, broken)
