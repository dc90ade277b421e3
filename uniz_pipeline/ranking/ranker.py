"""The ranker. Walks find each asker's candidates, and a weighted sum of signals orders them."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.ranking.graph import Hop, RankerGraph
from uniz_pipeline.ranking.question import Given, Question
from uniz_pipeline.ranking.rows import Floats, Ints, Mask, Rows
from uniz_pipeline.ranking.signals import (
    Signal,
    Walk,
    coverage_name,
    coverage_signals,
    embedding_names,
    embedding_signals,
    end_scales,
    follow,
    popularity_signals,
    topic_signal,
    walk_signals,
    walks_to,
)

Weights = Mapping[str, float]  # by the name of a signal; one that is left out has none
CANDIDATES = 200
LEAST_USABLE = 1 / 3  # of the weight of all walks
OFFSET = "offset"  # the weight that turns the sum into the log-odds of an entity being the one
TOPICS, RECENT = Signal("topics"), Signal("popularity now")
GRAPH_ARRAYS = ("starts", "ends", "values", "counts")


@dataclass(frozen=True)
class Candidates:
    """The entities that are worth scoring for some askers, with a row for each asker."""

    positions: Ints  # filled up with -1
    signals: dict[Signal, Floats]
    is_walked_to: Mask

    def logits(self, weights: Weights) -> Floats:
        logits = np.where(self.positions < 0, -np.inf, weights[OFFSET]).astype(np.float32)
        for signal, values in self.signals.items():
            if weight := weights.get(str(signal)):
                logits += np.float32(weight) * values
        return logits


@dataclass(frozen=True)
class Ranking:
    """Candidates in order. `order` has the columns of the candidates, best first."""

    candidates: Candidates
    weights: Weights
    order: Ints
    positions: Ints  # -1 after an asker's last one
    scores: Floats


@dataclass(frozen=True)
class Ranker:
    """A graph, what is derived from it, and the weights of each question that could be fitted."""

    graph: RankerGraph
    hidden: Mask  # by position: what is never given, ranked or named
    spans: Mapping[str, Any]  # the first and last-plus-one position of each entity type
    topics: Floats | None = None  # the counts of the topic space
    embedding: Floats | None = None
    recent: Floats | None = None  # the log of each entity's recent users; a row for each period
    weights: Mapping[str, Weights] = field(default_factory=dict)  # by question
    _derived: dict[Any, Any] = field(default_factory=dict, init=False, compare=False)

    def rank(
        self,
        question: Question,
        given: Given,
        depth: int = CANDIDATES,
        types: tuple[str, ...] = (),
        weights: Weights | None = None,
    ) -> Ranking:
        """Order up to `depth` candidates of these `types`, by default all of the target's."""
        weights = weights or self.weights.get(str(question)) or self.fixed_weights(question, given)
        found = self.candidates(
            question, given, depth, types, lambda signal: str(signal) in weights
        )
        logits = found.logits(weights)
        order = np.argsort(-logits, axis=1, kind="stable")
        scores = np.exp(-np.logaddexp(0, -np.take_along_axis(logits, order, 1)))
        return Ranking(found, weights, order, np.take_along_axis(found.positions, order, 1), scores)

    def candidates(
        self,
        question: Question,
        given: Given,
        depth: int = CANDIDATES,
        types: tuple[str, ...] = (),
        wanted: Callable[[Signal], bool] = lambda _: True,
    ) -> Candidates:
        """Return the best ends of the `wanted` walks, with all their `wanted` signals."""
        graph, barred = self.graph, self.barred(question.target, types)
        depth = max(min(depth, len(barred) - int(np.count_nonzero(barred))), 1)
        ends: dict[Walk, Rows] = {
            walk: follow(
                graph, given, walk, depth, self._scales(walk, question.target, types)
            ).by_largest()
            for walk in walks_to(graph, given, question.target)
            if any(map(wanted, walk.signals))
        }
        popular = (
            [] if question.wants_neighbours else [self._popular(question, given, depth, types)]
        )
        # Each walk has one vote to share out, so one that prefers nothing brings in few.
        votes = Rows.total([rows.by_sum() for rows in (*ends.values(), *popular)], given.height)
        positions = votes.heaviest(depth).padded(depth)
        filled = np.maximum(positions, 0)

        signals: dict[Signal, Floats] = {}
        for walk, rows in ends.items():
            signals |= walk_signals(walk, rows, rows.at(positions))
        is_walked_to = sum(signals.values(), np.zeros(positions.shape)) > 0
        if question.form in ("infer", "query"):
            signals |= coverage_signals(graph, given, question.target, filled)
        if self.embedding is not None:
            groups = {
                n: g.rows for n, g in given.groups.items() if any(map(wanted, embedding_names(n)))
            }
            signals |= embedding_signals(self.embedding, groups, filled)
        hops = graph.checkable(question.target)
        signals |= popularity_signals(graph, hops, self.audience(question), given, filled)
        if self.topics is not None and not question.wants_neighbours and wanted(TOPICS):
            signals[TOPICS] = topic_signal(self.topics, self.topic_shares, given, filled)
        if self.recent is not None and not question.wants_neighbours:
            periods = -1 if given.periods is None else given.periods[:, None]
            signals[RECENT] = self.recent[periods, filled]
        return Candidates(positions, signals, is_walked_to)

    def weights_for_one(self, question: Question, given: Given, person: str | None) -> Weights:
        """Return the fitted weights, unless one asker lacks the edges that they mostly rest on.

        A new product has only its words, which count for little beside the users of the others.
        `person` is the type of a log's users, on whose choices all of its weights were fitted.
        """
        fitted = self.weights.get(str(question))
        if fitted and question.form == "similar":
            usable, every = 0.0, 0.0
            for walk in (
                walk for walk in walks_to(self.graph, given, question.target) if walk.hops
            ):
                weight = sum(fitted.get(str(signal), 0) for signal in walk.signals)
                usable += weight * bool(len(given.groups[walk.group].rows.columns))
                every += weight
            people = [group.rows for group in given.groups.values() if group.type == person]
            if usable < LEAST_USABLE * every or any(not len(rows.columns) for rows in people):
                fitted = None
        return fitted or self.fixed_weights(question, given)

    def fixed_weights(self, question: Question, given: Given) -> Weights:
        """Return the weights of a question that could not be fitted. Shorter walks weigh more."""
        weights = {
            str(signal): 2 * 4.0 ** -len(walk.hops)
            for walk in walks_to(self.graph, given, question.target)
            for signal in walk.signals
        }
        weights |= {str(embedding_names(name)[0]): 0.5 for name in given.groups}
        weights |= {str(coverage_name(name)): 4.0 for name in given.groups}
        if not question.wants_neighbours:
            weights |= {str(Signal("popularity", hop.name)): 0.2 for hop in self.audience(question)}
            weights |= {str(TOPICS): 0.5, str(RECENT): 0.2}
        return weights | {OFFSET: -7.0}

    def population(self, walked_as: str) -> int:
        spans = (
            span for each, span in self.spans.items() if self.graph.walked_as(each) == walked_as
        )
        return int(sum(end - first for first, end in spans))

    def audience(self, question: Question) -> list[Hop]:
        """Return the hops whose edges make a target popular: those to the source, if it has any."""
        hops = self.graph.checkable(question.target)
        direct = [hop for hop in hops if hop.end == question.source]
        return direct or [hop for hop in hops if not hop.text] or hops

    def _popular(
        self, question: Question, given: Given, depth: int, types: tuple[str, ...]
    ) -> Rows:
        """Return for each asker the most popular entities that it does not skip."""
        key = "popular", question.source, question.target, types
        if key not in self._derived:
            shown = np.flatnonzero(~self.barred(question.target, types))
            degrees = self.graph.degrees(self.audience(question), shown)
            order = np.argsort(-degrees, kind="stable")[: np.count_nonzero(degrees)]
            self._derived[key] = shown[order].astype(np.int32), degrees[order].astype(np.float32)
        ranked, degrees = self._derived[key]
        # Counted apart for each asker, so that its list does not depend on the others'.
        lengths = np.minimum(depth + np.diff(given.skipped.starts), len(ranked))
        everyone = Rows(np.array([0, len(ranked)]), ranked, degrees)
        rows = everyone.take(np.zeros(given.height, np.intp), lengths).without(given.skipped)
        return rows.take(np.arange(given.height), depth)

    def barred(self, target: str, types: tuple[str, ...] = ()) -> Mask:
        """Return a mask of all that may not be ranked."""
        if (target, types) not in self._derived:
            barred = np.ones(self.graph.size, bool)
            for each in types or [t for t in self.spans if self.graph.walked_as(t) == target]:
                span = slice(*self.spans[each])
                barred[span] = self.hidden[span]
            self._derived[target, types] = barred
        return np.asarray(self._derived[target, types])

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
        arrays |= {"embedding": self.embedding, "recent": self.recent}
        hops = [asdict(hop) for hop in self.graph.hops.values()]
        info = {"hops": hops, "aliases": self.graph.aliases, "weights": self.weights}
        return {f"ranker_{n}": a for n, a in arrays.items() if a is not None}, {"ranker": info}

    @staticmethod
    def is_among(arrays: Mapping[str, NDArray[Any]]) -> bool:
        return "ranker_starts" in arrays

    @classmethod
    def load(cls, arrays: Mapping[str, NDArray[Any]], info: Mapping[str, Any]) -> Self:
        """Open the ranker of a topic space, from the arrays and the info of that space."""
        own = info["ranker"]
        hops = {hop["name"]: Hop(**hop) for hop in own["hops"]}
        starts, ends, values, counts = (arrays[f"ranker_{name}"] for name in GRAPH_ARRAYS)
        graph = RankerGraph(hops, starts, ends, values, counts, own["aliases"])
        hidden = with_extras_hidden(arrays["hidden"], graph.size)
        derived = arrays.get("ranker_embedding"), arrays.get("ranker_recent")
        return cls(graph, hidden, info["spans"], arrays["counts"], *derived, own["weights"])


def with_extras_hidden(hidden: Mask, size: int) -> Mask:
    """Extend a topic space's mask to the positions beyond it, which are a log's sessions."""
    return np.pad(hidden, (0, size - len(hidden)), constant_values=True)
