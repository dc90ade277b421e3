"""MCL's memory budget, which sets the size of the flows and the number of threads."""

import math
from typing import NamedTuple

import numpy as np

from uniz_pipeline import machine
from uniz_pipeline.clustering.kernels.flow import Buffers, Rows
from uniz_pipeline.errors import UniZError
from uniz_pipeline.machine import size_text

SHARE = 0.5  # of the machine's memory, if no budget is given
ENTRY = 8  # bytes
NODE = 96  # bytes beside the entries: two flows' indices, a round's figures, the labels
EDGE = 40  # bytes beside the entries: an edge as it was given, and both ways in the graph
WHOLE_EDGE = EDGE + 4 * ENTRY  # with its room both ways in both flows
MIN_COLUMN = 8  # entries that there must be room for in a column
THREAD_PART = 8  # one part in this many of the spare memory is for the buffers of more threads


class Budget(NamedTuple):
    """The bytes of memory that one clustering may use."""

    total: int
    held: int = 0  # bytes of the total that the caller uses throughout

    @classmethod
    def of(cls, memory: int | None, held: int = 0) -> "Budget":
        return cls(int(SHARE * machine.memory()) if memory is None else int(memory), held)

    def require(self, size: int, what: str) -> None:
        if self.held + size > self.total:
            raise UniZError(
                f"A memory budget of {size_text(self.total)} is too small: {what} needs at least "
                f"{size_text(math.ceil(1.01 * (self.held + size)))}. Give a larger one."
            )

    def allocate(self, nodes: int, edges: int) -> tuple[int, int]:
        """Return how many entries a flow has room for, and how many threads may run.

        The room does not depend on the threads that run, so neither do the clusters.
        """
        fixed = NODE * nodes + Buffers.size(nodes) + EDGE * edges
        least = 2 * ENTRY * max(2 * edges + 2 * nodes, (MIN_COLUMN + 1) * nodes)
        self.require(fixed + least, f"a graph of {nodes:,} nodes and {edges:,} edges")
        spare = max(min(self.total, machine.memory()) - self.held - fixed - least, 0)
        further = spare // THREAD_PART // Buffers.size(nodes)
        room = (least + spare - further * Buffers.size(nodes)) // (2 * ENTRY)
        return room, 1 + further


def column_limit(sizes: Rows, mean: float) -> int:
    """Return the longest that a column may be, for columns of these sizes to have that mean."""
    longer = len(sizes) - np.bincount(sizes).cumsum()[:-1]
    return int(np.searchsorted(longer.cumsum(), mean * len(sizes), side="right"))
