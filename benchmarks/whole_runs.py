"""The CPU time of whole default runs, as ratios: to an earlier UniZ, to ALS, and to a first run.

    python benchmarks/whole_runs.py DATA [NAME ...] [--before CHECKOUT] [--rounds N]

DATA is as for ranker.py. CHECKOUT is a folder with another version of UniZ, which must be able to
run on the libraries that are installed. Each version first runs a tiny log, to compile its kernels.
A shared host's speed drifts, so the two sides take turns. A ratio is the median of the rounds.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import ranker_data
from ranker_data import DataSet
from scipy.sparse import load_npz
from threadpoolctl import threadpool_limits

from uniz_pipeline.cli.output import print_table
from uniz_pipeline.graphs.segments import edge_sources
from uniz_pipeline.store.warehouse import Warehouse
from uniz_pipeline.topics.joint.fit import fit_joint, on_this_machine

HERE = Path(__file__).parents[1]


def seconds(root, checkout=HERE):
    """The CPU time of `uniz run`."""
    before, command = (
        sum(os.times()[2:4]),
        [sys.executable, "-m", "uniz_pipeline", "-C", root, "run"],
    )
    done = subprocess.run(command, cwd=checkout, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return sum(os.times()[2:4]) - before


def first_run(data, work, checkout=HERE):
    shutil.rmtree(root := work / "project", ignore_errors=True)
    data.write(root)
    return seconds(root, checkout)


def lastfm_sample(folder, rows):
    whole = ranker_data.lastfm(folder / "lastfm", 0)
    return replace(whole, files={"events.csv": whole.files["events.csv"].sample(rows, seed=0)})


def beauty_alone(folder):
    """Without its catalogue, which not every version takes."""
    whole = ranker_data.beauty(folder / "beauty", 0)
    return replace(whole, settings={"events": whole.settings["events"]})


def many_edge_types(_):
    random, files, edges = np.random.default_rng(0), {}, {}
    for n in range(50):
        items = random.integers(200, size=40)
        files[f"{n}.csv"] = pl.DataFrame(
            {"item": items, "to": items % 4 * 5 + random.integers(5, size=40)}
        )
        edges[f"edge{n}"] = {
            "from": "item",
            "to": f"type{n}",
            "file": f"{n}.csv",
            "columns": ["item", "to"],
        }
    return DataSet("graphs", {"edges": edges}, files)


def als(folder):
    """implicit's ALS: 128 factors, 15 passes, and everyone's top 20."""
    from implicit.als import AlternatingLeastSquares

    known = load_npz(folder / "gowalla" / "gowalla_train.npz").tocsr().astype(np.float32)
    with threadpool_limits(1):
        start, model = time.process_time(), AlternatingLeastSquares(128, num_threads=1)
        model.fit(known, show_progress=False)
        model.recommend(np.arange(known.shape[0]), known, N=20)
        return time.process_time() - start


def generated_log(rows=1_010_000, users=40_000, days=101):
    """Searches and clicks of users who each have three of 60 interests, in the order of time."""
    random = np.random.default_rng(0)
    user = (users * random.random(rows) ** 2).astype(int)
    interest = random.integers(60, size=(users, 3))[user, random.integers(3, size=rows)]
    page = (400 * random.random(rows) ** 3).astype(int)
    query = page // 4 + random.integers(3, size=rows)
    moments = pl.Series(np.arange(rows) * days * 86_400 // rows * 1000).cast(pl.Duration("ms"))
    return pl.DataFrame({"user": user, "i": interest, "p": page, "q": query}).select(
        "user",
        query=pl.format("w{}x{} w{}y{}", "i", pl.col("q") % 20, "i", pl.col("q") // 20),
        page=pl.format("https://example.org/{}/{}", "i", "p"),
        time=pl.lit(moments) + datetime(2025, 1, 1),
    )


def nightly(work):
    """A first run on a million rows, and a second after one more day."""
    events = generated_log()
    settings = {"events": {"files": "*.csv", "columns": {name: name for name in events.columns}}}
    first = first_run(DataSet("logs", settings, {"old.csv": events.head(1_000_000)}), work)
    events.slice(1_000_000).write_csv(work / "project" / "new.csv")
    return first, seconds(work / "project")


def by_threads(root):
    """The seconds by the clock that a fit of a million edges takes, on one thread and on two."""
    stored = Warehouse(root).section("data")
    sources = edge_sources([stored["segment_user_page"], stored["segment_query_page"]])
    print(f"{sum(each.height for each in sources):,} edges", file=sys.stderr)

    def clock(threads):
        start = time.perf_counter()
        fit_joint(sources, 100, on_this_machine(threads))
        return time.perf_counter() - start

    return clock(1), clock(2)


AGAINST_BEFORE = {
    "citeulike": lambda folder: ranker_data.citeulike(folder / "citeulike", 0),
    "beauty": beauty_alone,
    "lastfm": lambda folder: lastfm_sample(folder, 10_000),
    "many": many_edge_types,
}


def compare(name, args, work):
    """Yield what is timed, what against, and both times."""
    if name == "gowalla":
        ours = first_run(ranker_data.gowalla(args.data / name, 0), work)
        yield name, "ALS", ours, als(args.data)
    elif name == "nightly":
        first, second = nightly(work)
        yield "a night of 1%", "the first run", second, first
        one, two = by_threads(work / "project")
        yield "topics on two threads, by the clock", "one thread", two, one
    else:
        data = AGAINST_BEFORE[name](args.data)
        before = first_run(data, work, args.before) if args.before else np.nan
        yield name, "before", first_run(data, work), before


def summary(what, against, times):
    ours, theirs = np.array(times).T
    ratios = theirs / ours
    return {
        "work": what,
        "seconds": f"{np.median(ours):.1f}",
        "against": against,
        "its seconds": f"{np.median(theirs):.1f}",
        "times less": f"{np.median(ratios):.2f}",
        "each round": ", ".join(f"{ratio:.2f}" for ratio in ratios),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=[*AGAINST_BEFORE, "gowalla", "nightly"])
    parser.add_argument("--before", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    args, times = parser.parse_intermixed_args(), defaultdict(list)
    with TemporaryDirectory() as work:
        for checkout in filter(None, (HERE, args.before)):
            first_run(lastfm_sample(args.data, 1000), Path(work), checkout)
        for name, _ in product(args.names, range(args.rounds)):
            for what, against, ours, theirs in compare(name, args, Path(work)):
                times[what, against].append((ours, theirs))
                print(f"{what}: {ours:.1f} s; {against}: {theirs:.1f} s", file=sys.stderr)
    print_table([summary(*pair, each) for pair, each in times.items()])


if __name__ == "__main__":
    main()
