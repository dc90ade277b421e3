"""The kernels that run one round of MCL, and that read the clusters from its limit."""

import numpy as np

from uniz_pipeline.clustering.kernels import inlined, kernel
from uniz_pipeline.clustering.kernels.expand import expand_group, expand_one, take_lane
from uniz_pipeline.clustering.kernels.flow import (
    LANES,
    Buffers,
    Flow,
    Integers,
    Round,
    Rows,
    row_of,
    value_of,
)
from uniz_pipeline.clustering.kernels.prune import (
    inflate,
    keep_largest,
    select,
    store_column,
    top_and_total,
)
from uniz_pipeline.simd import fetch_add

GROUPS = 8  # that a thread claims at a time
TIE = 0.999  # of a column's largest value: any nearer is a tie


@kernel
def advance(flow: Flow, after: Flow, round: Round, buffers: Buffers) -> None:
    """Claim columns and compute them, until none are left or `after` has no more room."""
    nodes = len(flow.sizes)
    groups = GROUPS if round.stride == 1 else 1
    while True:
        begin = fetch_add(round.taken, 0, groups) * round.stride * LANES
        if begin >= nodes:
            return
        for first in range(begin, min(begin + groups * LANES, nodes), LANES):
            width = min(LANES, nodes - first)
            size = _make_group(flow, after, first, width, round, buffers)
            start = fetch_add(round.taken, 1, size)
            if start + size > len(after.entries):
                return
            target = after.entries[start:]
            for at in range(size):
                target[at] = buffers.made[at]
            for column in range(first, first + width):
                after.starts[column] = start
                start += after.sizes[column] + 1


@inlined
def _make_group(
    flow: Flow, after: Flow, first: int, width: int, round: Round, buffers: Buffers
) -> int:
    """Write columns into `buffers.made`, and return how much of it they fill."""
    pruning = round.pruning
    together = expand_group(flow, first, width, pruning, round.faint, buffers)
    size = 0
    for column in range(first, first + width):
        count, chaos, dropped = 1, 0.0, 0.0
        target = row_of(flow.entries[flow.starts[column]])
        if flow.sizes[column] == 1 and flow.sizes[target] == 1:  # as most are, near the limit
            buffers.made[size], buffers.made[size + 1] = flow.entries[flow.starts[target]], 0
        else:
            count, lost = take_lane(column - first, buffers) if together else (0, 0.0)
            if count == 0:
                count, lost = expand_one(flow, column, pruning, round.faint, buffers)
            count = select(buffers, count, lost, pruning)
            if count > round.most:
                whole = top_and_total(buffers.values, count)[1]
                count = keep_largest(buffers, count, round.most)
                dropped = 1 - top_and_total(buffers.values, count)[1] / whole
            chaos = inflate(buffers.values, count, round.inflation)
            store_column(buffers, count, buffers.made[size:])
        after.sizes[column], round.chaos[column], round.dropped[column] = count, chaos, dropped
        size += count + 1
    return size


@kernel
def basins(flow: Flow, order: Rows, roots: Integers) -> None:
    """Set `roots` to the first node of each node's cluster. Column c is the node order[c].

    Attractors that share flow form a cluster. Any other node joins the one that it feeds most.
    """
    for node in range(len(roots)):
        roots[node] = node
    for column in range(len(roots)):
        entries = flow.entries[flow.starts[column] : flow.starts[column] + flow.sizes[column]]
        top = np.float32(0)
        for entry in entries:
            top = max(top, value_of(entry))
        # A node that feeds two clusters equally goes to the one with the first attractor.
        attracts, first = False, len(roots)
        for entry in entries:
            if value_of(entry) >= TIE * top:
                attracts |= row_of(entry) == column
                first = min(first, int(order[row_of(entry)]))
        for entry in entries:
            node = int(np.int64(order[row_of(entry)]))
            if value_of(entry) >= TIE * top and (attracts or node == first):
                a, b = _root(roots, node), _root(roots, int(np.int64(order[column])))
                roots[max(a, b)] = min(a, b)
    for node in range(len(roots)):
        roots[node] = roots[roots[node]]


@inlined
def _root(roots: Integers, node: int) -> int:
    while roots[node] != node:
        roots[node] = roots[roots[node]]
        node = roots[node]
    return node
