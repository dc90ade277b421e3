"""Sparse rows over the entities' positions. Unlike SciPy's, they cost a command no import time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]


class Rows(NamedTuple):
    """A matrix in CSR form: row n has the entries from `starts[n]` up to `starts[n + 1]`."""

    starts: NDArray[np.int64]
    columns: NDArray[np.int32]
    values: Floats

    @staticmethod
    def of(rows: ArrayLike, columns: ArrayLike, values: ArrayLike, height: int) -> "Rows":
        """Build a matrix from its entries, in any order. Those in one cell add up."""
        keys = np.asarray(rows, np.int64) << 32 | np.asarray(columns, np.int64)
        cells, cell_of = np.unique(keys, return_inverse=True)
        sums = np.bincount(cell_of, np.broadcast_to(values, keys.shape), len(cells))
        starts = np.searchsorted(cells, np.arange(height + 1) << 32)
        return Rows(starts, cells.astype(np.int32), sums.astype(np.float32))

    @staticmethod
    def single(columns: ArrayLike) -> "Rows":
        """Return a matrix with a 1 in each row, in that row's column."""
        own = np.array(columns, np.int32)
        return Rows(np.arange(len(own) + 1), own, np.ones(len(own), np.float32))

    @staticmethod
    def total(parts: Sequence["Rows"], height: int) -> "Rows":
        """Add up matrices of one height. With none, the result is empty."""
        if not parts:
            return Rows.of([], [], [], height)
        entries = zip(*((part.row_of, part.columns, part.values) for part in parts), strict=True)
        rows, columns, values = map(np.concatenate, entries)
        return Rows.of(rows, columns, values, height)

    @staticmethod
    def stacked(parts: Sequence["Rows"]) -> "Rows":
        """Return the rows of these matrices, one matrix after another."""
        parts = [Rows.total([], 0), *parts]
        lengths = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
        columns = np.concatenate([part.columns for part in parts])
        return Rows(np.cumsum(lengths), columns, np.concatenate([part.values for part in parts]))

    @property
    def height(self) -> int:
        return len(self.starts) - 1

    @property
    def row_of(self) -> Ints:
        """The row of each entry."""
        return np.repeat(np.arange(self.height), np.diff(self.starts))

    @property
    def cells(self) -> Ints:
        """A number for each entry, which is the same for the same row and column."""
        return np.asarray(self.row_of << 32 | self.columns)

    def lengths(self, rows: Ints) -> Ints:
        return np.asarray(self.starts[rows + 1] - self.starts[rows])

    def take(self, rows: Ints, most: Ints | int | None = None) -> "Rows":
        """Return these rows, or the first entries of each."""
        lengths = self.lengths(rows) if most is None else np.minimum(self.lengths(rows), most)
        starts = np.concatenate([[0], np.cumsum(lengths)])
        entries = np.arange(starts[-1]) + np.repeat(self.starts[rows] - starts[:-1], lengths)
        return Rows(starts, self.columns[entries], self.values[entries])

    def where(self, kept: Mask) -> "Rows":
        """Return the matrix with only these entries."""
        starts = np.concatenate([[0], np.cumsum(kept)])[self.starts]
        return Rows(starts, self.columns[kept], self.values[kept])

    def without(self, other: "Rows") -> "Rows":
        """Return the matrix without the cells in which `other` has an entry."""
        taken = np.append(np.sort(other.cells), -1)
        return self.where(taken[np.searchsorted(taken[:-1], self.cells)] != self.cells)

    def times(self, factors: NDArray[Any]) -> "Rows":
        """Return the matrix with each entry multiplied by its factor."""
        return self._replace(values=(self.values * factors).astype(np.float32))

    def sums(self) -> NDArray[np.float64]:
        return np.asarray(np.bincount(self.row_of, self.values, self.height), np.float64)

    def by_sum(self) -> "Rows":
        """Return the matrix with each row divided by its sum."""
        return self.times(1 / self.sums()[self.row_of])

    def by_largest(self) -> "Rows":
        """Return the matrix with each row divided by its largest entry."""
        lengths = np.diff(self.starts)
        largest = np.maximum.reduceat(self.values, self.starts[:-1][lengths > 0])
        return self._replace(values=self.values / np.repeat(largest, lengths[lengths > 0]))

    def heaviest(self, most: int) -> "Rows":
        """Return each row's heaviest entries, heaviest first."""
        order = heaviest_first(self.row_of, self.values)
        ordered = Rows(self.starts, self.columns[order], self.values[order])
        return ordered.take(np.arange(self.height), most)

    def padded(self, width: int) -> Ints:
        """Return the columns of each row as a row of an array, filled up with -1."""
        rows, columns = self.row_of, np.full((self.height, width), -1, np.int32)
        columns[rows, np.arange(len(rows)) - self.starts[rows]] = self.columns
        return columns

    def at(self, columns: Ints) -> Floats:
        """Return each row's values in the columns that the same row of `columns` lists."""
        if not len(self.columns):
            return np.zeros(columns.shape, np.float32)
        keys = self.cells
        order = np.argsort(keys)
        wanted = np.arange(self.height)[:, None] << 32 | columns
        found = order[np.minimum(np.searchsorted(keys, wanted, sorter=order), len(keys) - 1)]
        return np.where(keys[found] == wanted, self.values[found], np.float32(0))


def heaviest_first(rows: Ints, values: Floats) -> Ints:
    """Return the order of entries by row, and within a row by falling value. None is negative."""
    # The bits of a float that is not negative sort as the float does.
    return np.argsort(rows.astype(np.int64) << 32 | ~values.view(np.uint32), kind="stable")
