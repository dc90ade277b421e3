"""Questions about one version of one topic space."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import duckdb
import numpy as np
from numpy.typing import ArrayLike, NDArray

from uniz_pipeline import sql
from uniz_pipeline.errors import NotFound, UniZError, suggest
from uniz_pipeline.queries.lookup import Adjacency, Columns, Directory
from uniz_pipeline.queries.memory import Memory
from uniz_pipeline.topics.words import CLITIC, WORD

Row = dict[str, Any]
Vector = NDArray[np.float32]
FOLD_IN_ROUNDS = 30
SHOWN_SHARE = 0.01  # a topic with less of an entity than this is not listed


def rows(relation: duckdb.DuckDBPyRelation) -> list[Row]:
    return [dict(zip(relation.columns, row, strict=True)) for row in relation.fetchall()]


def top_k(scores: Vector, k: int) -> NDArray[np.intp]:
    """The positions of the k highest finite scores, highest first; among equals, the earliest."""
    if k < 1:
        raise UniZError(f"k must be at least 1, not {k}.")
    # The kth best of a sample is a floor that few scores pass, so that few need be ordered.
    sample = scores[:: max(1, int((len(scores) / k) ** 0.5 / 4))]
    floor = _kth(sample[np.isfinite(sample)], k)
    best = np.flatnonzero(scores > floor)
    best = best[np.isfinite(scores[best])]
    if len(best) > k:
        best = best[scores[best] >= _kth(scores[best], k)]
    elif len(best) < k and np.isfinite(floor):
        best = np.concatenate([best, np.flatnonzero(scores == floor)[:k]])
    return best[np.argsort(-scores[best], kind="stable")[:k]]


def _kth(scores: Vector, k: int) -> float:
    return float(np.partition(scores, -k)[-k]) if k <= len(scores) else -np.inf


class Space:
    """`con` shows the tables, less what is private; `arrays` have a row for each position."""

    def __init__(
        self,
        con: duckdb.DuckDBPyConnection,
        arrays: Mapping[str, NDArray[Any]],
        info: Mapping[str, Any],
    ) -> None:
        self._con, self.info = con, info
        self.arrays, self.memory = arrays, Memory()
        self.counts, self.vectors, self.hidden = (
            arrays[n] for n in ("counts", "vectors", "hidden")
        )

    def cursor(self) -> duckdb.DuckDBPyConnection:
        """One for each question, so that threads may share a space."""
        return self._con.cursor()

    def ask(self, query: str, **params: Any) -> list[Row]:
        with self.cursor() as cursor:
            return rows(cursor.sql(query, params=params or None))

    @cached_property
    def labels(self) -> dict[int, str]:
        return {
            r["topic"]: r["label"] for r in self.ask("SELECT DISTINCT topic, label FROM topics")
        }

    def span(self, entity_type: str | None) -> slice:
        if entity_type is None:
            return slice(0, len(self.counts))
        spans = self.info["spans"]
        if entity_type not in spans:
            raise UniZError(f"No entity is of type {entity_type}. {suggest(entity_type, spans)}")
        return slice(*spans[entity_type])

    def find(self, entity: str) -> Row:
        """The entity that TYPE:ID or TYPE:NAME stands for."""
        entity_type, colon, text = entity.partition(":")
        if not colon:
            types = ", ".join(self.info["spans"])
            raise UniZError(f"Write {entity} as TYPE:ID, where TYPE is one of: {types}.")
        self.span(entity_type)
        if directory := self._directory():
            matches = directory.matches(text)
            found = [row for row in matches if row["entity_type"] == entity_type][:10]
        else:
            found = self.ask(sql.source("find_entity"), type=entity_type, text=text)
        found = [row for row in found if row["tier"] == found[0]["tier"]]
        if len(found) > 1:
            ids = ", ".join(f"{entity_type}:{r['entity_id']} ({r['edges']} edges)" for r in found)
            raise UniZError(f"Several entities are called {text}. Choose one: {ids}.")
        if not found:
            near = [
                r["name"] for r in self.ask(sql.source("near_names"), type=entity_type, text=text)
            ]
            hint = f" Did you mean: {'; '.join(near)}?" if near else ""
            raise NotFound(f"No {entity_type} has the id or name {text}.{hint}")
        return found[0]

    def types_called(self, text: str) -> list[str]:
        """The types in which some entity has this id or name, in any letter case."""
        if directory := self._directory():
            return sorted({row["entity_type"] for row in directory.matches(text)})
        found = self.ask(
            "SELECT DISTINCT entity_type FROM entity_topics "
            "WHERE lower($text) IN (lower(entity_id), lower(name)) ORDER BY entity_type",
            text=text,
        )
        return [row["entity_type"] for row in found]

    def with_ids(self, ids: Sequence[str]) -> list[Row]:
        """The type, id and position of each entity that has one of these ids."""
        if directory := self._directory():
            found = (row for text in set(ids) for row in directory.matches(text))
            keys = ("entity_type", "entity_id", "position")
            return [{key: row[key] for key in keys} for row in found if row["tier"] == 0]
        return self.ask(
            "SELECT entity_type, entity_id, position FROM entity_topics "
            "WHERE entity_id IN (SELECT unnest($ids::VARCHAR[]))",
            ids=ids,
        )

    def edges_of(self, entity: Row) -> list[Row]:
        edges = self._adjacency(entity["entity_type"])
        if edges is None:
            return self._scanned_edges(entity)
        own, names = edges.of(entity["position"]), sorted(self.info["segments"])
        columns = (column[own].tolist() for column in (edges.segments, edges.others, edges.weights))
        return [
            {"edge_type": names[segment]} | row | {"position": position, "weight": weight}
            for row, segment, position, weight in zip(
                self.at(edges.others[own]), *columns, strict=True
            )
        ]

    def linked_to(self, entity: Row) -> NDArray[np.integer]:
        """The positions at the other ends of an entity's edges."""
        if edges := self._adjacency(entity["entity_type"]):
            return edges.others[edges.of(entity["position"])]
        return np.array([edge["position"] for edge in self._scanned_edges(entity)], np.intp)

    def topics(self, k: int = 8) -> list[Row]:
        query = "SELECT * FROM topics WHERE rank <= $k ORDER BY topic, entity_type, rank"
        return self.ask(query, k=k)

    def similar(self, entity: str, type: str | None = None, k: int = 10) -> list[Row]:
        position = self.find(entity)["position"]
        return self.nearest(self.vectors[position], type, k, without=[position])

    def nearest(
        self, vector: Vector, type: str | None, k: int, without: Sequence[int] = ()
    ) -> list[Row]:
        span = self.span(type)
        return self.describe(*self.best(self.vectors[span] @ vector, span, k, without))

    def best(
        self, scores: Vector, span: slice, k: int, without: ArrayLike
    ) -> tuple[NDArray[np.intp], Vector]:
        """The k best positions that may be shown, and their scores. Overwrites `scores`."""
        hidden = self.memory.always("hidden", lambda: np.flatnonzero(self.hidden))
        first, last = hidden.searchsorted([span.start, span.stop])
        scores[hidden[first:last] - span.start] = -np.inf
        others = np.asarray(without, np.intp) - span.start
        scores[others[(others >= 0) & (others < len(scores))]] = -np.inf
        best = top_k(scores, k)
        return best + span.start, scores[best]

    def describe(self, positions: NDArray[np.intp], scores: Vector) -> list[Row]:
        pairs = zip(self.at(positions), scores.tolist(), strict=True)
        return [row | {"score": round(score, 6)} for row, score in pairs]

    def at(self, positions: NDArray[np.integer]) -> list[Row]:
        """The type, id and name at each position."""
        if not len(positions):
            return []
        if directory := self._directory():
            return directory.at(positions)
        found = self.ask(
            "SELECT position, entity_type, entity_id, name FROM entity_topics "
            "WHERE position IN (SELECT unnest($positions::BIGINT[]))",
            positions=positions.tolist(),
        )
        by_position = {row.pop("position"): row for row in found}
        return [dict(by_position[position]) for position in positions.tolist()]

    def compare(self, first: str, second: str) -> list[Row]:
        a, b = self.find(first), self.find(second)
        u, v = (self.vectors[row["position"]].astype(np.float64) for row in (a, b))
        shared = np.minimum(u / u.sum(), v / v.sum())
        return [
            {
                "a": f"{a['entity_type']}:{a['entity_id']}",
                "a_name": a["name"],
                "b": f"{b['entity_type']}:{b['entity_id']}",
                "b_name": b["name"],
                "similarity": round(float(u @ v / np.linalg.norm(u) / np.linalg.norm(v)), 6),
                "score": round(float(u @ v), 6),
                "shared_topics": self.listed(shared),
            }
        ]

    def infer(self, text: str, type: str | None = None, k: int = 10) -> list[Row]:
        topics, terms = self.fold_in(text)
        if not terms:
            raise UniZError("The model knows none of these words.")
        vector = (topics / np.linalg.norm(topics)).astype(np.float32)
        return [
            {
                "text": text,
                "known_terms": terms,
                "top_topic": int(topics.argmax()),
                "topics": topics.tolist(),
                "main_topics": self.listed(topics),
                "neighbours": self.nearest(vector, type, k),
            }
        ]

    def fold_in(self, text: str) -> tuple[NDArray[np.float64], list[str]]:
        """p(z | text) by EM with p(term | z) held fixed, and the terms that the model knows."""
        if not self.info["text_types"]:
            raise UniZError(
                "It was built from no queries and no `text: true`, so it knows no words."
            )
        tokens = self.words(text)
        known = self.ask(
            "SELECT position, entity_type, entity_id "
            "FROM (SELECT unnest($tokens::VARCHAR[]) AS entity_id) "
            "JOIN entity_topics USING (entity_id) "
            "WHERE list_contains($types, entity_type) ORDER BY position",
            tokens=tokens,
            types=self.info["text_types"],
        )
        if not known:
            return np.full(self.info["topics"], 1 / self.info["topics"]), []
        totals = np.array([self.info["type_totals"][row["entity_type"]] for row in known])
        likelihood = (self.counts[[row["position"] for row in known]] + 1e-3) / (totals + 1)
        topics = base = (totals + 1e-9).sum(axis=0) / (totals + 1e-9).sum()
        for _ in range(FOLD_IN_ROUNDS):
            joint = likelihood * topics
            learnt = (joint / joint.sum(axis=1, keepdims=True)).sum(axis=0)
            topics = (learnt + 0.5 * base) / (len(known) + 0.5)
        return topics, list(dict.fromkeys(row["entity_id"] for row in known))

    def words(self, text: str) -> list[str]:
        """Every term of a text, and perhaps some words that can be none."""
        if text.isascii():  # it needs no normalising, and Polars would double a command's time
            query = "SELECT regexp_replace(unnest(regexp_extract_all($text, $word)), $end, '') AS w"
            return [row["w"] for row in self.ask(query, text=text.lower(), word=WORD, end=CLITIC)]
        import polars as pl

        from uniz_pipeline.topics.terms import tokenise

        return list(tokenise(pl.Series([text]), stop_words=()).item())

    def listed(self, shares: NDArray[Any]) -> list[Row]:
        """The topics that hold a share worth showing, largest first, with their labels."""
        return [
            {
                "topic": topic,
                "label": self.labels.get(topic, ""),
                "share": round(float(shares[topic]), 6),
            }
            for topic in np.argsort(-shares, kind="stable").tolist()
            if shares[topic] >= SHOWN_SHARE
        ]

    def _directory(self) -> Directory | None:
        return self.memory.if_repeated(
            "entities", lambda: Directory(self._columns(Directory.QUERY), self.info["spans"])
        )

    def _adjacency(self, entity_type: str) -> Adjacency | None:
        def load() -> Adjacency:
            query = sql.source("edges_of_type")
            columns = self._columns(query, segments=self._segments(), type=entity_type)
            return Adjacency(columns, self.span(entity_type))

        return self.memory.if_repeated(f"edges of {entity_type}", load)

    def _scanned_edges(self, entity: Row) -> list[Row]:
        own = {"type": entity["entity_type"], "id": entity["entity_id"]}
        return self.ask(sql.source("edges_of"), segments=self._segments(), **own)

    def _segments(self) -> list[Row]:
        return [
            {"segment": n, "edge_type": name, "reader_type": reader, "writer_type": writer}
            for n, (name, (reader, writer)) in enumerate(sorted(self.info["segments"].items()))
        ]

    def _columns(self, query: str, **params: Any) -> Columns:
        with self.cursor() as cursor:
            columns = cursor.sql(query, params=params or None).fetchnumpy()
        return {name: np.asarray(column) for name, column in columns.items()}
