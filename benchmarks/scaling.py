"""What ten times the edges, log days or papers cost, through the whole pipeline.

    python benchmarks/scaling.py [PAPERS] [--only edges|days|papers]

PAPERS is a folder of papers as Markdown. Graphs and logs are generated with power-law degrees, as
the papers are without it. Each size is a fresh `uniz run` with 20 topics.
"""

import argparse
import os
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import yaml

TOPICS = 20


def draw(random, size, topics):
    """One of `size` items for each topic, a few of them often. Most are of that topic."""
    stray = random.integers(TOPICS, size=len(topics))
    topics = np.where(random.random(len(topics)) < 0.85, topics, stray)
    return (random.random(len(topics)) ** 3 * (size // TOPICS)).astype(np.int64) * TOPICS + topics


def write_rows(path, *columns, header=""):
    np.savetxt(path, np.column_stack(columns), "%s", "\t", header=header, comments="")


def graph(folder, edges):
    random, items, listed = np.random.default_rng(0), edges // 20, {}
    for name, size, share in (("term", edges // 50, 0.6), ("user", edges // 20, 0.4)):
        item = random.integers(items, size=int(edges * share))
        write_rows(folder / f"{name}.tsv", item, draw(random, size, item % TOPICS))
        listed[name] = {"from": "item", "to": name, "file": f"{name}.tsv"}
    return "graphs", {"edges": listed}


def log(folder, days, rows=4000):
    random = np.random.default_rng(0)
    for day in np.datetime64("2025-01-01") + np.arange(days):
        user = draw(random, 20_000, random.integers(TOPICS, size=rows))
        query = [f"w{q} w{q % 2000}" for q in draw(random, 30_000, user % TOPICS)]
        page = draw(random, 30_000, user % TOPICS)
        time = np.full(rows, str(day))
        write_rows(folder / f"{day}.tsv", user, query, page, time, header="user\tquery\tpage\ttime")
    columns = {name: name for name in ("user", "query", "page", "time")}
    return "logs", {"events": {"files": "*.tsv", "columns": columns}}


def library(source, folder, papers):
    random = np.random.default_rng(0)
    real = random.permutation(sorted(source.rglob("*.md")))[:papers] if source else []
    for number, path in enumerate(real):
        shutil.copy(path, folder / f"{number}.md")
    for number in range(0 if source else papers):
        (folder / f"{number}.md").write_text(made_up_paper(random, number, 20 * papers))
    return "libraries", {"documents": "*.md"}


def made_up_paper(random, number, works):
    def words(count, random=random, topic=number % TOPICS):
        return " ".join(f"word{n}" for n in draw(random, 20_000, np.full(count, topic)))

    cited = np.unique(draw(random, works, np.full(40, number % TOPICS)))
    marks = random.integers(1, len(cited) + 1, (60, 2))
    body = "\n\n".join(f"The method of [{a}, {b}] has {words(30)}." for a, b in marks)
    titles = (words(7, np.random.default_rng(work), work % TOPICS) for work in cited)
    entries = "\n\n".join(f"[{n}] Lab. On {t}. In Tests, 2020." for n, t in enumerate(titles, 1))
    code = f"Algorithm 1: {words(4)}\n\n```\nfor each x do\n  {words(5)}\nend for\n```"
    return (
        f"# On {words(7)}\n\n## Abstract\n\n{words(120)}\n\n## 1 Method\n\n{body}\n\n{code}\n\n"
        f"## References\n\n{entries}\n"
    )


def measured_run(folder):
    """CPU seconds of all its processes, and the peak bytes of the largest."""
    command = [sys.executable, "-m", "uniz_pipeline", "-C", folder, "run"]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
    if status:
        sys.exit("The run failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def cost(write, size):
    with TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1) as pool:  # a child's peak would start from this process's
            kind, section = pool.submit(write, Path(folder), size).result()
        settings = {kind: {"scaled": section | {"topics": TOPICS}}}
        Path(folder, "uniz.yaml").write_text(yaml.safe_dump(settings))
        return measured_run(folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("papers", nargs="?", type=Path)
    parser.add_argument("--only", choices=["edges", "days", "papers"])
    args = parser.parse_args()
    papers = len(list(args.papers.rglob("*.md"))) // 10 if args.papers else 200
    cases = {
        "edges": (graph, 400_000, "edges"),
        "days": (log, 10, "days of 4,000 events"),
        "papers": (
            partial(library, args.papers),
            papers,
            "real papers" if args.papers else "papers",
        ),
    }
    print("| Input | CPU seconds | Ratio | Peak GB | Ratio |")
    print("|---|---|---|---|---|")
    for write, size, unit in [cases[args.only]] if args.only else cases.values():
        cost(write, max(size // 10, 2))  # compiles the kernels
        (t1, m1), (t2, m2) = cost(write, size), cost(write, 10 * size)
        print(
            f"| {size:,} and {10 * size:,} {unit} | {t1:.0f} and {t2:.0f} | {t2 / t1:.1f} "
            f"| {m1 / 1e9:.2f} and {m2 / 1e9:.2f} | {m2 / m1:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
