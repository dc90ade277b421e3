"""The assets that choose for the user: how many topics, and the refined model with its weights."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import polars as pl

from uniz_pipeline.assets.counts import NOT_COLLAPSED, OWN, counts_result, load_counts
from uniz_pipeline.assets.models import TOPIC_COUNT, load_model
from uniz_pipeline.assets.names import load_names
from uniz_pipeline.assets.segments import load_segments
from uniz_pipeline.assets.step import Check, Context, Result, Step
from uniz_pipeline.graphs.evaluation.plots import Plot
from uniz_pipeline.project.graph_settings import Section
from uniz_pipeline.topics.incorporate import SegmentModel, final_counts
from uniz_pipeline.topics.seeds import find_seeds
from uniz_pipeline.topics.segment import Learnt

if TYPE_CHECKING:
    from uniz_pipeline.topics.refine.local_fit import Fit
    from uniz_pipeline.topics.refine.refine import Refined

REFINED = "refined"
GAIN = "gain on held-out edges (nats)"
LEAST_GAIN = 0.02  # nats; choosing the best of many fits gains up to half of it on random edges


def topic_count_step(section: str, settings: Section, segments: Sequence[str]) -> Step:
    least = max(len(settings.seeded_topics), 2)
    return Step(
        section,
        TOPIC_COUNT,
        "How many topics the data supports, with the curve behind the choice.",
        partial(_topic_count, least, settings.seed),
        settings=[least, settings.seed],
        inputs=segments,
        views={"curve": "topic_curve"},
        kind="numba",
    )


def refined_step(
    section: str,
    settings: Section,
    models: Sequence[str],
    segments: Sequence[str],
    names: Sequence[str],
) -> Step:
    seeded = settings.seeded_topics
    return Step(
        section,
        REFINED,
        "All segments fitted together, so that each learns from the others, with weights and "
        "smoothing chosen on held-out edges.",
        partial(_refined, settings, models),
        settings=[list(models), settings.seed, list(seeded.items())],
        inputs=[*models, *segments, *(names if seeded else ())],
        checks=NOT_COLLAPSED | ({"seeds_found": "Every seed is in the graph."} if seeded else {}),
        kind="numba",
    )


def load_learnt(context: Context, models: Sequence[str]) -> Learnt:
    """The topics that the refined model gives, or else those of the ordered pass."""
    if REFINED not in models:
        return final_counts(_models(context, models))
    parts = load_counts(context.inputs[REFINED])
    return Learnt(parts.pop(OWN), parts)


def _models(context: Context, models: Sequence[str]) -> dict[str, SegmentModel]:
    return {name.removeprefix("model_"): load_model(context.inputs[name]) for name in models}


def _topic_count(least: int, seed: int, context: Context) -> Result:
    from uniz_pipeline.topics.refine.count import choose_topic_count  # Numba is slow to import

    segments = list(load_segments(context).values())
    count = choose_topic_count(
        segments, least=least, seed=seed, threads=context.threads, say=context.progress
    )
    context.say(f"{count.topics} topics: {count.reason}")
    curve = pl.DataFrame(count.curve, {"topics": pl.Int64, "gain": pl.Float64}, orient="row")
    shown: dict[str, Any] = {"topics": count.topics, "why": count.reason}
    if count.curve:
        shown["curve"] = Plot("Number of topics", "topics", GAIN, {"": count.curve})
    return Result({"curve": curve}, info={"topics": count.topics}, metadata=shown)


def _refined(settings: Section, models: Sequence[str], context: Context) -> Result:
    return refined_result(settings, *run_refinement(settings, models, context), context)


def run_refinement(
    settings: Section, models: Sequence[str], context: Context
) -> tuple["Refined", list[str]]:
    """The refined model, and the seeds that the graph does not have."""
    from uniz_pipeline.topics.refine.refine import refine  # Numba is slow to import

    segments = list(load_segments(context).values())
    seeds, unknown = find_seeds(settings.seeded_topics, segments, load_names(context))
    refined = refine(
        segments,
        _models(context, models),
        seeds=seeds,
        seed=settings.seed,
        threads=context.threads,
        say=context.progress,
    )
    return refined, unknown


def refined_result(
    settings: Section, refined: "Refined", unknown: Sequence[str], context: Context
) -> Result:
    result = counts_result(refined.learnt.counts, refined.learnt.sources)
    result.info |= {"labels": list(settings.seeded_topics), "stability": list(refined.stability)}
    if settings.seeded_topics:
        message = f"Seeds that the graph does not have: {', '.join(unknown) or 'none'}."
        result.checks.append(Check("seeds_found", not unknown, message))
    if refined.frozen:
        result.metadata["too_large_to_refine"] = ", ".join(refined.frozen)
    if fit := refined.fit:
        result.info["scores"] = [(name, "held-out gain", g.mean) for name, g in fit.gains.items()]
        if fit.gains:
            result.info["predicts"] = any(
                g.mean > max(g.error, LEAST_GAIN) for g in fit.gains.values()
            )
        result.metadata |= _choices(fit) | {
            "tried": pl.DataFrame(list(refined.tried), ["what", "held_out_gain"], orient="row"),
            "convergence": Plot("The best fit", "sweep", GAIN, {"": fit.curve}),
        }
        for name, weight in fit.parameters.weights.items():
            if not weight:
                context.say(f"{name} gets no weight: the topics do not predict its edges")
    return result


def _choices(fit: "Fit") -> dict[str, Any]:
    parameters, rows = fit.parameters, []
    for name, weight in parameters.weights.items():
        why = "it has no held-out edges"
        if gain := fit.gains.get(name):
            why = (
                f"topics predict its {gain.edges:,} held-out edges {gain.mean:.3f} ± "
                f"{gain.error:.3f} nats better than popularity does"
            )
        on_topic = parameters.on_topic.get(name)
        why += "" if weight else ", which is no better than chance"
        rows.append((name, round(weight, 3), on_topic and round(on_topic, 2), why))
    model = "every entity mixes topics"
    if parameters.focused:
        model = f"each {parameters.focused} has one topic, and other entities mix topics"
    return {
        "model": f"{model}, which predicts held-out edges best",
        "weights": pl.DataFrame(rows, ["source", "weight", "share_on_topic", "why"], orient="row"),
        "alpha_or_beta": {
            entity_type: round(total / fit.topics, 4)
            for entity_type, total in parameters.smoothing.items()
            if entity_type != parameters.focused
        },
    }
