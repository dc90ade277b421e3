"""The kernels that turn edges into the first flow, with neighbours in nearby columns."""

import numpy as np

from uniz_pipeline.clustering.kernels import inlined, kernel
from uniz_pipeline.clustering.kernels.flow import (
    Buffers,
    EdgeList,
    Flow,
    Integers,
    Neighbours,
    Rows,
    entry_of,
    row_of,
    value_of,
)
from uniz_pipeline.clustering.kernels.prune import store_column

TINY = 1e-12  # the least share of a node's heaviest edge: products must not round to 0
SWEEPS = 3
VOTES = 1024  # for a node's heaviest edge. They are whole, so the order of edges cannot matter


@kernel
def link(edges: EdgeList, graph: Neighbours, places: Integers) -> None:
    """List each node's neighbours once, with the largest weight. `graph` starts as zeros."""
    starts, rows, weights, loops = graph
    for at in range(len(edges.a)):
        if edges.a[at] != edges.b[at] and edges.weights[at] > 0:
            starts[edges.a[at] + 1] += 1
            starts[edges.b[at] + 1] += 1
    for node in range(edges.nodes):
        starts[node + 1] += starts[node]
        places[node] = starts[node]
    for at in range(len(edges.a)):
        a, b, weight = edges.a[at], edges.b[at], edges.weights[at]
        if a != b and weight > 0:
            rows[places[a]], weights[places[a]] = b, weight
            rows[places[b]], weights[places[b]] = a, weight
            places[a] += 1
            places[b] += 1
    for node in range(edges.nodes):
        places[node] = -1
    used = 0
    for node in range(edges.nodes):
        begin, starts[node] = starts[node], used
        for at in range(begin, starts[node + 1]):
            row, weight = rows[at], weights[at]
            if places[row] < starts[node]:
                places[row], rows[used], weights[used] = used, row, weight
                used += 1
            else:
                weights[places[row]] = max(weights[places[row]], weight)
            loops[node] = max(loops[node], weight)
    starts[edges.nodes] = used


@kernel
def propagate_labels(graph: Neighbours, labels: Rows, votes: Integers) -> None:
    """Find rough communities, by label propagation. `votes` starts as zeros."""
    starts, rows, weights, loops = graph
    for node in range(len(labels)):
        labels[node] = node
    for _ in range(SWEEPS):
        for node in range(len(labels)):
            best = 0
            for at in range(np.uint64(starts[node]), np.uint64(starts[node + 1])):
                label = labels[rows[at]]
                votes[label] += int(weights[at] / loops[node] * VOTES) + 1
                best = max(best, min(votes[label], 2**31 - 1) << 32 | int(label))
            for at in range(np.uint64(starts[node]), np.uint64(starts[node + 1])):
                votes[labels[rows[at]]] = 0
            if best:
                labels[node] = best & 0xFFFFFFFF


@kernel
def first_flow(graph: Neighbours, order: Rows, flow: Flow, buffers: Buffers) -> None:
    """Write the columns in `order`, each with its loop and normalised to sum to 1."""
    starts, rows, weights, loops = graph
    columns, used = buffers.found, 0
    for column in range(len(order)):
        node = order[column]
        columns[node], flow.starts[column], flow.sizes[column] = column, used, 0
        used += starts[node + 1] - starts[node] + 2
    # Written row by row, so that no column depends on the order of the edges.
    for row in range(len(order)):
        _append(flow, np.uint32(row), row, 1.0)
        for at in range(np.uint64(starts[order[row]]), np.uint64(starts[order[row] + 1])):
            _append(flow, columns[rows[at]], row, max(weights[at] / loops[rows[at]], TINY))
    for column in range(len(order)):
        entries, count = flow.entries[flow.starts[column] :], int(np.int64(flow.sizes[column]))
        for at in range(count):
            buffers.rows[at], buffers.values[at] = row_of(entries[at]), value_of(entries[at])
        store_column(buffers, count, entries)


@inlined
def _append(flow: Flow, column: np.uint32, row: int, value: float) -> None:
    flow.entries[np.uint64(flow.starts[column] + flow.sizes[column])] = entry_of(row, value)
    flow.sizes[column] += 1
