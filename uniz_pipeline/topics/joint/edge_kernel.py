"""A sweep over edges, compiled. `reference.sweep` says the same in plain NumPy.

An edge reads the beliefs of its two ends, leaves out what it told them itself (which gives their
*cavities*), and adds what it now has to say to their evidence. Each step takes a batch of edges, so
that the processor overlaps them. Nothing here checks an index.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.simd import (
    add_rounded,
    floor,
    lane_maximum,
    lane_sum,
    load,
    maximum,
    prefetch,
    prefetch_to_write,
    reciprocal,
    store,
    store_whole,
    where_at_least,
    where_equal,
    zeros,
)
from uniz_pipeline.topics.joint.vectors import (
    LANES,
    NEVER,
    VECTOR,
    F,
    Longs,
    Tables,
    exponentiate,
    inlined,
    kernel,
    log,
)
from uniz_pipeline.topics.segment import Floats, Indices

GAIN_UNITS = F(2**16)  # to a nat
AHEAD = 6  # edges; their rows are fetched while this one is worked on


class EdgeArrays(NamedTuple):
    """A shard's edges."""

    ends: Indices  # the rows of their readers, and those of their writers
    sizes: Floats
    # In each of 16 lanes, the largest of the edge's topic shares and the vector that it is in.
    # That takes 32 bytes however many topics there are. The smaller shares stay in the cavities,
    # which costs nothing that held-out edges can show.
    memory: NDArray[np.uint16]


class SegmentTerms(NamedTuple):
    """The parameters of a sweep, by segment and then, but for `on_topic`, by end."""

    on_topic: Floats  # the share of the edges that follow a topic; the rest are noise
    is_focused: NDArray[np.bool_]
    own_weights: Floats  # with which an edge is in that end's beliefs; 0 before its first sweep
    rarity: Floats  # 1 / p(z) at that end


class End(NamedTuple):
    """One end of a segment, with the cavities of the current batch and their sums."""

    rows: Indices
    own_weight: np.float32
    rarity: Floats
    cavities: Floats
    sums: Floats


@kernel
def sweep_runs(
    tables: Tables,
    edges: EdgeArrays,
    terms: SegmentTerms,
    runs: Longs,
    scratch: tuple[Floats, Floats],
    gains: Longs,
) -> None:
    """Sweep some runs of edges, each of which is a segment, a start and an end.

    `gains` gets each segment's sum of log(1 + odds x lift), in GAIN_UNITS.
    """
    lifts, scales = scratch[1][2], scratch[1][3]
    for run in range(len(runs)):
        segment, start, end = runs[run, 0], runs[run, 1], runs[run, 2]
        # The update is symmetric, so if just one end is focused it can be taken as the first.
        side = int(terms.is_focused[segment, 1])
        focused_ends = side + int(terms.is_focused[segment, 0])
        a = _end(edges, terms, segment, side, scratch)
        b = _end(edges, terms, segment, 1 - side, scratch)
        odds = terms.on_topic[segment] / (F(1) - terms.on_topic[segment])
        for first in range(start, end, LANES):
            batch = first, min(LANES, end - first)
            if focused_ends == 0:
                _mixed_product(tables, edges, batch, a, b, lifts)
            elif focused_ends == 1:
                _mixed_cavities(tables, edges, batch, b, a)
                _focused_cavities(tables, edges, batch, a, b, odds, F(1))
                _product(batch, a, b, lifts)
            else:  # each cavity needs the other, so the edge remembers one
                _recalled_cavities(tables, edges, batch, b, a)
                _focused_cavities(tables, edges, batch, a, b, odds, F(0))
                _focused_cavities(tables, edges, batch, b, a, odds, F(1))
                _focused_cavities(tables, edges, batch, a, b, odds, F(1))
                _product(batch, a, b, lifts)

            scale = reciprocal(load(a.sums, 0, VECTOR) * load(b.sums, 0, VECTOR), F(0)) * odds
            chance = load(lifts, 0, VECTOR) * scale + F(1)
            store(scales, 0, scale * reciprocal(chance, F(0)))
            store(lifts, 0, log(chance) * GAIN_UNITS)
            for i in range(batch[1]):
                gains[segment] += np.int64(lifts[i])

            if focused_ends == 0:
                _count(tables, edges, batch, a, b, a.cavities, scales, 2)
            elif focused_ends == 1:
                _count(tables, edges, batch, a, b, a.cavities, scales, 1)
            else:
                store(scales, 0, reciprocal(load(b.sums, 0, VECTOR), F(0)))
                _count(tables, edges, batch, a, b, b.cavities, scales, 0)


@inlined
def _end(edges: EdgeArrays, terms: SegmentTerms, segment: int, side: int, scratch: Any) -> End:
    own_weight, rarity = terms.own_weights[segment, side], terms.rarity[segment, side]
    return End(edges.ends[side], own_weight, rarity, scratch[0][side], scratch[1][side])


@inlined
def _mixed_product(
    tables: Tables, edges: EdgeArrays, batch: tuple[int, int], a: End, b: End, lifts: Floats
) -> None:
    """Do in one pass what `_mixed_cavities` for both ends and then `_product` would."""
    (first, count), width = batch, tables.beliefs.shape[1]
    for i in range(count):
        shares, places = _start_edge(tables, edges, first + i, a, b)
        row_a, row_b = np.int64(a.rows[first + i]) * width, np.int64(b.rows[first + i]) * width
        size = edges.sizes[first + i]
        sum_a = sum_b = lift = zeros(VECTOR)
        for k in range(0, width, LANES):
            own, places = where_equal(places, F(0), shares), places - F(1)
            of_a = _less(tables.beliefs, row_a + k, own * (a.own_weight * size))
            of_b = _less(tables.beliefs, row_b + k, own * (b.own_weight * size))
            both = of_a * of_b * load(b.rarity, k, VECTOR)
            store(a.cavities, i * width + k, both)
            sum_a, sum_b, lift = sum_a + of_a, sum_b + of_b, lift + both
        a.sums[i], b.sums[i], lifts[i] = lane_sum(sum_a), lane_sum(sum_b), lane_sum(lift)


@inlined
def _product(batch: tuple[int, int], a: End, b: End, lifts: Floats) -> None:
    """Replace the first end's cavities by the edges' topics, and put their sums in `lifts`."""
    width = a.cavities.shape[1]
    for i in range(batch[1]):
        lift = zeros(VECTOR)
        for k in range(0, width, LANES):
            at = i * width + k
            # Equation 5: p(z | edge) is proportional to p(z | reader) p(z | writer) / p(z).
            both = load(a.cavities, at, VECTOR) * load(b.cavities, at, VECTOR)
            both = both * load(b.rarity, k, VECTOR)
            store(a.cavities, at, both)
            lift = lift + both
        lifts[i] = lane_sum(lift)


@inlined
def _mixed_cavities(
    tables: Tables, edges: EdgeArrays, batch: tuple[int, int], end: End, other: End
) -> None:
    """Take each edge's own counts out of the beliefs of its mixed end."""
    (first, count), width = batch, tables.beliefs.shape[1]
    for i in range(count):
        shares, places = _start_edge(tables, edges, first + i, end, other)
        row, total = np.int64(end.rows[first + i]) * width, zeros(VECTOR)
        shares = shares * (end.own_weight * edges.sizes[first + i])
        for k in range(0, width, LANES):
            left = _less(tables.beliefs, row + k, where_equal(places, F(0), shares))
            store(end.cavities, i * width + k, left)
            total, places = total + left, places - F(1)
        end.sums[i] = lane_sum(total)


@inlined
def _recalled_cavities(
    tables: Tables, edges: EdgeArrays, batch: tuple[int, int], end: End, other: End
) -> None:
    """Take the cavities that the edges remember, and spread what they forgot as p(z) is."""
    (first, count), width = batch, tables.beliefs.shape[1]
    for i in range(count):
        shares, places = _start_edge(tables, edges, first + i, end, other)
        forgotten = max(F(1) - lane_sum(shares), F(0))
        for k in range(0, width, LANES):
            spread = reciprocal(load(end.rarity, k, VECTOR), F(0)) * forgotten
            store(end.cavities, i * width + k, where_equal(places, F(0), shares) + spread)
            places = places - F(1)
        end.sums[i] = 1


@inlined
def _focused_cavities(
    tables: Tables,
    edges: EdgeArrays,
    batch: tuple[int, int],
    end: End,
    other: End,
    odds: Any,
    weight: Any,
) -> None:
    """Add each edge's message to its focused end's evidence, and take it out of its beliefs.

    The message is the log-likelihood of each topic, given the other end's cavity. It stands in for
    the last sweep's, which it equals once the sweeps have converged, so none has to be kept. With a
    `weight` of 0, only the cavities are made.
    """
    (first, count), width = batch, tables.beliefs.shape[1]
    for i in range(count):
        entity, size = np.int64(end.rows[first + i]), edges.sizes[first + i]
        scale, unit, top = (
            odds / other.sums[i],
            weight * size * tables.units[entity],
            zeros(VECTOR) + NEVER,
        )
        for k in range(0, width, LANES):
            lifts = load(other.cavities, i * width + k, VECTOR) * load(other.rarity, k, VECTOR)
            message = log(lifts * scale + F(1))
            add_rounded(tables.evidence, entity * width + k, message * unit)
            left = load(tables.beliefs, entity * width + k, VECTOR) - message * (
                end.own_weight * size
            )
            store(end.cavities, i * width + k, left)
            top = maximum(top, left)
        end.sums[i] = lane_maximum(top)
    for i in range(count):
        end.sums[i] = exponentiate(end.cavities, i * width, end.sums[i], width)


@inlined
def _count(
    tables: Tables,
    edges: EdgeArrays,
    batch: tuple[int, int],
    a: End,
    b: End,
    topics: Floats,
    scales: Floats,
    mixed_ends: int,
) -> None:
    """Remember each edge's `topics`, and add them to the evidence of its mixed ends."""
    (first, count), width = batch, tables.beliefs.shape[1]
    for i in range(count):
        row_a, row_b = np.int64(a.rows[first + i]), np.int64(b.rows[first + i])
        scale = scales[i] * edges.sizes[first + i]
        to_a, to_b = scale * tables.units[row_a], scale * tables.units[row_b]
        best = places = place = zeros(VECTOR)
        for k in range(0, width, LANES):
            shares = load(topics, i * width + k, VECTOR)
            if mixed_ends > 1:
                add_rounded(tables.evidence, row_a * width + k, shares * to_a)
            if mixed_ends > 0:
                add_rounded(tables.evidence, row_b * width + k, shares * to_b)
            places = maximum(places, where_at_least(shares, best, place))
            best, place = maximum(best, shares), place + F(1)
        vectors, steps = _packing(width)
        packed = floor(best * (scales[i] * steps)) * vectors + places
        store_whole(edges.memory, (first + i) * LANES, packed)


@inlined
def _start_edge(tables: Tables, edges: EdgeArrays, edge: int, a: End, b: End) -> Any:
    """Return the shares that an edge remembers and their places, and ask for a later one's rows."""
    _fetch(tables, a.rows, edge + AHEAD)
    _fetch(tables, b.rows, edge + AHEAD)
    (vectors, steps), packed = (
        _packing(tables.beliefs.shape[1]),
        load(edges.memory, edge * LANES, VECTOR),
    )
    whole = floor((packed + F(0.5)) * (F(1) / vectors))
    return whole * (F(1) / steps), packed - whole * vectors


@inlined
def _packing(width: int) -> tuple[Any, Any]:
    """Return the vectors in a row, and the steps of a share that 16 bits have room for then."""
    vectors = F(width) / F(LANES)
    return vectors, np.floor(F(2**16) / vectors) - F(1)


@inlined
def _less(beliefs: Floats, at: int, own: Any) -> Any:
    return maximum(load(beliefs, at, VECTOR) - own, F(1e-9))


@inlined
def _fetch(tables: Tables, rows: Indices, edge: int) -> None:
    if edge < len(rows) and rows[edge] != rows[edge - 1]:
        first, width = np.int64(rows[edge]) * tables.beliefs.shape[1], tables.beliefs.shape[1]
        prefetch(tables.units, rows[edge])
        for k in range(first, first + width, LANES):
            prefetch(tables.beliefs, k)
            prefetch_to_write(tables.evidence, k)
