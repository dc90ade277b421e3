"""Finding a table's rows by one column: in its files, or in a copy in memory."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import duckdb
import numpy as np

from uniz_pipeline.ranking.rows import running_total

if TYPE_CHECKING:
    import pyarrow as pa

Found = list[tuple[Any, ...]]


class Lookup(NamedTuple):
    """Some columns of a table. Rows are found by the first, whose SQL type is `key_type`."""

    table: str
    key_type: str
    columns: Sequence[str]

    @property
    def query(self) -> str:
        return f"SELECT {', '.join(self.columns)} FROM {self.table}"

    def scan(self, con: duckdb.DuckDBPyConnection, keys: Collection[Any]) -> Found:
        """Return the rows that have these keys. It takes a millisecond or more."""
        query = f"{self.query} WHERE {self.columns[0]} IN $keys::{self.key_type}[]"
        return con.sql(query, params={"keys": list(keys)}).fetchall()


class HeldLookup:
    """A copy of a lookup's columns, which answers in microseconds.

    It is indexed by the keys' sorted hashes, which take a tenth of the memory of a dict.
    """

    def __init__(self, table: "pa.Table") -> None:
        import pyarrow as pa  # only questions in memory need it

        hashes = np.fromiter(
            (hash(key) for batch in table.to_batches(100_000) for key in batch[0].to_pylist()),
            np.int64,
            table.num_rows,
        )
        self._order = np.argsort(hashes, kind="stable")
        self._hashes = hashes[self._order]
        columns = [  # each in one piece, where a plain string column ends at 2 GB
            (each.cast(pa.large_string()) if each.type == pa.string() else each).combine_chunks()
            for each in table.columns
        ]
        self._rows = pa.record_batch(columns, table.column_names)

    def find(self, keys: Collection[Any]) -> Found:
        """Return the rows that have these keys."""
        import pyarrow as pa

        keys = set(keys)
        hashes = np.fromiter(set(map(hash, keys)), np.int64)
        firsts = self._hashes.searchsorted(hashes)
        lengths = self._hashes.searchsorted(hashes, "right") - firsts
        starts = running_total(lengths)
        rows = pa.array(self._order[np.arange(starts[-1]) + (firsts - starts[:-1]).repeat(lengths)])
        found = zip(*(column.to_pylist() for column in self._rows.take(rows).columns), strict=True)
        return [row for row in found if row[0] in keys]  # two keys may have one hash
