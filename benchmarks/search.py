"""MAP and nDCG@10 of each ranking on CACM, through `search`, beside bm25s on the same text.

    python benchmarks/search.py CACM_FOLDER PROJECT_FOLDER [--odd]

The constants of the default ranking were chosen on the odd-numbered queries.
"""

import argparse
import json
import re
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from uniz_pipeline import open_project
from uniz_pipeline.cli import runner
from uniz_pipeline.cli.output import print_table
from uniz_pipeline.project.loading import load_project
from uniz_pipeline.queries.library_search import RANKINGS

DEPTH = 1000


def entries(path):
    """SMART format: `.I id`, then fields that each start with a dot and a letter."""
    for entry in re.split(r"(?m)^\.I ", path.read_text(encoding="latin-1"))[1:]:
        number, *fields = re.split(r"(?m)^\.([A-Z])\s*$", entry)
        yield number.strip(), defaultdict(str, zip(fields[::2], fields[1::2], strict=True))


def records(folder):
    for number, fields in entries(folder / "cacm.all"):
        links = [line.split() for line in fields["X"].strip().splitlines()]
        yield {
            "id": number,
            "title": " ".join(fields["T"].split()),
            "abstract": " ".join(fields["W"].split()),
            "authors": fields["A"].strip().splitlines(),
            "keywords": [" ".join(word.split()) for word in fields["K"].split(",") if word.strip()],
            # A link has no direction, but records are numbered in order of publication.
            "references": sorted(
                {a for a, kind, _ in links if kind == "5" and int(a) < int(number)}
            ),
            "cocited": Counter(a for a, kind, _ in links if kind == "6" and a != number),
        }


def measures(ranked, relevant):
    hits = np.array([paper in relevant for paper in ranked], float)
    precision = (hits.cumsum() / np.arange(1, len(hits) + 1) * hits).sum() / len(relevant)
    discount = 1 / np.log2(np.arange(2, 12))
    return precision, hits[:10] @ discount[: len(hits[:10])] / discount[: len(relevant)].sum()


def peer(papers, queries):
    import bm25s
    import Stemmer

    def tokens(texts):
        return bm25s.tokenize(
            texts, stopwords="en", stemmer=Stemmer.Stemmer("english"), show_progress=False
        )

    index = bm25s.BM25()
    texts = [" ".join([p["title"], p["abstract"], *p["keywords"], *p["authors"]]) for p in papers]
    index.index(tokens(texts), show_progress=False)
    found, _ = index.retrieve(tokens(list(queries.values())), k=DEPTH, show_progress=False)
    return {q: [papers[n]["id"] for n in row] for q, row in zip(queries, found, strict=True)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cacm", type=Path)
    parser.add_argument("project", type=Path)
    parser.add_argument("--odd", action="store_true", help="only the odd-numbered queries")
    arguments = parser.parse_args()
    papers, root = list(records(arguments.cacm)), arguments.project
    root.mkdir(parents=True, exist_ok=True)
    (root / "cacm.jsonl").write_text("".join(json.dumps(paper) + "\n" for paper in papers))
    (root / "uniz.yaml").write_text("libraries: {cacm: {documents: cacm.jsonl, topics: 8}}\n")
    runner.run(load_project(root))

    relevant = defaultdict(set)
    for line in (arguments.cacm / "qrels.text").read_text().splitlines():
        query, paper, *_ = map(int, line.split())
        relevant[query].add(str(paper))
    queries = {
        int(number): fields["W"]
        for number, fields in entries(arguments.cacm / "query.text")
        if int(number) in relevant and (int(number) % 2 or not arguments.odd)
    }
    project, runs = open_project(root), {"bm25s": peer(papers, queries)}
    for ranking in RANKINGS:
        runs[ranking] = {
            q: [row["paper_id"] for row in project.search("cacm", text, "paper", DEPTH, ranking)]
            for q, text in queries.items()
        }
    for name, keep in (("all", (0, 1)), ("odd", (1,)), ("even", (0,)))[: 1 if arguments.odd else 3]:
        chosen = [query for query in queries if query % 2 in keep]
        means = {
            r: np.mean([measures(run[q], relevant[q]) for q in chosen], axis=0)
            for r, run in runs.items()
        }
        rows = [
            {"ranking": r, "MAP": m[0], "nDCG@10": m[1], "MAP over bm25s": m[0] / means["bm25s"][0]}
            for r, m in means.items()
        ]
        print_table(rows, f"{name}: {len(chosen)} queries")


if __name__ == "__main__":
    main()
