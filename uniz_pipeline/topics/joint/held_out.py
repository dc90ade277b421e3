"""The score of a joint model on held-out edges, and the tuning of its parameters by it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.topics.joint import constants
from uniz_pipeline.topics.joint.graph import JointGraph
from uniz_pipeline.topics.joint.parameters import MIXED, Doubles, Parameters
from uniz_pipeline.topics.segment import Floats


@dataclass(frozen=True)
class Gain:
    """How much better than popularity the topics predict a segment's held-out edges, in nats."""

    mean: float
    error: float
    edges: int

    @classmethod
    def of(cls, gains: NDArray[np.floating]) -> Self:
        if not len(gains):
            return cls(0, 0, 0)
        return cls(float(gains.mean()), float(gains.std() / len(gains) ** 0.5), len(gains))

    @property
    def is_significant(self) -> bool:
        return self.mean > constants.SIGNIFICANT * self.error


def posterior(evidence: Floats, parameters: Parameters, base: Doubles, entity_type: int) -> Floats:
    """Return p(z | entity) for rows of evidence, as a sweep would."""
    prior = parameters.priors(base)[entity_type].astype(np.float32)
    if entity_type == parameters.focused:
        shares = evidence * np.float32(parameters.temperature) + prior
        shares -= shares.max(axis=1, keepdims=True)
        np.exp(np.maximum(shares, -30, out=shares), out=shares)
    else:
        shares = evidence + prior
    return np.asarray(np.divide(shares, shares.sum(axis=1, keepdims=True), out=shares))


@dataclass(frozen=True)
class HeldOut:
    """A snapshot of what the ends of held-out edges know, which scores parameters with no sweep."""

    graph: JointGraph
    evidence: list[Floats]  # by segment; then by end, edge and topic
    rarity: Floats  # by segment
    base: Doubles  # by type

    @cached_property
    def segments(self) -> NDArray[np.intp]:
        """The segment of each edge."""
        return np.repeat(np.arange(len(self.evidence)), [each.shape[1] for each in self.evidence])

    @cached_property
    def weights(self) -> Doubles:
        """Each edge's share of a score."""
        return np.asarray(
            self.graph.score_shares[self.segments] / np.bincount(self.segments)[self.segments]
        )

    def thinned(self, edges: int) -> "HeldOut":
        """Return about so many of the edges, or all if there are fewer."""
        step = len(self.segments) // edges + 1
        return replace(self, evidence=[ends[:, ::step] for ends in self.evidence])

    def posteriors(self, parameters: Parameters) -> Floats:
        """Return p(z | entity) by end, edge and topic."""
        pairs = list(zip(self.evidence, self.graph.end_types, strict=True))
        sides = ([posterior(e[n], parameters, self.base, t[n]) for e, t in pairs] for n in (0, 1))
        return np.stack(list(map(np.concatenate, sides)))

    def gains(self, parameters: Parameters) -> Floats:
        """Return the log of each edge's probability over that by popularity alone."""
        return self._gains(self._moments(parameters), parameters)

    def by_segment(self, gains: Floats) -> list[Gain]:
        """Return each segment's gain. A small graph has none, since it has held no edge out."""
        is_held = not self.graph.is_small
        return [Gain.of(gains[(self.segments == n) & is_held]) for n in range(len(self.evidence))]

    def tuned(self, parameters: Parameters) -> tuple[Parameters, Floats]:
        """Move each parameter a step to where it predicts better. Also return the edges' gains."""
        moments = self._moments(parameters)
        gains = self._gains(moments, parameters)
        if self.graph.is_small or not len(gains):
            return parameters, gains
        needed = constants.MIN_GAIN / len(gains)
        for factor in (constants.STEP, 1 / constants.STEP) if parameters.focused != MIXED else ():
            temperature = min(parameters.temperature * factor, 1.0)  # an edge counts at most once
            trial = replace(parameters, temperature=temperature)
            if trial.temperature != parameters.temperature:
                theirs = self._moments(trial)
                if (self._gains(theirs, trial) - gains) @ self.weights > needed:
                    parameters, moments = trial, theirs
                    break
        parameters = self._tuned_on_topic(
            moments, self._tuned_smoothing(moments, parameters, needed)
        )
        return parameters, self._gains(moments, parameters)

    def _tuned_smoothing(
        self, moments: Floats, parameters: Parameters, needed: float
    ) -> Parameters:
        """Try a few factors for every type at once, with the other end of each edge as it is."""
        types, now = self.graph.end_types[self.segments].T, parameters.smoothing
        tried = np.maximum(
            np.outer(constants.STEP ** np.array([0, -2, -1, 1, 2]), now), constants.MIN_SMOOTHING
        )
        gains, better = self._gains(moments, parameters), np.zeros(tried.shape)
        for row, smoothing in zip(better[1:], tried[1:], strict=True):
            for side, own in enumerate(types):
                at_ends = now[types]
                at_ends[side] = smoothing[own]
                change = self._gains(moments, parameters, at_ends) - gains
                row += np.bincount(own, change * self.weights, len(now))
            row -= needed
        return replace(parameters, smoothing=tried[better.argmax(axis=0), np.arange(len(now))])

    def _tuned_on_topic(self, moments: Floats, parameters: Parameters) -> Parameters:
        lifts, on_topic, count = (
            self._lifts(moments, parameters),
            parameters.on_topic,
            len(self.evidence),
        )
        edges = np.bincount(self.segments, minlength=count) + constants.PRIOR_EDGES
        for _ in range(constants.EM_STEPS):
            odds = lifts * (on_topic / (1 - on_topic)).astype(np.float32)[self.segments]
            found = (
                np.bincount(self.segments, odds / (1 + odds), count) + constants.PRIOR_EDGES
            ) / edges
            # Twice EM's step in log-odds, since it is slow near 0 and 1.
            odds = (found / (1 - found + 1e-9)) ** 2 * (1 - on_topic) / on_topic
            on_topic = np.clip(odds / (1 + odds), *constants.ON_TOPIC)
        return replace(parameters, on_topic=on_topic)

    def _moments(self, parameters: Parameters) -> Floats:
        """Return six rows of sums over topics, which give each edge's lift at any smoothing."""
        parts = []
        for ends, types, rarity in zip(
            self.evidence, self.graph.end_types, self.rarity, strict=True
        ):
            a, b = (
                posterior(rows, parameters, self.base, t) if t == parameters.focused else rows
                for rows, t in zip(ends, types, strict=True)
            )
            of_a, of_b = self.base[types].astype(np.float32)
            ones, both = np.ones_like(rarity), np.full(len(a), of_a * of_b @ rarity)
            parts.append(
                [
                    (a * b) @ rarity,
                    a @ (of_b * rarity),
                    b @ (of_a * rarity),
                    both,
                    a @ ones,
                    b @ ones,
                ]
            )
        return np.concatenate(parts, axis=1)

    def _lifts(
        self, moments: Floats, parameters: Parameters, smoothing: Doubles | None = None
    ) -> Floats:
        """Return the sum over z of p(z | reader) p(z | writer) / p(z).

        Another `smoothing` may be given, by end and edge.
        """
        types = self.graph.end_types[self.segments].T
        smoothing = parameters.smoothing[types] if smoothing is None else smoothing
        alpha, beta = smoothing.astype(np.float32) * (types != parameters.focused)
        counts, with_beta, with_alpha, priors, of_a, of_b = moments
        joint = counts + beta * with_beta + alpha * (with_alpha + beta * priors)
        return np.asarray(joint / ((of_a + alpha) * (of_b + beta)))

    def _gains(
        self, moments: Floats, parameters: Parameters, smoothing: Doubles | None = None
    ) -> Floats:
        on_topic = parameters.on_topic.astype(np.float32)[self.segments]
        return np.asarray(
            np.log(1 - on_topic + on_topic * self._lifts(moments, parameters, smoothing))
        )
