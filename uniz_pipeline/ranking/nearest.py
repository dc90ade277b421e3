"""Each item's nearest few, by the readers that it shares with them.

A walk sums over all of a history. This finds the close partner of a single item in it, such as
the saucer of a cup, which the sum would lose among many loose ones.
"""

from concurrent.futures import Executor
from functools import partial

import numpy as np

from uniz_pipeline.ranking.graph import Hop, RankerGraph
from uniz_pipeline.ranking.rows import Ints, Rows
from uniz_pipeline.ranking.steps import step

NEAREST = 30
LINKS_AN_EDGE = 4  # at most; the items of a sparse edge type keep fewer
# A reader with more items says little about any two of them, and would take the most time.
LONGEST_HISTORY = 500
SHARED_POWER = 0.25  # a shared reader counts as this power of its degree less
SHRINKAGE = 3  # added to an item's degree, so that one shared reader does not make a close pair
BLOCK = 4096  # items at a time


def nearest_items(graph: RankerGraph, pool: Executor) -> Rows:
    """Return the cosines of each writer with its nearest, by its type's largest plain edge type."""
    plain = (
        hop
        for hop in graph.hops.values()
        if hop.is_reversed and hop.counted == "weight" and not hop.text and hop.start != hop.end
    )
    largest = {hop.start: hop for hop in sorted(plain, key=graph.edge_count)}
    items, parts = [np.empty(0, np.intp)], list[Rows]()
    for hop in largest.values():
        own = np.flatnonzero(np.diff(graph.links(hop.name).starts))
        keep = min(NEAREST, LINKS_AN_EDGE * graph.edge_count(hop) // len(own))
        items.append(own)
        parts += pool.map(
            partial(_nearest, graph, hop, keep), np.split(own, range(BLOCK, len(own), BLOCK))
        )
    # Every other entity gets the last row, which is empty.
    found, rows = (
        Rows.stacked([*parts, Rows.total([], 1)]),
        np.full(graph.size, sum(map(len, items))),
    )
    rows[np.concatenate(items)] = np.arange(found.height - 1)
    return Rows.stacked([found.take(rows[n : n + BLOCK]) for n in range(0, graph.size, BLOCK)])


def _nearest(graph: RankerGraph, hop: Hop, keep: int, items: Ints) -> Rows:
    """`hop` leads from items to their readers."""
    links, back = graph.links(hop.name), graph.links(hop.back)
    degrees = np.diff(links.starts).astype(np.float32)
    scales = np.sqrt(degrees / (degrees + SHRINKAGE))
    readers = links.take(items)
    readers = readers.where(back.lengths(readers.columns) <= LONGEST_HISTORY)
    # The two hops divide by the reader's degree, and by the root of each item's.
    readers = readers.times(back.lengths(readers.columns) ** (1 - SHARED_POWER))
    found = step(readers, back, keep, Rows.single(items), scales)
    return found.times(scales[items][found.row_of])
