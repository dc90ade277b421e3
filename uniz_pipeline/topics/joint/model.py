"""The joint model: what is small enough to be in one place, and the steps that its shards take."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.errors import UniZError
from uniz_pipeline.topics.joint import constants
from uniz_pipeline.topics.joint.edge_kernel import GAIN_UNITS, SegmentTerms
from uniz_pipeline.topics.joint.entity_kernel import Remix, TypeTerms
from uniz_pipeline.topics.joint.graph import JointGraph
from uniz_pipeline.topics.joint.held_out import HeldOut
from uniz_pipeline.topics.joint.parameters import Doubles, Parameters
from uniz_pipeline.topics.joint.shard import Anchors, Census, Shard
from uniz_pipeline.topics.joint.shards import Shards
from uniz_pipeline.topics.joint.vectors import NEVER, Longs, row_width
from uniz_pipeline.topics.segment import Indices, TopicCounts, topic_count

MAX_RARITY = 1e5  # which keeps a message within `shard.MAX_MESSAGE`


class JointModel:
    """Every entity's beliefs about its topics, and the parameters with which they are swept."""

    def __init__(
        self,
        graph: JointGraph,
        shards: Shards,
        anchors: Callable[[Doubles], Anchors],
        progress: Callable[[str], None],
    ) -> None:
        """`anchors` makes them from the degrees of all entities."""
        self.graph, self.shards, self._progress = graph, shards, progress
        self.parameters, self.sweeps = Parameters.first(graph), 0
        self._random = np.random.default_rng([graph.seed, 1])
        self.census = _census(shards, anchors)
        shards.each(Shard.join, self.census)

        degrees = self.census.degrees
        if not degrees.nnz:
            raise UniZError("Every edge joins an entity to itself. Check `columns`.")
        totals = np.add.reduceat(degrees.sum(axis=1), graph.bounds[:-1])
        self.mean_degrees: Doubles = totals / np.diff(graph.bounds)

    def start(self, counts: TopicCounts | None = None) -> None:
        """Make these counts the kept beliefs. With none, there is a single topic."""
        self._kept_topics = topic_count(counts) if counts else 1
        known = {t: each for t, each in (counts or {}).items() if t in self.graph.ids}
        given = [(self.graph.find(t, each.ids), each.values) for t, each in known.items()]
        self.shards.each(Shard.start, self._kept_topics, given)

    def keep(self) -> None:
        """Keep the beliefs as the best so far. The next step must be `restore` or `merge`."""
        self.shards.each(Shard.keep)
        self._kept_topics = self.topics

    def restore(self, parameters: Parameters, topics: int | None = None) -> None:
        """Go back to the kept beliefs. For more `topics`, split them evenly, with some noise.

        The first part of each topic keeps its number.
        """
        kept = self._kept_topics
        sources = np.arange(topics or kept) % kept
        factors = 1 / np.bincount(sources)[sources]
        noise = constants.SPLIT_NOISE * (len(sources) > kept)
        self._remix(sources, np.arange(len(sources)), factors, noise, parameters, from_kept=True)

    def merge(self, owners: Indices, parameters: Parameters) -> None:
        """Add each topic to the one that `owners` gives it."""
        each = np.arange(self.topics)
        self._remix(each, owners, np.ones(self.topics), 0, parameters, from_kept=False)

    def _remix(
        self,
        sources: Longs,
        targets: NDArray[np.integer],
        factors: Doubles,
        noise: float,
        parameters: Parameters,
        *,
        from_kept: bool,
    ) -> None:
        self.topics, self.parameters = int(targets.max()) + 1, parameters
        key = self._random.integers(2**64, dtype=np.uint64)
        remix = Remix(
            sources.astype(np.int32),
            targets.astype(np.int32),
            factors.astype(np.float32),
            np.float32(noise),
            key,
        )
        self._take_totals(
            self.shards.each(Shard.remix, remix, self.topics, parameters.focused, from_kept)
        )
        # No edge is in these beliefs as it remembers.
        self._own_weights = np.zeros(self.graph.end_types.shape, np.float32)

    def sweep(self, times: int = 1, *, with_held_out: bool = False) -> None:
        """Let every edge tell its ends about their topics, and make that their beliefs."""
        for _ in range(times):
            gains, edges = self.tell(with_held_out=with_held_out)
            p, graph = self.parameters, self.graph
            self.priors, self._swept_with = p.priors(self.base), p
            is_focused = np.arange(len(graph.ids)) == p.focused
            priors = np.repeat(NEVER * is_focused[:, None], row_width(self.topics), axis=1)
            priors[:, : self.topics] = self.priors
            terms = TypeTerms(priors, np.float32(p.temperature) * is_focused)
            self._take_totals(self.shards.each(Shard.absorb, terms))
            weights = np.where(is_focused, p.temperature, 1).astype(np.float32)
            self._own_weights = weights[graph.end_types]
            # Each edge was predicted from all the others.
            by_segment = gains / GAIN_UNITS / np.maximum(edges, 1) + np.log1p(-p.on_topic) * (
                edges > 0
            )
            self.own_score = float(by_segment @ graph.score_shares)
            self.sweeps += 1
            self._progress(f"sweep {self.sweeps}, with {self.topics} topics")

    def tell(self, *, with_held_out: bool, only: int | None = None) -> Longs:
        """Take the first half of a sweep, after which the shards have the evidence."""
        on_topic = self.parameters.on_topic.astype(np.float32)
        is_focused = self.graph.end_types == self.parameters.focused
        terms = SegmentTerms(on_topic, is_focused, self._own_weights, self.rarity)
        gains = np.sum(self.shards.each(Shard.sweep, terms, with_held_out, only), axis=0)
        self.shards.sum_evidence(len(self.census.shared))
        return np.asarray(gains)

    def _take_totals(self, of_shards: list[Longs]) -> None:
        """Work out p(z) at each end of each segment, and in each type."""
        totals = np.sum(of_shards, axis=0) + 1.0
        shares, ends = totals / totals.sum(axis=1, keepdims=True), self.graph.end_types
        at_ends = shares[: ends.size].reshape(*ends.shape, -1)
        are_mixed = (ends != self.parameters.focused).all(axis=1)
        at_ends[are_mixed] = at_ends[are_mixed].mean(axis=1, keepdims=True)
        self.rarity = np.zeros((*ends.shape, row_width(self.topics)), np.float32)
        self.rarity[..., : self.topics] = np.minimum(1 / at_ends, MAX_RARITY)
        uniform = constants.UNIFORM_SHARE
        self.base = (1 - uniform) * shares[ends.size :] + uniform / self.topics

    def anchors_votes(self) -> Doubles:
        """Return for each anchored topic those of its entities' neighbours. None is focused."""
        anchors, votes = (
            self.census.anchors,
            np.zeros((self.census.anchors.counts.shape[1], self.topics)),
        )
        positions, beliefs = map(
            np.concatenate, zip(*self.shards.each(Shard.anchored), strict=True)
        )
        order = np.argsort(positions)
        for position, belief in zip(positions[order], beliefs[order], strict=True):
            own = anchors.counts[np.searchsorted(anchors.positions, position)]
            entity_type = np.searchsorted(self.graph.bounds, position, "right") - 1
            evidence = belief - self.priors[entity_type] - np.pad(own, (0, self.topics - len(own)))
            # Equation 5 has multiplied the neighbours' topics by the entity's, and divided by p(z).
            theirs = np.maximum(evidence, 0) / belief * self.base[entity_type]
            votes[own > 0] += theirs / (theirs.sum() + 1e-30)
        return votes

    def held_out(self) -> HeldOut:
        """Return the evidence on the ends of the held-out edges, as of the last sweep."""
        p, graph, evidence = self._swept_with, self.graph, []
        for types, *parts in zip(graph.end_types, *self.shards.each(Shard.held_out), strict=True):
            ends = np.concatenate(parts, axis=1)
            ends -= self.priors[types, None].astype(np.float32)
            ends[types == p.focused] /= np.float32(p.temperature)
            evidence.append(np.maximum(ends, 0, out=ends))
        # An edge is predicted from its focused end, if it has just one.
        sides = (graph.end_types[:, 1] != p.focused).astype(np.intp)
        rarity = self.rarity[np.arange(len(sides)), sides, : self.topics]
        return HeldOut(graph, evidence, rarity, self.base)


def _census(shards: Shards, anchors: Callable[[Doubles], Anchors]) -> Census:
    positions, parts = zip(*shards.each(Shard.degrees), strict=True)
    degrees = sum(parts[1:], parts[0])
    owners, holders = np.full(degrees.shape[0], -1, np.int32), np.zeros(degrees.shape[0], np.int32)
    for number, own in reversed(list(enumerate(positions))):
        owners[own] = number
        holders[own] += 1
    shared = np.flatnonzero(holders > 1).astype(np.int32)
    return Census(degrees, owners, shared, anchors(degrees.sum(axis=1)))
