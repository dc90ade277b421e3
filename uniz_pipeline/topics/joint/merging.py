"""Merging topics two at a time, where held-out edges miss the difference least."""

import heapq
from collections.abc import Iterator

import numpy as np

from uniz_pipeline.topics.joint import constants
from uniz_pipeline.topics.joint.held_out import HeldOut
from uniz_pipeline.topics.joint.parameters import Parameters
from uniz_pipeline.topics.segment import Floats, Indices


def merges(
    held_out: HeldOut, parameters: Parameters, fixed: int
) -> Iterator[tuple[Indices, float]]:
    """Yield each topic's new number and the score, at first and after each merge.

    The first `fixed` topics keep their numbers, so no two of them are merged.
    """
    state = _Merging(held_out, parameters)
    owners = np.arange(len(state.coupling))
    versions = np.zeros(len(owners), int)
    waiting: list[tuple[float, int, int, int]] = []  # the loss, the topics, their versions then
    scored: set[tuple[int, int, int]] = set()

    def consider(one: int, other: int) -> None:
        x, y = sorted((one, other))
        pair = x, y, int(versions[x] + versions[y])
        if x != y and y >= fixed and pair not in scored:
            scored.add(pair)
            heapq.heappush(waiting, (state.loss(x, y), *pair))

    def consider_partners(topic: int) -> None:
        others = np.unique(owners[(owners != topic) & ((owners >= fixed) | (topic >= fixed))])
        closeness = state.coupling[topic, others] / state.coupling[others].sum(axis=1)
        for other in others[np.argsort(-closeness, kind="stable")[: constants.PARTNERS]]:
            consider(topic, int(other))

    yield owners.astype(np.int32), state.score()
    for topic in range(len(owners)):
        consider_partners(topic)
    while waiting:
        _, x, y, version = heapq.heappop(waiting)
        if versions[x] + versions[y] != version:  # one of them has changed since
            consider(int(owners[x]), int(owners[y]))
            continue
        state.merge(x, y)
        owners[owners == y] = x
        versions[[x, y]] += 1
        yield np.unique(owners, return_inverse=True)[1].astype(np.int32), state.score()
        consider_partners(x)


class _Merging:
    """The topics of the held-out edges' ends, with a row for each topic, as they are merged."""

    def __init__(self, held_out: HeldOut, parameters: Parameters) -> None:
        self.a, self.b = (np.ascontiguousarray(end.T) for end in held_out.posteriors(parameters))
        self.weights, segments = held_out.weights.astype(np.float32), held_out.segments
        self.edges = np.bincount(segments, minlength=len(held_out.rarity))
        # p(z) over the share of edges that follow a topic, by topic and segment
        self.shares = (1 / held_out.rarity.T / parameters.on_topic).astype(np.float32)
        self.chances = (1 - parameters.on_topic[segments]).astype(np.float32)
        for topic in range(len(self.a)):
            self.chances += self._part(topic)
        coupling = (self.a * self.weights) @ self.b.T
        self.coupling = coupling + coupling.T + np.float32(1e-20)

    def _part(self, topic: int) -> Floats:
        """Return what a topic adds to each edge's probability, over that by popularity."""
        return self._product(self.a[topic], self.b[topic], self.shares[topic])

    def _product(self, a: Floats, b: Floats, shares: Floats) -> Floats:
        return np.asarray(a * b * np.repeat(1 / shares, self.edges))

    def _after(self, x: int, y: int) -> Floats:
        """Return each edge's probability if these topics were one."""
        merged = self._product(*(rows[x] + rows[y] for rows in (self.a, self.b, self.shares)))
        return np.asarray(np.maximum(self.chances + merged - self._part(x) - self._part(y), 1e-3))

    def loss(self, x: int, y: int) -> float:
        return float(np.log(self.chances / self._after(x, y)) @ self.weights)

    def score(self) -> float:
        return float(np.log(self.chances) @ self.weights)

    def merge(self, x: int, y: int) -> None:
        self.chances = self._after(x, y)
        for rows in (self.a, self.b, self.shares, self.coupling, self.coupling.T):
            rows[x] += rows[y]
        self.coupling[:, y] = 0
