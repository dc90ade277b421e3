"""The paper's DBLP study on any labelled graph: a partition for each variant, then the tables."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial

import polars as pl

from uniz_pipeline.assets.names import load_names
from uniz_pipeline.assets.segments import load_segments
from uniz_pipeline.assets.step import Context, Result, Step
from uniz_pipeline.graphs.evaluation import published
from uniz_pipeline.graphs.evaluation.labels import label_scores, top_topics
from uniz_pipeline.graphs.evaluation.metrics import summarise, wide
from uniz_pipeline.graphs.evaluation.variants import Variant, clusters, fit_variant, variants
from uniz_pipeline.project.graph_settings import Graph
from uniz_pipeline.topics.incorporate import Recipe
from uniz_pipeline.topics.segment import KEY


def experiment_steps(
    section: str, graph: Graph, order: Sequence[str], names: Sequence[str]
) -> list[Step]:
    types = {name: frozenset((edges.reader, edges.writer)) for name, edges in graph.edges.items()}
    study = variants(order, types, Recipe(**graph.fixed()))
    weights = {
        prior: max(weight.sides)
        for edges in graph.edges.values()
        for prior, weight in (edges.priors or {}).items()
    } | graph.experiments.weights
    seeds = range(graph.seed, graph.seed + graph.experiments.seeds)
    like_dblp = frozenset().union(*types.values()) >= {"paper", "author", "venue"}
    return [
        Step(
            section,
            "experiment",
            f"AC and NMI of one model or incorporation order, over {len(seeds)} seeds.",
            partial(_experiment, study, weights, graph.fixed_topics, seeds),
            settings=[[asdict(v) for v in study.values()], weights, graph.topics, list(seeds)],
            inputs=[*(f"segment_{name}" for name in graph.edges), "labels"],
            views={"metrics": "metrics"},
            kind="numba",
            partitions=list(study),
            experiment=True,
        ),
        Step(
            section,
            "experiment_tables",
            "The paper's Tables 2 and 3 and its study of orders, as measured on this graph.",
            partial(_tables, list(study), like_dblp),
            settings=like_dblp,
            inputs=["experiment", *names],
            views={"metrics": "metrics"} | {t: t for t in ("table_2", "table_3", "orders")},
            experiment=True,
        ),
    ]


def _experiment(
    study: Mapping[str, Variant],
    weights: Mapping[str, float],
    topics: int | None,
    seeds: range,
    context: Context,
) -> Result:
    variant = study[str(context.partition)]
    labels = context.inputs["labels"].table("rows")
    classes = labels.group_by("entity_type").agg(pl.col("value").n_unique())["value"]
    topics = topics or max(classes, default=1)  # one for each class, as in the paper
    runs = []
    for run in context.each(partial(_run, variant, weights, topics), seeds):
        runs.append(run)
        context.progress(f"seed {len(runs)} of {len(seeds)}")
    metrics = summarise(variant.model, [label_scores(run, labels) for run in runs])
    tables = {"metrics": metrics, "clusters": clusters(runs, labels)}
    return Result(tables, metadata={"scores": wide(metrics)})


def _run(
    variant: Variant, weights: Mapping[str, float], topics: int, context: Context, seed: int
) -> pl.DataFrame:
    """The top topic of each labelled entity."""
    counts = fit_variant(
        variant, load_segments(context), weights, topics=topics, seed=seed, threads=context.threads
    )
    return top_topics(counts).join(context.inputs["labels"].table("rows"), on=KEY, how="semi")


def _tables(partitions: Sequence[str], like_dblp: bool, context: Context) -> Result:
    measured = pl.concat(context.inputs[f"experiment/{p}"].table("metrics") for p in partitions)
    quoted = published.table_2() if like_dblp else measured.clear()
    is_order = pl.col("model").str.starts_with("order ")
    members = context.inputs["experiment/dual"].table("clusters")
    members = members.join(load_names(context), on=KEY, how="left")
    tables = {
        "table_2": wide(pl.concat([measured.filter(~is_order), quoted])),
        "table_3": members.select(
            "topic", "entity_type", name=pl.coalesce("value", "entity_id"), label="label"
        ).sort("topic", "name"),
        "orders": wide(measured.filter(is_order)),
    }
    note = {"note": published.NOTE} if like_dblp else {}
    return Result(tables | {"metrics": quoted}, info=note, metadata=tables | note)
