"""`uniz cluster` beside `mcl --abc`, as whole commands: CPU time, agreement and peak memory.

    python benchmarks/mcl.py [FOLDER]
    python benchmarks/mcl.py --large

FOLDER holds papers, whose co-citation graph is clustered too. --large has a million nodes.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

UNIZ = Path(sys.executable).with_name("uniz")
EDGES = 9.4  # for each node of a generated graph
REPEATS = 3


# By inflation, the nodes of a generated graph on which `mcl` takes about a minute.
NODES = {1.4: 8_000, 3.0: 50_000, 5.0: 60_000}
LARGE_RUNS = (3.0, "4GB"), (3.0, "1.5GB"), (5.0, "4GB")  # inflation and memory


class Run(NamedTuple):
    processor: float
    gigabytes: float
    said: str


def generate(path: Path, nodes: int, seed: int = 0) -> None:
    """Distinct edges with power-law degrees. 70% of the draws stay in a community of 50."""
    import numpy as np
    import polars as pl

    random = np.random.default_rng(seed)
    fame = np.minimum(random.pareto(1.8, nodes) + 1, nodes**0.5).cumsum()
    a, far = np.searchsorted(fame, random.random((2, 12 * nodes)) * fame[-1])
    near = np.minimum(a // 50 * 50 + random.integers(50, size=len(a)), nodes - 1)
    b = np.where(random.random(len(a)) < 0.7, near, far)
    firsts = np.unique(np.minimum(a, b) * nodes + np.maximum(a, b), return_index=True)[1]
    keep = np.sort(firsts[a[firsts] != b[firsts]])[: round(EDGES * nodes)]
    names = random.permutation(nodes)
    edges = [names[a[keep]], names[b[keep]], random.geometric(0.7, len(keep))]
    pl.DataFrame(edges).write_csv(path, separator="\t", include_header=False)


def cocite(path: Path, folder: Path) -> None:
    from cocitation import KEYWORDS, parse

    from uniz_pipeline.libraries.cocitation import cocitations
    from uniz_pipeline.libraries.extraction.frames import STATED
    from uniz_pipeline.libraries.extraction.sentences import cites_algorithm
    from uniz_pipeline.libraries.works.match_works import match_works

    with redirect_stdout(sys.stderr):
        papers, references, marks = parse(folder)
    matched = match_works(papers, references).references
    citations = marks.join(matched, on=("paper_id", "reference"))
    citations = citations.with_columns(cites_algorithm=cites_algorithm(KEYWORDS))
    graph = cocitations(citations, matched.clear(), STATED.to_frame(), "auto")
    graph["work_a", "work_b", "weight"].write_csv(path, separator="\t", include_header=False)


def made(write: Callable[..., None], path: Path, source: object) -> Path:
    """In another process, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write, path, source).result()
    return path


def timed(*command: object) -> Run:
    words = [str(part) for part in command]
    start = time.perf_counter()
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        said = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"{words[0]} failed: {said}")
    processor = usage.ru_utime + usage.ru_stime
    print(f"{seconds:.2f} s, {processor:.2f} s of CPU:", *words, file=sys.stderr)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Run(processor, peak / 1e9, said)


def ours(edges: Path, inflation: float, threads: int, *more: str) -> Run:
    out = edges.with_suffix(".ours")
    return timed(UNIZ, "cluster", edges, "-I", inflation, "--threads", threads, "-o", out, *more)


def theirs(edges: Path, inflation: float) -> Run:
    options = ("-I", inflation, "-q", "x", "-V", "all")
    return timed("mcl", edges, "--abc", *options, "-o", edges.with_suffix(".theirs"))


def labels(path: Path) -> list[int]:
    lines = enumerate(path.read_bytes().splitlines())
    return [at for _, at in sorted((name, at) for at, line in lines for name in line.split(b"\t"))]


def ari(a: list[int], b: list[int]) -> float:
    both, left, right = (
        sum(n * (n - 1) / 2 for n in Counter(each).values())
        for each in (zip(a, b, strict=True), a, b)
    )
    chance = left * right / (len(a) * (len(a) - 1) / 2)
    return 1 if both == left == right else (both - chance) / ((left + right) / 2 - chance)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(caption: str, *columns: str) -> None:
    print(caption, end="\n\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def compare(name: str, edges: Path, inflation: float) -> None:
    seconds = median(ours(edges, inflation, 1).processor for _ in range(REPEATS))
    peer, found = theirs(edges, inflation).processor, labels(edges.with_suffix(".ours"))
    ours(edges, inflation, 2)
    if found != labels(edges.with_suffix(".ours")):
        sys.exit("The clusters depend on the number of threads.")
    row(
        f"{name}, {len(found):,} nodes",
        inflation,
        f"{seconds:.1f} s",
        f"{peer:.1f} s",
        f"{peer / seconds:.1f}",
        f"{ari(found, labels(edges.with_suffix('.theirs'))):.4f}",
    )


def graphs(work: Path, papers: Path | None) -> Iterator[tuple[str, Path, float]]:
    for inflation, nodes in NODES.items():
        yield "Generated", made(generate, work / "generated.abc", nodes), inflation
    if papers:
        edges = made(cocite, work / "cocitations.abc", papers)
        yield from (("Co-citations", edges, inflation) for inflation in NODES)


def ratios(work: Path, papers: Path | None) -> None:
    header(
        f"CPU time of whole commands with one thread. UniZ's is the median of {REPEATS} runs, "
        f"with kernels and bytecode cached. Generated graphs have {EDGES} edges a node.",
        *("Graph", "Inflation", "UniZ", "`mcl`", "Times faster", "ARI"),
    )
    for graph in graphs(work, papers):
        compare(*graph)


def large(work: Path) -> None:
    header(
        f"A generated graph of 1M nodes and {EDGES}M edges, with one thread. The dropped mass is "
        "the most that the budget took in one round.",
        *("Inflation", "`--memory`", "Peak memory", "Dropped mass", "Clusters", "CPU time"),
    )
    edges = made(generate, work / "large.abc", 1_000_000)
    for inflation, memory in LARGE_RUNS:
        run = ours(edges, inflation, 1, "--memory", memory)
        dropped = re.search(r"\S+%", run.said)
        row(
            inflation,
            memory,
            f"{run.gigabytes:.2f} GB",
            dropped[0] if dropped else "none",
            re.search(r"(\S+) clusters$", run.said)[1],
            f"{run.processor:.0f} s",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--large", action="store_true")
    args = parser.parse_args()
    if not args.large and not shutil.which("mcl"):
        sys.exit("mcl is not on the path. Install it first.")
    with TemporaryDirectory() as folder:
        work = Path(folder)
        # As Python does by default, or else each run would compile NumPy's source again.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(work / "bytecode")
        ours(made(generate, work / "small.abc", 1000), 2, 1)
        if args.large:
            large(work)
        else:
            ratios(work, args.folder)


if __name__ == "__main__":
    main()
