"""The one question: given these entities, rank those of a type."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from uniz_pipeline.ranking.graph import Hop, RankerGraph, idf
from uniz_pipeline.ranking.rows import Ints, Mask, Rows

Form = Literal["similar", "infer", "related", "recommend", "repeats", "after", "query"]
MAX_GIVEN = 3000  # entities in a group; of more, the heaviest stand for all


@dataclass(frozen=True)
class Question:
    """A form of the question for a pair of types. Each has its own weights."""

    form: Form
    source: str
    target: str

    def __str__(self) -> str:
        return f"{self.form}: {self.source} to {self.target}"

    @property
    def wants_neighbours(self) -> bool:
        """Whether it asks what is alike. Otherwise it asks what will be chosen."""
        return self.form in ("similar", "infer", "related")


@dataclass(frozen=True)
class Group:
    """Given entities of one type, such as a paper's authors or a user's latest pages."""

    type: str
    hop: str  # the one by which such entities are reached
    rows: Rows  # a row for each asker


class Filter(NamedTuple):
    """What a question is limited to."""

    passes: Mask  # by position
    fills: bool  # whether all that passes is a candidate, even if nothing leads to it
    depth: int = 0  # the candidates that it needs at least


@dataclass(frozen=True)
class Given:
    """What some askers start from. Every matrix has a row for each of them."""

    groups: Mapping[str, Group]
    own: Rows  # the asker, if it is in the graph. No walk passes through it.
    skipped: Rows  # what is not to be ranked
    periods: Ints | None = None  # in training: the row of `Ranker.timely` at each asker's time
    only: Filter | None = None  # the same for all askers

    @property
    def height(self) -> int:
        return self.own.height

    def take(self, askers: Ints) -> Self:
        groups = {name: replace(g, rows=g.rows.take(askers)) for name, g in self.groups.items()}
        periods = None if self.periods is None else self.periods[askers]
        own, skipped = self.own.take(askers), self.skipped.take(askers)
        return type(self)(groups, own, skipped, periods, self.only)

    @staticmethod
    def stacked(parts: Sequence["Given"]) -> "Given":
        """Return the askers of all parts, which have the same groups and the same filter."""
        if len(parts) == 1:
            return parts[0]
        groups = {
            name: replace(group, rows=Rows.stacked([part.groups[name].rows for part in parts]))
            for name, group in parts[0].groups.items()
        }
        own, skipped = [part.own for part in parts], [part.skipped for part in parts]
        return Given(groups, Rows.stacked(own), Rows.stacked(skipped), only=parts[0].only)


def given_entities(
    graph: RankerGraph, source: str, positions: Ints, hidden: Mask, new_to: str | None = None
) -> Given:
    """Start from all that each entity has an edge to. Skip those that are of the type `new_to`."""
    groups, own = {}, Rows.single(positions)
    for hop in graph.leaving(source):
        rows = graph.links(hop.name).take(positions, MAX_GIVEN)
        rows = rows.where(~hidden[rows.columns])
        if not hop.text:  # the next hop divides by this degree too, and once is enough
            rows = rows.times(np.sqrt(graph.links(hop.back).lengths(rows.columns)))
        groups[hop.name] = Group(hop.end, hop.name, rows)
    linked = graph.leaving(source, new_to) if new_to else []
    known = [graph.links(hop.name).take(positions) for hop in linked]
    return Given(groups, own, Rows.total([own, *known], own.height))


def given_words(graph: RankerGraph, terms: Rows) -> Given:
    """Start from texts that are not in the graph. `terms` counts the terms of each."""
    groups = {}
    for hop in text_hops(graph):
        having = graph.links(hop.back).lengths(terms.columns)
        texts = graph.having(hop.name)
        weighted = terms._replace(values=np.log2(1 + terms.values)).times(idf(having, texts))
        groups[hop.name] = Group(hop.end, hop.name, weighted.where(having > 0).heaviest(MAX_GIVEN))
    return Given(groups, Rows.total([], terms.height), terms)


def text_hops(graph: RankerGraph) -> list[Hop]:
    """Return the hops from texts to their terms."""
    return [hop for hop in graph.hops.values() if hop.text and not hop.is_reversed]


def main_text_type(graph: RankerGraph) -> str:
    """Return the type whose texts have the most terms."""
    return max(text_hops(graph), key=graph.edge_count).start
