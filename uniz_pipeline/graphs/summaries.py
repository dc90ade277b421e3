"""What people are shown of a model, a topic space or its metrics: numbers, tables and plots."""

from dataclasses import asdict
from typing import Any

import polars as pl

from uniz_pipeline.graphs.evaluation.plots import LinePlot
from uniz_pipeline.store.warehouse import Content
from uniz_pipeline.topics.describe import ranked
from uniz_pipeline.topics.incorporate import SegmentModel
from uniz_pipeline.topics.presets import FitPlan
from uniz_pipeline.topics.refine.refine import Refined
from uniz_pipeline.topics.segment import TopicCounts

GAIN = "gain on held-out edges (nats)"


def metrics_table(metrics: pl.DataFrame) -> pl.DataFrame:
    rounded = metrics.with_columns(pl.col("value").round(3), pl.col("measured_on").cast(pl.String))
    return rounded.select("task", "model", "metric", "value", "measured_on")


def top_ids(counts: TopicCounts) -> pl.DataFrame:
    """Return the first few ids of each entity type in each topic."""
    tops = []
    for entity_type, of_type in counts.items():
        top = ranked(of_type.values, top=8)
        top = top.with_columns(id=of_type.ids.gather(top["position"]), type=pl.lit(entity_type))
        tops.append(top.group_by("topic", "type").agg(top_ids=pl.col("id").str.join(", ")))
    return pl.concat(tops).sort("topic", "type")


def space_summary(space: Content, *, with_names: bool = True) -> dict[str, Any]:
    sizes = {t: end - start for t, (start, end) in space.info["spans"].items()}
    shown = {"topics": space.info["topics"], "entities": sizes}
    if with_names:
        top = space.tables["topics"].filter(pl.col("rank") <= 6)
        by_type = top.group_by("topic", "label", "entity_type", maintain_order=True)
        shown["top_entities"] = by_type.agg(top_names=pl.col("name").str.join("; "))
    return shown


def refinement_summary(refined: Refined) -> dict[str, Any]:
    """Return what refinement chose and why, and everything that it tried."""
    shown = {"too_large_to_refine": ", ".join(refined.frozen)} if refined.frozen else {}
    if (fit := refined.fit) is None:
        return shown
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
        **shown,
        "model": f"{model}, which predicts held-out edges best",
        "weights": pl.DataFrame(rows, ["source", "weight", "share_on_topic", "why"], orient="row"),
        "alpha_or_beta": {
            entity_type: round(total / fit.topics, 4)
            for entity_type, total in parameters.smoothing.items()
            if entity_type != parameters.focused
        },
        "tried": pl.DataFrame(list(refined.tried), ["what", "held_out_gain"], orient="row"),
        "convergence": LinePlot("The best fit", "sweep", GAIN, {"": fit.curve}),
    }


def model_summary(choice: FitPlan, model: SegmentModel) -> dict[str, Any]:
    """Return how a segment's model was fitted, with the weight of each prior and its reason."""
    shown: dict[str, Any] = {"recipe": asdict(choice.recipe), "top_entities": top_ids(model.counts)}
    if rows := [(name, *p.weights, choice.reasons[name]) for name, p in choice.priors.items()]:
        columns = ["prior", "on_readers", "on_writers", "why"]
        shown["priors"] = pl.DataFrame(rows, columns, orient="row")
    if model.curve:
        plot = LinePlot("Likelihood", "sweep", "log-likelihood an edge", {"": model.curve})
        shown |= {"log_likelihood": float(model.curve[-1][1]), "likelihood_curve": plot}
    return shown
