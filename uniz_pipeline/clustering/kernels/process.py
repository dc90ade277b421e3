"""One round of MCL, and the clusters of its limit."""

import numpy as np

from uniz_pipeline.clustering.flow import LANES, Counts, Flow, Round, Rows, Scratch
from uniz_pipeline.clustering.kernels.basics import claim, kernel, row_of, value_of
from uniz_pipeline.clustering.kernels.expand import expand_group, expand_one, take_lane
from uniz_pipeline.clustering.kernels.prune import (
    inflate,
    keep_largest,
    select,
    store,
    top_and_total,
)

GROUPS = 8  # that a thread claims at a time
SPELL = 4_000_000  # entries written, after which Python gets a chance to be interrupted
STRONG = 0.999  # of a column's largest value: any nearer is a tie


@kernel
def advance(flow: Flow, after: Flow, round: Round, scratch: Scratch) -> int:
    """Claim columns and make them. Returns 0 if none are left, or `after` has no more room."""
    nodes, written = len(flow.sizes), 0
    groups = GROUPS if round.stride == 1 else 1
    while written < SPELL:
        begin = claim(round.taken, 0, groups) * round.stride * LANES
        if begin >= nodes:
            return 0
        for first in range(begin, min(begin + groups * LANES, nodes), LANES):
            width = min(LANES, nodes - first)
            size = _make_group(flow, after, first, width, round, scratch)
            start = claim(round.taken, 1, size)
            if start + size > len(after.entries):
                return 0
            target = after.entries[start:]
            for at in range(size):
                target[at] = scratch.made[at]
            for column in range(first, first + width):
                after.starts[column] = start
                start += after.sizes[column] + 1
            written += size
    return 1


@kernel
def _make_group(flow: Flow, after: Flow, first: int, width: int, round: Round, own: Scratch) -> int:
    """Write columns into `own.made`, and return how much of it they fill."""
    pruning = round.pruning
    together = expand_group(flow, first, width, pruning, round.faint, own)
    size = 0
    for column in range(first, first + width):
        count, chaos, dropped = 1, 0.0, 0.0
        target = row_of(flow.entries[flow.starts[column]])
        if flow.sizes[column] == 1 and flow.sizes[target] == 1:  # as most are, near the limit
            own.made[size], own.made[size + 1] = flow.entries[flow.starts[target]], 0
        else:
            count, lost = take_lane(column - first, own) if together else (0, 0.0)
            if count == 0:
                count, lost = expand_one(flow, column, pruning, round.faint, own)
            count = select(own, count, lost, pruning)
            if count > round.most:
                whole = top_and_total(own.values, count)[1]
                count = keep_largest(own, count, round.most)
                dropped = 1 - top_and_total(own.values, count)[1] / whole
            chaos = inflate(own.values, count, round.inflation)
            store(own, count, own.made[size:])
        after.sizes[column], round.chaos[column], round.dropped[column] = count, chaos, dropped
        size += count + 1
    return size


@kernel
def basins(flow: Flow, order: Rows, roots: Counts) -> int:
    """Attractors that share flow form a cluster. Any other node joins the one it feeds most.

    Column c is the node order[c]. Each node gets the first node of its cluster.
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
            if value_of(entry) >= STRONG * top:
                attracts |= row_of(entry) == column
                first = min(first, int(order[row_of(entry)]))
        for entry in entries:
            node = int(np.int64(order[row_of(entry)]))
            if value_of(entry) >= STRONG * top and (attracts or node == first):
                a, b = _root(roots, node), _root(roots, int(np.int64(order[column])))
                roots[max(a, b)] = min(a, b)
    for node in range(len(roots)):
        roots[node] = roots[roots[node]]
    return 0


@kernel
def _root(roots: Counts, node: int) -> int:
    while roots[node] != node:
        roots[node] = roots[roots[node]]
        node = roots[node]
    return node
