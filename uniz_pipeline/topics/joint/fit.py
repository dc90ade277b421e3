"""The joint model's entry point, `fit_joint`, and the record of what it tried and chose."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from uniz_pipeline.topics.edge_source import EdgeSource
from uniz_pipeline.topics.joint import constants
from uniz_pipeline.topics.joint.graph import JointGraph
from uniz_pipeline.topics.joint.held_out import Gain
from uniz_pipeline.topics.joint.model import JointModel
from uniz_pipeline.topics.joint.parameters import MIXED, Doubles, Parameters
from uniz_pipeline.topics.joint.read_out import read_out
from uniz_pipeline.topics.joint.search import Fit, Search, settling_sweeps
from uniz_pipeline.topics.joint.shard import Anchors, Shard
from uniz_pipeline.topics.joint.shards import OneShard, Shards
from uniz_pipeline.topics.joint.vectors import row_width
from uniz_pipeline.topics.memory import Room, require_memory
from uniz_pipeline.topics.order import MATRIX
from uniz_pipeline.topics.seeds import Seed
from uniz_pipeline.topics.segment import FinalCounts, TopicCounts, topic_count

SEEDS = "seeded topics"  # the name of the source that seeds are; no segment's has a space
BYTES_AN_EDGE = 44
Placement = Callable[[JointGraph], AbstractContextManager[Shards]]


@dataclass(frozen=True)
class Start:
    """Counts to start from. With `parameters` they are a parent, whose topics should stay."""

    counts: TopicCounts
    parameters: Mapping[str, Any] | None = None
    is_update: bool = False  # whether a few sweeps will do, with no tuning and no search


@dataclass(frozen=True)
class JointFit:
    """The counts that the joint model ends with, and the record of its search."""

    final: FinalCounts
    parameters: dict[str, Any]  # as `Parameters.named` gives them, with `noise` and `searched`
    score: float | None = None
    gains: dict[str, Gain] = field(default_factory=dict)
    tried: Sequence[Fit] = ()
    curve: Sequence[tuple[int, float]] = ()  # the score of each number of topics
    stability: float | None = None
    why_this_many: str = ""

    @property
    def topics(self) -> int:
        return topic_count(self.final.counts)


def on_this_machine(threads: int) -> Placement:
    def place(graph: JointGraph) -> AbstractContextManager[Shards]:
        require_memory(BYTES_AN_EDGE * int(graph.heights.sum()), "Holding the edges")
        return nullcontext(OneShard(graph, threads))

    return place


def fit_joint(
    segments: Sequence[EdgeSource],
    topics: int | None,
    place: Placement,
    *,
    least: int = 2,
    seed: int = 0,
    seeds: Sequence[Seed] = (),
    matrix: TopicCounts | None = None,
    start: Start | None = None,
    say: Callable[[str], None] = lambda _: None,
) -> JointFit:
    """Fit all segments together. With no number of `topics`, choose one, of at `least` so many.

    The `seeds` or the outside `matrix` hold the first topics in place.
    """
    graph = JointGraph.of(segments, {t: c.ids for t, c in (matrix or {}).items()}, seed)
    fixed = topic_count(matrix) if matrix else len({each.topic for each in seeds})
    anchors = (
        partial(_matrix_anchors, graph, matrix)
        if matrix
        else partial(_seed_anchors, graph, seeds, fixed)
    )
    # More threads of BLAS would only spin, and would round otherwise.
    with place(graph) as shards, threadpool_limits(1, "blas"):
        counts = _topic_counts(graph, topics, max(fixed, least, 2), shards.memory())
        model = JointModel(graph, shards, anchors, say)
        search, best, named = Search(model, counts, fixed, say), None, start and start.parameters
        if start:
            model.start(start.counts)
        if not (start and start.is_update):
            best, searched = _searched(search, start)
            if searched:  # otherwise the parent's parameters stay, since new ones would move it
                noted = {"noise": _noise(graph, best), "searched": list(searched)}
                named = best.parameters.named(graph) | noted
        if start and best and best is search.parent:  # it has moved while edges were held out
            model.start(start.counts)
        assert named
        model.restore(_last_parameters(graph, named))
        shards.each(Shard.drop_kept)
        is_new = best is not None and best is not search.parent
        model.sweep(
            settling_sweeps(model.topics) if is_new else constants.UPDATE_SWEEPS, with_held_out=True
        )
        final = read_out(model, MATRIX if matrix else SEEDS)
    names = [segment.name for segment in graph.segments]
    if best is None:
        return JointFit(final, dict(named))
    return JointFit(
        final,
        dict(named),
        score=best.score,
        gains={name: gain for name, gain in zip(names, best.gains, strict=True) if gain.edges},
        tried=search.tried,
        curve=sorted(search.curve.items()) if topics is None else [],
        stability=search.stability,
        why_this_many="the last model has so many"
        if best is search.parent
        else _why_this_many(best, counts),
    )


class LastSearch(NamedTuple):
    """A note of the last search, by which a later fit decides whether to search again."""

    edges: int
    sketch: list[int]  # of those edges
    scores: list[float]  # on the held-out edges, and on the others
    stability: float | None


def _searched(search: Search, start: Start | None) -> tuple[Fit, LastSearch | None]:
    """Return the best fit, and the note of the search if there was one.

    A parent is searched again only once its edges or its score have changed enough since then.
    Otherwise a lucky round would move its topics for nothing.
    """
    graph = search.model.graph
    sketch = np.sum([each.sketch() for each in graph.segments], axis=0)
    if not (start and start.parameters):
        best = search.from_kept() if start else search.from_nothing()
    else:
        last = LastSearch(*start.parameters["searched"])
        parameters = Parameters.of_named(start.parameters, graph)
        parent = search.settle_parent(parameters)
        changed = ((sketch - last.sketch) ** 2).sum() / last.edges
        # Either score alone can fall by chance, as when one entity has many of the edges.
        falls = np.subtract(last.scores, [parent.score, parent.own_score])
        fallen = (falls / np.maximum(np.abs(last.scores), 1e-9)).min()
        if max(changed, fallen) <= constants.MAX_CHANGE:
            search.stability = last.stability
            return parent, None
        best = search.from_parent(parameters)
    return best, LastSearch(
        int(graph.heights.sum()), sketch.tolist(), [best.score, best.own_score], search.stability
    )


def _noise(graph: JointGraph, best: Fit) -> list[str]:
    """Name the segments whose held-out edges the topics do not predict, if they predict any."""
    if not any(gain.is_significant for gain in best.gains):
        return []
    pairs = zip(graph.segments, best.gains, strict=True)
    return [s.name for s, g in pairs if g.edges >= constants.MIN_HELD_OUT and not g.is_significant]


def _last_parameters(graph: JointGraph, named: Mapping[str, Any]) -> Parameters:
    """Turn tuned parameters into those of the sweeps over all edges, where noise has little say."""
    p, is_noise = (
        Parameters.of_named(named, graph),
        [s.name in named["noise"] for s in graph.segments],
    )
    smoothing = p.smoothing * (1 if p.focused == MIXED else constants.FOCUSED_SMOOTHING)
    return replace(
        p, on_topic=np.where(is_noise, constants.ON_TOPIC[0], p.on_topic), smoothing=smoothing
    )


def _why_this_many(best: Fit, counts: range) -> str:
    if not any(gain.edges for gain in best.gains):
        return "there are too few edges to hold any out"
    if not any(gain.is_significant for gain in best.gains):
        return "no number predicts held-out edges"
    if best.topics == counts[-1]:
        return (
            "more were not tried"
            if best.topics == constants.MAX_TOPICS
            else "more would not fit in memory"
        )
    return f"more gain under {constants.DOUBLING_GAIN:.0%} for each doubling, on held-out edges"


def table_bytes(entities: int, topics: int) -> int:
    """Return the memory of a search: beliefs and evidence of split topics, and kept beliefs."""
    return 4 * entities * (2 * row_width(2 * topics) + row_width(topics))


def _topic_counts(graph: JointGraph, topics: int | None, least: int, room: Room) -> range:
    """Return the numbers of topics that the search may choose from."""
    entities, edges = graph.bounds[-1], BYTES_AN_EDGE * int(graph.heights.sum())
    require_memory(edges + table_bytes(entities, topics or least), "Training", room)
    if topics or graph.is_small:
        return range(topics or least, (topics or least) + 1)
    most = constants.MAX_TOPICS
    while most > least and edges + table_bytes(entities, most) > room.size:
        most -= 1
    return range(least, max(most, least) + 1)


def _seed_anchors(
    graph: JointGraph, seeds: Sequence[Seed], topics: int, degrees: Doubles
) -> Anchors:
    """Return counts that hold each seed in its topic, since they outweigh its own edges."""
    found = [
        graph.spans[s.entity_type][0] + (graph.ids[s.entity_type].index_of(s.entity_id) or 0)
        for s in seeds
    ]
    positions, rows = np.unique(np.array(found, np.int32), return_inverse=True)
    counts = np.zeros((len(positions), topics), np.float32)
    counts[rows, [each.topic for each in seeds]] = constants.SEED_STRENGTH * (degrees[found] + 1)
    return Anchors(positions, counts)


def _matrix_anchors(graph: JointGraph, matrix: TopicCounts, degrees: Doubles) -> Anchors:
    """Return the matrix, weighted as the ordered pass would: by the root of the ratio of sizes."""
    types = [t for t in graph.ids if t in matrix]
    positions = np.concatenate([graph.find(t, matrix[t].ids) for t in types])
    counts, order = np.concatenate([matrix[t].values for t in types]), np.argsort(positions)
    weight = (degrees.sum() / max(counts.sum(dtype=np.float64), 1e-30)) ** 0.5
    return Anchors(positions[order], counts[order] * np.float32(weight))
