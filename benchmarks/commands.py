"""The time of query commands, from the start of the process to its end.

    python benchmarks/commands.py [DBLP_PROJECT]

Without a built project of the example `dblp`, it builds the demo and asks that.
"""

import argparse
import os
import resource
import shlex
import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

RUNS = 15
UNIZ = str(Path(sys.executable).with_name("uniz"))
WARM = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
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


def cpu_seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True, env=WARM)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def report(project: Path, words: dict[str, str]) -> None:
    print(f"Whole commands on `{words['name']}`; medians of {RUNS}.\n")
    print("| Command | CPU time |\n|---|---|")
    for template in COMMANDS:
        arguments = shlex.split(template.format(**words))
        runs = [cpu_seconds([UNIZ, "-C", str(project), *arguments]) for _ in range(RUNS)]
        name = arguments[0] + " --json" * ("--json" in arguments)
        print(f"| `{name}` | {statistics.median(runs):.2f} s |", flush=True)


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
