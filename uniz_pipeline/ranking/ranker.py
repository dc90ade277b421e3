"""The ranker. Walks find each asker's candidates, and a blend of signals orders them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.ranking.blend import Blend, HiddenLayer
from uniz_pipeline.ranking.fixed_blends import fixed_blend, suits
from uniz_pipeline.ranking.graph import Hop, RankerGraph
from uniz_pipeline.ranking.question import Given, Question
from uniz_pipeline.ranking.rows import Floats, Ints, Mask, Rows, elect
from uniz_pipeline.ranking.signals import (
    NEWNESS,
    POPULAR_NOW,
    TOPICS,
    Ends,
    Signal,
    Signals,
    Walk,
    Wanted,
    coverage_signals,
    embedding_names,
    embedding_signals,
    end_scales,
    follow,
    nearest_name,
    nearest_signal,
    popularity_signals,
    topic_signal,
    walk_signals,
    walks_to,
)

CANDIDATES = 200
NEW_BOOST = 10  # a new entity is a popular candidate with this many times fewer users
UNRELATED = 20.0  # in log-odds
GRAPH_ARRAYS = ("starts", "ends", "values", "counts")
TIMELY_ARRAYS = {"recent": POPULAR_NOW, "newness": NEWNESS}
# The signals that change with time. Each has a row for each period, and a column for each entity.
Timely = Mapping[Signal, Floats]


@dataclass(frozen=True)
class Candidates:
    """The entities that are worth scoring for some askers, with a row for each asker."""

    positions: Ints  # filled up with -1
    signals: dict[Signal, Floats]
    is_walked_to: Mask
    # For each asker: whether any walk leads anywhere, whatever the filter. If none does, a fitted
    # blend is of no use: its weight of popularity only corrects the walks, and may be negative.
    is_led: Mask


@dataclass(frozen=True)
class Ranking:
    """Candidates in order. `order` has the columns of the candidates, best first."""

    candidates: Candidates
    blend: Blend
    order: Ints
    positions: Ints  # -1 after an asker's last one
    scores: Floats

    def of(self, asker: int) -> "Ranking":
        """Return one asker's part."""
        own, found = slice(asker, asker + 1), self.candidates
        signals = {signal: values[own] for signal, values in found.signals.items()}
        found = Candidates(
            found.positions[own], signals, found.is_walked_to[own], found.is_led[own]
        )
        return Ranking(found, self.blend, self.order[own], self.positions[own], self.scores[own])


@dataclass(frozen=True)
class Ranker:
    """A graph, what is derived from it, and the blend of each question that could be fitted."""

    graph: RankerGraph
    hidden: Mask  # by position: what is never given, ranked or named
    spans: Mapping[str, Any]  # the first and last-plus-one position of each entity type
    topics: Floats | None = None  # the counts of the topic space
    timely: Timely = field(default_factory=dict)
    embedding: Floats | None = None
    nearest: Rows | None = None
    blends: Mapping[str, Blend] = field(default_factory=dict)  # by question
    _derived: dict[Any, Any] = field(default_factory=dict, init=False, compare=False)

    def lists(
        self, question: Question, given: Given, depth: int = CANDIDATES
    ) -> tuple[Ints, Floats]:
        """Return each asker's candidates in order, filled up with -1, and their scores."""
        fitted, fixed = self.blends.get(str(question)), fixed_blend(self.graph, question, given)
        ranking = self.rank(question, given, fitted or fixed, depth)
        if fitted and len(lost := np.flatnonzero(~ranking.candidates.is_led)):
            again = self.rank(question, given.take(lost), fixed, depth)
            ranking.positions[lost], ranking.scores[lost] = again.positions, again.scores
        return ranking.positions, ranking.scores

    def answers(
        self,
        question: Question,
        given: Given,
        depth: int,
        types: tuple[str, ...],
        person: str | None,
    ) -> list[Ranking]:
        """Return a ranking for each asker. `person` is the type of a log's users.

        The askers of `similar` must come one at a time.
        """
        rankings: dict[int, Ranking] = {}
        fitted, lost = self.blends.get(str(question)), np.arange(given.height)
        if fitted and (
            question.form != "similar"
            or suits(fitted, walks_to(self.graph, given, question.target), given, person)
        ):
            ranking = self.rank(question, given, fitted, depth, types)
            rankings = {asker: ranking.of(asker) for asker in range(given.height)}
            lost = np.flatnonzero(~ranking.candidates.is_led)
        if len(lost):
            fixed = fixed_blend(self.graph, question, given)
            ranking = self.rank(question, given.take(lost), fixed, depth, types)
            rankings |= {asker: ranking.of(n) for n, asker in enumerate(lost.tolist())}
        return [rankings[asker] for asker in range(given.height)]

    def rank(
        self,
        question: Question,
        given: Given,
        blend: Blend,
        depth: int = CANDIDATES,
        types: tuple[str, ...] = (),
    ) -> Ranking:
        """Order up to `depth` candidates of these `types`, by default all of the target's."""
        ends = self.walk(given, question.target, blend.uses, depth, types)
        found = self.candidates(question, given, ends, blend.uses, depth, types)
        logits = blend.logits(found.signals, found.positions.shape)
        # What has nothing to do with the typed words, or is no neighbour at all, comes last.
        if question.form == "query" or question.wants_neighbours:
            logits[~found.is_walked_to] -= UNRELATED
        logits[found.positions < 0] = -np.inf
        order = np.argsort(-logits, axis=1, kind="stable")
        ordered = np.arange(given.height)[:, None], order
        scores = np.exp(-np.logaddexp(0, -logits[ordered]))
        return Ranking(found, blend, order, found.positions[ordered], scores)

    def walk(
        self,
        given: Given,
        target: str,
        wanted: Wanted,
        depth: int = CANDIDATES,
        types: tuple[str, ...] = (),
    ) -> dict[Walk, Ends]:
        """Return the best ends of the `wanted` walks, each against its asker's very best."""
        graph, depth = self.graph, self._depth(depth, target, types)
        return {
            walk: follow(graph, given, walk, depth, self._scales(walk, target, types))
            for walk in walks_to(graph, given, target)
            if any(map(wanted, walk.served))
        }

    def candidates(
        self,
        question: Question,
        given: Given,
        ends: Mapping[Walk, Ends],
        wanted: Wanted,
        depth: int = CANDIDATES,
        types: tuple[str, ...] = (),
    ) -> Candidates:
        """Return the best of the walks' `ends` and maybe popular entities, with their signals."""
        depth, voters = self._depth(depth, question.target, types), [e.rows for e in ends.values()]
        if not question.wants_neighbours or (given.only and given.only.fills):
            voters.append(self._popular(question, given, depth, types))
        positions, values = elect(voters, given.height, depth)

        signals: dict[Signal, Floats] = {}
        is_walked_to, is_led = np.zeros(positions.shape, bool), np.zeros(given.height, bool)
        for (walk, own), relative in zip(ends.items(), values, strict=False):
            signals |= walk_signals(walk, own, relative, wanted)
            is_led |= own.sums > 0
            is_walked_to |= relative > 0
        signals |= self._other_signals(question, given, np.maximum(positions, 0), wanted)
        return Candidates(positions, signals, is_walked_to, is_led)

    def _other_signals(
        self, question: Question, given: Given, candidates: Ints, wanted: Wanted
    ) -> Signals:
        """Yield the signals that are not of a walk."""
        graph, target = self.graph, question.target
        if question.form in ("infer", "query"):
            yield from coverage_signals(graph, given, target, candidates)
        if self.embedding is not None:
            groups = {
                n: g.rows for n, g in given.groups.items() if any(map(wanted, embedding_names(n)))
            }
            yield from embedding_signals(self.embedding, groups, candidates)
        audience = graph.audience(question.source, target)
        yield from popularity_signals(graph, graph.checkable(target), audience, given, candidates)
        if question.wants_neighbours:
            return
        if self.topics is not None and wanted(TOPICS):
            yield TOPICS, topic_signal(self.topics, self.topic_shares, given, candidates)
        for name, group in given.groups.items():
            if self.nearest is not None and group.type == target and wanted(nearest_name(name)):
                yield nearest_name(name), nearest_signal(self.nearest, group.rows, candidates)
        for signal, values in self.timely.items():
            yield (
                signal,
                values[-1 if given.periods is None else given.periods[:, None], candidates],
            )

    def alike_together(self, positions: Ints) -> Ints:
        """Return an order of askers by main topic, in which their candidates stay in the cache."""
        assert self.topics is not None
        return np.argsort(self.topics.argmax(axis=1)[positions], kind="stable")

    def spans_walked_as(self, walked_as: str) -> list[Any]:
        return [span for t, span in self.spans.items() if self.graph.walked_as(t) == walked_as]

    def population(self, walked_as: str) -> int:
        if (key := ("population", walked_as)) not in self._derived:
            self._derived[key] = sum(end - first for first, end in self.spans_walked_as(walked_as))
        return int(self._derived[key])

    def _popular(
        self, question: Question, given: Given, depth: int, types: tuple[str, ...]
    ) -> Rows:
        """Return for each asker the most popular entities that it does not skip.

        Those that nobody has are left out, unless a filter needs them to fill its list.
        """
        source, target = question.source, question.target
        fills = bool(given.only and given.only.fills)
        key = "popular", source, target, types, fills
        if key not in self._derived:
            shown = np.flatnonzero(~self.barred(target, types))
            degrees = self.graph.degrees(self.graph.audience(source, target), shown)
            kept = (degrees > 0) | fills
            shown, users = shown[kept], degrees[kept].astype(np.float32)
            if self.timely:
                now, newness = (self.timely[each][-1, shown] for each in (POPULAR_NOW, NEWNESS))
                users = np.expm1(now) * (1 + NEW_BOOST * newness) + users / 1000
            order = np.argsort(-users, kind="stable")
            self._derived[key] = shown[order].astype(np.int32), users[order]
        ranked, users = self._derived[key]
        if given.only:
            passes = given.only.passes[ranked]
            ranked, users = ranked[passes], users[passes]
        # Counted apart for each asker, so that its list does not depend on the others'.
        lengths = np.minimum(depth + given.skipped.sizes, len(ranked))
        everyone = Rows(np.array([0, len(ranked)]), ranked, users)
        rows = everyone.take(np.zeros(given.height, np.intp), lengths).without(given.skipped)
        return rows.take(np.arange(given.height), depth)

    def barred(self, target: str, types: tuple[str, ...] = ()) -> Mask:
        """Return a mask of all that may not be ranked."""
        if (target, types) not in self._derived:
            barred = np.ones(self.graph.size, bool)
            for first, end in [self.spans[each] for each in types] or self.spans_walked_as(target):
                barred[first:end] = self.hidden[first:end]
            self._derived[target, types] = barred
        return np.asarray(self._derived[target, types])

    def _depth(self, depth: int, target: str, types: tuple[str, ...]) -> int:
        """Return the depth, or the number of entities that may be ranked if that is less."""
        if (key := ("rankable", target, types)) not in self._derived:
            self._derived[key] = int(np.count_nonzero(~self.barred(target, types)))
        return max(min(depth, int(self._derived[key])), 1)

    def _scales(self, walk: Walk, target: str, types: tuple[str, ...]) -> Floats:
        key = walk.hops[-1] if walk.hops else None, target, types
        if key not in self._derived:
            self._derived[key] = end_scales(self.graph, key[0], self.barred(target, types))
        return np.asarray(self._derived[key])

    @cached_property
    def topic_shares(self) -> Floats:
        """p(topic), from evenly spread entities, so that a question need not read them all."""
        assert self.topics is not None
        totals = self.topics[:: max(len(self.topics) // 20_000, 1)].sum(axis=0, dtype=np.float64)
        totals += totals.mean() / 50 + 1e-9
        return np.asarray(totals / totals.sum(), np.float32)

    def stored(self) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
        """Return the arrays and the info that `load` needs, beside those of the topic space."""
        arrays = {name: getattr(self.graph, name) for name in GRAPH_ARRAYS}
        arrays |= {name: self.timely.get(signal) for name, signal in TIMELY_ARRAYS.items()}
        arrays["embedding"] = self.embedding
        if self.nearest is not None:
            arrays |= {f"nearest_{name}": part for name, part in self.nearest._asdict().items()}
        hops = [asdict(hop) for hop in self.graph.hops.values()]
        blends = {question: asdict(blend) for question, blend in self.blends.items()}
        info = {"hops": hops, "aliases": self.graph.aliases, "blends": blends}
        return {f"ranker_{n}": a for n, a in arrays.items() if a is not None}, {"ranker": info}

    @staticmethod
    def is_among(arrays: Mapping[str, NDArray[Any]]) -> bool:
        """Return whether a topic space has the arrays of a ranker. An erasure drops them."""
        return {"ranker_starts", "ranker_nearest_starts"} <= arrays.keys()

    @classmethod
    def load(cls, arrays: Mapping[str, NDArray[Any]], info: Mapping[str, Any]) -> Self:
        """Open the ranker of a topic space, from the arrays and the info of that space."""
        own = {name.removeprefix("ranker_"): a for name, a in arrays.items() if "ranker_" in name}
        about = info["ranker"]
        hops = {hop["name"]: Hop(**hop) for hop in about["hops"]}
        starts, ends, values, counts = (own[name] for name in GRAPH_ARRAYS)
        graph = RankerGraph(hops, starts, ends, values, counts, about["aliases"])
        return cls(
            graph,
            with_extras_hidden(arrays["hidden"], graph.size),
            info["spans"],
            arrays["counts"],
            {signal: own[name] for name, signal in TIMELY_ARRAYS.items() if name in own},
            own["embedding"],
            Rows(own["nearest_starts"], own["nearest_columns"], own["nearest_values"]),
            stored_blends(info),
        )


def stored_blends(info: Mapping[str, Any]) -> dict[str, Blend]:
    """Return each question's blend from the info that `Ranker.stored` gave."""
    return {
        question: Blend(b["weights"], b["offset"], b["layer"] and HiddenLayer(*b["layer"]))
        for question, b in info["ranker"]["blends"].items()
    }


def with_extras_hidden(hidden: Mask, size: int) -> Mask:
    """Extend a topic space's mask to the positions beyond it, which are a log's sessions."""
    return np.pad(hidden, (0, size - len(hidden)), constant_values=True)
