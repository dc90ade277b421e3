"""Where the joint model's state is kept: the interface, and its form for one machine."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from uniz_pipeline.topics.joint.graph import JointGraph
from uniz_pipeline.topics.joint.shard import Shard
from uniz_pipeline.topics.memory import Room
from uniz_pipeline.topics.segment import Floats


class Shards(Protocol):
    """All shards of a graph."""

    def each(self, step: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Call a method of `Shard` on every shard, and return the results in order."""

    def sum_evidence(self, entities: int) -> None:
        """Give every shard all the evidence on those of these shared entities that it has."""

    def allocate(self, rows: int, topics: int) -> Floats:
        """Return zeros for a part of the result."""

    def memory(self) -> Room:
        """Return the memory that the shards have, all together."""


class OneShard:
    """All edges, in this process."""

    def __init__(self, graph: JointGraph, threads: int) -> None:
        self._shard = Shard(graph, 0, 1, threads)

    def each(self, step: Callable[..., Any], *arguments: Any) -> list[Any]:
        return [step(self._shard, *arguments)]

    def sum_evidence(self, entities: int) -> None:
        """It shares none."""

    def allocate(self, rows: int, topics: int) -> Floats:
        return np.zeros((rows, topics), np.float32)

    def memory(self) -> Room:
        return Room.here()
