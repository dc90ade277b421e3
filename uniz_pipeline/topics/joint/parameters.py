"""The parameters of the joint model, which are tuned on held-out edges."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.topics.joint import constants
from uniz_pipeline.topics.joint.graph import JointGraph

Doubles = NDArray[np.float64]
MIXED = -1  # as `focused`, it means that every type is mixed


@dataclass(frozen=True)
class Parameters:
    """Each entity of the `focused` type has a single topic, and its edges' evidence multiplies.

    Those of other types are mixed: they have a share of every topic, as in LDA.
    """

    on_topic: Doubles  # by segment: the share of its edges that follow a topic
    smoothing: Doubles  # by type: the sum of alpha or beta over the topics
    focused: int = MIXED
    temperature: float = 1.0  # what an edge counts for a focused entity; edges repeat each other

    @classmethod
    def first(cls, graph: JointGraph) -> Self:
        """Nearly all edges follow a topic, until held-out edges show otherwise."""
        on_topic = np.full(len(graph.segments), constants.ON_TOPIC[1])
        return cls(on_topic, np.full(len(graph.ids), least_smoothing(graph)))

    def priors(self, base: Doubles) -> Doubles:
        """Return each type's prior, given p(z) in each type. The focused type's is a logarithm.

        That one is flattened when edges count for little. Otherwise it would outweigh the
        evidence, and all entities would join the largest topic.
        """
        priors = base * self.smoothing[:, None]
        if self.focused != MIXED:
            priors[self.focused] = np.log(base[self.focused]) * min(2 * self.temperature, 1)
        return np.asarray(priors)

    def named(self, graph: JointGraph) -> dict[str, Any]:
        """Return the parameters as JSON, by the names of segments and types."""
        return {
            "on_topic": {
                s.name: float(x) for s, x in zip(graph.segments, self.on_topic, strict=True)
            },
            "smoothing": dict(zip(graph.types, self.smoothing.tolist(), strict=True)),
            "focused": None if self.focused == MIXED else graph.types[self.focused],
            "temperature": self.temperature,
        }

    @classmethod
    def of_named(cls, named: Mapping[str, Any], graph: JointGraph) -> Self:
        """The inverse of `named`. A segment or a type that is new gets its first values."""
        first = cls.first(graph).named(graph)
        on_topic, smoothing = (
            np.array([named[field].get(key, usual) for key, usual in first[field].items()])
            for field in ("on_topic", "smoothing")
        )
        focused = graph.types.index(named["focused"]) if named["focused"] in graph.ids else MIXED
        return cls(on_topic, smoothing, focused, named["temperature"])


def least_smoothing(graph: JointGraph) -> float:
    return constants.SMALL_GRAPH_SMOOTHING if graph.is_small else constants.MIN_SMOOTHING
