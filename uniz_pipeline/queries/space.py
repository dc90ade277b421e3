"""Questions about one version of one topic space."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from functools import cached_property
from itertools import product
from threading import Lock
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

import duckdb
import numpy as np
from numpy.typing import ArrayLike, NDArray

from uniz_pipeline import sql
from uniz_pipeline.errors import NotFound, UniZError, suggest
from uniz_pipeline.queries.lookups import Found, HeldLookup, Lookup
from uniz_pipeline.ranking.evidence import Floor
from uniz_pipeline.ranking.ranker import Ranker
from uniz_pipeline.spellings import spellings, stored_spelling

if TYPE_CHECKING:
    import polars as pl

Row = dict[str, Any]
Vector = NDArray[np.float32]
T = TypeVar("T")
NO_FLOOR = Floor()
FOLD_IN_ROUNDS = 30
SHOWN_SHARE = 0.01  # a topic is listed for an entity only if it has at least this share
ANY_CASE = "lower($text) IN (lower(entity_id), lower(name))"
# The ways in which a text that is no id may name an entity. The first that finds any is taken.
MATCHES = ("name = $text", ANY_CASE)
WORK_TYPES = ("paper", "work")  # of a library: those that it has, and those that it only cites
NAMING = ("entity_type", "entity_id", "name")
BY_ID = Lookup("entity_topics", "VARCHAR", ("entity_id", "entity_type", "position"))
BY_POSITION = Lookup("entity_topics", "BIGINT", ("position", *NAMING, "edges"))


def rows(relation: duckdb.DuckDBPyRelation) -> list[Row]:
    return [dict(zip(relation.columns, row, strict=True)) for row in relation.fetchall()]


def ways_to_spell(text: str) -> list[str]:
    """Return an id as it is given, then as it is usually stored, then in its other spellings."""
    usual = stored_spelling(text)
    return list(dict.fromkeys([text, usual, *sorted(spellings(usual))]))


def check_k(k: int) -> None:
    if k < 1:
        raise UniZError(f"k must be at least 1, not {k}.")


def top_k(scores: Vector, k: int) -> NDArray[np.intp]:
    """Return the positions of the k highest finite scores, highest first, ties by position."""
    check_k(k)
    best = np.flatnonzero(np.isfinite(scores))
    if len(best) > k:
        finite = scores[best]
        best = best[finite >= np.partition(finite, -k)[-k]]
    return best[np.argsort(-scores[best], kind="stable")[:k]]


def cosine(u: NDArray[np.floating], v: NDArray[np.floating]) -> float:
    return float(u @ v / np.linalg.norm(u) / np.linalg.norm(v))


class Cached:
    """A base for objects that never change, so that what is derived from one can be kept."""

    def __init__(self) -> None:
        self._values: dict[object, Any] = {}
        self._locks: dict[object, Lock] = {}

    def once(self, work: Callable[[Self], T]) -> T:
        """Return `work(self)`, which is computed only once however many threads ask."""
        return self.kept(work, lambda: work(self))

    def kept(self, key: Hashable, work: Callable[[], T]) -> T:
        """Return `work()`, which is computed only once for each key."""
        if key not in self._values:
            with self._locks.setdefault(key, Lock()):
                if key not in self._values:
                    self._values[key] = work()
        return cast(T, self._values[key])


class Space(Cached):
    """A topic space, opened for questions.

    Each entity has a position, which is its row in each of `arrays`. The entities of one type have
    consecutive positions, their span. `con` has the tables, without what is private. With
    `in_memory`, the first use of each lookup copies its columns.
    """

    def __init__(
        self,
        con: duckdb.DuckDBPyConnection,
        arrays: Mapping[str, NDArray[Any]],
        info: Mapping[str, Any],
        floor: Floor = NO_FLOOR,
        in_memory: bool = False,
        is_library: bool = False,
    ) -> None:
        super().__init__()
        self._con, self.arrays, self.info = con, arrays, info
        self.counts, self.vectors = arrays["counts"], arrays["vectors"]
        self.hidden, self.floor = arrays["hidden"], floor
        self._in_memory, self.is_library = in_memory, is_library

    def ask(self, query: str, **params: Any) -> list[Row]:
        """Return a query's rows. Each query has its own cursor, so threads may share a space."""
        with self._con.cursor() as cursor:
            return rows(cursor.sql(query, params=params or None))

    def look_up(self, lookup: Lookup, keys: Collection[Any]) -> Found:
        """Return the rows that have these keys, in no certain order."""
        if not keys:
            return []
        if self._in_memory:
            return self.kept(lookup, lambda: self._hold(lookup)).find(keys)
        with self._con.cursor() as cursor:
            return lookup.scan(cursor, keys)

    def _hold(self, lookup: Lookup) -> HeldLookup:
        with self._con.cursor() as cursor:
            return HeldLookup(cursor.sql(lookup.query).to_arrow_table())

    def frame(self, query: str) -> "pl.DataFrame":
        with self._con.cursor() as cursor:
            table: pl.DataFrame = cursor.sql(query).pl()
            return table

    @property
    def ranker(self) -> Ranker:
        return self.once(Space._open_ranker)

    def _open_ranker(self) -> Ranker:
        stored = Ranker.load(self.arrays, self.info) if Ranker.is_among(self.arrays) else None
        if stored and not self.floor.is_new:
            return stored
        from uniz_pipeline.queries import interim_rankers  # it loads Polars and SciPy

        if stored:
            return interim_rankers.restricted(stored, self.hidden, self.floor.people)
        return interim_rankers.stand_in_ranker(self)

    @cached_property
    def labels(self) -> dict[int, str]:
        labelled = self.ask("SELECT DISTINCT topic, label FROM topics")
        return {row["topic"]: row["label"] for row in labelled}

    def span(self, entity_type: str | None) -> slice:
        if entity_type is None:
            return slice(0, len(self.counts))
        spans = self.info["spans"]
        if entity_type not in spans:
            raise UniZError(f"No entity is of type {entity_type}. {suggest(entity_type, spans)}")
        return slice(*spans[entity_type])

    def find(self, entity: str) -> Row:
        """Return the entity that TYPE:ID or TYPE:NAME stands for."""
        entity_type, colon, text = entity.partition(":")
        if not colon:
            types = ", ".join(self.info["spans"])
            raise UniZError(f"Write {entity} as TYPE:ID, where TYPE is one of: {types}.")
        if entity_type in WORK_TYPES and (work := self.current_work(text)):
            entity_type, text = work["entity_type"], work["work_id"]
        self.span(entity_type)
        (position,) = self.spelled(entity_type, [text])
        found = self.entities([] if position is None else [position])
        for spelling, match in product(ways_to_spell(text), MATCHES):
            query = f"{BY_POSITION.query} WHERE {match} AND entity_type = $type"
            found = found or self.ask(
                f"{query} ORDER BY edges DESC, position LIMIT 10", type=entity_type, text=spelling
            )
        if len(found) > 1:
            ids = ", ".join(f"{entity_type}:{r['entity_id']} ({r['edges']} edges)" for r in found)
            raise UniZError(f"Several entities are called {text}. Choose one: {ids}.")
        if not found:
            near = self.ask(sql.source("near_names"), type=entity_type, text=text)
            hint = f" Did you mean: {'; '.join(row['name'] for row in near)}?" if near else ""
            raise NotFound(f"No {entity_type} has the id or name {text}.{hint}")
        return found[0]

    def current_work(self, id: str) -> Row | None:
        """Return the `entity_type`, `work_id` and `title` of the work that has or had this id.

        The first two change when its paper is added or removed.
        """
        found = self.ask(sql.source("current_work"), id=id) if self.is_library else []
        return found[0] if found else None

    def types_called(self, text: str) -> list[str]:
        """Return the types in which some entity has this id or name, in any letter case."""
        query = f"SELECT DISTINCT entity_type FROM entity_topics WHERE {ANY_CASE} ORDER BY ALL"
        return [row["entity_type"] for row in self.ask(query, text=text)]

    def called(self, entity_type: str, texts: Sequence[str]) -> list[int]:
        """Return the positions of a type's entities with these ids or names, in any letter case."""
        found = self.ask(
            "WITH asked AS (SELECT lower(unnest($texts::VARCHAR[]))) "
            "SELECT position FROM entity_topics WHERE entity_type = $type "
            "AND (lower(entity_id) IN (FROM asked) OR lower(name) IN (FROM asked))",
            type=entity_type,
            texts=[each for text in texts for each in ways_to_spell(text)],
        )
        return [row["position"] for row in found]

    def with_ids(self, ids: Sequence[str], types: Sequence[str]) -> list[Row]:
        """Return the entities of these types that have one of these ids, by position."""
        found = self.positions(ids).items()
        return self.entities(sorted(position for (type, _), position in found if type in types))

    def positions(self, ids: Collection[str]) -> dict[tuple[str, str], int]:
        """Return the positions of the entities that have these ids, by type and id."""
        return {(type, id): position for id, type, position in self.look_up(BY_ID, ids)}

    def spelled(self, entity_type: str, ids: Sequence[str]) -> list[int | None]:
        """Return the position of each id of a type, in the first of its spellings that has one."""
        ways = [[(entity_type, each) for each in ways_to_spell(text)] for text in ids]
        known = self.positions({text for own in ways for _, text in own})
        return [next((known[key] for key in own if key in known), None) for own in ways]

    def edges_of(self, entity: Row) -> list[Row]:
        """Return an entity's edges in both directions, each with the entity at its other end."""
        segments = [
            {"edge_type": name, "reader_type": reader, "writer_type": writer}
            for name, (reader, writer) in self.info["segments"].items()
        ]
        own = {"type": entity["entity_type"], "id": entity["entity_id"]}
        return self.ask(sql.source("edges_of"), segments=segments, **own)

    def topics(self, k: int = 8) -> list[Row]:
        query = "SELECT * FROM topics WHERE rank <= $k ORDER BY topic, entity_type, rank"
        return self.ask(query, k=k)

    def best(
        self, scores: Vector, span: slice, k: int, skip: ArrayLike
    ) -> tuple[NDArray[np.intp], Vector]:
        """Return the best k of a span that may be shown, and their scores. Changes `scores`."""
        scores[self.hidden[span]] = -np.inf
        others = np.asarray(skip, np.intp) - span.start
        scores[others[(others >= 0) & (others < len(scores))]] = -np.inf
        best = top_k(scores, k)
        return best + span.start, scores[best]

    def describe(self, positions: NDArray[np.intp], scores: Vector) -> list[Row]:
        pairs = zip(self.at(positions), scores.tolist(), strict=True)
        return [row | {"score": round(score, 6)} for row, score in pairs]

    def at(self, positions: NDArray[np.integer]) -> list[Row]:
        """Return the type, id and name at each position."""
        return [{key: row[key] for key in NAMING} for row in self.entities(positions.tolist())]

    def entities(self, positions: Sequence[int]) -> list[Row]:
        """Return each position with the type, id, name and number of edges of its entity."""
        found = {row[0]: row for row in self.look_up(BY_POSITION, positions)}
        return [dict(zip(BY_POSITION.columns, found[at], strict=True)) for at in positions]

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
                "similarity": round(cosine(u, v), 6),
                "score": round(float(u @ v), 6),
                "shared_topics": self.listed(shared),
            }
        ]

    def terms_of(self, text: str) -> list[Row]:
        """Return the entities of a text's known words, each as often as it occurs."""
        if not self.info["text_types"]:
            raise UniZError(
                "It was built from no queries and no `text: true`, so it knows no words."
            )
        # Other questions need no Polars, which takes a fifth of a second to import.
        import polars as pl

        from uniz_pipeline.topics.terms import tokenise

        counts = Counter(tokenise(pl.Series([text]), stop_words=()).item())
        found = self.with_ids(list(counts), self.info["text_types"])
        return [row for row in found for _ in range(counts[row["entity_id"]])]

    def fold_in(self, known: Sequence[Row]) -> NDArray[np.float64]:
        """Estimate p(z | text) from a text's known terms, by EM with p(term | z) fixed."""
        if not known:
            return np.full(self.info["topics"], 1 / self.info["topics"])
        totals = np.array([self.info["type_totals"][row["entity_type"]] for row in known])
        likelihood = (self.counts[[row["position"] for row in known]] + 1e-3) / (totals + 1)
        topics = base = (totals + 1e-9).sum(axis=0) / (totals + 1e-9).sum()
        for _ in range(FOLD_IN_ROUNDS):
            joint = likelihood * topics
            expected = (joint / joint.sum(axis=1, keepdims=True)).sum(axis=0)
            topics = (expected + 0.5 * base) / (len(known) + 0.5)
        return np.asarray(topics)

    def listed(self, shares: NDArray[Any]) -> list[Row]:
        """Return the topics that hold a share worth showing, largest first, with their labels."""
        return [
            {"topic": z, "label": self.labels.get(z, ""), "share": round(float(shares[z]), 6)}
            for z in np.argsort(-shares, kind="stable").tolist()
            if shares[z] >= SHOWN_SHARE
        ]

    def shared_topic(self, topic: int) -> str:
        """Return the sentence that gives a topic as a reason."""
        label = self.labels.get(topic)
        return f"It shares topic {topic}" + (f" ({label})." if label else ".")
