"""Each entity's nearest few by the entities that they share, as further hops of the graph.

A walk sums over all of a history before it sharpens. These are sharpened for each entity apart, so
one close partner, such as the saucer of a cup, is not lost among many loose ones.
"""

from collections.abc import Collection
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np

from uniz_pipeline.ranking.graph import Hop, RankerGraph
from uniz_pipeline.ranking.rows import Ints, Rows
from uniz_pipeline.ranking.steps import MAX_EDGES, step

NEAREST = 30
LINKS_AN_EDGE = 4  # at most; a sparse edge type keeps fewer for each entity
STEPS_AN_EDGE = 500  # an edge type whose hubs would take more work than this gets no such hop
# With d for a degree: sum(d ** -0.25 of what i and j share) / (d_i + 3) ** 0.7 / (d_j + 3) ** 0.3
SHARED_POWER, OWN_POWER, SHRINKAGE = 0.25, 0.7, 3
SHARPNESS = 3
BLOCK = 4096


def with_nearest(graph: RankerGraph, types: Collection[str], pool: Executor) -> RankerGraph:
    """Add a hop to the nearest entities for each plain edge type that leaves one of these types."""
    hops, starts = dict(graph.hops), [graph.starts]
    ends, values, edges = [graph.ends], [graph.values], len(graph.ends)
    for hop in graph.hops.values():
        is_plain = hop.counted == "weight" and not hop.text and hop.start != hop.end
        if is_plain and hop.start in types and (nearest := _nearest(graph, hop, pool)):
            name = f"nearest by {hop.edge_type} to {hop.start}"
            hops[name] = Hop(name, hop.start, hop.start, name, "none", is_derived=True)
            starts.append(nearest.starts[None] + edges)
            ends.append(nearest.columns)
            values.append(nearest.values)
            edges += len(nearest.columns)
    return replace(
        graph,
        hops=hops,
        starts=np.concatenate(starts),
        ends=np.concatenate(ends),
        values=np.concatenate(values),
    )


def _nearest(graph: RankerGraph, hop: Hop, pool: Executor) -> Rows | None:
    links, back = graph.links(hop.name), graph.links(hop.back)
    degrees, theirs = (np.diff(each.starts).astype(np.float32) for each in (links, back))
    own, edges = np.flatnonzero(degrees), degrees.sum(dtype=np.float64)
    reached = theirs[links.columns[links.starts[0] : links.starts[-1]]]
    steps = np.add.reduceat(reached, links.starts[own] - links.starts[0], dtype=np.float64)
    if edges < 2 * len(own) or np.minimum(steps, MAX_EDGES).sum() > STEPS_AN_EDGE * edges:
        return None
    keep = min(NEAREST, int(LINKS_AN_EDGE * edges / len(own)))

    def discount(power: float) -> np.typing.NDArray[np.float32]:
        """Two hops have divided by the root of each end's degree already."""
        return np.asarray(np.sqrt(degrees) * (degrees + SHRINKAGE) ** -power, np.float32)

    from_scales, to_scales = discount(OWN_POWER), discount(1 - OWN_POWER)

    def of_block(entities: Ints) -> Rows:
        walks = links.take(entities)
        walks = walks.times(theirs[walks.columns] ** (1 - SHARED_POWER))
        found = step(walks, back, keep, Rows.single(entities), to_scales)
        found = found.times(from_scales[entities][found.row_of])
        return found._replace(values=found.values**SHARPNESS).heaviest(keep)

    parts = list(pool.map(of_block, np.split(own, range(BLOCK, len(own), BLOCK))))
    lengths = np.zeros(graph.size + 1, np.int64)
    lengths[own + 1] = np.concatenate([np.diff(part.starts) for part in parts])
    columns = np.concatenate([part.columns for part in parts])
    return Rows(np.cumsum(lengths), columns, np.concatenate([part.values for part in parts]))
