"""What people are shown of a model, a topic space or its metrics: numbers, tables and plots."""

from dataclasses import asdict
from typing import Any

import polars as pl

from uniz_pipeline.graphs.evaluation.plots import LinePlot
from uniz_pipeline.store.versions import Content
from uniz_pipeline.topics.incorporate import SegmentModel
from uniz_pipeline.topics.joint.fit import JointFit
from uniz_pipeline.topics.presets import FitPlan
from uniz_pipeline.topics.segment import TopicCounts
from uniz_pipeline.topics.top_entities import ranked

GAIN = "gain on held-out edges (nats)"


def metrics_table(metrics: pl.DataFrame) -> pl.DataFrame:
    rounded = metrics.with_columns(pl.col("value").round(3), pl.col("measured_on").cast(pl.String))
    return rounded.select("task", "model", "metric", "value", "measured_on")


def top_ids(counts: TopicCounts) -> pl.DataFrame:
    """Return the first few ids of each entity type in each topic."""
    tops = []
    for entity_type, of_type in counts.items():
        top = pl.DataFrame(ranked(of_type.values, top=8)._asdict())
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


def joint_summary(fit: JointFit) -> dict[str, Any]:
    """Return what the search for the joint model chose and why, and everything that it tried."""
    parameters, rows = fit.parameters, []
    for name, on_topic in parameters["on_topic"].items():
        why = "it has no held-out edges"
        if gain := fit.gains.get(name):
            why = (
                f"topics predict its {gain.edges:,} held-out edges {gain.mean:.3f} ± "
                f"{gain.error:.3f} nats better than popularity does"
            )
            why += ", so it is taken for noise" if name in parameters["noise"] else ""
        rows.append((name, round(on_topic, 3), why))
    model = "every entity mixes topics"
    if parameters["focused"]:
        model = f"each {parameters['focused']} has one topic, and other entities mix topics"
    tried = [(each.name, each.topics, each.score) for each in fit.tried]
    return {
        "topics": fit.topics,
        "model": model,
        "weights": pl.DataFrame(rows, ["source", "weight", "why"], orient="row"),
        "alpha_or_beta": {
            entity_type: round(total / fit.topics, 4)
            for entity_type, total in parameters["smoothing"].items()
            if entity_type != parameters["focused"]
        },
        "tried": pl.DataFrame(tried, ["what", "topics", "held_out_gain"], orient="row"),
        **curve_summary(fit),
    }


def curve_summary(fit: JointFit) -> dict[str, Any]:
    """Return why a search for the number of topics ended where it did, if there was one."""
    plot = {"curve": LinePlot("Number of topics", "topics", GAIN, {"": list(fit.curve)})}
    return {"why_this_many": fit.why_this_many, **plot} if fit.curve else {}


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
