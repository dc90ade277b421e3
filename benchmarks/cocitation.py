"""Pair precision and recall of the clusters, against the collections of Papers with Code.

    python benchmarks/cocitation.py FOLDER methods.json.gz [--cache FOLDER]

A hash of its name puts each collection in the half that the weights were chosen on, or the other.
"""

import argparse
import gzip
import hashlib
import json
import time
from pathlib import Path

import polars as pl

from uniz_pipeline.errors import InputError
from uniz_pipeline.libraries.cluster_studies import grouping_scores
from uniz_pipeline.libraries.clustered_network import CocitationNetwork
from uniz_pipeline.libraries.cocitation import cocitations
from uniz_pipeline.libraries.extraction.annotate import annotate
from uniz_pipeline.libraries.extraction.frames import MARKS, PAPERS, REFERENCES, STATED
from uniz_pipeline.libraries.extraction.sentences import cites_algorithm
from uniz_pipeline.libraries.readers.read_papers import read_papers
from uniz_pipeline.libraries.work_clusters import title_terms
from uniz_pipeline.libraries.works.match_works import match_works
from uniz_pipeline.project.library_settings import DEFAULT_INFLATION, INFLATIONS

SCHEMAS = {"papers": PAPERS, "references": REFERENCES, "marks": MARKS}
KEYWORDS = ("algorithm", "method", "procedure")


def parse(folder: Path) -> list[pl.DataFrame]:
    tables: list[list[dict[str, object]]] = [[], [], []]
    for path in sorted(folder.iterdir()):
        try:
            papers, _ = read_papers(path)
        except InputError as error:
            print(f"{path.name}: {error}")
            continue
        for number, paper in enumerate(papers):
            found = annotate(paper)
            own = {key: getattr(paper, key) for key in ("title", "year", "authors", "doi", "arxiv")}
            for table, rows in zip(tables, ([own], found.references, found.marks), strict=True):
                table += [{"paper_id": f"{path.name}-{number}", **row} for row in rows]
    return [pl.DataFrame(*each) for each in zip(tables, SCHEMAS.values(), strict=True)]


def cached(folder: Path, cache: Path) -> list[pl.DataFrame]:
    files = [cache / f"{name}.parquet" for name in SCHEMAS]
    if not all(file.exists() for file in files):
        cache.mkdir(parents=True, exist_ok=True)
        for table, file in zip(parse(folder), files, strict=True):
            table.write_parquet(file)
    return [pl.read_parquet(file) for file in files]


def collections(path: Path) -> dict[str, pl.DataFrame]:
    rows = [
        (method["paper"]["title"], name, hashlib.sha256(name.encode()).digest()[0] % 2 == 0)
        for method in json.loads(gzip.decompress(path.read_bytes()))
        if method["paper"]
        for name in (entry["collection"] for entry in method["collections"])
    ]
    whole = pl.DataFrame(rows, ["id", "value", "tuned"], orient="row")
    return {"Tuned half": whole.filter("tuned"), "Other half": whole.remove("tuned"), "All": whole}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("methods", type=Path)
    parser.add_argument("--cache", type=Path, help="keeps the parsed papers between runs")
    args = parser.parse_args()
    papers, references, marks = (
        cached(args.folder, args.cache) if args.cache else parse(args.folder)
    )
    start = time.perf_counter()
    found = match_works(papers, references)
    print(
        f"{len(papers):,} papers, {len(references):,} references, {len(found.works):,} works, "
        f"matched in {time.perf_counter() - start:.0f} s\n"
    )
    citations = marks.join(found.references, on=("paper_id", "reference")).with_columns(
        cites_algorithm=cites_algorithm(KEYWORDS)
    )
    halves = collections(args.methods)
    print(f"| Preset | Edges | Inflation | Clusters | {' | '.join(halves)} |\n{'|---' * 7}|")
    for preset in ("paper", "auto"):
        graph = cocitations(citations, found.references.clear(), STATED.to_frame(), preset)
        network = CocitationNetwork(graph, title_terms(found.works) if preset == "auto" else None)
        for inflation in INFLATIONS:
            clusters = network.clusters(inflation, 1).table.with_columns(inflation=inflation)
            cells = [preset, f"{len(graph):,}", f"{inflation}"]
            cells[-1] += " (default)" * (inflation == DEFAULT_INFLATION)
            cells.append(f"{clusters['cluster_id'].n_unique():,}")
            for groups in halves.values():
                metrics = grouping_scores(clusters, found.works, groups)
                score = dict(metrics["metric", "value"].iter_rows())
                pair = (score.get(f"pair {name}", float("nan")) for name in ("precision", "recall"))
                cells.append(" / ".join(f"{value / 100:.2f}" for value in pair))
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
