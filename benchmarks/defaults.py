"""How well `preset: auto` finds known classes, and what each of its parts adds.

    python benchmarks/defaults.py [PROJECT:NAME ...] [--seeds N] [--planted] [--ablate]

PROJECT:NAME is a built graph with labels. They are used to score, and for the number of topics.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import polars as pl

from uniz_pipeline.cli.output import print_table
from uniz_pipeline.graphs.evaluation.labels import label_scores, top_topics
from uniz_pipeline.graphs.evaluation.metrics import summarise, wide
from uniz_pipeline.graphs.segments import load_segment
from uniz_pipeline.store.warehouse import Warehouse
from uniz_pipeline.topics.edge_source import EdgeSource
from uniz_pipeline.topics.incorporate import final_counts
from uniz_pipeline.topics.joint import constants
from uniz_pipeline.topics.joint.fit import fit_joint, on_this_machine
from uniz_pipeline.topics.ordered_pass import ordered_pass
from uniz_pipeline.topics.presets import SegmentSettings

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from planted import SHAPES, default_order, planted_graph

WITHOUT = {
    "annealing": {"HEAT": 1e-3, "COOL": 1e-3},
    "splitting and merging": {"MAX_ROUNDS": 0},
    "a focused type": {"FOCUS_CANDIDATES": 0},
    "the bonus and smoothing of a focused type": {"FOCUS_BONUS": 0, "FOCUSED_SMOOTHING": 1},
    "a tuned share of noise": {"ON_TOPIC": (constants.ON_TOPIC[1],) * 2},
    "tuned smoothing and temperature": {"STEP": 1.0},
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

    def joint(used):
        return fit_joint(
            list(map(EdgeSource.of, used)), topics, on_this_machine(1), seed=seed
        ).final

    found = {"auto": joint(segments)}
    for name, changed in WITHOUT.items() if ablate else ():
        with patch.multiple(constants, **changed):
            found[f"without {name}"] = joint(segments)
    if not ablate:
        by_name, order = {s.name: s for s in segments}, default_order(segments)
        paper = ordered_pass(
            by_name, order, lambda _: SegmentSettings("paper"), topics=topics, seed=seed, threads=1
        )
        found["preset: paper, weights 1"] = final_counts(paper)
        found |= {f"{s.name} alone": joint([s]) for s in segments if graph in SHAPES}
    return {name: label_scores(top_topics(learnt.counts), labels) for name, learnt in found.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="*")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--planted", action="store_true", help="also the generated graphs")
    parser.add_argument("--ablate", action="store_true", help="turn each part off")
    parser.add_argument("--processes", type=int)
    arguments = parser.parse_args()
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
