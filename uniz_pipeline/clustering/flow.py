"""The arrays that MCL works on."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.uint32]
Values = NDArray[np.float32]
Entries = NDArray[np.uint64]
Counts = NDArray[np.int64]
Weights = NDArray[np.float64]
Text = NDArray[np.uint8]

LANES = 16  # columns that are expanded together
WIDEST = 2048  # entries in any column but a first one: at least `Pruning.recover`
CANDIDATES = 6008  # entries of a column in a group that may go on to be pruned
LINE = 64  # bytes in a cache line


class Edges(NamedTuple):
    """A graph in which an edge may be repeated or reversed, a loop, or of no weight."""

    nodes: int
    a: Rows
    b: Rows
    weights: Weights


class Names(NamedTuple):
    """The distinct names of a file, each ended by a newline, and a hash table of their numbers."""

    text: Text
    starts: Counts
    hashes: Rows
    table: Rows


class Graph(NamedTuple):
    """Each node's neighbours, and the weight of its heaviest edge."""

    starts: Counts
    rows: Rows
    weights: Weights
    loops: Weights


class Flow(NamedTuple):
    """A column-stochastic matrix, whose columns lie anywhere in `entries`.

    An entry is the bits of a float32 above those of its row, so entries compare as values do.
    A column runs from its largest octave to its smallest, and a 0 follows it.
    """

    starts: Counts
    sizes: Rows
    entries: Entries

    @classmethod
    def empty(cls, nodes: int, room: int) -> "Flow":
        """Pages take no memory until they are written to."""
        return cls(np.empty(nodes, np.int64), np.empty(nodes, np.uint32), np.empty(room, np.uint64))


class Pruning(NamedTuple):
    """What a column keeps. The first four are `mcl`'s -P, -S, -R and -pct."""

    cutoff: float = 1e-4
    select: int = 1100
    recover: int = 1400
    mass: float = 0.9
    faint: float = 1e-5  # after inflation, as a share of the column's largest entry
    product: float = 1e-5  # in expansion, as a share of the column's sum of squares
    overlap: float = 2.0  # how many columns of a group must hold a row, on average


class Round(NamedTuple):
    """One expansion and inflation, which threads share."""

    pruning: Pruning
    inflation: float
    faint: float  # `Pruning.faint`, as a share before inflation
    most: int  # entries that the budget allows a column
    stride: int  # above 1, only a sample of the columns is made
    taken: Counts  # how many groups of columns, and how many entries, threads have claimed
    chaos: Values
    dropped: Values  # the share of each column that was lost to `most`


class Scratch(NamedTuple):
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
    counts: Counts
    rows: Rows  # the column in hand
    values: Values
    spare: Rows
    tally: Rows
    made: Entries  # the finished columns of a group

    @staticmethod
    def shapes(nodes: int) -> list[tuple[int, type]]:
        column, group = nodes + 2, LANES * min(nodes, WIDEST) + 2
        return [
            *[(column, np.float32), (column, np.uint32), (column, np.uint32)],
            *[(group, np.uint32), (group, np.float32), (group * LANES, np.float32)],
            *[(column * LANES, np.float32), (5 * LANES, np.float32)],
            *[(LANES * CANDIDATES, np.uint64), (LANES, np.int64)],
            *[(column, np.uint32), (column, np.float32), (column, np.uint32), (256, np.uint32)],
            (LANES * (WIDEST + 1), np.uint64),
        ]

    @classmethod
    def size(cls, nodes: int) -> int:
        return sum(length * np.dtype(kind).itemsize + LINE for length, kind in cls.shapes(nodes))

    @classmethod
    def zeros(cls, nodes: int) -> "Scratch":
        arrays: list[NDArray[Any]] = []
        for length, kind in cls.shapes(nodes):
            size = length * np.dtype(kind).itemsize
            memory = np.zeros(size + LINE, np.uint8)
            skip = -memory.ctypes.data % LINE
            arrays.append(memory[skip : skip + size].view(kind))
        return cls._make(arrays)
