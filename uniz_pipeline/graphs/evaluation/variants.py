"""The study of section 3.1: the paper's models and baselines, and every incorporation order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import polars as pl

from uniz_pipeline.graphs.evaluation.labels import accuracy
from uniz_pipeline.topics.incorporate import Prior, Recipe, SegmentModel, final_counts, fit_model
from uniz_pipeline.topics.segment import KEY, Segment, TopicCounts

MAX_ORDERS = 24
MAX_LISTED = 100


@dataclass(frozen=True)
class Variant:
    model: str  # its name in the metrics
    order: Sequence[str]
    recipe: Recipe


def variants(
    order: Sequence[str], types: Mapping[str, frozenset[str]], recipe: Recipe
) -> dict[str, Variant]:
    """By partition key. The baselines see only the first segment, as they do in Table 2."""
    found = {
        "dual": Variant("UniZ-dual", order, replace(recipe, model="dual")),
        "mixture": Variant("UniZ-mix", order, replace(recipe, model="mixture")),
        "lda": Variant("LDA", order[:1], recipe),
        "plsa": Variant("PLSA", order[:1], replace(recipe, method="plsa")),
        "nmf": Variant("NMF", order[:1], replace(recipe, method="nmf")),
    }
    for other in islice(_orders([], sorted(order), types), MAX_ORDERS):
        name = "order " + " > ".join(other)
        found["order-" + "-".join(other)] = Variant(name, other, replace(recipe, model="dual"))
    return found


def _orders(
    start: list[str], rest: list[str], types: Mapping[str, frozenset[str]]
) -> Iterator[list[str]]:
    """The orders in which each segment is joined to one before it."""
    if not rest:
        yield start
    for name in rest:
        if not start or any(types[name] & types[earlier] for earlier in start):
            yield from _orders([*start, name], [other for other in rest if other != name], types)


def fit_variant(
    variant: Variant,
    segments: Mapping[str, Segment],
    weights: Mapping[str, float],
    *,
    topics: int,
    seed: int,
    threads: int | None = None,
) -> TopicCounts:
    """One ordered pass. A segment is a prior at the same weight wherever it is used."""
    models: dict[str, SegmentModel] = {}
    for name in variant.order:
        priors = {n: Prior(m.counts, (weights.get(n, 1.0),) * 2) for n, m in models.items()}
        models[name] = fit_model(
            segments[name], priors, variant.recipe, topics=topics, seed=seed, threads=threads
        )
    return final_counts(models).counts


def clusters(runs: Sequence[pl.DataFrame], labels: pl.DataFrame) -> pl.DataFrame:
    """Table 3: the members of the smallest labelled type by topic, in the run of median AC."""
    sizes = labels.group_by("entity_type").len().sort("len", "entity_type").head(1)
    smallest = labels.join(sizes.filter(pl.col("len") <= MAX_LISTED), on="entity_type", how="semi")
    joined = [smallest.join(run, on=KEY) for run in runs]
    if joined[0].height:
        joined.sort(key=lambda run: accuracy(run["value"], run["top_topic"]))
    median = joined[len(joined) // 2]
    return median.select("entity_type", "entity_id", topic="top_topic", label="value")
