"""One segment in shards on a Dask cluster, beside one machine: perplexity, and the bytes moved.

    python benchmarks/sharded.py [FOLDER]

FOLDER holds text, as for sampler.py. The cluster is two worker processes on loopback.
"""

import argparse
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from distributed import LocalCluster
from sampler_corpus import generate_corpus, read_corpus

from uniz_pipeline import fit_segment
from uniz_pipeline.topics.sharded import fit_sharded as training
from uniz_pipeline.workers import Workers

TOPICS, TOKENS, SHARDS = 100, 2_300_000, (2, 8, 32)


def perplexity(fit, readers, writers):
    theta, phi = fit.reader_counts + 0.1, fit.writer_counts + 0.1
    theta, phi = theta / theta.sum(axis=1, keepdims=True), phi / phi.sum(axis=0)
    return np.exp(-np.log(np.einsum("ek,ek->e", theta[readers], phi[writers])).mean())


def megabytes_moved(workers, edges, train, options):
    """The fit, and the sizes of the files of its last sweep."""
    sizes, merge = {}, training._merge

    def watched(files, shards, number, shape):
        for name in ("cells", "topics"):
            paths = (files.path(name, shard, number) for shard in range(shards))
            sizes[name] = sum(path.stat().st_size for path in paths) / 1e6
        merged = merge(files, shards, number, shape)
        sizes["merged"] = shards * merged.nbytes / 1e6
        return merged

    training._merge = watched
    try:
        return training.fit_sharded(workers, edges, *train, TOPICS, **options), sizes
    finally:
        training._merge = merge


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path)
    folder = parser.parse_args().folder
    edges = np.array(read_corpus(folder, TOKENS) if folder else generate_corpus(TOKENS))
    held = np.random.default_rng(0).random(edges.shape[1]) < 0.1
    train, test = edges[:, ~held], edges[:, held]
    options = {"shape": tuple(edges.max(axis=1) + 1), "average": 20}
    alone = perplexity(fit_segment(*train, TOPICS, **options), *test)
    print(
        f"{train.shape[1]:,} {'real' if folder else 'generated'} tokens, {options['shape'][1]:,} "
        f"writers, {TOPICS} topics, 100 sweeps. One machine's held-out perplexity is {alone:,.0f}. "
        "Megabytes are of the last sweep.\n\n"
        "| Shards | Perplexity against one machine | Counts to the run | W to the shards | "
        "Checkpoints, each way |\n|---|---|---|---|---|"
    )
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        TemporaryDirectory() as shared,
        closing(Workers(cluster.scheduler_address, Path(shared))) as workers,
    ):
        for shards in SHARDS:
            fit, sizes = megabytes_moved(workers, -(-train.shape[1] // shards), train, options)
            change = perplexity(fit, *test) / alone - 1
            moved = " | ".join(f"{sizes[name]:.1f}" for name in ("cells", "merged", "topics"))
            print(f"| {shards} | {change:+.1%} | {moved} |", flush=True)


if __name__ == "__main__":
    main()
