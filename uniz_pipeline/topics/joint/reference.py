"""One sweep of the joint model in plain NumPy, which the kernels are tested against.

It keeps every edge's whole distribution over topics, where the kernel keeps 16 of them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]


class End(NamedTuple):
    """One end of a segment's edges. Its arrays have a row for each edge."""

    beliefs: Doubles  # counts plus a prior; or, if it is focused, log-probabilities
    is_focused: bool
    own_weight: Doubles  # the edge's size, times the weight with which it is in those beliefs
    topic_shares: Doubles  # p(z) at this end; if both ends are mixed, the mean of the two


def sweep(a: End, b: End, on_topic: float, memory: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """Return what each edge tells its two ends, for a size of 1, and its new memory.

    If just one end is focused, it is `a`.
    """

    def message(cavity: Doubles, end: End) -> Doubles:
        """The log-likelihood of each topic for a focused entity, given its neighbour's cavity."""
        return np.asarray(np.log1p(on_topic / (1 - on_topic) * cavity / end.topic_shares))

    def cavity(end: End, told: Doubles) -> Doubles:
        """p(z | entity), without what this edge told it."""
        left = end.beliefs - end.own_weight * told
        odds = np.exp(left - left.max(axis=1, keepdims=True)) if end.is_focused else left
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    if b.is_focused:  # and so is a. The edge remembers b's cavity.
        to_b = message(cavity(a, message(memory, b)), a)
        of_b = cavity(b, to_b)
        return message(of_b, b), to_b, of_b
    of_b = cavity(b, memory)
    of_a = cavity(a, message(of_b, b) if a.is_focused else memory)
    # Equation 5, in expectation (CVB0), for the share of the edges that follow a topic.
    joint = on_topic * of_a * of_b / b.topic_shares
    counts = joint / (1 - on_topic + joint.sum(axis=1, keepdims=True))
    return message(of_b, b) if a.is_focused else counts, counts, counts
