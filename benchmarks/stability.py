"""How many entities keep their main topic when 1% of the input changes.

    python benchmarks/stability.py PROJECT NAME FILE

PROJECT is copied, and NAME is built in the copy without 1% of FILE: of its lines, or of its files
if it is a folder. Then they are put back, and another 1% is taken out.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import polars as pl

from uniz_pipeline.store.warehouse import Warehouse

WELL_EVIDENCED = 10  # edges


def thin(whole, copy, seed):
    """Make `copy` hold all but 1% of `whole`. A file keeps its first line."""
    if whole.is_dir():
        shutil.copytree(whole, copy, dirs_exist_ok=True)
        files = sorted(path for path in copy.rglob("*") if path.is_file())
        for path in Random(seed).sample(files, len(files) // 100 + 1):
            path.unlink()
    else:
        (first, *lines), random = whole.read_bytes().splitlines(keepends=True), Random(seed)
        copy.write_bytes(first + b"".join(line for line in lines if random.random() >= 0.01))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("project", "name", "file"):
        parser.add_argument(name)
    args, runs = parser.parse_args(), []
    with TemporaryDirectory() as folder:
        results = shutil.ignore_patterns(".uniz", "warehouse.duckdb")
        root = shutil.copytree(args.project, Path(folder, "copy"), ignore=results)
        for seed in (0, 1):
            thin(Path(args.project, args.file), root / args.file, seed)
            command = [sys.executable, "-m", "uniz_pipeline", "-C", root, "run", args.name]
            subprocess.run(command, check=True, capture_output=True)
            space = Warehouse(root).section(args.name)["topic_space"]
            runs.append((space.table("entity_topics").drop("topics"), space.info["topics"]))
    (before, had), (after, has) = runs
    both = before.filter(pl.col("edges") >= WELL_EVIDENCED).join(
        after, on=["entity_type", "entity_id"]
    )
    kept = (pl.col("top_topic") == pl.col("top_topic_right")).mean()
    by_type = both.group_by("entity_type").agg(kept).sort("entity_type").rows()
    print(f"{had} topics, then {has}. {both.select(kept).item():.1%} of {both.height:,} stay.")
    print("; ".join(f"{entity_type} {share:.1%}" for entity_type, share in by_type))


if __name__ == "__main__":
    main()
