"""The score of a joint model on held-out edges, and the tuning of its parameters by it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.topics.refine import constants
from uniz_pipeline.topics.refine.joint_graph import SEEDS
from uniz_pipeline.topics.refine.joint_model import JointModel, Parameters, posterior
from uniz_pipeline.topics.segment import Floats


@dataclass(frozen=True)
class Gain:
    """How much better than popularity the topics predict a segment's held-out edges, in nats."""

    mean: float
    error: float
    edges: int


class Validation:
    """A snapshot of a model's evidence, with which other parameters are scored without a sweep."""

    def __init__(self, model: JointModel) -> None:
        self._model = model
        self._held_out = {name: edges for name, edges in model.graph.held_out.items() if len(edges)}
        sources = {entity_type: model.sources(entity_type) for entity_type in model.graph.ids}
        self._evidence = {
            name: [
                {source: table[end] for source, table in sources[entity_type].items()}
                for entity_type, end in zip(edges.types, edges.ends, strict=True)
            ]
            for name, edges in self._held_out.items()
        }
        self._seen: dict[tuple[object, ...], Floats] = {}
        self._shares = {n: s for n, s in model.graph.shares().items() if n in self._held_out}

    def ends(self, name: str, side: int, parameters: Parameters) -> Floats:
        """Return p(z | entity) at one end of each held-out edge."""
        entity_type, sources = self._held_out[name].types[side], self._evidence[name][side]
        weights = parameters.weights_on(self._model.graph, entity_type)
        key = (name, side, parameters.smoothing[entity_type], *weights.values())
        if key not in self._seen:
            evidence = sum(weights[source] * table for source, table in sources.items())
            self._seen[key] = posterior(
                np.asarray(evidence), self._model.base[entity_type], parameters, entity_type
            )
        return self._seen[key]

    def gains(self, name: str, parameters: Parameters) -> NDArray[np.float32]:
        """Return the log of each held-out edge's probability over that by popularity alone."""
        a, b = (self.ends(name, side, parameters) for side in (0, 1))
        ones = np.ones(len(a), np.float32) / len(a)
        # Both ways round: the writer given the reader, and the reader given the writer.
        lifts = (a * b) @ (1 / np.column_stack([ones @ a, ones @ b]))
        on_topic = parameters.on_topic[name]
        return np.asarray(np.log(1 - on_topic + on_topic * lifts) @ np.full(2, 0.5, np.float32))

    def score(self, parameters: Parameters) -> float:
        """Return the mean gain of the held-out edges, in nats an edge."""
        return sum(s * float(self.gains(n, parameters).mean()) for n, s in self._shares.items())

    def by_segment(self, parameters: Parameters) -> dict[str, Gain]:
        gains = {name: self.gains(name, parameters) for name in self._held_out}
        return {
            n: Gain(float(g.mean()), float(g.std() / len(g) ** 0.5), len(g))
            for n, g in gains.items()
        }

    def coupling(self, parameters: Parameters) -> NDArray[np.float64]:
        """Return how often held-out edges join each pair of topics."""
        table = np.zeros((self._model.topics,) * 2)
        for name, share in self._shares.items():
            a, b = (self.ends(name, side, parameters) for side in (0, 1))
            table += share / len(a) * (a.T @ b)
        return table + table.T

    def tune(self, parameters: Parameters) -> tuple[Parameters, float]:
        """Move each parameter by one step, where that predicts better."""
        best = self.score(parameters)
        needed = constants.MIN_GAIN / max(sum(map(len, self._held_out.values())), 1)
        for field, keys in self._free(parameters):
            for trial in _steps(parameters, field, keys):
                if (score := self.score(trial)) > best + needed:
                    parameters, best = trial, score
                    break
        self._seen.clear()
        return parameters, best

    def _free(self, parameters: Parameters) -> Iterator[tuple[str, list[str]]]:
        """Yield each field that may be tuned, with the keys in it that move together."""
        graph = self._model.graph
        segments = [name for name in graph.edges if parameters.weights[name]]
        if parameters.focused:
            # Together: tuned apart, they reward tight cliques, such as co-authors, over topics.
            yield "weights", segments
        elif len(segments) > 1:
            yield from (("weights", [name]) for name in segments)
        yield from (("weights", [name]) for name in graph.anchors if name != SEEDS)
        yield from (("smoothing", [t]) for t in parameters.smoothing if t != parameters.focused)
        yield from (("on_topic", [name]) for name in self._held_out)


def _steps(parameters: Parameters, field: str, keys: list[str]) -> Iterator[Parameters]:
    values, (least, greatest) = getattr(parameters, field), constants.RANGES[field]
    for factor in (constants.STEP, 1 / constants.STEP):
        moved = {key: values[key] * factor for key in keys}
        if field == "on_topic":  # by its odds, and twice as fast, since it starts near 1
            moved = {key: 1 / (1 + (1 / values[key] - 1) / factor**2) for key in keys}
        if field == "weights" and parameters.focused:  # no edge is more than one observation
            moved = {key: min(value, 1.0) for key, value in moved.items()}
        if least <= max(moved.values()) <= greatest and values | moved != values:
            yield replace(parameters, **{field: values | moved})
