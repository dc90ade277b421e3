"""The joint model of all segments: its parameters, and the counts that a sweep updates."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from uniz_pipeline.topics.gibbs.kernel_tables import add_rows
from uniz_pipeline.topics.refine import constants, cvb0
from uniz_pipeline.topics.refine.joint_graph import JointGraph
from uniz_pipeline.topics.segment import Floats

Beliefs = dict[str, Floats]  # by type: a row of topic shares for each entity


@dataclass(frozen=True)
class Parameters:
    """The parameters of the joint model, which are tuned on held-out edges.

    Each entity of the `focused` type has a single topic. Those of other types are mixed: they have
    a share of every topic, as in LDA. A log stores these fields by name.
    """

    weights: dict[str, float]  # λ, by segment or anchor
    on_topic: dict[str, float]  # by segment: the share of its edges that follow a topic
    smoothing: dict[str, float]  # by type: the sum of alpha or beta over the topics
    focused: str | None = None  # the type, if any, whose entities each have one topic

    def prior(self, base: Floats, entity_type: str) -> Floats:
        """Return the prior over topics for one entity, given `base`, its type's topic shares.

        The prior of focused entities is flattened when their edges weigh little. Otherwise it
        would outweigh the evidence, and all would join the largest topic.
        """
        if entity_type == self.focused:
            heaviest = max(self.weights[name] for name in self.on_topic)
            return np.asarray(base ** np.float32(min(2 * heaviest, 1)))
        return base * np.float32(self.smoothing[entity_type])

    def weights_on(self, graph: JointGraph, entity_type: str) -> dict[str, np.float32]:
        """Return each source's λ. For a mixed type, the segments' are scaled to a mean of 1."""
        weights = {name: self.weights[name] for name in graph.sources(entity_type)}
        segments = [name for name in weights if name in graph.edges]
        if segments and entity_type != self.focused:
            mean = float(np.mean([weights[name] for name in segments]))
            weights |= {name: weights[name] / mean if mean else 1.0 for name in segments}
        return {name: np.float32(weight) for name, weight in weights.items()}


def starting_parameters(graph: JointGraph, topics: int, number: int = 0) -> Parameters:
    """Return the parameters that start `number` begins with, before any tuning."""
    sizes = {name: float(edges.weights.sum()) for name, edges in graph.edges.items()}
    small = graph.size < constants.MIN_EDGES
    balance = constants.BALANCES[number % len(constants.BALANCES)]
    smoothing = (constants.SMALL_GRAPH_SMOOTHING if small else constants.SMOOTHING) * topics**0.5
    scale = min(sizes.values()) ** balance
    return Parameters(
        weights={n: scale * size**-balance for n, size in sizes.items()}
        | dict.fromkeys(graph.anchors, 1.0),
        on_topic=dict.fromkeys(sizes, constants.ON_TOPIC),
        smoothing=dict.fromkeys(graph.ids, smoothing),
    )


def posterior(evidence: Floats, base: Floats, parameters: Parameters, entity_type: str) -> Floats:
    """Turn each entity's evidence into p(z | entity), as the kernel does."""
    if entity_type == parameters.focused:
        shares = np.exp(np.maximum(evidence - evidence.max(axis=1, keepdims=True), -60))
        shares *= parameters.prior(base, entity_type)
    else:
        shares = np.maximum(evidence, 0) + parameters.prior(base, entity_type)
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def topic_prior(beliefs: Floats) -> Floats:
    """Return p(z) among the entities of one type, kept above 0 so that no topic dies for good."""
    mean = beliefs.sum(axis=0, dtype=np.float64) + 1e-9
    uniform = constants.UNIFORM_SHARE
    return np.asarray((1 - uniform) * mean / mean.sum() + uniform / len(mean), np.float32)


class JointModel:
    """The expected topic counts of every edge, and the evidence that they give each entity."""

    def __init__(
        self, graph: JointGraph, parameters: Parameters, start: Mapping[str, Floats]
    ) -> None:
        self.graph, self.parameters = graph, parameters
        self.topics = next(iter(start.values())).shape[1]
        self.gains: dict[str, float] = {}  # leave-one-out, as of the last sweep
        self.counts: dict[str, Floats] = {}
        self.messages: dict[str, tuple[Floats, Floats]] = {}
        for name, edges in graph.edges.items():
            a, b = (start[t][end] + 1e-6 for t, end in zip(edges.types, edges.ends, strict=True))
            rarity = 2 / (a.mean(axis=0) + b.mean(axis=0))
            sizes, on_topic = edges.weights[:, None], parameters.on_topic[name]
            to_readers, to_writers = (
                sizes * np.log(1 - on_topic + on_topic * other * rarity)
                if entity_type == parameters.focused
                else np.empty((0, self.topics), np.float32)
                for entity_type, other in zip(edges.types, (b, a), strict=True)
            )
            a *= b
            a *= rarity
            a *= sizes / a.sum(axis=1, keepdims=True)
            self.counts[name], self.messages[name] = a, (to_readers, to_writers)
        self.base = {entity_type: topic_prior(rows) for entity_type, rows in start.items()}
        self.set_parameters(parameters)

    def set_parameters(self, parameters: Parameters) -> None:
        """Take new parameters, and sum the evidence and the topics' sizes afresh."""
        self.parameters = parameters
        self.totals = {
            name: counts.sum(axis=0, dtype=np.float64).astype(np.float32)
            for name, counts in self.counts.items()
        }
        self.evidence = {
            t: np.zeros((len(ids), self.topics), np.float32) for t, ids in self.graph.ids.items()
        }
        for entity_type, total in self.evidence.items():
            weights = parameters.weights_on(self.graph, entity_type)
            for name, evidence in self.sources(entity_type).items():
                total += weights[name] * evidence
        self.base = {t: topic_prior(rows) for t, rows in self.beliefs().items()}

    def sources(self, entity_type: str) -> dict[str, Floats]:
        """Return the unweighted evidence on the entities of a type, from each segment or anchor."""
        found = {n: a[entity_type] for n, a in self.graph.anchors.items() if entity_type in a}
        for name, edges in self.graph.edges.items():
            for side in (0, 1):
                if edges.types[side] == entity_type:
                    if name not in found:
                        found[name] = np.zeros_like(self.evidence[entity_type])
                    focused = entity_type == self.parameters.focused
                    added = self.messages[name][side] if focused else self.counts[name]
                    add_rows(found[name], edges.ends[side], added)
        return found

    def sweep(self, times: int = 1) -> None:
        p = self.parameters
        priors = {t: p.prior(base, t) for t, base in self.base.items()}
        weights = {t: p.weights_on(self.graph, t) for t in self.evidence}
        for _ in range(times):
            for name, edges in self.graph.edges.items():
                reader, writer = edges.types
                self.gains[name] = cvb0.sweep(
                    edges.ends,
                    edges.weights,
                    (self.evidence[reader], self.evidence[writer]),
                    (priors[reader], priors[writer]),
                    self.counts[name],
                    self.messages[name],
                    self.totals[name],
                    (weights[reader][name], weights[writer][name]),
                    np.float32(p.on_topic[name]),
                )

    def score(self) -> float:
        return sum(share * self.gains[name] for name, share in self.graph.shares().items())

    def beliefs(self) -> Beliefs:
        return {t: posterior(e, self.base[t], self.parameters, t) for t, e in self.evidence.items()}
