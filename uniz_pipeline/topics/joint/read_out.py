"""Turning a fitted joint model into every entity's topic counts, and their parts by source."""

from collections.abc import Iterator

import numpy as np

from uniz_pipeline.topics.joint.held_out import posterior
from uniz_pipeline.topics.joint.model import JointModel
from uniz_pipeline.topics.joint.shard import CHUNK, Shard
from uniz_pipeline.topics.segment import Counts, FinalCounts, Floats, Indices, TopicCounts

Part = tuple[Indices, Floats]  # sorted positions, and a row of evidence for each


def read_out(model: JointModel, anchor_name: str) -> FinalCounts:
    """Sweep each segment once more on its own, to learn what it alone tells each entity.

    A mixed entity's counts are the sum of that. A focused one's are its p(z), times the weight of
    its edges that follow a topic.
    """
    graph, p, allocate = model.graph, model.parameters, model.shards.allocate
    counts = {t: Counts(ids, allocate(len(ids), model.topics)) for t, ids in graph.ids.items()}
    masses = np.zeros(graph.bounds[-1], np.float32)
    sources: dict[str, TopicCounts] = {}
    for name, parts, weights in _evidence(model, anchor_name):
        masses += weights
        for number, (entity_type, (first, last)) in enumerate(graph.spans.items()):
            rows = np.flatnonzero(weights[first:last])
            if not len(rows):
                continue
            own, total = allocate(len(rows), model.topics), counts[entity_type].values
            for positions, evidence in _chunks(parts, first, last):
                columns = slice(evidence.shape[1])
                total[positions - first, columns] += evidence
                if number == p.focused and name != anchor_name:
                    evidence = posterior(evidence, p, model.base, number) * weights[positions, None]
                own[np.searchsorted(rows, positions - first), columns] = evidence
            ids = graph.ids[entity_type].filter(weights[first:last] != 0)
            sources.setdefault(name, {})[entity_type] = Counts(ids, own)
    for number, (entity_type, (first, last)) in enumerate(graph.spans.items()):
        for start in range(0, last - first, CHUNK) if number == p.focused else ():
            total, mass = (
                each[start : start + CHUNK]
                for each in (counts[entity_type].values, masses[first:last])
            )
            total[:] = posterior(total, p, model.base, number) * mass[:, None]
    return FinalCounts(counts, sources)


def _evidence(model: JointModel, anchor_name: str) -> Iterator[tuple[str, list[Part], Floats]]:
    """Yield each source's name, its evidence in parts, and its weight on every entity."""
    graph, (degrees, anchors) = model.graph, (model.census.degrees.tocsc(), model.census.anchors)
    for number, segment in enumerate(graph.segments):
        model.tell(with_held_out=True, only=number)
        weights = degrees[:, [2 * number, 2 * number + 1]].sum(axis=1)
        weights *= model.parameters.on_topic[number]
        yield (
            segment.name,
            model.shards.each(Shard.take_evidence, number),
            weights.astype(np.float32),
        )
    weights = np.zeros(graph.bounds[-1], np.float32)
    weights[anchors.positions] = anchors.counts.sum(axis=1)
    has_any = weights[anchors.positions] > 0
    yield anchor_name, [(anchors.positions[has_any], anchors.counts[has_any])], weights


def _chunks(parts: list[Part], first: int, last: int) -> Iterator[Part]:
    """Yield the rows from one position up to another, a few at a time."""
    for positions, evidence in parts:
        start, end = np.searchsorted(positions, [first, last])
        for n in range(start, end, CHUNK):
            some = slice(n, min(n + CHUNK, end))
            yield positions[some], evidence[some]
