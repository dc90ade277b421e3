"""The check that segments share entities, which is how they come to share topics."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from uniz_pipeline.findings import Finding
from uniz_pipeline.topics.edge_source import EdgeSource

CHECK = "priors_overlap"
LITTLE_OVERLAP = 0.05
ADVICE = "Check `columns`, `from` and `to`, and that the files spell ids alike."
SAMPLE = 1_000_000  # edges of a segment


def check_joined(segments: Sequence[EdgeSource]) -> Finding:
    """Check that ids join all segments, and that each has enough edges to the others' entities."""
    segments = [each for each in segments if each.height]  # an empty one has been reported already
    if len(segments) < 2:
        return Finding(CHECK, True, "There are no two segments to compare.")
    ids = pl.concat(
        own.to_frame("id").with_columns(type=pl.lit(entity_type), segment=number)
        for number, each in enumerate(segments)
        for entity_type, own in each.ids.items()
    )
    shared = ids.filter(pl.len().over("type", "id") > 1)
    links = shared.select("segment", first=pl.min("segment").over("type", "id")).unique()
    graph = coo_array((np.ones(links.height), tuple(links.to_numpy().T)), (len(segments),) * 2)
    parts = connected_components(graph, directed=False)[1]
    # The main part is that of most edges, among the segments that the user has asked for.
    sizes = np.bincount(parts, [each.height * (1e-9 if each.optional else 1) for each in segments])
    if apart := [
        each for each, part in zip(segments, parts, strict=True) if part != sizes.argmax()
    ]:
        names = " and ".join(each.name for each in apart)
        rest = ", ".join(each.name for each in segments if each not in apart)
        message = f"{names}, and {rest}: they share no id, so they cannot share topics. {ADVICE}"
        return Finding(CHECK, False, message, blocks=not all(each.optional for each in apart))
    shares = {
        each.name: _overlap(each, shared.filter(segment=n)) for n, each in enumerate(segments)
    }
    # A small segment that has a fair share is joined well, however little of a large one it knows.
    largest = max(segments, key=lambda each: each.height).name
    name = min((name for name in shares if name != largest), key=shares.__getitem__)
    message = f"Overlap of {name}'s edges with the other segments: {shares[name]:.0%}, the least."
    passed = shares[name] >= LITTLE_OVERLAP
    return Finding(CHECK, passed, message if passed else f"{message} {ADVICE}")


def _overlap(segment: EdgeSource, shared: pl.DataFrame) -> float:
    """Return the share of a segment's edges that have an end among the `shared` entities."""
    known = (
        pl.col(end).is_in(shared.filter(type=entity_type)["id"].implode())
        for end, entity_type in zip(("reader", "writer"), segment.types, strict=True)
    )
    some = segment.scan().gather_every(segment.height // SAMPLE + 1)
    return float(some.select(pl.any_horizontal(known).mean()).collect(engine="streaming").item())
