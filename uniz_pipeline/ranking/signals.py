"""The signals, each a number for every candidate of every asker."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.ranking.graph import Hop, RankerGraph
from uniz_pipeline.ranking.question import Given
from uniz_pipeline.ranking.rows import Floats, Ints, Mask, Rows
from uniz_pipeline.ranking.steps import step

BEAM = 300  # the entities that a walk goes on from
SHARPNESS = 1.5  # the power of their values, so that a few near ones outweigh many far ones
# A hop divides by the square roots of its ends' degrees. A walk gives this power of each back.
DEGREE_POWER = 0.2
COARSE_SHARE = 6  # the coarse embedding is the first of this many parts of the dimensions
EMBEDDED = 200  # the heaviest entities of a group, which place it in the embedding and the topics
USUAL_GIVEN = 12  # entities, about which `popularity, with more given` changes its sign


class Signal(NamedTuple):
    """The name of a signal. Its `kind` is a row of the table in docs/ranking.md."""

    kind: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.kind}: {self.detail}" if self.detail else self.kind

    @property
    def has_either_sign(self) -> bool:
        """Whether its weight may be negative, to correct the bias of other signals."""
        return self.kind == "popularity"


Wanted = Callable[[Signal], bool]
Signals = Iterator[tuple[Signal, Floats]]
TOPICS, POPULAR_NOW, NEWNESS = Signal("topics"), Signal("popularity now"), Signal("newness")


@dataclass(frozen=True)
class Walk:
    """A way from a group of given entities to the ranked type. With no hops, it is the group."""

    group: str
    hops: tuple[Hop, ...]
    turns_back: (
        bool  # whether it goes as from a user's items to their other users, and on to theirs
    )

    @cached_property
    def served(self) -> tuple[Signal, ...]:
        """The signals that need its candidates. `nearest` and `embedding` find none themselves."""
        if self.turns_back:
            return (*self.signals, nearest_name(self.group), *embedding_names(self.group))
        return self.signals

    @cached_property
    def signals(self) -> tuple[Signal, Signal]:
        """Its value against the best candidate's, and the logarithm of its share of all."""
        kind = "walk" if self.hops else "direct"
        if any(hop.text for hop in self.hops):
            kind = "words"
        if any(hop.counted == "none" for hop in self.hops):
            kind = "order"
        path = " > ".join([self.group, *(hop.name for hop in self.hops)])
        return Signal(kind, path), Signal(kind, f"log of {path}")


class Ends(NamedTuple):
    """Where a walk ends, with a row for each asker.

    The values are against the asker's best end, and `sums` adds up its best ends. Both ignore a
    filter, or one that leaves only faint ends would make them look strong.
    """

    rows: Rows
    sums: NDArray[np.float64]


def walks_to(graph: RankerGraph, given: Given, target: str) -> list[Walk]:
    walks = []
    for name, group in given.groups.items():
        if (key := (name, group.hop, group.type, target)) not in graph.derived:
            graph.derived[key] = [
                Walk(name, hops, len(hops) == 2 and hops[0].back == hops[1].name == group.hop)
                for hops in graph.paths(group.hop, group.type, target)
            ]
        walks += graph.derived[key]
    return walks


def follow(graph: RankerGraph, given: Given, walk: Walk, keep: int, scales: Floats) -> Ends:
    """Return the `keep` best ends of each asker's walk. `scales` are from `end_scales`."""
    rows = _before_last_hop(graph, given, walk)

    def best(scales: Floats) -> Rows:
        if not walk.hops:
            return rows.where(scales[rows.columns] > 0).without(given.skipped).heaviest(keep)
        if not len(rows.columns):
            return rows
        return step(rows, graph.links(walk.hops[-1].name), keep, given.skipped, scales)

    ends = best(scales)
    ends = ends.over(largest := ends.largest())
    return Ends(best(scales * given.only.passes).over(largest) if given.only else ends, ends.sums())


def _before_last_hop(graph: RankerGraph, given: Given, walk: Walk) -> Rows:
    rows = given.groups[walk.group].rows
    if not walk.hops or not len(rows.columns):
        return rows
    group = rows = rows.by_largest()
    for n, (hop, onward) in enumerate(pairwise(walk.hops)):
        # A walk that came back to its group would only repeat a shorter one.
        rows = step(rows, graph.links(hop.name), BEAM, group if n else given.own, graph.ones)
        rows = rows.by_largest()
        rows = rows.times(rows.values ** (SHARPNESS - 1))
        if not onward.text:
            rows = rows.times(graph.links(onward.name).lengths(rows.columns) ** DEGREE_POWER)
        rows = rows.where(rows.values > 0)
    return rows


def end_scales(graph: RankerGraph, last: Hop | None, barred: Mask) -> Floats:
    """Return a factor for each entity at which a walk ends by its `last` hop; 0 if it is barred."""
    if last is None or (last.text and last.is_reversed):
        return (~barred).astype(np.float32)
    degrees = np.maximum(np.diff(graph.links(last.back).starts), 1).astype(np.float32)
    # A hop to words has not divided by their degrees at all.
    return np.asarray(degrees ** (DEGREE_POWER - 0.5 * last.text) * ~barred, np.float32)


def walk_signals(walk: Walk, ends: Ends, relative: Floats, wanted: Wanted) -> Signals:
    """Yield a walk's signals. `relative` has the values of its `ends` at the candidates."""
    plain, logarithm = walk.signals
    yield plain, relative
    if wanted(logarithm):
        yield (
            logarithm,
            np.log1p(relative * (100 / np.maximum(ends.sums, 1)).astype(np.float32)[:, None]),
        )


def coverage_name(group: str) -> Signal:
    return Signal("words", f"share of {group}")


def coverage_signals(graph: RankerGraph, given: Given, target: str, candidates: Ints) -> Signals:
    """Yield the share of the given words, by their weights, that each candidate's text has.

    A cosine alone prefers a short text with one of the words to a longer one with all.
    """
    for name, group in given.groups.items():
        if hops := [
            hop for hop in graph.leaving(target, group.type) if hop.text and not hop.is_reversed
        ]:
            words, shares = group.rows.by_sum(), np.zeros(candidates.shape, np.float32)
            for asker in words.sizes.nonzero()[0].tolist():
                theirs = Rows.total(
                    [graph.links(h.name).take(candidates[asker]) for h in hops],
                    len(candidates[asker]),
                )
                found = words.row(asker).at(theirs.columns[None])[0]
                shares[asker] = theirs._replace(values=found).sums()
            yield coverage_name(name), shares


def nearest_name(group: str) -> Signal:
    return Signal("nearest", group)


def nearest_signal(nearest: Rows, group: Rows, candidates: Ints) -> Floats:
    """Return each candidate's greatest cosine with any one entity of the group."""
    found, best = np.zeros(candidates.shape, np.float32), np.zeros(nearest.height, np.float32)
    near = nearest.take(group.columns)
    near = near._replace(starts=near.starts.take(group.starts))  # a row for each asker
    for asker in near.sizes.nonzero()[0].tolist():
        own = near.span(asker)
        columns = near.columns[own].astype(np.intp)
        np.maximum.at(best, columns, near.values[own])
        found[asker] = best.take(candidates[asker])
        best[columns] = 0
    return found


def embedding_names(group: str) -> tuple[Signal, Signal]:
    return Signal("embedding", group), Signal("embedding", f"coarse, {group}")


def embedding_signals(embedding: Floats, groups: Mapping[str, Rows], candidates: Ints) -> Signals:
    """Yield the cosine of each candidate with the mean of each group, in all and few dimensions."""
    if not groups:
        return
    coarse = slice(max(embedding.shape[1] // COARSE_SHARE, 1))
    means = np.stack([_weighted_sums(rows, embedding) for rows in groups.values()], axis=2)
    directions = np.concatenate([means, np.zeros_like(means)], axis=2)
    directions[:, coarse, len(groups) :] = means[:, coarse]
    directions /= np.linalg.norm(directions, axis=1, keepdims=True) + np.float32(1e-20)
    cosines = np.empty((*candidates.shape, 2 * len(groups)), np.float32)
    squares = np.empty(candidates.shape, np.float32)
    for asker, own in enumerate(candidates):  # one at a time, the vectors stay in the cache
        vectors = embedding.take(own, axis=0)
        np.matmul(vectors, directions[asker], out=cosines[asker])
        np.einsum("ck,ck->c", vectors[:, coarse], vectors[:, coarse], out=squares[asker])
    cosines[..., len(groups) :] /= np.sqrt(squares)[..., None] + np.float32(1e-20)
    for n, group in enumerate(groups):
        both = cosines[..., n], cosines[..., len(groups) + n]
        yield from zip(embedding_names(group), both, strict=True)


def _weighted_sums(rows: Rows, vectors: Floats, *, as_shares: bool = False) -> Floats:
    """Return `rows @ vectors`, from the heaviest entries of each row."""
    if rows.sizes.max() > EMBEDDED:
        rows = rows.heaviest(EMBEDDED)
    sums = np.zeros((rows.height, vectors.shape[1]), np.float32)
    for row in rows.sizes.nonzero()[0].tolist():
        own = rows.span(row)
        theirs = vectors.take(rows.columns[own], axis=0)
        totals = theirs.sum(axis=1) + 1 if as_shares else 1
        sums[row] = (rows.values[own] / totals) @ theirs
    return sums


def given_topics(counts: Floats, base: Floats, given: Given) -> Floats:
    """Return p(topic | given): the mean of the given entities' topics and of `base`, p(topic)."""
    topics = base + np.zeros((given.height, 1), np.float32)
    for group in given.groups.values():
        topics += _weighted_sums(group.rows.by_largest(), counts, as_shares=True)
    return np.asarray(topics / topics.sum(axis=1, keepdims=True))


def topic_signal(counts: Floats, base: Floats, given: Given, candidates: Ints) -> Floats:
    """Return log p(candidate | given) / p(candidate) in the topic space."""
    topics = given_topics(counts, base, given)
    factors = np.stack([topics / base, np.ones_like(topics)], axis=2)
    both = np.empty((*candidates.shape, 2), np.float32)
    for asker, own in enumerate(candidates):
        np.matmul(counts.take(own, axis=0), factors[asker], out=both[asker])
    # The sum over topics of p(z | candidate) p(z | given) / p(z), with one count of smoothing.
    return np.asarray(np.log((both[..., 0] + 1) / (both[..., 1] + 1)))


def popularity_signals(
    graph: RankerGraph, hops: Sequence[Hop], audience: Sequence[Hop], given: Given, candidates: Ints
) -> Signals:
    """Yield the log of each candidate's edges by each of `hops`, and by those of its audience."""
    for hop in hops:
        degrees = graph.degrees([hop], candidates).astype(np.float32)
        yield Signal("popularity", hop.name), np.log1p(degrees)
    # Those who have much already choose less popular things.
    sizes = np.log((1 + given.skipped.sizes) / USUAL_GIVEN).astype(np.float32)
    popular = np.log1p(graph.degrees(audience, candidates).astype(np.float32))
    yield Signal("popularity", "with more given"), popular * sizes[:, None]
