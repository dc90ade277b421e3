"""One step of a polynomial filter: a sparse product and two sums, in one pass over the memory."""

import numpy as np

from uniz_pipeline.jit import compiled
from uniz_pipeline.ranking.rows import Floats, Ints
from uniz_pipeline.simd import prefetch

AHEAD = 6  # edges. The rows that they lead to are far apart, and are fetched while these add up.
LINE = 16  # floats in a cache line


@compiled
def recur(
    matrix: tuple[Ints, Ints, Floats], factors: Floats, now: Floats, out: Floats, rows: Ints
) -> None:
    """Set these rows of `out` to `a * (matrix @ now) + b * now + c * out`, by the three factors."""
    (starts, columns, values), (a, b, c), width = matrix, factors, now.shape[1]
    flat, sums = now.reshape(-1), np.empty(width, np.float32)
    for row in rows:
        sums[:] = 0
        for edge in range(starts[row], starts[row + 1]):
            soon = np.int64(columns[min(edge + AHEAD, len(columns) - 1)]) * width
            for offset in range(0, width, LINE):
                prefetch(flat, soon + offset)
            theirs, value = now[columns[edge]], values[edge]
            for n in range(width):
                sums[n] += value * theirs[n]
        for n in range(width):
            out[row, n] = a * sums[n] + b * now[row, n] + c * out[row, n]
