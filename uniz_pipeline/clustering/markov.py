"""The MCL process: from a graph to its first flow, to the limit, to one cluster for each node."""

import math
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from uniz_pipeline.clustering.kernel import Flow, Pruning, Scratch, advance
from uniz_pipeline.errors import UniZError

BLOCK = 256  # columns that a thread takes at a time
SETTLED = 1e-4  # the chaos below which `mcl` stops
TINY = 1e-15  # the least share of a first column: the product of two must not round to 0
PRUNING = Pruning()


def markov_cluster(
    matrix: Any, inflation: float = 2.0, *, threads: int | None = None
) -> NDArray[np.int64]:
    """One label for each node. Cluster 0 is the largest; equal sizes go by their first node.

    Args:
        matrix: A square SciPy sparse matrix of weights. As in `mcl --abc`, an edge has the
            larger weight of its two directions, and the diagonal is ignored.
        inflation: Above 1. A larger one gives smaller clusters.
        threads: All cores by default. The result does not depend on it.
    """
    check_settings(inflation, threads)
    graph = _undirected(matrix)
    if graph.shape[0] == 0:
        return np.empty(0, np.int64)
    flow = _limit(graph, float(inflation), threads or _cores())
    return _by_size(_basins(flow))


def check_settings(inflation: object, threads: object) -> None:
    if not isinstance(inflation, Real) or not 1 < float(inflation) < math.inf:
        raise UniZError(f"inflation must be a number above 1, such as 2.0, not {inflation!r}.")
    if threads is not None and (not isinstance(threads, Integral) or int(threads) < 1):
        raise UniZError(f"threads must be a whole number of at least 1, not {threads!r}.")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _undirected(matrix: Any) -> Any:
    try:
        edges = sparse.coo_array(matrix)
    except (TypeError, ValueError) as error:
        raise UniZError(f"The graph must be a square matrix of numbers: {error}") from error
    if edges.ndim != 2 or edges.shape[0] != edges.shape[1]:
        raise UniZError(f"The matrix must be square, but its shape is {edges.shape}.")
    if edges.dtype.kind not in "biuf":
        raise UniZError(f"Weights must be real numbers, not {edges.dtype}.")
    wrong = np.flatnonzero(~np.isfinite(edges.data) | (edges.data < 0))
    if len(wrong):
        at = wrong[0]
        raise UniZError(
            f"Weights must be finite and not negative, but row {edges.row[at]}, "
            f"column {edges.col[at]} holds {edges.data[at]}."
        )
    keep = (edges.row != edges.col) & (edges.data > 0)
    weights = edges.data[keep].astype(np.float64)
    graph = sparse.csc_array((weights, (edges.row[keep], edges.col[keep])), shape=edges.shape)
    return graph.maximum(graph.T).tocsc()


def _first_flow(graph: Any) -> Flow:
    """Each node gets a loop as heavy as its heaviest edge, and each column sums to 1."""
    loops = graph.max(axis=0).toarray().ravel()
    loops[loops == 0] = 1
    looped = (graph + sparse.diags_array(loops)).tocsc()
    looped.sort_indices()
    starts = looped.indptr.astype(np.int64)
    columns = np.repeat(np.arange(len(loops)), np.diff(starts))
    shares = looped.data / loops[columns]
    shares /= np.add.reduceat(shares, starts[:-1])[columns]
    values = np.maximum(shares, TINY).astype(np.float32)
    order = np.argsort(columns * 256 - (values.view(np.uint32) >> 23), kind="stable")
    return Flow(starts, looped.indices[order].astype(np.uint32), values[order])


def _limit(graph: Any, inflation: float, threads: int) -> Flow:
    """Expand and inflate until no column changes. At most two iterates are held at once."""
    flow = _first_flow(graph)
    nodes = graph.shape[0]
    own = threading.local()
    seen: set[tuple[float, ...]] = set()

    def block(first: int) -> tuple[Any, ...]:
        if not hasattr(own, "scratch"):
            sums, values, spare = np.zeros((3, nodes + 1), np.float32)
            own.scratch = Scratch(sums, np.empty(nodes + 1, np.uint32), values, spare)
            own.rows = np.empty(BLOCK * PRUNING.recover, np.uint32)
            own.values = np.empty(BLOCK * PRUNING.recover, np.float32)
        sizes = np.empty(min(BLOCK, nodes - first), np.int64)
        chaos = advance(flow, first, inflation, PRUNING, own.scratch, sizes, own.rows, own.values)
        used = sizes.sum()
        return sizes, own.rows[:used].copy(), own.values[:used].copy(), chaos

    # Plain threads, because Numba's default pool aborts when two callers share it.
    with ThreadPoolExecutor(threads, thread_name_prefix="mcl") as pool:
        each = pool.map if threads > 1 else map
        # A lead grows by the inflation each round, so a bound in its logarithm settles any.
        for _ in range(min(30 + int(30 / math.log(inflation)), 10_000)):
            sizes, rows, values, chaos = zip(*each(block, range(0, nodes, BLOCK)), strict=True)
            starts = np.concatenate(([0], *sizes)).cumsum()
            flow = Flow(starts, rows[0], values[0])  # frees the last iterate before the copy
            flow = Flow(starts, np.concatenate(rows), np.concatenate(values))
            del rows, values
            # A few columns may never settle, and only come back to where they were.
            state = (int(starts[-1]), *chaos)
            if max(chaos) < SETTLED or state in seen:
                break
            seen.add(state)
    return flow


def _basins(flow: Flow) -> NDArray[np.int32]:
    """Attractors that share flow form a cluster. Any other node joins the one it feeds most."""
    starts, rows, values = flow
    nodes = len(starts) - 1
    columns = np.repeat(np.arange(nodes), np.diff(starts))
    strong = values >= 0.999 * np.maximum.reduceat(values, starts[:-1])[columns]
    attracts = np.zeros(nodes, np.bool_)
    attracts[columns[strong & (rows == columns)]] = True
    # A node that feeds two clusters equally goes to the one with the first attractor.
    first = np.minimum.reduceat(np.where(strong, rows, nodes), starts[:-1])
    keep = strong & (attracts[columns] | (rows == first[columns]))
    links = sparse.coo_array((values[keep], (rows[keep], columns[keep])), shape=(nodes, nodes))
    labels: NDArray[np.int32] = connected_components(links, directed=False)[1]
    return labels


def _by_size(labels: NDArray[np.int32]) -> NDArray[np.int64]:
    _, firsts, sizes = np.unique(labels, return_index=True, return_counts=True)
    return np.argsort(np.lexsort((firsts, -sizes)))[labels].astype(np.int64)
