"""The sampler's entry point, `fit_segment`."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from uniz_pipeline.machine import cores
from uniz_pipeline.topics.gibbs.arguments import check_edges, check_model, whole_number
from uniz_pipeline.topics.gibbs.chain import Assignment, Chain
from uniz_pipeline.topics.gibbs.segment_fit import Callback, Curve, SegmentFit
from uniz_pipeline.topics.gibbs.slots import lay_out, slots_of_edges
from uniz_pipeline.topics.gibbs.start import start
from uniz_pipeline.topics.memory import MAX_FLOAT64_CELLS
from uniz_pipeline.topics.threads import thread_mapper


def fit_segment(
    readers: ArrayLike,
    writers: ArrayLike,
    topics: int,
    *,
    alpha: float = 0.1,
    beta: float = 0.1,
    iterations: int = 100,
    seed: int = 0,
    threads: int | None = None,
    weights: ArrayLike | None = None,
    shape: tuple[int, int] | None = None,
    reader_prior: ArrayLike | None = None,
    writer_prior: ArrayLike | None = None,
    model: Literal["dual", "mixture"] = "dual",
    mixture_weights: tuple[float, float] = (1.0, 1.0),
    average: int = 0,
    uniform_start: bool = False,
    callback: Callback | None = None,
    in_flight: int | None = None,
) -> SegmentFit:
    """Give every edge of a segment a topic, by `iterations` sweeps of collapsed Gibbs sampling.

    Args:
        readers, writers: The two ends of each edge, as indices. Pairs may repeat, in any order.
        threads: All cores by default. The result does not depend on it.
        weights: How many edges each stands for; 1 by default, and fractions are allowed.
        shape: How many readers and writers there are, with or without an edge. By default the
            rows of the priors, or else the highest index plus 1.
        reader_prior, writer_prior: Upstream counts, a row an entity. For `dual` they are
            lambda_A A and lambda_B B of equation 5; for `mixture`, A and B of equation 4.
            A side without one uses its term of equation 3.
        mixture_weights: lambda_A and lambda_B of equation 4.
        average: Return the mean counts of this many last sweeps (of all, if there are fewer),
            and not the last sample.
        uniform_start: Start from topics drawn uniformly, as the paper does. That takes more sweeps.
        callback: Called with each point of the curve as it is measured, on the caller's thread.
        in_flight: How many edges are drawn together. By default up to 16, fewer on small graphs.

    Raises:
        UniZError: An argument is out of range, or does not agree with another, or the fit would
            not fit in memory.
    """
    settings = check_model(topics, alpha, beta, reader_prior, writer_prior, model, mixture_weights)
    iterations = whole_number("iterations", iterations, 1)
    average = min(whole_number("average", average, 0), iterations) or 1
    random = np.random.default_rng(whole_number("seed", seed, 0))
    threads = cores() if threads is None else whole_number("threads", threads, 1)
    if in_flight is not None:
        in_flight = whole_number("in_flight", in_flight, 1)
    edges = check_edges(
        readers, writers, weights, shape, settings.reader_prior, settings.writer_prior
    )
    kind = settings.kind if settings.has_prior else "dual"
    slot_count = int(slots_of_edges(edges.weights).sum())
    edges.require_memory(settings.topics, slot_count, model=kind, average=average)
    shape, slots = edges.shape, lay_out(edges, in_flight)
    del edges

    # Pages of zeros take no memory until they are written to.
    dtype = np.float64 if sum(shape) * settings.topics <= MAX_FLOAT64_CELLS else np.float32
    reader_counts, writer_counts = (np.zeros((rows, settings.topics), dtype) for rows in shape)
    curve = Curve(iterations, callback)
    with thread_mapper(min(threads, slots.groups)) as mapper:
        assignment = (
            Assignment(slots, settings.topics, random)
            if uniform_start
            else start(slots, settings, shape[1], random, mapper)
        )
        chain = Chain(assignment, settings, shape[1], random)
        for sweep in range(1, iterations + 1):
            curve.record(sweep, chain.sweep(mapper, measure=sweep in curve.sweeps))
            if iterations - average < sweep < iterations:
                assignment.add_to(reader_counts, writer_counts)
    del chain  # its tables are as large as the result
    assignment.add_to(reader_counts, writer_counts)
    if average > 1:
        reader_counts /= average
        writer_counts /= average
    return SegmentFit(reader_counts, writer_counts, curve.points)
