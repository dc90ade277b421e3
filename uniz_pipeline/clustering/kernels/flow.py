"""The arrays that MCL works on, and how an entry of the flow is packed."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.clustering.kernels import inlined
from uniz_pipeline.simd import CACHE_LINE, aligned_zeros, bits_of, from_bits

Rows = NDArray[np.uint32]
Values = NDArray[np.float32]
Entries = NDArray[np.uint64]
Integers = NDArray[np.int64]
Weights = NDArray[np.float64]

LANES = 16  # columns that are expanded together
MAX_COLUMN = 2048  # entries in any column but a first one: at least `Pruning.recover`
CANDIDATES = 6008  # entries of a column in a group that may go on to be pruned
ONE = np.uint64(1)  # adding a plain 1 would make an unsigned index signed


class EdgeList(NamedTuple):
    """A graph as it was given: an edge may be repeated, reversed, a loop, or of no weight."""

    nodes: int
    a: Rows
    b: Rows
    weights: Weights


class Neighbours(NamedTuple):
    """Each node's neighbours, and the weight of its loop, which is that of its heaviest edge."""

    starts: Integers
    rows: Rows
    weights: Weights
    loops: Weights


class Flow(NamedTuple):
    """A column-stochastic matrix, whose columns lie anywhere in `entries`.

    An entry is the bits of a float32 above those of its row, so entries compare as values do.
    A column is sorted by octave (the binary exponent of a value), largest first, and ends with a 0.
    """

    starts: Integers
    sizes: Rows
    entries: Entries

    @classmethod
    def empty(cls, nodes: int, room: int) -> "Flow":
        """Reserve a flow of `room` entries. Its pages take no memory until they are written to."""
        return cls(np.empty(nodes, np.int64), np.empty(nodes, np.uint32), np.empty(room, np.uint64))


class Pruning(NamedTuple):
    """The rules for which entries a column keeps. The first four are `mcl`'s -P, -S, -R, -pct."""

    cutoff: float = 1e-4
    select: int = 1100
    recover: int = 1400
    mass: float = 0.9
    faint: float = 1e-5  # after inflation, as a share of the column's largest entry
    product: float = 1e-5  # in expansion, as a share of the column's sum of squares
    overlap: float = 2.0  # how many columns of a group must hold a row, on average


class Round(NamedTuple):
    """The settings and the results of one expansion and inflation, which all threads share."""

    pruning: Pruning
    inflation: float
    faint: float  # `Pruning.faint`, as a share before inflation
    most: int  # entries that the budget allows a column
    stride: int  # above 1, only a sample of the columns is made
    taken: Integers  # how many groups of columns, and how many entries, threads have claimed
    chaos: Values
    dropped: Values  # the share of each column that was lost to `most`


class Buffers(NamedTuple):
    """One thread's working space. `sums`, `slots`, `weights` and `totals` are left all zero."""

    sums: Values  # by row, for one column
    slots: Rows  # by row, its place in `weights` or `totals`
    found: Rows  # by place, its row
    shared: Rows  # the rows of a group of columns
    reach: Values  # for each of those, the least value worth a product
    weights: Values  # and its value in each lane
    totals: Values  # the sums of each lane
    lanes: Values  # figures for each lane
    picked: Entries  # the candidates of each lane
    counts: Integers
    rows: Rows  # with `values`, the current column
    values: Values
    spare: Rows
    tally: Rows
    made: Entries  # the finished columns of a group

    @staticmethod
    def shapes(nodes: int) -> list[tuple[int, type]]:
        column, group = nodes + 2, LANES * min(nodes, MAX_COLUMN) + 2
        return [
            *[(column, np.float32), (column, np.uint32), (column, np.uint32)],
            *[(group, np.uint32), (group, np.float32), (group * LANES, np.float32)],
            *[(column * LANES, np.float32), (5 * LANES, np.float32)],
            *[(LANES * CANDIDATES, np.uint64), (LANES, np.int64)],
            *[(column, np.uint32), (column, np.float32), (column, np.uint32), (256, np.uint32)],
            (LANES * (MAX_COLUMN + 1), np.uint64),
        ]

    @classmethod
    def size(cls, nodes: int) -> int:
        return sum(n * np.dtype(kind).itemsize + CACHE_LINE for n, kind in cls.shapes(nodes))

    @classmethod
    def zeros(cls, nodes: int) -> "Buffers":
        return cls._make(aligned_zeros(length, dtype=kind) for length, kind in cls.shapes(nodes))


@inlined
def entry_of(row: Any, value: Any) -> Any:
    return np.uint64(bits_of(value)) << np.uint64(32) | np.uint64(row)


@inlined
def row_of(entry: Any) -> Any:
    return np.uint32(entry)


@inlined
def value_of(entry: Any) -> Any:
    return from_bits(entry >> np.uint64(32))
