"""The graph that the ranker walks: each edge type as a sparse matrix in each direction."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.ranking.rows import Floats, Ints, Mask, Rows, heaviest_first

# What an edge's `count` is, and so when a reason may give it. `people` and `clicks` are subject to
# a log's privacy floor, and `none` is no evidence that a person could check.
Counted = Literal["weight", "people", "clicks", "none"]
DAMPING = 0.5  # a power of the logarithm of a weight. That an edge exists says the most.
MAX_PARALLEL = 3  # edge types between two types. More are merged, or their walks would multiply.


@dataclass(frozen=True)
class Relation:
    """The edges of one type, one for each pair, between positions."""

    name: str
    reader_type: str
    writer_type: str
    readers: Ints
    writers: Ints
    weights: NDArray[np.floating[Any]]
    counts: NDArray[np.floating[Any]]
    counted: Counted = "weight"
    text: bool = False
    directed: bool = False  # for one type at both ends: whether the directions are walked apart

    def where(self, kept: Mask) -> Self:
        if kept.all():
            return self
        readers, writers, weights = self.readers[kept], self.writers[kept], self.weights[kept]
        counts = weights if self.counts is self.weights else self.counts[kept]
        return replace(self, readers=readers, writers=writers, weights=weights, counts=counts)

    def damped(self) -> Floats:
        """Return the weights, flattened so that a few heavy edges do not decide every walk."""
        relative = np.clip(self.weights / np.median(self.weights), 1e-6, 1e30)
        return np.asarray(np.log2(1 + relative) ** (1 if self.text else DAMPING), np.float32)


@dataclass(frozen=True)
class Hop:
    """An edge type in one direction."""

    name: str
    start: str  # the entity types at its ends
    end: str
    back: str  # the hop that undoes it
    counted: Counted
    text: bool
    is_reversed: bool

    @property
    def edge_type(self) -> str:
        return self.back if self.is_reversed else self.name


@dataclass(frozen=True)
class RankerGraph:
    """All hops, over the positions of a topic space and maybe some more, such as sessions."""

    hops: Mapping[str, Hop]
    starts: NDArray[np.int64]  # a row for each hop, into the three arrays below
    ends: NDArray[np.int32]
    values: Floats  # of each edge in a walk; within an entity's edges they fall
    counts: Floats
    aliases: Mapping[str, str] = field(default_factory=dict)  # types that are walked as another

    @property
    def size(self) -> int:
        return int(self.starts.shape[1] - 1)

    @cached_property
    def ones(self) -> Floats:
        return np.ones(self.size, np.float32)

    @cached_property
    def _links(self) -> dict[str, Rows]:
        pairs = zip(self.hops, self.starts, strict=True)
        return {hop: Rows(starts, self.ends, self.values) for hop, starts in pairs}

    @cached_property
    def derived(self) -> dict[Any, Any]:
        """What others have worked out from the hops, and keep for the next question."""
        return {}

    def marked(self, positions: Ints) -> Mask:
        """Return a mask of all entities, in which these are set."""
        mask = np.zeros(self.size, bool)
        mask[positions] = True
        return mask

    def walked_as(self, entity_type: str) -> str:
        return self.aliases.get(entity_type, entity_type)

    def links(self, hop: str) -> Rows:
        return self._links[hop]

    def counted(self, hop: str) -> Rows:
        """Return a hop's links with their counts as values."""
        return Rows(self._links[hop].starts, self.ends, self.counts)

    def edges(self, hop: str, positions: Ints, most: int | None = None) -> Rows:
        """Return the edges of these entities, with their counts as values."""
        return self.counted(hop).take(positions, most)

    def where(self, kept: Mask) -> Self:
        """Return the graph with only these edges."""
        starts = np.concatenate([[0], np.cumsum(kept)])[self.starts]
        counts = self.counts[kept]
        return replace(
            self, starts=starts, ends=self.ends[kept], values=self.values[kept], counts=counts
        )

    def having(self, hop: str) -> int:
        """Return how many entities have an edge by this hop."""
        return int(np.count_nonzero(np.diff(self.links(hop).starts)))

    def edge_count(self, hop: Hop) -> int:
        starts = self.links(hop.name).starts
        return int(starts[-1] - starts[0])

    def degrees(self, hops: Iterable[Hop], positions: Ints) -> Ints:
        each = (self.links(hop.name).lengths(positions) for hop in hops)
        return sum(each, np.zeros(positions.shape, np.int64))

    def leaving(self, start: str, end: str | None = None) -> list[Hop]:
        return [hop for hop in self.hops.values() if hop.start == start and end in (None, hop.end)]

    def checkable(self, start: str, end: str | None = None) -> list[Hop]:
        """Return the hops of `leaving` that are the data's edges, and not its order or sessions."""
        return [hop for hop in self.leaving(start, end) if hop.counted != "none"]

    def audience(self, source: str, target: str) -> list[Hop]:
        """Return the hops whose edges make a target popular: those to the source, if it has any."""
        hops = self.checkable(target)
        direct = [hop for hop in hops if hop.end == source]
        return direct or [hop for hop in hops if not hop.text] or hops

    def paths(self, arrived_by: str, start: str, target: str) -> list[tuple[Hop, ...]]:
        """Return the ways to `target` from entities of type `start` that a hop has led to.

        These are all of up to one hop, and those of two that go somewhere and back, as from an
        item to its users and on to their items. If there are none, they are the shortest.
        """
        found: list[tuple[Hop, ...]] = [()] * (start == target)
        found += [(hop,) for hop in self.leaving(start, target)]
        found += [
            (first, second)
            for first in self.leaving(start)
            for second in self.leaving(first.end, target)
            if first.back in (arrived_by, second.name)
        ]
        # And those by which peers meet two steps away, as two venues do by their papers' authors.
        found += [
            (out, self.hops[out.back], home)
            for home in self.leaving(start, target)
            for out in self.leaving(start)
            if home.back == arrived_by and start != target and out.end not in (start, target)
        ]
        frontier: dict[str, tuple[Hop, ...]] = {start: ()}
        seen = {start}
        while frontier and not found:
            onward = [(*path, hop) for at, path in frontier.items() for hop in self.leaving(at)]
            found = [path for path in onward if path[-1].end == target]
            frontier = {path[-1].end: path for path in onward if path[-1].end not in seen}
            seen |= frontier.keys()
        return found


def build_graph(
    relations: Sequence[Relation], size: int, aliases: Mapping[str, str] | None = None
) -> RankerGraph:
    """Build the hops of these relations, whose positions are all below `size`."""
    hops, starts, edges = {}, [], 0
    parts: list[tuple[NDArray[Any], ...]] = [(np.empty(0, np.int32), *np.empty((2, 0), np.float32))]
    for relation in merged(relations):
        for hop, rows, columns, values, counts in _directions(relation):
            hops[hop.name], order = hop, heaviest_first(rows, values)
            starts.append(edges + np.cumsum(np.bincount(rows + 1, minlength=size + 1)))
            parts.append((columns.astype(np.int32)[order], values[order], counts[order]))
            edges += len(order)
    ends, values, counts = map(np.concatenate, zip(*parts, strict=True))
    stacked = np.array(starts, np.int64).reshape(len(hops), size + 1)
    return RankerGraph(hops, stacked, ends, values, counts, aliases or {})


def merged(relations: Sequence[Relation]) -> Iterator[Relation]:
    """Yield the relations that have edges, as one where many join the same two types."""
    parallel = defaultdict(list)
    for each in relations:
        parallel[each.reader_type, each.writer_type, each.text, each.counted].append(each)
    for (reader, writer, *_), group in parallel.items():
        filled = [each for each in group if len(each.readers)]
        if len(group) <= MAX_PARALLEL or not filled:
            yield from filled
        else:
            damped = [replace(each, weights=each.damped()) for each in filled]
            yield replace(summed(damped), name=f"{reader} to {writer}")


def summed(relations: Sequence[Relation]) -> Relation:
    """Return the first relation with the edges of all. Those of one pair add up."""
    parts = ((each.readers, each.writers, each.weights, each.counts) for each in relations)
    readers, writers, weights, counts = map(np.concatenate, zip(*parts, strict=True))
    pairs, pair_of = np.unique(readers.astype(np.int64) << 32 | writers, return_inverse=True)
    return replace(
        relations[0],
        readers=(pairs >> 32).astype(np.int32),
        writers=pairs.astype(np.int32),
        weights=np.bincount(pair_of, weights).astype(np.float64),
        counts=np.bincount(pair_of, counts).astype(np.float64),
    )


def _directions(relation: Relation) -> Iterator[tuple[Hop, Ints, Ints, Floats, Floats]]:
    """Yield a relation's hops, each with the starts, ends, values and counts of its edges."""
    name, types = relation.name, (relation.reader_type, relation.writer_type)
    is_mutual = types[0] == types[1] and not relation.directed
    if is_mutual:
        relation = relation.where(relation.readers != relation.writers)
        turned = replace(relation, readers=relation.writers, writers=relation.readers)
        relation = summed([relation, turned])
    if not len(relation.readers):
        return
    readers, writers, weights = relation.readers, relation.writers, relation.damped()
    if relation.text:  # tf-idf, so that two hops through shared terms give two texts' cosine
        texts = int(np.count_nonzero(np.bincount(readers)))
        weights = weights * idf(np.bincount(writers), texts)[writers]
        lengths = np.bincount(readers, weights**2)[readers]
    else:
        lengths = np.bincount(readers, weights)[readers] * np.bincount(writers, weights)[writers]
    numbers = (weights / np.sqrt(lengths)).astype(np.float32), relation.counts.astype(np.float32)
    back, traits = name if is_mutual else f"{name} reversed", (relation.counted, relation.text)
    yield Hop(name, *types, back, *traits, False), readers, writers, *numbers
    if not is_mutual:
        yield Hop(back, types[1], types[0], name, *traits, True), writers, readers, *numbers


def idf(having: Ints, texts: int) -> Floats:
    """Return the rarity of terms that `having` of all the texts have."""
    return np.log1p(texts / np.maximum(having, 1)).astype(np.float32)
