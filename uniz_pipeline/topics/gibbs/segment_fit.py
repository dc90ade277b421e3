"""The result of fitting a segment by any method, and the curve that reports its progress."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

CountMatrix = NDArray[np.floating[Any]]
Callback = Callable[[int, float], None]

CHECKPOINTS = 20


@dataclass(frozen=True, eq=False)
class SegmentFit:
    """The association counts R and W of a segment, without its priors.

    Each row sums to the weight of that entity's edges. `curve` holds (sweeps done, mean log
    p(writer | reader) a unit of weight) at each checkpoint.
    """

    reader_counts: CountMatrix
    writer_counts: CountMatrix
    curve: list[tuple[int, float]]


class Curve:
    """The log-likelihood at evenly spaced sweeps, which a callback gets as it is measured."""

    def __init__(self, iterations: int, callback: Callback | None) -> None:
        self.sweeps = {-(-iterations * step // CHECKPOINTS) for step in range(1, CHECKPOINTS + 1)}
        self.points: list[tuple[int, float]] = []
        self._callback = callback

    def record(self, sweep: int, likelihood: float) -> None:
        """Keep the point if its sweep is one of `sweeps`, and otherwise ignore it."""
        if sweep in self.sweeps:
            self.points.append((sweep, likelihood))
            if self._callback is not None:
                self._callback(sweep, likelihood)
