"""The Gibbs sampler on Dask. Each task sweeps some readers, and W is merged between sweeps."""

from dataclasses import replace
from itertools import cycle, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.topics.gibbs.arguments import GibbsModel, SegmentEdges, check_edges, check_model
from uniz_pipeline.topics.gibbs.segment_fit import Callback, CountMatrix, Curve, SegmentFit
from uniz_pipeline.topics.gibbs.slots import slots_of_edges
from uniz_pipeline.topics.gibbs.start import deal_writers, pilot, pilot_share
from uniz_pipeline.topics.sharded.shards import Shard, ShardFiles, count_readers, load_shard, sweep
from uniz_pipeline.workers import Workers


def fit_sharded(
    workers: Workers,
    shard_edges: int,
    readers: NDArray[np.integer],
    writers: NDArray[np.integer],
    topics: int,
    *,
    alpha: float = 0.1,
    beta: float = 0.1,
    iterations: int = 100,
    seed: int = 0,
    weights: NDArray[np.floating] | None = None,
    shape: tuple[int, int] | None = None,
    reader_prior: CountMatrix | None = None,
    writer_prior: CountMatrix | None = None,
    model: Literal["dual", "mixture"] = "dual",
    mixture_weights: tuple[float, float] = (1.0, 1.0),
    average: int = 0,
    uniform_start: bool = False,
    callback: Callback | None = None,
) -> SegmentFit:
    """Fit a segment as `fit_segment` does. `shard_edges` affects the result; the workers do not."""
    settings = check_model(topics, alpha, beta, reader_prior, writer_prior, model, mixture_weights)
    edges = check_edges(readers, writers, weights, shape, reader_prior, writer_prior)
    averaged = range(iterations - (min(average, iterations) or 1) + 1, iterations + 1)
    threads, curve = workers.threads(), Curve(iterations, callback)
    with TemporaryDirectory(dir=workers.folder, ignore_cleanup_errors=True) as folder:
        files = ShardFiles(Path(folder))
        if not (settings.has_prior or uniform_start):
            _write_start(files, edges, settings, np.random.default_rng(seed))
        shards, shares = _write_shards(files, edges, settings, shard_edges, seed)
        each = max(sum(threads.values()) // len(shards), 1)
        places = cycle(sorted(threads))
        loaded = [workers.submit(load_shard, shard, near=[next(places)]) for shard in shards]
        writer_counts = np.zeros((edges.shape[1], topics), np.float32)
        for number in range(iterations + 1):
            likelihoods = _on_each(workers, loaded, sweep, number, each, number in curve.sweeps)
            merged = _merge(files, len(shards), number, writer_counts.shape)
            if number in averaged:
                writer_counts += merged
            files.path("merged", number - 1).unlink(missing_ok=True)
            for shard in shards if number - 1 not in averaged else ():
                files.path("topics", shard.number, number - 1).unlink(missing_ok=True)
            curve.record(number, float(shares @ likelihoods))
        _on_each(workers, loaded, count_readers, averaged)
        reader_counts = np.concatenate([files.load("reader_counts", s.number) for s in shards])
    return SegmentFit(reader_counts, writer_counts / len(averaged), curve.points)


def _write_start(
    files: ShardFiles, edges: SegmentEdges, model: GibbsModel, random: np.random.Generator
) -> None:
    """Save the pilot's W or the writers' topics, so that all shards number the topics alike."""
    sizes = slots_of_edges(edges.weights)
    share = pilot_share(int(sizes.sum()), *edges.shape, model.topics)
    kept = (random.random(edges.shape[0]) < share)[edges.readers]
    if kept.any() and (edges.weights <= sizes).all():
        files.save(pilot(edges.where(kept), model, random), "pilot")
    else:
        load = np.bincount(edges.writers, edges.weights, edges.shape[1]).astype(np.float64)
        files.save(deal_writers(load, model.topics, random), "dealt")


def _write_shards(
    files: ShardFiles, edges: SegmentEdges, model: GibbsModel, shard_edges: int, seed: int
) -> tuple[list[Shard], NDArray[np.float64]]:
    """Save runs of readers with about as many slots each. Return them, and their weight shares."""
    order = np.argsort(edges.readers, kind="stable")
    readers, work = edges.readers[order], slots_of_edges(edges.weights)[order].cumsum(dtype=int)
    count = -(-len(order) // shard_edges)
    middles = readers[np.searchsorted(work, work[-1] * np.arange(1, count) / count)]
    firsts = [0, *np.unique(middles[middles > readers[0]]).tolist(), edges.shape[0]]
    if model.writer_prior is not None:
        files.save(model.writer_prior, "writer_prior")
    plain = replace(model, reader_prior=None, writer_prior=None)
    shards, weights = [], []
    for number, (first, end) in enumerate(pairwise(firsts)):
        own = order[slice(*np.searchsorted(readers, [first, end]))]
        files.save(edges.readers[own] - first, "readers", number)
        files.save(edges.writers[own], "writers", number)
        files.save(edges.weights[own], "weights", number)
        if model.reader_prior is not None:
            files.save(model.reader_prior[first:end], "reader_prior", number)
        shards.append(Shard(files, number, (end - first, edges.shape[1]), plain, seed))
        weights.append(edges.weights[own].sum())
    return shards, np.array(weights) / sum(weights)


def _on_each(workers: Workers, loaded: list[Any], work: Any, *arguments: Any) -> list[Any]:
    """Run a task on every shard, on the worker that has it, and return the results."""
    places = workers.client.who_has(loaded)
    sent = [workers.submit(work, shard, *arguments, near=places[shard.key]) for shard in loaded]
    return [workers.result(future) for future in sent]


def _merge(files: ShardFiles, shards: int, number: int, shape: tuple[int, ...]) -> CountMatrix:
    """Sum and save the shards' parts of W, in a fixed order so that it always rounds alike."""
    merged = np.zeros(shape, np.float32)
    for shard in range(shards):
        cells = files.load("cells", shard, number)
        merged[cells["writer"], cells["topic"]] += cells["count"]
        files.path("cells", shard, number).unlink()
    files.save(merged, "merged", number)
    return merged
