"""The MCL process: from a graph to its first flow, to the limit, to one cluster for each node."""

import math
import threading
import warnings
import zlib
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from uniz_pipeline import machine
from uniz_pipeline.clustering.budget import Budget, widest
from uniz_pipeline.clustering.flow import (
    LANES,
    Counts,
    Edges,
    Flow,
    Graph,
    Pruning,
    Round,
    Rows,
    Scratch,
)
from uniz_pipeline.clustering.native import call
from uniz_pipeline.clustering.sizes import size_text
from uniz_pipeline.errors import UniZError

SETTLED = 1e-4  # the chaos below which `mcl` stops
PRUNING = Pruning()
LARGE = 20_000_000  # entries in a flow, past which `Pruning.product` grows with their number
HASTE = 5  # up to this many times
THREAD_COLUMNS = 256  # the fewest that are worth another thread
STRIDE = 61  # one group of columns in this many foretells the size of a flow
MARGIN = 0.97  # of the room, that such a forecast may fill


class Clustering(NamedTuple):
    labels: Counts
    dropped: float  # the largest share of the flow that the budget took in one round
    memory: int  # the budget, in bytes

    @property
    def clusters(self) -> int:
        return int(self.labels.max(initial=-1)) + 1

    @property
    def note(self) -> str | None:
        """A sentence for the user, if the budget made a difference."""
        if not self.dropped:
            return None
        return (
            f"To stay within {size_text(self.memory)}, MCL pruned harder and dropped up to "
            f"{100 * self.dropped:.3g}% of the flow in a round. "
            "More memory may change the clusters."
        )


def markov_cluster(
    matrix: Any, inflation: float = 2.0, *, threads: int | None = None, memory: int | None = None
) -> Counts:
    """One label for each node. Cluster 0 is the largest; equal sizes go by their first node.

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
    """As `markov_cluster`, but what the budget dropped is returned with the labels."""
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
    edges: Edges, inflation: float, threads: int | None, budget: Budget
) -> Clustering:
    nodes = edges.nodes
    if nodes == 0:
        return Clustering(np.empty(0, np.int64), 0.0, budget.total)
    room, most_threads = budget.share_out(nodes, len(edges.a))
    room = min(room, max(nodes * (min(nodes, PRUNING.recover) + 1), 2 * (len(edges.a) + nodes)))
    threads = min(int(threads or machine.cores()), most_threads, 1 + nodes // THREAD_COLUMNS)
    scratches = [Scratch.zeros(nodes) for _ in range(threads)]
    flow = Flow.empty(nodes, room)
    order = _start(edges, flow, scratches[0])
    flow, dropped = _limit(flow, float(inflation), scratches)
    roots = np.empty(nodes, np.int64)
    call("process.basins", flow, order, roots)
    del flow, scratches
    return Clustering(_by_size(roots), dropped, budget.total)


def _edges(matrix: Any, budget: Budget) -> Edges:
    from scipy import sparse

    try:
        given = sparse.coo_array(matrix)
    except (TypeError, ValueError) as error:
        raise UniZError(f"The graph must be a square matrix of numbers: {error}") from error
    if given.ndim != 2 or given.shape[0] != given.shape[1]:
        raise UniZError(f"The matrix must be square, but its shape is {given.shape}.")
    if given.dtype.kind not in "biuf":
        raise UniZError(f"Weights must be real numbers, not {given.dtype}.")
    nodes = int(given.shape[0])
    budget.share_out(nodes, given.nnz)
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
    return Edges(nodes, rows, summed.indices.astype(np.uint32), weights)


def _start(edges: Edges, flow: Flow, scratch: Scratch) -> Rows:
    """Write the first flow, and return the node of each column."""
    nodes, ends = edges.nodes, 2 * len(edges.a)
    starts, labels = np.zeros(nodes + 1, np.int64), np.empty(nodes, np.uint32)
    graph = Graph(starts, np.empty(ends, np.uint32), np.empty(ends), np.zeros(nodes))
    call("first_flow.link", edges, graph, np.empty(nodes, np.int64))
    call("first_flow.neighbourhoods", graph, labels, np.zeros(nodes, np.int64))
    order = np.sort(labels.astype(np.uint64) << 32 | np.arange(nodes, dtype=np.uint64))
    columns = order.astype(np.uint32)
    call("first_flow.first_flow", graph, columns, flow, scratch)
    return columns


def _limit(flow: Flow, inflation: float, scratches: list[Scratch]) -> tuple[Flow, float]:
    """Expand and inflate until no column changes. Also returns `Clustering.dropped`."""
    nodes = len(flow.sizes)
    after = Flow.empty(nodes, len(flow.entries))
    chaos, lost = np.zeros((2, nodes), np.float32)
    faint = PRUNING.faint ** (1 / inflation)
    taken = np.zeros(2, np.int64)
    plan = Round(PRUNING, inflation, faint, PRUNING.recover, 1, taken, chaos, lost)
    seen: set[tuple[int, int]] = set()
    dropped, calm = 0.0, 0
    # A lead grows by the inflation each round, so a bound in its logarithm settles any.
    for _ in range(min(30 + int(30 / math.log(inflation)), 10_000)):
        haste = min(max(int(flow.sizes.sum()) / LARGE, 1), HASTE)
        pruning = PRUNING._replace(product=PRUNING.product * haste)
        _fit(flow, after, plan._replace(pruning=pruning), scratches)
        flow, after = after, flow
        dropped = max(dropped, float(lost.mean(dtype=np.float64)))
        # Chaos leaves out the faint entries, so one calm round may not be the last.
        calm = calm + 1 if chaos.max() < SETTLED else 0
        # A few columns may never settle, and only come back to where they were.
        state = (int(taken[1]), zlib.crc32(chaos.data))
        if calm == 2 or state in seen:
            break
        seen.add(state)
    return flow, dropped


def _fit(flow: Flow, after: Flow, plan: Round, scratches: list[Scratch]) -> None:
    """Make the next flow, with columns as long as there is room for."""
    nodes = len(flow.sizes)
    mean = len(after.entries) / nodes - 1
    if mean < min(nodes, plan.most) and nodes > LANES * STRIDE:
        sample = np.arange(nodes) // LANES % STRIDE == 0
        if _advance(flow, after, plan._replace(stride=STRIDE), scratches):
            sizes = after.sizes[sample]
            if sizes.mean() > MARGIN * mean:
                plan = plan._replace(most=max(widest(sizes, MARGIN * mean), int(mean)))
    while not _advance(flow, after, plan, scratches):
        plan = plan._replace(most=max(int(0.8 * min(plan.most, nodes)), int(mean)))


def _advance(flow: Flow, after: Flow, plan: Round, scratches: list[Scratch]) -> bool:
    """Whether the columns fitted. Plain threads, as Numba's pool aborts if two callers share it."""
    errors: list[BaseException] = []

    def work(scratch: Scratch) -> None:
        try:
            while not errors and call("process.advance", flow, after, plan, scratch):
                pass
        except BaseException as error:
            errors.append(error)

    plan.taken[:] = 0
    others = [threading.Thread(target=work, args=[own], name="mcl") for own in scratches[1:]]
    for thread in others:
        thread.start()
    work(scratches[0])
    for thread in others:
        thread.join()
    if errors:
        raise errors[0]
    return bool(plan.taken[1] <= len(after.entries))


def _by_size(roots: Counts) -> Counts:
    sizes = np.bincount(roots)
    firsts = np.flatnonzero(sizes)
    sizes[firsts[np.argsort(-sizes[firsts], kind="stable")]] = np.arange(len(firsts))
    return sizes[roots].astype(np.int64)
