"""Prior topic incorporation (section 2.2): fit one segment, given the models before it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Literal

import numpy as np
import polars as pl

from uniz_pipeline.topics.memory import require_memory, training_bytes
from uniz_pipeline.topics.segment import (
    Counts,
    FinalCounts,
    Floats,
    Segment,
    TopicCounts,
    positions,
    topic_count,
    union,
)

if TYPE_CHECKING:
    from uniz_pipeline.topics.gibbs import SegmentFit

Sampler = Callable[..., "SegmentFit"]  # it takes what `fit_segment` does, but for `threads`
Sides = tuple[float, float]  # on the readers, on the writers
BYTES_A_CELL = 12  # beside the sampler's: the summed priors, and the counts by type


@dataclass(frozen=True)
class Recipe:
    """How one segment is fitted. The defaults are those of section 3.1.2."""

    method: Literal["gibbs", "plsa", "nmf"] = "gibbs"
    model: Literal["dual", "mixture"] = "dual"
    alpha: float = 1.0
    beta: float = 1.0
    iterations: int = 100
    average: int = 0
    mixture_weights: Sides = (1.0, 1.0)
    uniform_start: bool = True


@dataclass(frozen=True)
class SegmentModel:
    """A fitted segment, with the weights that it gave its priors and its likelihood curve."""

    counts: TopicCounts  # R and W, which later segments take as priors
    weights: dict[str, dict[str, float]] = field(default_factory=dict)  # by prior, then by type
    curve: list[tuple[int, float]] = field(default_factory=list)


@dataclass(frozen=True)
class Prior:
    """The counts of an earlier segment, with their weights λA on readers and λB on writers."""

    counts: TopicCounts
    weights: Sides


def fit_model(
    segment: Segment,
    priors: Mapping[str, Prior],
    recipe: Recipe,
    topics: int,
    seed: int,
    threads: int | None = None,
    progress: Callable[[str], None] = lambda _: None,
    sampler: Sampler | None = None,
) -> SegmentModel:
    """Fit a segment in the topic space of its priors."""
    from uniz_pipeline.topics.factorise import fit_nmf, fit_plsa  # Numba is slow to import
    from uniz_pipeline.topics.gibbs import fit_segment

    reader_type, writer_type = segment.reader_type, segment.writer_type
    if segment.edges.is_empty():
        no_rows = np.zeros((0, topics), np.float32)
        return SegmentModel({t: Counts(ids, no_rows) for t, ids in segment.ids.items()})

    readers = segment.ids[reader_type]
    # The sums over writers in equations 4 and 5 include writers that are known only upstream.
    upstream = [
        p.counts[writer_type].ids
        for p in priors.values()
        if writer_type in p.counts and p.weights[1]
    ]
    writers = union(segment.ids[writer_type], *upstream)
    edges, shape = segment.edges.height, (len(readers), len(writers))
    needed = BYTES_A_CELL * sum(shape) * topics
    if sampler is None:
        slots = int(min(np.ceil(segment.weights).sum(), 8 * edges))
        model = recipe.model if priors else "dual"
        needed += training_bytes(
            edges, slots, *shape, topics, method=recipe.method, model=model, average=recipe.average
        )
    require_memory(needed, f"Training {segment.name}")

    def report(sweep: int, likelihood: float) -> None:
        of = f"{recipe.iterations} on {segment.name}"
        progress(f"sweep {sweep} of {of}, log-likelihood {likelihood:.4f}")

    gibbs = partial(
        sampler or partial(fit_segment, threads=threads),
        alpha=recipe.alpha,
        beta=recipe.beta,
        reader_prior=_summed(priors.values(), 0, reader_type, readers),
        writer_prior=_summed(priors.values(), 1, writer_type, writers),
        model=recipe.model,
        mixture_weights=recipe.mixture_weights,
        average=recipe.average,
        uniform_start=recipe.uniform_start,
    )
    methods: dict[str, Sampler] = {"gibbs": gibbs, "plsa": fit_plsa, "nmf": fit_nmf}
    fit = methods[recipe.method](
        positions(segment.edges["reader"], readers),
        positions(segment.edges["writer"], writers),
        topics=topics,
        weights=segment.weights,
        shape=shape,
        iterations=recipe.iterations,
        seed=seed,
        callback=report,
    )

    counts = {t: np.zeros((len(ids), topics), np.float32) for t, ids in segment.ids.items()}
    weights = {name: dict.fromkeys(counts, 0.0) for name in priors}
    sides = (reader_type, readers, fit.reader_counts), (writer_type, writers, fit.writer_counts)
    for side, (entity_type, ids, fitted) in enumerate(sides):
        counts[entity_type] += fitted[positions(segment.ids[entity_type], ids)]
        for name, prior in priors.items():
            weights[name][entity_type] += prior.weights[side]
    by_type = {t: Counts(segment.ids[t], values) for t, values in counts.items()}
    return SegmentModel(by_type, weights, list(fit.curve))


def _summed(priors: Iterable[Prior], side: int, entity_type: str, ids: pl.Series) -> Floats | None:
    """Return λA A (side 0) or λB B (side 1), summed over the priors, or None if there is none.

    A prior is looked up by entity, whichever side the entity was on upstream.
    """
    total = None
    for prior in priors:
        if entity_type in prior.counts and prior.weights[side]:
            weighted = prior.counts[entity_type].on(ids) * np.float32(prior.weights[side])
            total = weighted if total is None else total + weighted
    return total


def overlap(segment: Segment, upstream: TopicCounts) -> float:
    """Return the share of a segment's edges that have an end which the upstream model knows."""
    known = np.zeros(segment.edges.height, bool)
    for side, entity_type in (("reader", segment.reader_type), ("writer", segment.writer_type)):
        if entity_type in upstream:
            known |= positions(segment.edges[side], upstream[entity_type].ids) >= 0
    return float(known.mean()) if len(known) else 0.0


def final_counts(models: Mapping[str, SegmentModel]) -> FinalCounts:
    """Return each entity's counts in the last segment that has it, plus its weighted priors."""
    final: TopicCounts = {}
    sources: dict[str, TopicCounts] = {name: {} for name in models}
    for entity_type in sorted({t for model in models.values() for t in model.counts}):
        known = {n: m.counts[entity_type] for n, m in models.items() if entity_type in m.counts}
        ids = union(*(counts.ids for counts in known.values()))
        weights = {name: np.zeros((len(ids), 1), np.float32) for name in known}
        for name, counts in known.items():
            here = {n: w[entity_type] for n, w in models[name].weights.items()} | {name: 1.0}
            rows = positions(counts.ids, ids)
            for source, weight in weights.items():
                weight[rows] = here.get(source, 0.0)
        total = np.zeros((len(ids), topic_count(known)), np.float32)
        for name, counts in known.items():
            weighted = counts.on(ids) * weights[name]
            sources[name][entity_type] = Counts(ids, weighted).without_zeros()
            total += weighted
        final[entity_type] = Counts(ids, total)
    return FinalCounts(final, sources)
