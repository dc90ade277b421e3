"""A generated graph of two sparse, noisy segments and 100 unequal topics, at any size.

    python benchmarks/large_graph.py FOLDER MILLIONS [--workers N] [--until ASSET]

It builds the graph with default settings, and prints each step's time and peak memory, and how well
the topics match the planted ones. With --workers, it runs on a Dask cluster on loopback.
"""

import argparse
import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import yaml

from uniz_pipeline.cli.output import print_table
from uniz_pipeline.graphs.evaluation.labels import accuracy
from uniz_pipeline.graphs.models import load_counts
from uniz_pipeline.machine import cores
from uniz_pipeline.store.warehouse import Warehouse

TOPICS = 100
SIZES = 1 / (np.arange(TOPICS) + 5.0)  # the largest topic is 21 times the smallest
# Items for each entity of the other end, edges an item, and the share of them that follow its topic
KINDS = {"term": (10, 12, 0.35), "buyer": (5, 8, 0.3)}
PART = 250_000  # items in a file
RUN = """
import sys
from pathlib import Path
from uniz_pipeline.assets.project_assets import section_assets
from uniz_pipeline.assets.staleness import stale_assets
from uniz_pipeline.cli import build, runner
build._show_progress()
section = section_assets(build._load(Path(sys.argv[1])), "data")
stale = stale_assets(section)
runner.materialize(section, stale[: stale.index(sys.argv[2]) + 1])
"""


def generate(root, items):
    """Write the edges. Return the items' topics, and the vote of their neighbours' true topics."""
    random = np.random.default_rng(0)
    topics, votes = random.choice(TOPICS, items, p=SIZES / SIZES.sum()), []
    for first in range(0, items, PART):
        own = topics[first : first + PART]
        tally = random.random((len(own), TOPICS)) / 2  # which settles ties
        for name, (ratio, per_item, on_topic) in KINDS.items():
            readers = np.repeat(np.arange(len(own)), 1 + random.poisson(per_item - 1, len(own)))
            popularity = 1 / (np.arange(items // ratio // TOPICS) + 10.0)
            ranks = random.choice(len(popularity), len(readers), p=popularity / popularity.sum())
            anywhere = random.integers(TOPICS, size=len(readers))
            theirs = np.where(random.random(len(readers)) < on_topic, own[readers], anywhere)
            np.add.at(tally, (readers, theirs), 1)
            edges = pl.DataFrame({"item": first + readers, name: ranks * TOPICS + theirs})
            edges.write_parquet(root / f"{name}_{first}.parquet")
        votes.append(tally.argmax(axis=1))
    return topics, np.concatenate(votes)


def watch(command):
    """Run a command, and yield each line that it says with the peak memory since the last one."""
    peaks = np.zeros(3)

    def sample():
        while process.poll() is None:
            try:
                memory = {each.pid: each.memory_info() for each in psutil.Process().children()}
                driver = memory.pop(process.pid)
            except (psutil.NoSuchProcess, KeyError):
                continue
            # Without the pages of mapped files, which the system takes back when it needs them
            workers = sum(each.rss - each.shared for each in memory.values())
            np.maximum(peaks, [driver.rss - driver.shared, driver.rss, workers], out=peaks)
            time.sleep(0.1)

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        threading.Thread(target=sample, daemon=True).start()
        for line in process.stderr:
            print(f"{peaks[0] / 1e9:5.2f} GB  {line}", end="", file=sys.stderr)
            if " rows in " in line:
                yield line, peaks / 1e9
                peaks[:] = 0
    if process.returncode:
        sys.exit("The run failed.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("millions", type=float)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--until", default="evaluation")
    args = parser.parse_args()
    (root := args.folder).mkdir(parents=True)
    topics, votes = generate(root, int(args.millions * 1e6 / sum(k[1] for k in KINDS.values())))
    edges = {name: {"from": "item", "to": name, "file": f"{name}_*.parquet"} for name in KINDS}
    settings = {"graphs": {"data": {"topics": TOPICS, "edges": edges}}}
    with ExitStack() as stack:
        if args.workers:
            from distributed import LocalCluster

            local = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
            cluster = LocalCluster(
                n_workers=args.workers, threads_per_worker=max(cores() // args.workers, 1), **local
            )
            scheduler = stack.enter_context(cluster).scheduler_address
            settings["dask"] = {"scheduler": scheduler, "shard_edges": 1_000_000}
        (root / "uniz.yaml").write_text(yaml.safe_dump(settings))
        rows = [
            {
                "step": line.split(":")[0],
                "seconds": line.split()[-2],
                "peak GB": f"{own:.2f}",
                "with mapped files": f"{resident:.2f}",
                "workers": f"{workers:.2f}",
            }
            for line, (own, resident, workers) in watch(
                [sys.executable, "-c", RUN, root, args.until]
            )
        ]
    print_table(rows, f"{args.millions:g}M edges: {sum(os.times()[2:4]):.0f} s of CPU")
    items = load_counts(Warehouse(root).section("data")["refined"]).counts["item"]
    found = accuracy(topics[items.ids.cast(int)], items.values.argmax(axis=1))
    print(f"AC {found:.1f}; the neighbours' true topics vote {100 * (votes == topics).mean():.1f}")


if __name__ == "__main__":
    main()
