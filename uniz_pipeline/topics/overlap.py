"""The check that segments share entities, which is how they come to share topics."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from uniz_pipeline.findings import Finding
from uniz_pipeline.topics.edge_source import EdgeSource
from uniz_pipeline.topics.joint.graph import JointGraph

CHECK = "priors_overlap"
LITTLE_OVERLAP = 0.05
ADVICE = "Check `columns`, `from` and `to`, and that the files spell ids alike."
SAMPLE = 100_000  # edges of a segment


def check_joined(segments: Sequence[EdgeSource]) -> Finding:
    """Check that ids join all segments, and that each has enough edges to the others' entities."""
    segments = [each for each in segments if each.height]  # an empty one has been reported already
    if len(segments) < 2:
        return Finding(CHECK, True, "There are no two segments to compare.")
    graph = JointGraph.of(segments, {}, 0)
    entities = [
        np.concatenate([_positions(graph, *of_type) for of_type in each.ids.items()])
        for each in segments
    ]
    # Each segment is linked to the last one before it that has each of its entities.
    last, holders = np.zeros((2, graph.bounds[-1]), np.int32)
    links = np.zeros((len(segments),) * 2, bool)
    for number, own in enumerate(entities):
        links[number, last[own[holders[own] > 0]]] = True
        last[own] = number
        holders[own] += 1
    parts = connected_components(links, directed=False)[1]
    # The main part is that of most edges, among the segments that the user has asked for.
    sizes = np.bincount(parts, [each.height * (1e-9 if each.optional else 1) for each in segments])
    if apart := [
        each for each, part in zip(segments, parts, strict=True) if part != sizes.argmax()
    ]:
        names = " and ".join(each.name for each in apart)
        rest = ", ".join(each.name for each in segments if each not in apart)
        message = f"{names}, and {rest}: they share no id, so they cannot share topics. {ADVICE}"
        return Finding(CHECK, False, message, blocks=not all(each.optional for each in apart))
    shares = {each.name: _overlap(graph, each, holders > 1) for each in segments}
    # A small segment that has a fair share is joined well, however little of a large one it knows.
    largest = max(segments, key=lambda each: each.height).name
    name = min((name for name in shares if name != largest), key=shares.__getitem__)
    message = f"Overlap of {name}'s edges with the other segments: {shares[name]:.0%}, the least."
    passed = shares[name] >= LITTLE_OVERLAP
    return Finding(CHECK, passed, message if passed else f"{message} {ADVICE}")


def _overlap(graph: JointGraph, segment: EdgeSource, is_shared: NDArray[np.bool_]) -> float:
    """Return the share of a segment's edges that have an end among the shared entities."""
    some = segment.scan().select("reader", "writer").gather_every(segment.height // SAMPLE + 1)
    ends = zip(segment.types, some.collect(engine="streaming"), strict=True)
    return float(np.any([is_shared[_positions(graph, *end)] for end in ends], axis=0).mean())


def _positions(graph: JointGraph, entity_type: str, ids: pl.Series) -> NDArray[np.integer]:
    """Find ids that the graph is known to have. A join would take far more memory."""
    rows = graph.ids[entity_type].search_sorted(ids).to_numpy()
    return np.asarray(rows + graph.spans[entity_type][0])
