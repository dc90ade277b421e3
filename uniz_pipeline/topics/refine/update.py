"""The update of a model with new edges, and the matching of its topics to its parent's."""

from collections.abc import Callable, Sequence

import numpy as np

from uniz_pipeline.topics.incorporate import (
    Prior,
    Recipe,
    Sampler,
    SegmentModel,
    final_counts,
    fit_model,
)
from uniz_pipeline.topics.refine import constants
from uniz_pipeline.topics.refine.final_fit import converge, read_out
from uniz_pipeline.topics.refine.joint_graph import joint_graph
from uniz_pipeline.topics.refine.joint_model import Beliefs, Parameters
from uniz_pipeline.topics.refine.matching import correlations, match
from uniz_pipeline.topics.refine.refine import anchored, beliefs_from
from uniz_pipeline.topics.seeds import Seed
from uniz_pipeline.topics.segment import Counts, FinalCounts, Segment, TopicCounts, topic_count

FROZEN = Recipe(alpha=0.01, beta=0.01, iterations=8, average=3)  # the parent does the smoothing


def update(
    segments: Sequence[Segment],
    parent: TopicCounts,
    parameters: Parameters | None,
    frozen: Sequence[str],
    *,
    seeds: Sequence[Seed] = (),
    seed: int = 0,
    threads: int = 1,
    sampler: Callable[[int], Sampler | None] = lambda edges: None,
) -> FinalCounts:
    """Run a few sweeps from the parent's topics, with the parent's parameters.

    The `frozen` segments are sampled with the parent as their prior. If all are frozen, then
    `parameters` is None.
    """
    topics = topic_count(parent)
    priors = {"parent": Prior(parent, (1.0, 1.0))}
    fixed, models = {}, {}
    for s in (segment for segment in segments if segment.name in frozen):
        on_dask = sampler(s.edges.height)
        fit = fit_model(s.damped(), priors, FROZEN, topics, seed, threads, sampler=on_dask)
        fixed[s.name] = fit.counts
    if parameters is None:
        for name, counts in fixed.items():  # with weights of 1, an entity gets the sum of them all
            models[name] = SegmentModel(counts, {n: dict.fromkeys(counts, 1.0) for n in fixed})
        return final_counts(models)
    moving = joint_graph([segment for segment in segments if segment.name not in frozen], fixed)
    graph = anchored(moving, fixed, seeds, topics)
    start = beliefs_from(graph, parent)
    return read_out(converge(graph, parameters, start, constants.UPDATE_ROUNDS))


def renumbered(final: FinalCounts, parent: TopicCounts, keep: int = 0) -> FinalCounts:
    """Give each topic the number of the parent's most similar one. The first `keep` stay."""
    old, new = _common(parent, final.counts)
    topics = topic_count(final.counts)
    if not old or min(topics, topic_count(parent)) <= keep:
        return final
    matched, _ = match(
        {t: r[:, keep:topics] for t, r in old.items()}, {t: r[:, keep:] for t, r in new.items()}
    )
    order = list(dict.fromkeys([*range(keep), *(matched + keep).tolist(), *range(topics)]))

    def moved(counts: TopicCounts) -> TopicCounts:
        return {t: Counts(c.ids, c.values[:, order]) for t, c in counts.items()}

    return FinalCounts(moved(final.counts), {name: moved(c) for name, c in final.sources.items()})


def drift(parent: TopicCounts, counts: TopicCounts) -> list[float | None]:
    """Return 1 minus each topic's correlation with the parent's of that number, or None if new."""
    old, new = _common(parent, counts)
    same = np.diag(correlations(old, new)).tolist() if old else []
    return [1 - min(x, 1) for x in same] + [None] * (topic_count(counts) - len(same))


def _common(first: TopicCounts, second: TopicCounts) -> tuple[Beliefs, Beliefs]:
    """Return both models' rows for the entities that they share, scaled by their evidence."""
    shared = {
        t: c.ids.filter(c.ids.is_in(second[t].ids.implode()))
        for t, c in first.items()
        if t in second
    }

    def rows(counts: TopicCounts) -> Beliefs:
        found = {t: counts[t].on(ids) for t, ids in shared.items() if len(ids)}
        return {t: r / np.sqrt(r.sum(axis=1, keepdims=True) + 1e-9) for t, r in found.items()}

    return rows(first), rows(second)
