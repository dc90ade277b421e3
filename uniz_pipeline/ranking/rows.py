"""Sparse rows over the entities' positions. Unlike SciPy's, they cost a command no import time."""

from collections.abc import Sequence
from itertools import pairwise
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
        return Rows.gathered(rows, columns, values, height)[0]

    @staticmethod
    def gathered(
        rows: ArrayLike, columns: ArrayLike, values: ArrayLike, height: int
    ) -> tuple["Rows", Ints]:
        """Do as `of`, and also return the entry of the matrix to which each given one has added."""
        columns = np.asarray(columns, np.int64)
        shift = int(columns.max(initial=0)).bit_length()
        keys = np.asarray(rows, np.int64) << shift | columns
        order = stable_order(keys)
        keys, is_first = keys[order], np.ones(len(order), bool)
        np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
        cells, cell_of = keys[is_first], np.empty_like(order)
        cell_of[order] = np.cumsum(is_first) - 1
        sums = np.bincount(cell_of, np.broadcast_to(values, keys.shape), len(cells))
        starts = np.searchsorted(cells, np.arange(height + 1) << shift)
        return Rows(
            starts, (cells & (1 << shift) - 1).astype(np.int32), sums.astype(np.float32)
        ), cell_of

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
        parts = [_NO_ROWS, *parts]
        lengths = np.concatenate([[0], *(part.sizes for part in parts)])
        columns = np.concatenate([part.columns for part in parts])
        return Rows(np.cumsum(lengths), columns, np.concatenate([part.values for part in parts]))

    @property
    def height(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> Ints:
        """The number of entries in each row."""
        return self.starts[1:] - self.starts[:-1]

    @property
    def row_of(self) -> Ints:
        """The row of each entry."""
        return np.arange(self.height).repeat(self.sizes)

    @property
    def cells(self) -> Ints:
        """A number for each entry, which is the same for the same row and column."""
        return np.asarray(self.row_of << 32 | self.columns)

    def lengths(self, rows: Ints) -> Ints:
        return np.asarray(self.starts[1:].take(rows) - self.starts.take(rows))

    def take(self, rows: Ints, most: Ints | int | None = None) -> "Rows":
        """Return these rows, or the first entries of each."""
        lengths = self.lengths(rows) if most is None else np.minimum(self.lengths(rows), most)
        starts = running_total(lengths)
        entries = np.arange(starts[-1]) + (self.starts.take(rows) - starts[:-1]).repeat(lengths)
        return Rows(starts, self.columns.take(entries), self.values.take(entries))

    def span(self, row: int) -> slice:
        """Return where one row's entries are in `columns` and `values`."""
        return slice(self.starts.item(row), self.starts.item(row + 1))

    def row(self, row: int) -> "Rows":
        """Return one row as a matrix, without copying it."""
        own = self.span(row)
        return Rows(np.array([0, own.stop - own.start]), self.columns[own], self.values[own])

    def where(self, kept: Mask) -> "Rows":
        """Return the matrix with only these entries."""
        entries = kept.nonzero()[0]
        if len(entries) == len(kept):
            return self
        starts = entries.searchsorted(self.starts)
        return Rows(starts, self.columns.take(entries), self.values.take(entries))

    def without(self, other: "Rows") -> "Rows":
        """Return the matrix without the cells in which `other` has an entry."""
        if not len(other.columns):
            return self
        taken, cells = np.sort(other.cells), self.cells
        return self.where(taken.take(taken.searchsorted(cells), mode="clip") != cells)

    def times(self, factors: NDArray[Any]) -> "Rows":
        """Return the matrix with each entry multiplied by its factor."""
        return Rows(self.starts, self.columns, (self.values * factors).astype(np.float32))

    def sums(self) -> NDArray[np.float64]:
        return self._reduced(np.add, 0, np.float64)

    def by_sum(self) -> "Rows":
        """Return the matrix with each row divided by its sum."""
        return self.times((1 / np.maximum(self.sums(), 1e-300)).repeat(self.sizes))

    def largest(self) -> Floats:
        """Return each row's largest entry, or 1 if it has none."""
        return self._reduced(np.maximum, 1, np.float32)

    def _reduced(self, how: np.ufunc, empty: float, dtype: type) -> NDArray[Any]:
        firsts, filled = self.starts[:-1], self.sizes.nonzero()[0]
        found = how.reduceat(self.values, firsts.take(filled), dtype=dtype)
        if len(filled) == len(firsts):
            return found
        every: NDArray[Any] = np.full(len(firsts), empty, dtype)
        every[filled] = found
        return every

    def over(self, divisors: Floats) -> "Rows":
        """Return the matrix with each row divided by its divisor."""
        return Rows(self.starts, self.columns, self.values / divisors.repeat(self.sizes))

    def by_largest(self) -> "Rows":
        """Return the matrix with each row divided by its largest entry."""
        return self.over(self.largest())

    def heaviest(self, most: int) -> "Rows":
        """Return each row's heaviest entries, heaviest first."""
        order = heaviest_first(self.row_of, self.values)
        ordered = Rows(self.starts, self.columns[order], self.values[order])
        return ordered.take(np.arange(self.height), most)

    def at(self, columns: Ints) -> Floats:
        """Return each row's values in the columns that the same row of `columns` lists."""
        if not len(self.columns):
            return np.zeros(columns.shape, np.float32)
        keys: Ints = self.columns
        wanted = columns
        if self.height > 1:
            keys, wanted = self.cells, np.arange(self.height)[:, None] << 32 | columns
        order = keys.argsort()
        found = order.take(keys.searchsorted(wanted, sorter=order), mode="clip")
        return np.asarray(self.values.take(found) * (keys.take(found) == wanted))


_NO_ROWS = Rows(np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0, np.float32))


def running_total(lengths: Ints) -> NDArray[np.int64]:
    """Return the `starts` of rows that have these lengths."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=starts[1:])
    return starts


def heaviest_first(rows: Ints, values: Floats) -> Ints:
    """Return the order of entries by row, and within a row by falling value. None is negative."""
    # The bits of a float that is not negative sort as the float does.
    return stable_order(rows.astype(np.int64) << 32 | ~values.view(np.uint32))


def stable_order(keys: Ints) -> Ints:
    """Return the order that sorts int64 keys, far sooner if their places fit beside them."""
    shift = len(keys).bit_length()
    if keys.max(initial=0) >> 63 - shift or keys.min(initial=0) < 0:
        return np.argsort(keys, kind="stable")
    packed = keys << shift
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= (1 << shift) - 1
    return packed


def elect(voters: Sequence[Rows], height: int, depth: int) -> tuple[Ints, list[Floats]]:
    """Return each row's `depth` columns with the most votes, and every voter's values in them.

    Each voter has one vote a row to share out, so one that prefers nothing brings in few. The rows
    of the result are filled up with -1.
    """
    if not voters or not height:
        return np.full((height, depth), -1, np.int32), [np.zeros((0, depth), np.float32)] * len(
            voters
        )
    ballots = Rows.stacked(voters)
    askers, shares = ballots.row_of % height, ballots.by_sum().values
    votes, cell_of = Rows.gathered(askers, ballots.columns, shares, height)
    row_of = votes.row_of
    ranks = np.empty(len(row_of), np.int64)
    ranks[heaviest_first(row_of, votes.values)] = np.arange(len(row_of)) - votes.starts[row_of]
    places = np.where(ranks < depth, row_of * depth + ranks, -1)  # the last place takes the losers

    def laid_out(at: Ints, values: NDArray[Any], empty: int) -> NDArray[Any]:
        flat = np.full(height * depth + 1, empty, values.dtype)
        flat[at] = values
        return flat[:-1].reshape(height, depth)

    cast, bounds = places[cell_of], ballots.starts[::height].tolist()
    own = (cast[first:end] for first, end in pairwise(bounds))
    values = [laid_out(at, voter.values, 0) for at, voter in zip(own, voters, strict=True)]
    return laid_out(places, votes.columns, -1), values
