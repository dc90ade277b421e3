"""The ranker's own answers on public data, beside EASE, and what each kind of signal adds.

    python benchmarks/ranker.py DATA WORK [NAME ...] [--split N] [--askers N] [--ease] [--ablate]

DATA has a folder for each data set of ranker_data.py, with the files that docs/results.md lists.
Projects are built in WORK with the default settings, and asked through `open_project`. With
--ablate, the ranker is fitted again without each kind of signal, and ranks in blocks.
"""

import argparse
import os
import subprocess
import sys
from dataclasses import replace
from functools import partial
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
from uniz_pipeline.logs.log_ranking import log_graph
from uniz_pipeline.logs.user_lists import given_users
from uniz_pipeline.project.loading import load_project
from uniz_pipeline.ranking.evaluation import DEPTH, list_scores
from uniz_pipeline.ranking.fit import blocks, fit_ranker
from uniz_pipeline.ranking.question import Question, given_entities
from uniz_pipeline.ranking.relations import Entities

# What the names of each kind's signals have in them.
KINDS = {
    kind: f"{kind}:" for kind in ("walk", "words", "order", "nearest", "embedding", "popularity")
}
KINDS |= {
    "topics": "topics",
    "popularity now": "popularity now",
    "newness": "newness",
    "recent": "recent ",
}
EASE_ITEMS = 20_000  # at most, since it inverts a dense matrix
EASE_PENALTIES = (30, 100, 300, 1000)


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


def uniz(project, test):
    """A log's stored recommendations, or the answers of a graph."""
    if project.section("data").kind == "log":
        query = "SELECT user_id, list(entity_id ORDER BY rank) FROM data.recommendations"
        rows = project.sql(f"{query} WHERE entity_type = '{test.type}' GROUP BY ALL")
        lists = dict(row.values() for row in rows)
        return lambda asker, k: lists.get(asker, [])

    def ask(asker, k):
        try:
            rows = getattr(project, test.question)("data", f"{asking(test)}:{asker}", test.type, k)
        except NotFound:  # all of its edges were held out
            return []
        return [row["entity_id"] for row in rows]

    return ask


def asking(test):
    return test.type if test.question == "similar" else "user"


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


def ablation(root, tests, askers):
    """Yield each test's recall when the weights are fitted without one kind of signal."""
    project = load_project(root)
    stored, log = project.warehouse.section("data"), project.settings.logs.get("data")
    segments = [each for name, each in stored.items() if name.startswith("segment_")]
    if log:
        graph = log_graph(log, stored["vectors"], stored["window"], segments)
        entities, (training, splits) = graph.entities, graph.training(users_only=True)
    else:
        counts = load_counts(stored["refined"]).counts
        training, (split,) = graph_training(counts, load_segments(segments).values(), 0)
        scored = replace(split, lessons=lambda trial: (n for n in split.lessons(trial) if n.scored))
        entities, splits = Entities.of(counts), [scored]
    ids = [*entities.table["entity_id"], None]

    def lists(ranker, test, who):
        own = entities.find([asking(test)], who)
        if log:
            given = given_users(ranker, entities, stored["history"].table("history"), who)
        else:
            who = who.filter(own >= 0)
            given = given_entities(
                ranker.graph, asking(test), own[own >= 0], ranker.hidden, test.type
            )
        question = Question(test.question, asking(test), test.type)
        best = (ranker.lists(question, given.take(block))[0] for block in blocks(len(who)))
        rows = dict(zip(who, (row[:DEPTH] for block in best for row in block), strict=True))
        return lambda asker, k: [ids[position] for position in rows.get(asker, [])]

    def recalls(ranker):
        found = {n: scores(t, askers[n], lists(ranker, t, askers[n])) for n, t in tests.items()}
        return {label: f"{each['recall']:.4f}" for label, each in found.items()}

    used = " ".join(stored["ranker"].table("ranker_weights")["signal"])
    for kind, mark in {"nothing": "", **KINDS}.items():
        if mark in used:
            wanted = partial(lambda mark, signal: not (mark and mark in str(signal)), mark)
            ranker, _ = fit_ranker(training, splits, 0, 1, wanted)
            yield {"without": kind} | recalls(ranker)
            if kind == "nothing" and any(blend.layer for blend in ranker.blends.values()):
                linear = {name: replace(each, layer=None) for name, each in ranker.blends.items()}
                yield {"without": "hidden layer"} | recalls(replace(ranker, blends=linear))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("names", nargs="*", default=list(DATA_SETS))
    parser.add_argument("--split", type=int, default=0)
    parser.add_argument("--askers", type=int, default=10**9)
    parser.add_argument("--ease", action="store_true")
    parser.add_argument("--ablate", action="store_true")
    args = parser.parse_intermixed_args()

    for name in args.names:
        data = DATA_SETS[name](args.data / name, args.split)
        data.write(root := args.work / f"{name}_{args.split}")
        before = sum(os.times()[2:4])
        with (root / "run.txt").open("a") as said:
            command = [sys.executable, "-m", "uniz_pipeline", "-C", root, "run"]
            subprocess.run(command, stdout=said, stderr=said, check=True)
        title = f"{name}: the run took {sum(os.times()[2:4]) - before:.0f} s of CPU"
        every = {label: t.held_out["asked"].unique().sort() for label, t in data.tests.items()}
        askers = {label: a.sample(min(args.askers, len(a)), seed=0) for label, a in every.items()}
        if args.ablate:
            print_table(list(ablation(root, data.tests, askers)), title)
            continue
        project, rows = open_project(root, in_memory=True), []
        for label, test in data.tests.items():
            found = {"UniZ": scores(test, askers[label], uniz(project, test))}
            is_small = test.known["item"].n_unique() <= EASE_ITEMS
            if args.ease and test.question == "recommend" and is_small:
                found["EASE (tuned)"] = tuned_ease(test, askers[label])
            about = {"test": label, "k": test.k, "askers": len(askers[label])}
            rows += [
                about | {"model": model} | {m: f"{v:.4f}" for m, v in of.items()}
                for model, of in found.items()
            ]
        print_table(rows, title)


if __name__ == "__main__":
    main()
