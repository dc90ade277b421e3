"""The first paper that `search` gives for each of 30 queries as people type them.

    python benchmarks/typed_queries.py PROJECT NAME

The library is the 94 PDFs of docs/papers.md. typed_queries.tsv has the queries, each with parts of
the names of the files that answer it. They are model-labelled.
"""

import argparse
from pathlib import Path

import polars as pl

from uniz_pipeline import open_project
from uniz_pipeline.cli.output import print_table


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("name")
    args, rows = parser.parse_args(), []
    project = open_project(args.project)
    queries = pl.read_csv(Path(__file__).with_suffix(".tsv"), separator="\t")
    for kind, query, files in queries.iter_rows():
        (first,) = project.search(args.name, query, "paper", 1) or [{"file": "", "title": ""}]
        is_right = any(part in first["file"] for part in files.split("|"))
        rows.append({"kind": kind, "query": query, "right": is_right, "first": first["title"][:70]})
    print_table(rows)
    by_kind = pl.DataFrame(rows).group_by("kind", maintain_order=True)
    print_table(by_kind.agg(pl.col("right").sum(), queries=pl.len()).to_dicts(), "By kind")


if __name__ == "__main__":
    main()
