"""The evidence for the neighbours of many entities at once, among those of their own type.

It is what `Witness` finds for one entity and one result at a time, which a test holds it to.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from uniz_pipeline.ranking.evidence import MIN_COSINE, Floor, too_common
from uniz_pipeline.ranking.graph import Hop
from uniz_pipeline.ranking.question import given_entities
from uniz_pipeline.ranking.ranker import Ranker, Ranking
from uniz_pipeline.ranking.rows import Ints, Mask, Rows
from uniz_pipeline.ranking.signals import Walk, walks_to
from uniz_pipeline.ranking.steps import MAX_EDGES, step

MOST_ENTRIES = 4_000_000  # in the rows that are compared at a time
ONE_WORD = 10  # hops: evidence of a single word counts as this much longer, and so comes last


@dataclass(frozen=True)
class Shared:
    """What each of some pairs of entities has in common."""

    tie: Ints  # the index of the tie that it is by, or -1 if the pair has no evidence
    count: Ints
    telling: Ints  # a row for each pair: the most telling of what it shares, filled up with -1

    @classmethod
    def nothing(cls, pairs: int, named: int) -> Self:
        return cls(np.full(pairs, -1), np.zeros(pairs, np.int64), np.full((pairs, named), -1))

    def take(self, pairs: Ints | Mask) -> Self:
        return type(self)(*(getattr(self, each.name)[pairs] for each in fields(self)))

    def put(self, pairs: Ints, found: Self) -> None:
        for each in fields(self):
            getattr(self, each.name)[pairs] = getattr(found, each.name)


@dataclass(frozen=True)
class Tie:
    """A way in which peers have something in common: their own edges, or those a step further."""

    ranker: Ranker
    floor: Floor
    walk: Walk

    @property
    def hops(self) -> tuple[Hop, ...]:
        return self.ranker.graph.hops[self.walk.group], *self.walk.hops

    @property
    def shared_type(self) -> str:
        return self.hops[len(self.hops) // 2].start

    @property
    def is_by_people(self) -> bool:
        return self.shared_type == self.floor.person

    @property
    def is_checkable(self) -> bool:
        """Whether a reason may rest on it."""
        first = (hops := self.hops)[0]
        if any(hop.counted == "none" for hop in hops):
            return False
        if len(hops) == 4:  # but not through one person, nor through words, which always meet
            return (
                hops[1].back == hops[2].name and first.end != self.floor.person and not first.text
            )
        return len(hops) == 2

    def may_hold(self, askers: Ints) -> Mask:
        """Return for each asker whether it may have this tie with anything at all."""
        edges = self._ends[0][askers]
        if not self.is_by_people or len(self.hops) == 4:
            return np.asarray(np.diff(edges.indptr) > 0)
        people, back = Rows(edges.indptr.astype(np.int64), edges.indices, edges.data), self._back
        most = step(people, back, 1, Rows.single(askers), self.ranker.graph.ones).largest()
        is_cut_short = edges @ back.sizes > MAX_EDGES
        return np.asarray((most >= self.floor.people) | is_cut_short)

    def shared(self, askers: Ints, results: Ints, named: int) -> Shared:
        """Return what each asker shares with its result. Where that is evidence, `tie` is 0."""
        found = Shared.nothing(len(askers), named)
        for pairs, common in self._common(askers, results):
            sizes, columns = np.diff(common.indptr), common.indices
            is_enough = sizes >= max(self.floor.people * self.is_by_people, 1)
            row_of = np.repeat(np.arange(len(pairs)), sizes)
            back = self.hops[len(self.hops) // 2]
            degrees = self.ranker.graph.links(back.name).lengths(columns)
            if len(self.hops) == 4:
                telling = common.data / degrees**1.5
            else:
                is_rare = degrees <= too_common(self.ranker, back)
                is_enough &= np.bincount(row_of, is_rare, len(pairs)) > 0
                telling = common.data if back.text else 1 / degrees
                if back.text:
                    own = self._ends[0][askers[pairs]]
                    lengths = np.sqrt(own.multiply(own).sum(axis=1))
                    is_enough &= np.bincount(row_of, telling, len(pairs)) >= MIN_COSINE * lengths
            found.tie[pairs], found.count[pairs] = np.where(is_enough, 0, -1), sizes
            if not self.is_by_people:  # who are never named
                order = np.lexsort((columns, -telling, row_of))
                places = np.arange(len(order)) - common.indptr[row_of]
                first = places < named
                found.telling[pairs[row_of[first]], places[first]] = columns[order[first]]
        return found

    def _common(self, askers: Ints, results: Ints) -> Iterator[tuple[Ints, csr_array]]:
        """Yield some of the pairs at a time, with the product of what their two ends lead to."""
        entries = np.cumsum(self._reach[askers] + self._reach[results]) // MOST_ENTRIES
        for pairs in np.split(np.arange(len(askers)), np.flatnonzero(np.diff(entries)) + 1):
            ours, theirs = (
                self._reached(edges, ends[pairs])
                for edges, ends in zip(self._ends, (askers, results), strict=True)
            )
            yield pairs, csr_array(ours.multiply(theirs))

    def _reached(self, edges: csr_array, positions: Ints) -> csr_array:
        if self._onward is None:
            return edges[positions]
        distinct, again = np.unique(positions, return_inverse=True)
        return (edges[distinct] @ self._onward).sorted_indices()[again]

    @cached_property
    def _ends(self) -> tuple[csr_array, csr_array]:
        """The edges by which the way leaves the asker, and those by which it leaves the result."""
        first, last = self.hops[0], self.ranker.graph.hops[self.hops[-1].back]
        ours = self._edges(first, is_weighed=first.text)
        return ours, ours if last == first else self._edges(last, is_weighed=last.text)

    @cached_property
    def _back(self) -> Rows:
        """The edges to the results, from what they share with the askers."""
        edges = self._ends[1].T.tocsr()
        return Rows(edges.indptr.astype(np.int64), edges.indices, edges.data)

    @cached_property
    def _onward(self) -> csr_array | None:
        return self._edges(self.hops[1], is_weighed=False) if len(self.hops) == 4 else None

    @cached_property
    def _reach(self) -> Ints:
        """For each entity, a bound on the number of others that it leads to."""
        if self._onward is None:
            return np.asarray(sum(np.diff(each.indptr) for each in self._ends), np.int64)
        return np.asarray(self._ends[0] @ np.diff(self._onward.indptr), np.int64)

    def _edges(self, hop: Hop, *, is_weighed: bool) -> csr_array:
        """Return all edges of a hop that a reason may rest on, as ones or as they are walked."""
        graph = self.ranker.graph
        starts = graph.links(hop.name).starts
        own = slice(starts[0], starts[-1])
        ends = graph.ends[own]
        values = graph.values[own] if is_weighed else np.ones(len(ends), np.float32)
        edges = Rows(starts - starts[0], ends, values)
        edges = edges.where(
            ~self.ranker.hidden[ends] & (graph.counts[own] >= self.floor.least(hop))
        )
        shape = graph.size, graph.size
        return csr_array((edges.values, edges.columns, edges.starts), shape).sorted_indices()


def ties_among(ranker: Ranker, floor: Floor, entity_type: str) -> list[Tie]:
    """Return the ties between entities of one type on which a reason may rest."""
    nobody = given_entities(ranker.graph, entity_type, np.empty(0, np.intp), ranker.hidden)
    ties = (Tie(ranker, floor, walk) for walk in walks_to(ranker.graph, nobody, entity_type))
    return [tie for tie in ties if tie.is_checkable]


def best_evidence(
    ties: list[Tie], ranking: Ranking, askers: Ints, rows: Ints, ranks: Ints, named: int
) -> Shared:
    """Return the evidence for the results at these `rows` and `ranks` of the askers' ranking.

    It is that of the shortest tie, and among those of the one that adds most to the score.
    """
    columns, results = ranking.order[rows, ranks], ranking.positions[rows, ranks]
    best, signals = Shared.nothing(len(rows), named), ranking.candidates.signals
    standing, most = np.full(len(rows), np.inf), np.zeros(len(rows), np.float32)
    for index, tie in sorted(enumerate(ties), key=lambda each: len(each[1].hops)):
        part, length = np.zeros(len(rows), np.float32), len(tie.hops)
        for signal in (each for each in tie.walk.signals if each in signals):
            part += ranking.blend.weights.get(str(signal), 0) * signals[signal][rows, columns]
        may_win = (length < standing) | ((length == standing) & (part > most))
        pairs = np.flatnonzero(may_win & ((part > 0) | (length == 2)))
        found = tie.shared(askers[rows[pairs]], results[pairs], named)
        own = length + ONE_WORD * ((found.count == 1) & tie.hops[-1].text)
        wins = (own < standing[pairs]) | ((own == standing[pairs]) & (part[pairs] > most[pairs]))
        wins &= found.tie == 0
        found.tie[:] = index
        best.put(pairs[wins], found.take(wins))
        standing[pairs[wins]], most[pairs[wins]] = own[wins], part[pairs[wins]]
    return best
