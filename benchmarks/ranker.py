"""The ranker's own answers on public data, beside EASE, and what each kind of signal adds.

    python benchmarks/ranker.py DATA WORK [NAME ...] [--split N] [--askers N] [--ease] [--ablate]

DATA has a folder for each data set of ranker_data.py, with the files that docs/results.md lists.
Projects are built in WORK with the default settings, and asked through `open_project`.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np
from ranker_data import DATA_SETS, PAIR
from scipy.linalg import inv
from scipy.sparse import csr_array

from uniz_pipeline import open_project
from uniz_pipeline.cli.output import print_table
from uniz_pipeline.errors import NotFound
from uniz_pipeline.graphs.graph_ranker import graph_training
from uniz_pipeline.graphs.models import load_counts
from uniz_pipeline.graphs.segments import load_segments
from uniz_pipeline.logs.results import log_graph
from uniz_pipeline.project.loading import load_project
from uniz_pipeline.queries.neighbours import similar
from uniz_pipeline.queries.recommend import recommend
from uniz_pipeline.queries.space import Space
from uniz_pipeline.ranking.evaluation import DEPTH, list_scores
from uniz_pipeline.ranking.fit import fit_ranker

KINDS = (
    "topics",
    "embedding",
    "walk",
    "nearest",
    "words",
    "order",
    "recent",
    "popularity",
    "popularity now",
)
EASE_ITEMS = 20_000  # at most, since it inverts a dense matrix
EASE_PENALTIES = (30, 100, 300, 1000, 3000)


def by_asker(pairs):
    return {asked: set(items) for asked, items in pairs.group_by("asked").agg("item").rows()}


def scores(test, askers, ask):
    """`ask(asker, n)` gives n ids. Those that the asker has in training are passed over."""
    held, known, hits = by_asker(test.held_out), by_asker(test.known), []
    for asker in askers:
        had = known.get(asker, set())
        best = [
            each
            for each in ask(asker, DEPTH + len(had) * (test.question == "similar"))
            if each not in had
        ]
        hits.append([each in held[asker] for each in [*best, *[None] * DEPTH][:DEPTH]])
    found = list_scores(np.array(hits), np.array([len(held[asker]) for asker in askers]))
    return {"recall": found[f"recall@{test.k}"], "nDCG": found[f"nDCG@{test.k}"]}


def uniz(space, test):
    def ask(asker, k):
        try:
            if test.question == "similar":
                rows = similar(space, f"{test.type}:{asker}", test.type, k)
            else:
                rows = recommend(space, f"user:{asker}", test.type, k)
        except NotFound:  # all of its edges were held out
            return []
        return [row["entity_id"] for row in rows]

    return ask


def ease(known, penalty):
    """EASE (Steck, 2019) on the pairs of users and items."""
    users, items = (known[column].unique().sort() for column in PAIR)
    cells = tuple(known[column].rank("dense").to_numpy().astype(int) - 1 for column in PAIR)
    has = csr_array((np.ones(known.height, np.float32), cells))
    gram = (has.T @ has).toarray()
    gram[np.diag_indices_from(gram)] += penalty
    precision = inv(gram, overwrite_a=True, check_finite=False, assume_a="pos")
    rows = {user: n for n, user in enumerate(users)}

    def ask(asker, k):
        if asker not in rows:
            return []
        own = has[[rows[asker]]].indices
        chances = -precision[own].sum(axis=0) / precision.diagonal()
        chances[own] = -np.inf
        return items.gather(np.argsort(-chances)[:k]).to_list()

    return ask


def tuned_ease(test, askers):
    """Its penalty is the best on the test itself, which favours it."""
    tried = [scores(test, askers, ease(test.known, penalty)) for penalty in EASE_PENALTIES]
    return max(tried, key=lambda found: found["recall"])


def without(root, space, kind):
    """Return the space with a ranker whose weights are fitted without one kind of signal."""
    project = load_project(root)
    stored = project.warehouse.section("data")
    segments = [each for name, each in stored.items() if name.startswith("segment_")]
    if log := project.settings.logs.get("data"):
        graph = log_graph(log, stored["vectors"], stored["window"], segments)
        training = graph.training(users_only=True)
    else:
        counts = load_counts(stored["refined"]).counts
        training = graph_training(counts, load_segments(segments).values(), 0)

    def wanted(signal):
        return signal.kind != kind and (kind != "recent" or "recent " not in signal.detail)

    arrays, info = fit_ranker(*training, 0, 2, wanted)[0].stored()
    return Space(space._con, space.arrays | arrays, space.info | info, space.floor)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("names", nargs="*", default=list(DATA_SETS))
    parser.add_argument("--split", type=int, default=0)
    parser.add_argument("--askers", type=int, default=5000)
    parser.add_argument("--ease", action="store_true")
    parser.add_argument("--ablate", action="store_true")
    args = parser.parse_args()

    for name in args.names:
        data, root = (
            DATA_SETS[name](args.data / name, args.split),
            args.work / f"{name}_{args.split}",
        )
        data.write(root)
        with (root / "run.txt").open("a") as said:
            subprocess.run(
                [sys.executable, "-m", "uniz_pipeline", "-C", root, "run"],
                stdout=said,
                stderr=said,
                check=True,
            )
        spaces = {"UniZ": open_project(root, in_memory=True).space("data")}
        spaces |= {
            f"without {kind}": without(root, spaces["UniZ"], kind) for kind in KINDS * args.ablate
        }
        rows = []
        for label, test in data.tests.items():
            every = test.held_out["asked"].unique().sort()
            askers = every.sample(min(args.askers, len(every)), seed=0).to_list()
            about = {"test": label, "k": test.k, "askers": len(askers)}
            for model, space in spaces.items():
                rows.append(about | {"model": model} | scores(test, askers, uniz(space, test)))
            if (
                args.ease
                and test.question == "recommend"
                and test.known["item"].n_unique() <= EASE_ITEMS
            ):
                rows.append(about | {"model": "EASE (tuned)"} | tuned_ease(test, askers))
        print_table([row | {m: f"{row[m]:.4f}" for m in ("recall", "nDCG")} for row in rows], name)


if __name__ == "__main__":
    main()
