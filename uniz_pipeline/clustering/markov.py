"""The MCL process, which turns a graph into a flow, iterates it, and reads the clusters off."""

import math
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor, wait
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from uniz_pipeline import machine
from uniz_pipeline.clustering.budget import Budget, column_limit
from uniz_pipeline.clustering.kernels.first_flow import first_flow, link, propagate_labels
from uniz_pipeline.clustering.kernels.flow import (
    LANES,
    Buffers,
    EdgeList,
    Flow,
    Integers,
    Neighbours,
    Pruning,
    Round,
    Rows,
)
from uniz_pipeline.clustering.kernels.process import advance, basins
from uniz_pipeline.errors import UniZError
from uniz_pipeline.machine import size_text

MAX_CHAOS = 1e-4  # as in `mcl`. Chaos is how far a column is from the limit
PRUNING = Pruning()
LARGE_FLOW = 20_000_000  # entries in a flow, past which `Pruning.product` grows with their number
MAX_PRODUCT_SCALE = 5  # the most that it grows by
THREAD_COLUMNS = 256  # the fewest that are worth another thread
STRIDE = 61  # one group of columns in this many is sampled to forecast the size of a flow
MARGIN = 0.97  # of the room, that such a forecast may fill


class Clustering(NamedTuple):
    """The cluster of each node, and how much the memory budget interfered."""

    labels: Integers
    dropped: float  # the largest share of the flow that the budget took in one round
    memory: int  # the budget, in bytes

    @property
    def clusters(self) -> int:
        return int(self.labels.max(initial=-1)) + 1

    @property
    def note(self) -> str | None:
        """Return a sentence for the user if the budget made MCL prune harder, else None."""
        if not self.dropped:
            return None
        return (
            f"To stay within {size_text(self.memory)}, MCL pruned harder and dropped up to "
            f"{100 * self.dropped:.3g}% of the flow in a round. "
            "More memory may change the clusters."
        )


def markov_cluster(
    matrix: Any, inflation: float = 2.0, *, threads: int | None = None, memory: int | None = None
) -> Integers:
    """Return a label for each node. Cluster 0 is the largest; ties go by their first node.

    Args:
        matrix: A square SciPy sparse matrix of weights. As in `mcl --abc`, an edge has the
            larger weight of its two directions, and the diagonal is ignored.
        inflation: Above 1. A larger one gives smaller clusters.
        threads: All cores by default. The result does not depend on it.
        memory: The bytes that MCL may take, half of the machine's by default. If it must prune
            harder to stay within them, it warns.
    """
    found = markov_clustering(matrix, inflation, threads=threads, memory=memory)
    if found.note:
        warnings.warn(found.note, stacklevel=2)
    return found.labels


def markov_clustering(
    matrix: Any, inflation: float = 2.0, *, threads: int | None = None, memory: int | None = None
) -> Clustering:
    """Cluster as `markov_cluster` does, but return what the budget dropped instead of warning."""
    check_settings(inflation, threads, memory)
    budget = Budget.of(memory)
    return cluster_edges(_edges(matrix, budget), inflation, threads, budget)


def check_settings(inflation: object, threads: object, memory: object) -> None:
    if not isinstance(inflation, Real) or not 1 < float(inflation) < math.inf:
        raise UniZError(f"inflation must be a number above 1, such as 2.0, not {inflation!r}.")
    if threads is not None and (not isinstance(threads, Integral) or int(threads) < 1):
        raise UniZError(f"threads must be a whole number of at least 1, not {threads!r}.")
    if memory is not None and (not isinstance(memory, Real) or not 1 <= float(memory) < math.inf):
        raise UniZError(f"memory must be a number of bytes, such as 4e9, not {memory!r}.")


def cluster_edges(
    edges: EdgeList, inflation: float, threads: int | None, budget: Budget
) -> Clustering:
    nodes = edges.nodes
    if nodes == 0:
        return Clustering(np.empty(0, np.int64), 0.0, budget.total)
    room, most_threads = budget.allocate(nodes, len(edges.a))
    room = min(room, max(nodes * (min(nodes, PRUNING.recover) + 1), 2 * (len(edges.a) + nodes)))
    threads = min(int(threads or machine.cores()), most_threads, 1 + nodes // THREAD_COLUMNS)
    buffers = [Buffers.zeros(nodes) for _ in range(threads)]
    flow = Flow.empty(nodes, room)
    order = _start(edges, flow, buffers[0])
    flow, dropped = _iterate(flow, float(inflation), buffers)
    roots = np.empty(nodes, np.int64)
    basins(flow, order, roots)
    del flow, buffers
    return Clustering(_by_size(roots), dropped, budget.total)


def _edges(matrix: Any, budget: Budget) -> EdgeList:
    try:
        given = sparse.coo_array(matrix)
    except (TypeError, ValueError) as error:
        raise UniZError(f"The graph must be a square matrix of numbers: {error}") from error
    if given.ndim != 2 or given.shape[0] != given.shape[1]:
        raise UniZError(f"The matrix must be square, but its shape is {given.shape}.")
    if given.dtype.kind not in "biuf":
        raise UniZError(f"Weights must be real numbers, not {given.dtype}.")
    nodes = int(given.shape[0])
    budget.allocate(nodes, given.nnz)
    wrong = np.flatnonzero(~np.isfinite(given.data) | (given.data < 0))
    if len(wrong):
        at = wrong[0]
        raise UniZError(
            f"Weights must be finite and not negative, but row {given.row[at]}, "
            f"column {given.col[at]} holds {given.data[at]}."
        )
    # As everywhere in SciPy, entries in one place add up.
    summed = sparse.csr_array((given.data.astype(np.float64), given.coords), shape=given.shape)
    rows = np.repeat(np.arange(nodes, dtype=np.uint32), np.diff(summed.indptr))
    weights = np.minimum(summed.data, np.finfo(np.float64).max)
    return EdgeList(nodes, rows, summed.indices.astype(np.uint32), weights)


def _start(edges: EdgeList, flow: Flow, buffer: Buffers) -> Rows:
    """Write the first flow, and return the node of each column."""
    nodes, ends = edges.nodes, 2 * len(edges.a)
    starts, labels = np.zeros(nodes + 1, np.int64), np.empty(nodes, np.uint32)
    graph = Neighbours(starts, np.empty(ends, np.uint32), np.empty(ends), np.zeros(nodes))
    link(edges, graph, np.empty(nodes, np.int64))
    propagate_labels(graph, labels, np.zeros(nodes, np.int64))
    order = np.sort(labels.astype(np.uint64) << 32 | np.arange(nodes, dtype=np.uint64))
    columns = order.astype(np.uint32)
    first_flow(graph, columns, flow, buffer)
    return columns


def _iterate(flow: Flow, inflation: float, buffers: list[Buffers]) -> tuple[Flow, float]:
    """Expand and inflate until no column changes. Return the limit and `Clustering.dropped`."""
    nodes = len(flow.sizes)
    after = Flow.empty(nodes, len(flow.entries))
    chaos, lost = np.zeros((2, nodes), np.float32)
    faint = PRUNING.faint ** (1 / inflation)
    taken = np.zeros(2, np.int64)
    plan = Round(PRUNING, inflation, faint, PRUNING.recover, 1, taken, chaos, lost)
    seen: set[tuple[int, int]] = set()
    dropped, settled = 0.0, 0
    # Each round raises the ratio of two entries to the inflation, so these rounds part any two.
    for _ in range(min(30 + int(30 / math.log(inflation)), 10_000)):
        scale = min(max(int(flow.sizes.sum()) / LARGE_FLOW, 1), MAX_PRODUCT_SCALE)
        pruning = PRUNING._replace(product=PRUNING.product * scale)
        _next_flow(flow, after, plan._replace(pruning=pruning), buffers)
        flow, after = after, flow
        dropped = max(dropped, float(lost.mean(dtype=np.float64)))
        # Chaos leaves out the faint entries, so one round of low chaos may not be the last.
        settled = settled + 1 if chaos.max() < MAX_CHAOS else 0
        # A few columns may never settle, and only come back to where they were.
        state = (int(taken[1]), zlib.crc32(chaos.data))
        if settled == 2 or state in seen:
            break
        seen.add(state)
    return flow, dropped


def _next_flow(flow: Flow, after: Flow, plan: Round, buffers: list[Buffers]) -> None:
    """Compute the next flow into `after`, cutting long columns if it would not fit."""
    nodes = len(flow.sizes)
    mean = len(after.entries) / nodes - 1
    if mean < min(nodes, plan.most) and nodes > LANES * STRIDE:
        sample = np.arange(nodes) // LANES % STRIDE == 0
        if _advance(flow, after, plan._replace(stride=STRIDE), buffers):
            sizes = after.sizes[sample]
            if sizes.mean() > MARGIN * mean:
                plan = plan._replace(most=max(column_limit(sizes, MARGIN * mean), int(mean)))
    while not _advance(flow, after, plan, buffers):
        plan = plan._replace(most=max(int(0.8 * min(plan.most, nodes)), int(mean)))


def _advance(flow: Flow, after: Flow, plan: Round, buffers: list[Buffers]) -> bool:
    """Run one round with a thread for each set of buffers. Return whether the columns fitted."""
    plan.taken[:] = 0
    # Plain threads, because Numba's pool aborts if two callers share it.
    with ThreadPoolExecutor(len(buffers), thread_name_prefix="mcl") as pool:
        try:
            tasks = [pool.submit(advance, flow, after, plan, own) for own in buffers]
            while wait(tasks, timeout=0.1).not_done:
                pass  # once Polars is loaded, Ctrl-C does not end a wait that has no timeout
        finally:
            plan.taken[0] = len(flow.sizes)  # leaves no column to claim, so that all threads stop
    for task in tasks:
        task.result()
    return bool(plan.taken[1] <= len(after.entries))


def _by_size(roots: Integers) -> Integers:
    """Number the clusters from the largest, given the first node of each node's cluster."""
    sizes = np.bincount(roots)
    firsts = np.flatnonzero(sizes)
    sizes[firsts[np.argsort(-sizes[firsts], kind="stable")]] = np.arange(len(firsts))
    return sizes[roots].astype(np.int64)
