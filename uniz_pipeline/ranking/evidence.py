"""The evidence for a result: what it shares with what was given, counted exactly."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf

import numpy as np

from uniz_pipeline.ranking.graph import Hop
from uniz_pipeline.ranking.question import Given, Question
from uniz_pipeline.ranking.ranker import Ranker, Ranking
from uniz_pipeline.ranking.rows import Floats, Ints, Mask, Rows
from uniz_pipeline.ranking.signals import Walk, nearest_name, walks_to
from uniz_pipeline.ranking.steps import affordable

MIN_USERS = 3  # a log's privacy floor, unless uniz.yaml has another
TRIED = 3  # of the given entities that seem to share the most with a result, those that are counted
NEARLY_ALL, FEW = 0.8, 20  # what nearly all of a type have is no evidence, unless they are few
RARITY = 0.75  # the power of its texts by which a given word is a less telling reason
MIN_COSINE = 0.15  # of two texts, by tf-idf. Any two long ones share a few words by chance.


@dataclass(frozen=True)
class Floor:
    """The least counts that a reason may rest on. A graph and a library have none."""

    people: float = 0
    clicks: float = 0
    person: str | None = None  # the type whose entities are counted as people, and never named
    is_new: bool = False  # whether the privacy settings have changed since the ranker was made

    def least(self, hop: Hop) -> float:
        return {"weight": 0, "people": self.people, "clicks": self.clicks, "none": inf}[hop.counted]


def too_common(ranker: Ranker, hop: Hop) -> float:
    """Return the number of edges by this hop above which sharing an entity is no evidence."""
    return max(FEW, NEARLY_ALL * ranker.population(hop.end))


@dataclass(frozen=True)
class Evidence:
    """How a result is tied to `start`: by one edge, or by the entities halfway between the two."""

    start: int | None  # the asker or a given entity; none if it is a whole group of them
    hops: tuple[Hop, ...]  # from there to the result
    count: float = 1  # of `shared`, or that of the one edge
    shared: Sequence[int] = ()  # the most telling first


@dataclass(frozen=True)
class Witness:
    """Finds the evidence for the results of one asker."""

    ranker: Ranker
    question: Question
    given: Given
    floor: Floor
    is_entity: bool  # whether the asker is in the graph, and the given groups are its edges
    _masks: dict[str, Mask] = field(default_factory=dict)
    _steps: dict[tuple[str, Hop], Rows] = field(default_factory=dict)
    _weights: dict[tuple[str, Hop], Floats] = field(default_factory=dict)  # of a group's members
    _preferred: list[tuple[Ranking, Ints, Floats]] = field(default_factory=list)

    @cached_property
    def asker(self) -> int | None:
        return int(self.given.own.columns[0]) if self.is_entity else None

    def evidence(self, ranking: Ranking, rank: int) -> Evidence | None:
        """Return the evidence of the walk that adds most to a result's score, of those with any."""
        column, result = ranking.order[0, rank], int(ranking.positions[0, rank])
        order, parts = self._preference(ranking)
        walks = ((self._walks[n], parts[n, column] > 0) for n in order[:, column].tolist())
        one_word = None  # which is a reason only if there is no other
        for found in filter(None, (self._check(walk, result, adds) for walk, adds in walks)):
            if found.start is None or len(found.shared) != 1 or not found.hops[-1].text:
                return found
            one_word = one_word or found
        return one_word

    def _preference(self, ranking: Ranking) -> tuple[Ints, Floats]:
        """Return, in a column for each candidate, the order to try the walks in and their parts."""
        if not self._preferred or self._preferred[0][0] is not ranking:
            signals, weights = ranking.candidates.signals, ranking.blend.weights
            parts = np.zeros((len(self._walks), ranking.order.shape[1]), np.float32)
            for part, walk in zip(parts, self._walks, strict=True):
                own = (*walk.signals, nearest_name(walk.group)) if walk.turns_back else walk.signals
                for signal in own:
                    if signal in signals and (weight := weights.get(str(signal))):
                        part += weight * signals[signal][0]
            hops = np.array([len(walk.hops) for walk in self._walks], np.int8)
            hops = hops.repeat(parts.shape[1]).reshape(parts.shape)
            # The result being given itself is the plainest tie, and for a neighbour the shortest.
            lengths = hops if self.question.wants_neighbours else hops > 0
            self._preferred[:] = [(ranking, np.lexsort((hops, -parts, lengths), axis=0), parts)]
        return self._preferred[0][1:]

    @cached_property
    def _walks(self) -> list[Walk]:
        """The walks that can be evidence."""
        question = self.question
        among_peers = question.form == "related" or question.source == question.target
        return [
            walk
            for walk in walks_to(self.ranker.graph, self.given, question.target)
            # Peers are neighbours by what they have in common, and not by way of a third one.
            if not (question.wants_neighbours and among_peers and len(walk.hops) == 2)
            and all(hop.counted != "none" for hop in walk.hops)
        ]

    def _check(self, walk: Walk, result: int, is_reached: bool) -> Evidence | None:
        hops = walk.hops
        if len(hops) < 3:
            return (self._edge, self._with_group, self._with_member)[len(hops)](walk, result)
        if not is_reached:
            return None
        if self.is_entity and len(hops) == 3 and hops[0].back == hops[1].name:
            return self._in_two_steps(walk, result)
        # Between types that are far apart, the walk is all there is.
        first = (self.ranker.graph.hops[walk.group],) if self.is_entity else ()
        return Evidence(None, (*first, *hops))

    def edges(self, hop: Hop, positions: Ints | int) -> Rows:
        """Return the edges of entities that a reason may rest on, with their counts."""
        edges = self.ranker.graph.edges(hop.name, np.atleast_1d(positions))
        return edges.where(self._may_count(hop, edges.columns, edges.values))

    def _ends(self, hop: Hop, position: int) -> Ints:
        """Return the columns of one entity's `edges`, with no matrix built around them."""
        edges = self.ranker.graph.counted(hop.name)
        own = edges.span(position)
        ends = edges.columns[own]
        return ends[self._may_count(hop, ends, edges.values[own])]

    def _may_count(self, hop: Hop, ends: Ints, counts: Floats) -> Mask:
        is_shown, least = ~self.ranker.hidden.take(ends), self.floor.least(hop)
        return is_shown & (counts >= least) if least else is_shown

    def fellows(self, result: int) -> int:
        """Count the people who have the result and any given entity. It is 0 below the floor."""
        people, graph = list[Ints]([np.empty(0, np.int32)]), self.ranker.graph
        for walk in self._walks:
            if len(walk.hops) == 2 and walk.hops[0].end == self.floor.person:
                theirs = self._ends(self._back(walk.hops[1]), result)
                had = graph.links(walk.hops[0].back).take(theirs)
                had = had.where(self._members(walk.group)[had.columns] & (had.columns != result))
                people.append(theirs[had.row_of])
        count = len(np.unique(np.concatenate(people)))
        return count if count >= self.floor.people else 0

    def _edge(self, walk: Walk, result: int) -> Evidence | None:
        """The result is itself given."""
        if not self._members(walk.group)[result]:
            return None
        if self.asker is None:  # a user's history, in which a page just seen has no edge yet
            hop = self.ranker.graph.hops.get(self.given.groups[walk.group].hop)
            edges = self.edges(hop, self.given.own.columns) if hop else Rows.total([], 1)
            return Evidence(None, (), float(edges.values[edges.columns == result].sum()))
        hop = self.ranker.graph.hops[walk.group]
        edges = self.edges(hop, self.asker)
        return Evidence(self.asker, (hop,), float(edges.values[edges.columns == result][0]))

    def _with_group(self, walk: Walk, result: int) -> Evidence | None:
        """The result has edges to given entities."""
        (hop,), group = walk.hops, self.given.groups[walk.group].rows
        edges = self.edges(self._back(hop), result)
        edges = edges.where(self._members(walk.group)[edges.columns])
        if self.asker is not None:
            hops = self.ranker.graph.hops[walk.group], hop
            return self._shared(self.asker, hops, edges.columns, group, result)
        if len(edges.columns) and hop.counted != "weight":  # people of several pairs do not add up
            best = edges.values.argmax()
            return Evidence(int(edges.columns[best]), (hop,), float(edges.values[best]))
        return self._shared(None, (hop,), edges.columns, group, result)

    def _with_member(self, walk: Walk, result: int) -> Evidence | None:
        """The result and one given entity have edges to the same others."""
        (first, second), group = walk.hops, self.given.groups[walk.group].rows
        if first.start == self.floor.person:  # it would name one person, and rest on them alone
            return None
        links = self.ranker.graph.links(first.name)
        if (walk.group, first) not in self._steps:
            steps = links.take(group.columns, affordable(group, links))
            weights = group.values * self._members(walk.group).take(group.columns)
            if first.text and first.is_reversed:
                weights /= np.maximum(links.lengths(group.columns), 1) ** RARITY
            self._steps[walk.group, first] = steps
            self._weights[walk.group, first] = weights
        steps = self._steps[walk.group, first]
        theirs = self.ranker.graph.marked(self._ends(self._back(second), result))
        met = Rows(steps.starts, steps.columns, steps.values * theirs.take(steps.columns))
        seeming = met.sums() * self._weights[walk.group, first]
        seeming[group.columns == result] = 0
        for member in (-seeming).argsort(kind="stable")[: min(TRIED, np.count_nonzero(seeming))]:
            start = int(group.columns[member])
            middles = self._ends(first, start)
            own = links.row(start) if first.text else group
            if found := self._shared(start, walk.hops, middles[theirs.take(middles)], own, result):
                return found
        return None

    def _in_two_steps(self, walk: Walk, result: int) -> Evidence | None:
        """Both lead to the same entities in two steps, as two venues do to authors by papers."""
        hops = self.ranker.graph.hops[walk.group], *walk.hops
        if self.floor.person in (hops[0].end, hops[1].start):  # it could be one person's doing
            return None
        if hops[0].text and not hops[0].is_reversed:  # any two texts have words that meet somewhere
            return None
        if (walk.group, hops[1]) not in self._steps:
            self._steps[walk.group, hops[1]] = self._reached(hops, self.given.own.columns[0])
        ours, theirs = self._steps[walk.group, hops[1]], self._reached(hops, result)
        shared, at, at_theirs = np.intersect1d(ours.columns, theirs.columns, True, True)
        degrees = self.ranker.graph.links(hops[2].name).lengths(shared)
        telling = ours.values[at] * theirs.values[at_theirs] / degrees**1.5
        return self._enough(self.asker, hops, shared[np.argsort(-telling, kind="stable")])

    def _reached(self, hops: Sequence[Hop], start: int) -> Rows:
        ends = self.edges(hops[1], self._ends(hops[0], start)).columns
        return Rows.of(np.zeros_like(ends), ends, 1, 1)

    def _shared(
        self, start: int | None, hops: tuple[Hop, ...], shared: Ints, own: Rows, result: int
    ) -> Evidence | None:
        """Order what is shared. If that is words, `own` has their weights on the given side."""
        last, graph = hops[-1], self.ranker.graph
        if not len(shared):
            return None
        degrees = graph.links(last.name).lengths(shared)
        if start is not None and degrees.min() > too_common(self.ranker, last):
            return None
        if last.start == self.floor.person:  # people are only counted, so they need no order
            return self._enough(start, hops, shared)
        if last.text and last.is_reversed:
            theirs = graph.links(last.back).row(result)
            telling = (own.at(shared[None]) * theirs.at(shared[None]))[0]
            if start is not None and telling.sum() < MIN_COSINE * np.sqrt(own.values @ own.values):
                return None
        else:
            telling = 1 / degrees
        return self._enough(start, hops, shared[np.lexsort((shared, -telling))])

    def _enough(self, start: int | None, hops: tuple[Hop, ...], shared: Ints) -> Evidence | None:
        are_people = hops[len(hops) // 2].start == self.floor.person
        if len(shared) < max(self.floor.people * are_people, 1):
            return None
        return Evidence(start, hops, len(shared), [] if are_people else shared.tolist())

    def _back(self, hop: Hop) -> Hop:
        return self.ranker.graph.hops[hop.back]

    def _members(self, group: str) -> Mask:
        """Mark a group's entities. Of an asker's own edges, it may have only the heaviest."""
        if group not in self._masks:
            members = self.given.groups[group].rows
            if self.asker is not None and not (hop := self.ranker.graph.hops[group]).text:
                members = self.edges(hop, self.asker)
            self._masks[group] = self.ranker.graph.marked(members.columns)
        return self._masks[group]
