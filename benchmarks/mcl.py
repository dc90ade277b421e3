"""Our MCL beside `mcl`, as whole commands on one edge file: seconds, peak memory and agreement.

python benchmarks/mcl.py [EDGES.abc] [--nodes 20000] [--inflations 1.4 3 5] [--threads 1]
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

OURS = (
    "import sys; from pathlib import Path; from uniz_pipeline.clustering.abc import cluster_file; "
    "cluster_file(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]), int(sys.argv[4]))"
)


def generate(path: Path, nodes: int, seed: int = 0) -> None:
    """Nine draws of an edge a node, with power-law degrees; 70% stay in a community of 50."""
    random = np.random.default_rng(seed)
    fame = np.minimum(random.pareto(1.8, nodes) + 1, nodes**0.5).cumsum()
    a, far = np.searchsorted(fame, random.random((2, 9 * nodes)) * fame[-1])
    near = np.minimum(a // 50 * 50 + random.integers(50, size=len(a)), nodes - 1)
    b = np.where(random.random(len(a)) < 0.7, near, far)
    names = random.permutation(nodes)
    edges = np.column_stack([names[a], names[b], random.geometric(0.7, len(a))])
    np.savetxt(path, edges, fmt="%d", delimiter="\t")


def timed(*command: object) -> tuple[float, float]:
    """Seconds, and peak megabytes on Linux."""
    start = time.perf_counter()
    process = subprocess.Popen([str(part) for part in command])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def labels(path: Path) -> list[int]:
    lines = enumerate(path.read_bytes().splitlines())
    return [at for _, at in sorted((name, at) for at, line in lines for name in line.split(b"\t"))]


def ari(a: list[int], b: list[int]) -> float:
    """Not scikit-learn's: a child's peak memory would start from that of its import."""
    both, left, right = (
        sum(n * (n - 1) / 2 for n in Counter(each).values())
        for each in (zip(a, b, strict=True), a, b)
    )
    chance = left * right / (len(a) * (len(a) - 1) / 2)
    return 1 if both == left == right else (both - chance) / ((left + right) / 2 - chance)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("edges", type=Path, nargs="?", help="by default, a generated graph")
    parser.add_argument("--nodes", type=int, default=20_000)
    parser.add_argument("--inflations", type=float, nargs="+", default=[1.4, 3.0, 5.0])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--alone", action="store_true", help="do not run mcl")
    args = parser.parse_args()
    if not args.alone and not shutil.which("mcl"):
        sys.exit("mcl is not on the path. Install it, or pass --alone.")
    with TemporaryDirectory() as folder:
        ours, theirs, edges = (Path(folder, name) for name in ("ours", "theirs", "edges"))
        generate(edges, 100)
        timed(sys.executable, "-c", OURS, edges, ours, 2, 1)  # compiles the kernels
        if not args.edges:
            generate(edges, args.nodes)
        edges = args.edges or edges
        print("| Inflation | UniZ | `mcl` | Times faster | ARI |\n|---|---|---|---|---|")
        for inflation in args.inflations:
            seconds, memory = timed(
                sys.executable, "-c", OURS, edges, ours, inflation, args.threads
            )
            peer = "| |"
            if not args.alone:
                options = ("-I", inflation, "-te", args.threads, "-q", "x", "-V", "all")
                slower, held = timed("mcl", edges, "--abc", *options, "-o", theirs)
                agreement = ari(labels(ours), labels(theirs))
                peer = f"{slower:.1f} s, {held:.0f} MB | {slower / seconds:.1f} | {agreement:.3f}"
            print(f"| {inflation} | {seconds:.1f} s, {memory:.0f} MB | {peer} |", flush=True)


if __name__ == "__main__":
    main()
