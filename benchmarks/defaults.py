"""How well `preset: auto` finds known classes, and what each of its ingredients adds.

    python benchmarks/defaults.py [PROJECT:NAME ...] [--seeds N] [--planted] [--ablate]

PROJECT:NAME is a built graph with labels. They are used to score, and for the number of topics.
"""

import argparse
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import polars as pl

from uniz_pipeline.cli.output import print_table
from uniz_pipeline.graphs.evaluation.labels import label_scores, top_topics
from uniz_pipeline.graphs.evaluation.metrics import summarise, wide
from uniz_pipeline.graphs.segments import load_segment
from uniz_pipeline.store.warehouse import Warehouse
from uniz_pipeline.topics.incorporate import final_counts
from uniz_pipeline.topics.ordered_pass import ordered_pass
from uniz_pipeline.topics.presets import SegmentSettings
from uniz_pipeline.topics.refine.joint_graph import joint_graph
from uniz_pipeline.topics.refine.model_search import effort_for
from uniz_pipeline.topics.refine.refine import refine

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from planted import SHAPES, default_order, planted_graph

WITHOUT = {
    "no focused type": {"try_focus": False},
    "no random starts": {"random_starts": 0},
    "no ordered start": {"ordered_start": False},
    "no split and merge": {"split_rounds": 0},
    "no moving of halves": {"moves": 0},
    "one finalist": {"finalists": 1},
    "no dropping of noise": {"drop_noise": False},
    "no averaging": {"average": False},
    "no annealing": {"anneal": False},
}


def load(graph, seed):
    if graph in SHAPES:
        return planted_graph(SHAPES[graph], seed)
    root, name = graph.rsplit(":", 1)
    stored = Warehouse(Path(root)).snapshot()
    segments = [load_segment(s) for key, s in stored.items() if key.startswith(f"{name}/segment_")]
    return segments, stored[f"{name}/labels"].table("rows")


def measure(task):
    graph, seed, ablate = task
    segments, labels = load(graph, seed)
    topics = labels.group_by("entity_type").agg(pl.col("value").n_unique())["value"].max()

    def fit(used, preset="auto"):
        by_name, order = {s.name: s for s in used}, default_order(used)
        return ordered_pass(
            by_name, order, lambda _: SegmentSettings(preset), topics=topics, seed=seed, threads=1
        )

    models = fit(segments)
    found = {"auto": refine(segments, models, seed=seed).final}
    found["ordered pass only"] = final_counts(models)
    found["preset: paper, weights 1"] = final_counts(fit(segments, "paper"))
    if ablate:
        full = effort_for(joint_graph(segments), topics)
        for name, change in WITHOUT.items():
            found[name] = refine(segments, models, seed=seed, effort=replace(full, **change)).final
    elif labels["entity_type"].n_unique() == 1:
        for s in segments:
            found[f"{s.name} alone"] = refine([s], fit([s]), seed=seed).final
    return {name: label_scores(top_topics(learnt.counts), labels) for name, learnt in found.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="*")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--planted", action="store_true", help="also the generated graphs")
    parser.add_argument("--ablate", action="store_true", help="turn each ingredient off")
    parser.add_argument("--processes", type=int)
    arguments = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(arguments.processes, get_context("spawn")) as pool:
        for graph in arguments.graphs + list(SHAPES if arguments.planted else ()):
            runs = list(
                pool.map(measure, [(graph, s, arguments.ablate) for s in range(arguments.seeds)])
            )
            table = pl.concat(summarise(name, [run[name] for run in runs]) for name in runs[0])
            if table["task"].n_unique() == 2:
                table = table.filter(pl.col("task") != "average")
            print_table(wide(table).to_dicts(), f"{graph}, {arguments.seeds} seeds")


if __name__ == "__main__":
    main()
