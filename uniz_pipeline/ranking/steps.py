"""One step of a walk: a sparse product, of which each row keeps only its largest entries."""

from threading import Event

import numpy as np

from uniz_pipeline.ranking.rows import Floats, Ints, Rows, running_total

# The edges that one row may follow in a step. It bounds a question's time, whatever the graph.
MAX_EDGES = 50_000
MANY_ROWS = 8  # for fewer, loading Numba would take longer than the step
# Entities. The compiled step clears a number for each, which in more outweighs one row's work.
SMALL_GRAPH = 200_000
_KERNEL_IS_LOADED = Event()


def load_kernel() -> None:
    """Load the compiled step now, so that single questions use it too. It takes a second."""
    one = Rows.single(np.zeros(MANY_ROWS))
    step(one, one, 1, one, np.ones(1, np.float32))
    _KERNEL_IS_LOADED.set()


def step(walks: Rows, links: Rows, keep: int, skipped: Rows, scales: Floats) -> Rows:
    """Return the `keep` largest entries in each row of `(walks @ links) * scales`.

    A row never ends in its own `skipped` columns. Each row of `links` has its heaviest entries
    first, so that a hub's lightest edges are the ones left out.
    """
    lengths = affordable(walks, links)
    if walks.height < MANY_ROWS and not (_KERNEL_IS_LOADED.is_set() and len(scales) <= SMALL_GRAPH):
        return reference_step(walks, lengths, links, keep, skipped, scales)
    from uniz_pipeline.ranking.step_kernel import compiled_step

    return compiled_step(walks, lengths, links, keep, skipped, scales)


def affordable(walks: Rows, links: Rows) -> Ints:
    """Return how many edges each entry of `walks` follows: all, or its share of MAX_EDGES."""
    lengths = links.lengths(walks.columns)
    if lengths.sum() <= MAX_EDGES:
        return lengths
    fits = np.diff(running_total(lengths)[walks.starts]) <= MAX_EDGES
    rows = walks.row_of
    shares = np.ceil(MAX_EDGES * (walks.values / walks.sums()[rows])).astype(np.int64)
    return np.where(fits[rows], lengths, np.minimum(lengths, shares))


def reference_step(
    walks: Rows, lengths: Ints, links: Rows, keep: int, skipped: Rows, scales: Floats
) -> Rows:
    """Take a step in NumPy. Ends keep the order in which they are reached, which settles ties."""
    starts, columns, values = [0], [np.empty(0, np.int32)], [np.empty(0, np.float32)]
    first_visit = np.empty(len(scales), np.int32)  # only the cells that are reached get a value
    for row in range(walks.height):
        own = walks.span(row)
        edges = links.take(walks.columns[own], lengths[own])
        ends, visits = edges.columns, np.arange(len(edges.columns), dtype=np.int32)
        first_visit[ends[::-1]] = visits[::-1]
        sums = np.bincount(first_visit[ends], edges.values * walks.values[own].repeat(lengths[own]))
        reached = np.flatnonzero(sums > 0)
        ends = ends[reached]
        scores = (sums[reached] * scales[ends]).astype(np.float32)
        kept = (scores > 0) & ~np.isin(ends, skipped.columns[skipped.span(row)])
        if kept.sum() > keep:
            least = np.partition(scores[kept], -keep)[-keep]
            ties, kept = np.flatnonzero(kept & (scores == least)), kept & (scores > least)
            kept[ties[: keep - kept.sum()]] = True
        columns.append(ends[kept])
        values.append(scores[kept])
        starts.append(starts[-1] + len(columns[-1]))
    return Rows(np.array(starts), np.concatenate(columns), np.concatenate(values))
