"""How a memory budget is shared out, and how hard it prunes."""

import math
from typing import NamedTuple

import numpy as np

from uniz_pipeline import machine
from uniz_pipeline.clustering.flow import Rows, Scratch
from uniz_pipeline.clustering.sizes import size_text
from uniz_pipeline.errors import UniZError

SHARE = 0.5  # of the machine's memory, if no budget is given
ENTRY = 8  # bytes
NODE = 96  # bytes beside the entries: two flows' indices, a round's figures, the labels
EDGE = 40  # bytes beside the entries: an edge as it was given, and both ways in the graph
WHOLE_EDGE = EDGE + 4 * ENTRY  # with its room both ways in both flows
FEWEST = 8  # entries that there must be room for in a column
THREADS = 8  # one part in this many of the budget is for the scratch of further threads


class Budget(NamedTuple):
    total: int
    held: int = 0  # by the caller, all along

    @classmethod
    def of(cls, memory: int | None, held: int = 0) -> "Budget":
        return cls(int(SHARE * machine.memory()) if memory is None else int(memory), held)

    def require(self, size: int, what: str) -> None:
        if self.held + size > self.total:
            raise UniZError(
                f"A memory budget of {size_text(self.total)} is too small: {what} needs at least "
                f"{size_text(math.ceil(1.01 * (self.held + size)))}. Give a larger one."
            )

    def share_out(self, nodes: int, edges: int) -> tuple[int, int]:
        """The entries that a flow has room for, and the most threads.

        The room does not depend on the threads that run, so neither do the clusters.
        """
        fixed = NODE * nodes + Scratch.size(nodes) + EDGE * edges
        least = 2 * ENTRY * max(2 * edges + 2 * nodes, (FEWEST + 1) * nodes)
        self.require(fixed + least, f"a graph of {nodes:,} nodes and {edges:,} edges")
        spare = max(min(self.total, machine.memory()) - self.held - fixed - least, 0)
        further = spare // THREADS // Scratch.size(nodes)
        room = (least + spare - further * Scratch.size(nodes)) // (2 * ENTRY)
        return room, 1 + further


def widest(sizes: Rows, mean: float) -> int:
    """The most entries that a column may keep, for columns of these sizes to have that mean."""
    longer = len(sizes) - np.bincount(sizes).cumsum()[:-1]
    return int(np.searchsorted(longer.cumsum(), mean * len(sizes), side="right"))
