"""Query commands, whole, beside a Python that only imports DuckDB and NumPy.

    python benchmarks/commands.py [DBLP_PROJECT]

Without a built project of the example `dblp`, it builds the demo and asks that.
"""

import argparse
import os
import shlex
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

RUNS = 15
UNIZ = str(Path(sys.executable).with_name("uniz"))
WARM = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
PEER = [sys.executable, "-c", "import duckdb, numpy"]
DBLP = {"name": "dblp", "entity": '"author:Rakesh Agrawal"', "words": '"mining patterns"'}
DEMO = {"name": "science", "entity": '"lab:Lab 1"', "words": '"comet orbit"'}
COMMANDS = (
    "similar {name} {entity} --type venue",
    "similar {name} {entity} --json",
    "compare {name} {entity} {entity}",
    "explain {name} {entity}",
    "recommend {name} {entity} --type venue",
    "infer {name} {words}",
    "topics {name}",
    'sql "SELECT count(*) FROM {name}.edges"',
)


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True, env=WARM)
    return time.perf_counter() - start


def report(project: Path, words: dict[str, str]) -> None:
    print(f"Whole commands on `{words['name']}`; medians of {RUNS}. The target is at most 2.\n")
    print("| Command | UniZ | Importing DuckDB and NumPy | Ratio |\n|---|---|---|---|")
    for template in COMMANDS:
        arguments = shlex.split(template.format(**words))
        ours = [UNIZ, "-C", str(project), *arguments]
        pairs = [(seconds(ours), seconds(PEER)) for _ in range(RUNS)]
        own, peer = (1000 * statistics.median(each) for each in zip(*pairs, strict=True))
        name = arguments[0] + " --json" * ("--json" in arguments)
        print(f"| `{name}` | {own:.0f} ms | {peer:.0f} ms | {own / peer:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("project", nargs="?", type=Path)
    if project := parser.parse_args().project:
        return report(project, DBLP)
    with TemporaryDirectory() as folder:
        subprocess.run([UNIZ, "demo", folder], stdout=sys.stderr, check=True)
        return report(Path(folder), DEMO)


if __name__ == "__main__":
    main()
