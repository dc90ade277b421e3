"""Refinement's entry point, `refine`, and the record of what it tried and chose."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from uniz_pipeline.errors import UniZError
from uniz_pipeline.topics.incorporate import SegmentModel, final_counts
from uniz_pipeline.topics.refine import constants
from uniz_pipeline.topics.refine.final_fit import anneal, converge, read_out
from uniz_pipeline.topics.refine.joint_graph import SEEDS, JointGraph, joint_graph
from uniz_pipeline.topics.refine.joint_model import Beliefs, JointModel
from uniz_pipeline.topics.refine.local_fit import LocalOptimum
from uniz_pipeline.topics.refine.matching import average, stability
from uniz_pipeline.topics.refine.model_search import Effort, ModelSearch, effort_for
from uniz_pipeline.topics.seeds import Seed
from uniz_pipeline.topics.segment import FinalCounts, Floats, Segment, TopicCounts, topic_count

MAX_CELLS = 200_000_000  # (edges + 3 entities) times topics; refinement keeps a few bytes for each


@dataclass(frozen=True)
class Refined:
    """The counts that refinement ends with, and the record of its search."""

    final: FinalCounts
    fit: LocalOptimum | None = None  # none if every segment is too large
    tried: Sequence[tuple[str, float]] = ()  # the name and the score of each fit
    stability: Sequence[float] = ()  # how well each pair of starts agreed
    frozen: Sequence[str] = ()  # the segments that were too large to refine


def too_large(segments: Sequence[Segment], entities: int, topics: int) -> list[str]:
    """Name the largest segments, which are left unrefined so that the rest fit in MAX_CELLS."""
    by_size = sorted(segments, key=lambda segment: (segment.edges.height, segment.name))
    cells = (np.cumsum([segment.edges.height for segment in by_size]) + 3 * entities) * topics
    return [s.name for s, used in zip(by_size, cells, strict=True) if used > MAX_CELLS]


def refine(
    segments: Sequence[Segment],
    models: Mapping[str, SegmentModel],
    *,
    seeds: Sequence[Seed] = (),
    seed: int = 0,
    threads: int = 1,
    effort: Effort | None = None,
    say: Callable[[str], None] = lambda _: None,
) -> Refined:
    """Refine the ordered pass's models. One with no segment (an outside matrix) stays fixed."""
    ordered = final_counts(models)
    topics = topic_count(ordered.counts)
    frozen = too_large(segments, sum(len(c.ids) for c in ordered.counts.values()), topics)
    moving = {segment.name: segment for segment in segments if segment.name not in frozen}
    fixed = {name: model.counts for name, model in models.items() if name not in moving}
    if not seeds and not any(segment.edges.height for segment in moving.values()):
        return Refined(ordered, frozen=frozen)
    graph = anchored(joint_graph(list(moving.values()), fixed), fixed, seeds, topics)
    effort = effort or effort_for(graph, topics)
    # The ordered pass knows nothing of seeds, but it alone has the topic numbers of fixed counts.
    start = None if seeds or not effort.ordered_start else beliefs_from(graph, ordered.counts)
    if fixed:
        effort = replace(effort, random_starts=0)

    search = ModelSearch(graph.split(seed), topics, effort, seed, threads, say)
    fit = search.run(start)
    say("fitting all edges")
    rounds = constants.FINAL_ROUNDS if effort.random_starts else constants.SHORT_FINAL_ROUNDS

    def finish(group: Sequence[LocalOptimum]) -> JointModel:
        start = group[0].beliefs
        if effort.average:
            start = average(start, [other.beliefs for other in group])
        return (anneal if effort.anneal else converge)(graph, fit.parameters, start, rounds)

    # The held-out edges could not rank the finalists, but all edges are ten times as many.
    final = read_out(max(search.each(finish, search.finalists(fit)), key=JointModel.score))
    tried = [(name, other.score) for name, other in search.tried]
    return Refined(final, fit, tried, stability(search.optima), frozen)


def anchored(
    graph: JointGraph, fixed: Mapping[str, TopicCounts], seeds: Sequence[Seed], topics: int
) -> JointGraph:
    """Return the graph with the seeds, or else the fixed counts, as its anchors."""
    if seeds and fixed:
        raise UniZError(f"{next(iter(fixed))} is too large to refine, so topics cannot be seeded.")
    anchors = {name: graph.rows(counts) for name, counts in fixed.items()}
    return replace(graph, anchors={SEEDS: _seed_anchor(graph, seeds, topics)} if seeds else anchors)


def beliefs_from(graph: JointGraph, counts: TopicCounts) -> Beliefs:
    """Turn counts into topic shares, which are uniform for an entity with no counts."""
    topics = topic_count(counts)
    beliefs = {
        t: np.full((len(ids), topics), 0.1 / topics, np.float32) for t, ids in graph.ids.items()
    }
    for entity_type, rows in graph.rows(counts).items():
        beliefs[entity_type] += rows
    return {t: rows / rows.sum(axis=1, keepdims=True) for t, rows in beliefs.items()}


def _seed_anchor(graph: JointGraph, seeds: Sequence[Seed], topics: int) -> dict[str, Floats]:
    """Return counts that hold each seed in its topic, since they outweigh its own edges."""
    types = dict.fromkeys(s.entity_type for s in seeds)
    counts = {t: np.zeros((len(graph.ids[t]), topics), np.float32) for t in types}
    for s in seeds:
        counts[s.entity_type][graph.ids[s.entity_type].index_of(s.entity_id), s.topic] = 1
    for entity_type, rows in counts.items():
        degrees = sum(e.degrees(entity_type, len(rows)) for e in graph.edges.values())
        rows *= constants.SEED_STRENGTH * (np.asarray(degrees)[:, None] + 1)
    return counts
