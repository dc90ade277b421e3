"""Entities and edges as flat arrays. They are filled from the views, so hold nothing private."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.dtypes import StringDType
from numpy.typing import NDArray

Row = dict[str, Any]
Columns = Mapping[str, NDArray[Any]]


def lower(text: str) -> str:
    """As DuckDB has it: a letter at a time, so with no final sigma and no dot left from an İ."""
    return text.replace("\u03a3", "\u03c3").replace("\u0130", "i").lower()


class Hashes:
    """Where a text may be in a column, in a fraction of a dict's memory."""

    def __init__(self, texts: Iterable[str]) -> None:
        hashes = np.fromiter(map(hash, texts), np.int64)
        self._order = np.argsort(hashes).astype(np.int32)
        self._hashes = hashes[self._order]

    def candidates(self, text: str) -> list[int]:
        first, last = (self._hashes.searchsorted(hash(text), side) for side in ("left", "right"))
        return list(self._order[first:last].tolist())


class Directory:
    """The entities that may be shown, by position, id and name."""

    QUERY = "SELECT position, entity_id, name, edges FROM entity_topics ORDER BY position"

    def __init__(self, columns: Columns, spans: Mapping[str, Sequence[int]]) -> None:
        self._positions, self._edges = columns["position"], columns["edges"]
        self._ids, self._names = (columns[c].astype(StringDType()) for c in ("entity_id", "name"))
        self._by_id, self._by_name = (Hashes(map(lower, columns[c])) for c in ("entity_id", "name"))
        self._types = sorted(spans, key=lambda entity_type: spans[entity_type][1])
        self._ends = np.array([spans[entity_type][1] for entity_type in self._types])

    def at(self, positions: NDArray[np.integer]) -> list[Row]:
        at = self._positions.searchsorted(positions).clip(max=len(self._positions) - 1)
        if (absent := self._positions[at] != positions).any():
            raise KeyError(int(positions[absent][0]))
        types = self._ends.searchsorted(positions, "right").tolist()
        return [
            {"entity_type": self._types[t], "entity_id": self._ids[n], "name": self._names[n]}
            for t, n in zip(types, at.tolist(), strict=True)
        ]

    def matches(self, text: str) -> list[Row]:
        """As find_entity.sql, but of every type and with no limit."""
        key, found = lower(text), []
        for n in {*self._by_id.candidates(key), *self._by_name.candidates(key)}:
            texts = [self._ids[n], self._names[n]]
            if text in texts or key in map(lower, texts):
                position = int(self._positions[n])
                found.append(
                    {
                        "position": position,
                        "entity_type": self._types[self._ends.searchsorted(position, "right")],
                        "entity_id": texts[0],
                        "name": texts[1],
                        "edges": int(self._edges[n]),
                        "tier": texts.index(text) if text in texts else 2,
                    }
                )
        return sorted(found, key=lambda row: (row["tier"], -row["edges"], row["position"]))


class Adjacency:
    """The edges of every entity of one type, from edges_of_type.sql."""

    def __init__(self, columns: Columns, span: slice) -> None:
        self._first = span.start
        self._starts = columns["own"].searchsorted(np.arange(span.start, span.stop + 1))
        self.segments, self.others, self.weights = (
            columns[name] for name in ("segment", "other", "weight")
        )

    def of(self, position: int) -> slice:
        return slice(*self._starts[position - self._first :][:2])
