"""What every way of fitting a segment returns, and how it reports progress."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.floating[Any]]
Callback = Callable[[int, float], None]

CHECKPOINTS = 20


@dataclass(frozen=True, eq=False)
class SegmentFit:
    """The association counts R and W of a segment, without its priors.

    Each row sums to the weight of that entity's edges. `curve` holds (sweeps done, mean log
    p(writer | reader) a unit of weight) at each checkpoint.
    """

    reader_counts: Counts
    writer_counts: Counts
    curve: list[tuple[int, float]]


def checkpoints(iterations: int) -> set[int]:
    """Evenly spaced sweep numbers, the last sweep among them."""
    return {-(-iterations * step // CHECKPOINTS) for step in range(1, CHECKPOINTS + 1)}
