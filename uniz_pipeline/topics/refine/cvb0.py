"""One sweep over a segment: equation 5 with expected counts in place of draws (CVB0).

An entity's `evidence` is the weighted sum of what its edges tell it. For a mixed entity that is
topic counts. For a focused one, which has one topic, it is the log-likelihood of each topic.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from uniz_pipeline.jit import compiled
from uniz_pipeline.topics.segment import Floats, Indices

F = np.float32
TINY = F(1e-12)
GAP = 64  # floats: four of the widest vectors
fast: Callable[[Any], Callable[..., Any]] = partial(compiled, fastmath=True)
inlined: Callable[[Any], Callable[..., Any]] = partial(compiled, fastmath=True, inline="always")


@inlined
def exp(x: Any) -> Any:
    """Approximate e**x for x <= 0, to 1e-4. Unlike the C library's, it can be vectorised."""
    power = max(x, F(-60)) * F(1.442695)
    whole = np.floor(power)
    part = power - whole
    scale = np.int32((np.int32(whole) + np.int32(127)) << np.int32(23)).view(np.float32)
    return scale * (F(1) + part * (F(0.6951786) + part * (F(0.2261502) + part * F(0.0786712))))


@inlined
def log(x: Any) -> Any:
    """Approximate the natural logarithm of x > 0, to 1e-4."""
    bits = F(x).view(np.int32)
    mantissa = np.int32((bits & np.int32(0x7FFFFF)) | np.int32(0x3F800000)).view(np.float32)
    s = (mantissa - F(1)) / (mantissa + F(1))
    series = s * (F(2) + s * s * (F(0.6606) + s * s * F(0.4889)))
    return F(np.int32(bits >> np.int32(23)) - np.int32(127)) * F(0.6931472) + series


@inlined
def _mixed_belief(
    out: Floats, evidence: Floats, row: int, own: Floats, edge: int, weight: Any, prior: Floats
) -> Any:
    """Fill `out` with a mixed entity's topic weights, leaving this edge out. Return their sum."""
    total = F(0)
    for k in range(len(out)):
        out[k] = max(evidence[row, k] - weight * own[edge, k], F(0)) + prior[k]
        total += out[k]
    return total


@inlined
def _focused_belief(
    out: Floats, evidence: Floats, row: int, own: Floats, edge: int, weight: Any, prior: Floats
) -> Any:
    """Do as `_mixed_belief`, for a focused entity, whose evidence is a log-likelihood."""
    top = F(-1e30)
    for k in range(len(out)):
        out[k] = evidence[row, k] - weight * own[edge, k]
        top = max(top, out[k])
    total = F(0)
    for k in range(len(out)):
        out[k] = exp(out[k] - top) * prior[k]
        total += out[k]
    return total


@inlined
def _update_messages(
    evidence: Floats, row: int, own: Floats, edge: int, weight: Any, odds: Floats, terms: Any
) -> None:
    """Replace the edge's message to a focused entity, which is a log-likelihood by topic."""
    scale, noise, size = terms
    for k in range(len(odds)):
        message = size * log(noise + scale * odds[k])
        evidence[row, k] += weight * (message - own[edge, k])
        own[edge, k] = message


@fast
def sweep(
    ends: tuple[Indices, Indices],
    sizes: Floats,
    evidence: tuple[Floats, Floats],
    priors: tuple[Floats, Floats],
    counts: Floats,
    messages: tuple[Floats, Floats],
    totals: Floats,
    weights: tuple[np.float32, np.float32],
    on_topic: np.float32,
) -> float:
    """Update each edge's topic `counts`, and its `messages` to the ends that are focused.

    A mixed side has no rows of messages. `totals` is the sum of the counts, and `on_topic` the
    share of edges that follow a topic; the others are taken to be noise. Returns the mean
    gain of the edges, each predicted from all the others.
    """
    (readers, writers), (of_readers, of_writers) = ends, evidence
    (reader_prior, writer_prior), (to_readers, to_writers) = priors, messages
    reader_focused, writer_focused = len(to_readers) > 0, len(to_writers) > 0
    on_reader, on_writer = weights
    topics, noise = len(totals), F(1) - on_topic
    # A vectorised loop falls back to scalar code, which rounds otherwise, if its arrays happen to
    # lie close in memory. The gaps keep these apart, so that a seed always gives the same bits.
    work = np.zeros((5, GAP + topics + GAP), np.float32)
    a, b, joint = work[0, GAP:-GAP], work[1, GAP:-GAP], work[2, GAP:-GAP]
    rarity = work[3, GAP:-GAP]
    pending = work[4, GAP:-GAP]  # summed apart, or float32 would lose small changes
    gain = 0.0
    for edge in range(len(sizes)):
        if edge % 16 == 0:
            mass = F(0)
            for k in range(topics):
                totals[k] = max(totals[k] + pending[k], F(0.01))
                pending[k] = 0
                mass += totals[k]
            for k in range(topics):
                rarity[k] = mass / totals[k]

        r, w, size = readers[edge], writers[edge], sizes[edge]
        if reader_focused:
            sum_a = _focused_belief(a, of_readers, r, to_readers, edge, on_reader, reader_prior)
        else:
            sum_a = _mixed_belief(a, of_readers, r, counts, edge, on_reader, reader_prior)
        if writer_focused:
            sum_b = _focused_belief(b, of_writers, w, to_writers, edge, on_writer, writer_prior)
        else:
            sum_b = _mixed_belief(b, of_writers, w, counts, edge, on_writer, writer_prior)

        # p(z | edge) is proportional to p(z | reader) p(z | writer) / p(z).
        lift, scale = F(0), on_topic / (sum_a * sum_b)
        for k in range(topics):
            joint[k] = scale * a[k] * b[k] * rarity[k]
            lift += joint[k]
        gain += log(noise + lift + TINY)
        share = size / (noise + lift + TINY)
        for k in range(topics):
            new = share * joint[k]
            joint[k] = new - counts[edge, k]
            counts[edge, k] = new
            pending[k] += joint[k]

        if reader_focused:
            for k in range(topics):
                b[k] *= rarity[k]
            _update_messages(
                of_readers, r, to_readers, edge, on_reader, b, (on_topic / sum_b, noise, size)
            )
        else:
            for k in range(topics):
                of_readers[r, k] += on_reader * joint[k]
        if writer_focused:
            for k in range(topics):
                a[k] *= rarity[k]
            _update_messages(
                of_writers, w, to_writers, edge, on_writer, a, (on_topic / sum_a, noise, size)
            )
        else:
            for k in range(topics):
                of_writers[w, k] += on_writer * joint[k]
    return gain / max(len(sizes), 1)
