"""A chain of nightly updates beside a fresh fit: their cost, and their held-out perplexity.

    python benchmarks/nightly.py PROJECT NAME [--nights 7]

NAME is a built log with dates. A night is one of its last days that have rows.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import polars as pl

from uniz_pipeline.graphs.training import Trainer, train
from uniz_pipeline.logs.evaluation.compare import held_out_tasks, uniz_scores, users_ranker
from uniz_pipeline.logs.evaluation.splits import Sample, by_pairs, sample
from uniz_pipeline.logs.log_segments import Log
from uniz_pipeline.logs.privacy import LISTED, Policy
from uniz_pipeline.project.loading import load_project
from uniz_pipeline.topics.edge_source import EdgeSource
from uniz_pipeline.topics.joint.fit import Start
from uniz_pipeline.topics.joint.matching import drift


def perplexities(counts, split, settings):
    segments, log = split.train.segments(), Log(split.train.events, split.train.clicks)
    shown = log.shown(segments["query_term"].edges, LISTED.to_frame(), Policy())
    ranker, entities = users_ranker(settings, log, segments, counts, shown, 1)
    history = log.history(settings.half_life_days)
    return {
        f"{target}, {name}": scores["perplexity"]
        for target, task in held_out_tasks(split, segments).items()
        for name, scores in uniz_scores(ranker, entities, history, task).items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("name")
    parser.add_argument("--nights", type=int, default=7)
    arguments = parser.parse_args()
    project = load_project(arguments.project)
    stored, half_life = (
        project.warehouse.snapshot(),
        project.settings.logs[arguments.name].half_life_days,
    )
    window = stored[f"{arguments.name}/window"]
    topics = stored[f"{arguments.name}/topic_space"].info["topics"]
    settings = project.settings.logs[arguments.name].overridden(0, topics)
    split = by_pairs(sample(Log([window.path("events")], [window.path("clicks")]), 0), 0)
    days = split.train.events["day"].unique().sort()[-arguments.nights - 1 :].to_list()

    def until(day):
        return Sample(split.train.events.filter(pl.col("day") <= day), split.train.clicks).segments(
            half_life
        )

    def trained(segments, parent=None):
        sources = list(map(EdgeSource.of, segments.values()))
        return train(settings, sources, Trainer.here(1), parent=parent)

    first = trained(segments := until(days[0]))
    counts, costs = first.final.counts, []
    for day in days[1:]:
        segments, start = until(day), time.process_time()
        counts = trained(segments, Start(counts, first.fit.parameters, is_update=True)).final.counts
        costs.append(time.process_time() - start)

    start = time.process_time()
    anew = trained(segments).final.counts
    cost = time.process_time() - start
    print(f"An update costs {np.median(costs) / cost:.3f} of a fresh fit ({cost:.1f} s of CPU).")
    print(f"Median drift over all nights: {np.median(drift(first.final.counts, counts)):.3f}")
    ours, theirs = (perplexities(each, split, settings) for each in (counts, anew))
    for task, value in ours.items():
        print(f"{task}: {value:.0f} against {theirs[task]:.0f} ({value / theirs[task] - 1:+.1%})")


if __name__ == "__main__":
    main()
