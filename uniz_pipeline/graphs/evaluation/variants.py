"""The study of section 3.1: the paper's models and baselines, and every incorporation order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, product
from typing import Any

import polars as pl

from uniz_pipeline.graphs.evaluation import published
from uniz_pipeline.graphs.evaluation.labels import accuracy, label_scores, top_topics
from uniz_pipeline.graphs.evaluation.metrics import dated, summarise, wide
from uniz_pipeline.graphs.segments import load_segments
from uniz_pipeline.project.graph_settings import Graph
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.store.versions import Content, Stored
from uniz_pipeline.topics.incorporate import final_counts
from uniz_pipeline.topics.order import MATRIX, OrderedSegment
from uniz_pipeline.topics.ordered_pass import ordered_pass
from uniz_pipeline.topics.presets import SegmentSettings
from uniz_pipeline.topics.segment import KEY

MAX_ORDERS = 24
MAX_LISTED = 100


@dataclass(frozen=True)
class Variant:
    model: str  # its name in the metrics
    order: Sequence[str]
    recipe: dict[str, Any]  # the fields of Recipe in which it differs from the graph's settings


def run_study(
    work: Workspace[Graph], segments: Sequence[Stored], labels: Stored, names: pl.DataFrame
) -> Content:
    """Fit every variant with several seeds, and return Tables 2 and 3 and the study of orders."""
    graph, known = work.settings, labels.table("rows")
    densities = {each.info["name"]: each.info["density"] for each in segments}
    order = [place.name for place in graph.ordered_by_density(densities) if place.name != MATRIX]
    types = {name: frozenset((edges.reader, edges.writer)) for name, edges in graph.edges.items()}
    study, seeds = _variants(order, types), range(graph.experiments.seeds)
    fits = work.map(partial(_fit, graph, segments, labels), product(study, seeds))
    runs: dict[str, list[pl.DataFrame]] = {}
    for (variant, seed), fit in zip(product(study, seeds), fits, strict=True):
        runs.setdefault(variant.model, []).append(fit)
        work.progress(f"{variant.model}, seed {seed + 1} of {len(seeds)}")

    measured = pl.concat(
        summarise(model, [label_scores(run, known) for run in of]) for model, of in runs.items()
    )
    like_dblp = frozenset().union(*types.values()) >= {"paper", "author", "venue"}
    metrics = pl.concat([measured, published.table_2()]) if like_dblp else measured
    is_order = pl.col("model").str.starts_with("order ")
    members = _members(runs[study[0].model], known).join(names, on=KEY, how="left")
    members = members.select(
        "topic", "entity_type", name=pl.coalesce("value", "entity_id"), label="label"
    )
    tables = {
        "table_2": wide(metrics.filter(~is_order)),
        "table_3": members.sort("topic", "name"),
        "orders": wide(metrics.filter(is_order)),
        "metrics": dated(metrics),
    }
    return Content(tables, info={"note": published.NOTE} if like_dblp else {})


def _variants(order: Sequence[str], types: Mapping[str, frozenset[str]]) -> list[Variant]:
    """Return the models to compare. The baselines see only the first segment, as in Table 2."""
    orders = islice(_orders([], sorted(order), types), MAX_ORDERS)
    return [
        Variant("UniZ-dual", order, {"model": "dual"}),
        Variant("UniZ-mix", order, {"model": "mixture"}),
        Variant("LDA", order[:1], {}),
        Variant("PLSA", order[:1], {"method": "plsa"}),
        Variant("NMF", order[:1], {"method": "nmf"}),
        *(Variant("order " + " > ".join(other), other, {"model": "dual"}) for other in orders),
    ]


def _orders(
    start: list[str], rest: list[str], types: Mapping[str, frozenset[str]]
) -> Iterator[list[str]]:
    """Yield the orders in which each segment shares an entity type with one before it."""
    if not rest:
        yield start
    for name in rest:
        if not start or any(types[name] & types[earlier] for earlier in start):
            yield from _orders([*start, name], [other for other in rest if other != name], types)


def _fit(
    graph: Graph,
    segments: Sequence[Stored],
    labels: Stored,
    threads: int,
    task: tuple[Variant, int],
) -> pl.DataFrame:
    """Run one ordered pass, and return the top topic of each labelled entity."""
    (variant, seed), known = task, labels.table("rows")
    # A segment is a prior at the same weight wherever it is used.
    given = (pair for edges in graph.edges.values() for pair in (edges.priors or {}).items())
    weights = {prior: max(weight.sides) for prior, weight in given} | graph.experiments.weights
    sides = {name: (weight, weight) for name, weight in weights.items()}
    classes = known.group_by("entity_type").agg(pl.col("value").n_unique())["value"]
    models = ordered_pass(
        {name: replace(each, optional=True) for name, each in load_segments(segments).items()},
        [OrderedSegment(s, tuple(variant.order[:n]), "") for n, s in enumerate(variant.order)],
        lambda _: SegmentSettings("paper", graph.fixed() | variant.recipe, sides),
        topics=graph.fixed_topics or max(classes, default=1),  # one for each class, as in the paper
        seed=graph.seed + seed,
        threads=threads,
    )
    return top_topics(final_counts(models).counts).join(known, on=KEY, how="semi")


def _members(runs: Sequence[pl.DataFrame], labels: pl.DataFrame) -> pl.DataFrame:
    """Table 3: the members of the smallest labelled type by topic, in the run of median AC."""
    sizes = labels.group_by("entity_type").len().sort("len", "entity_type").head(1)
    smallest = labels.join(sizes.filter(pl.col("len") <= MAX_LISTED), on="entity_type", how="semi")
    joined = [smallest.join(run, on=KEY) for run in runs]
    if joined[0].height:
        joined.sort(key=lambda run: accuracy(run["value"], run["top_topic"]))
    median = joined[len(joined) // 2]
    return median.select("entity_type", "entity_id", topic="top_topic", label="value")
