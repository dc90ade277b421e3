"""UniZ's recommendations beside implicit's ALS, on the held-out pairs of a built log.

    python benchmarks/recommend.py PROJECT NAME [--seeds N] [--threads N]

Each seed has its own split. ALS is tuned on validation pairs within that split's training rows.
"""

import argparse
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from uniz_pipeline.cli.output import print_table
from uniz_pipeline.graphs.evaluation.metrics import summarise
from uniz_pipeline.logs.evaluation.baselines import validation_task
from uniz_pipeline.logs.evaluation.compare import compare
from uniz_pipeline.logs.evaluation.scores import ranking_scores
from uniz_pipeline.logs.evaluation.splits import by_pairs, sample
from uniz_pipeline.logs.log_segments import Log
from uniz_pipeline.project.loading import load_project

GRID = {
    "regularization": (1, 3, 10, 30, 100, 300),
    "alpha": (1, 3, 10, 30, 100),
    "factors": (16, 32, 64, 128, 256),
    "damped": (False, True),
}


@dataclass(frozen=True)
class Als:
    regularization: float = 30
    alpha: float = 10
    factors: int = 64
    damped: bool = True  # confidence grows with the log of a pair's repeats, or else not at all

    def fit(self, task, seed, threads):
        known = csr_matrix(task.known, copy=True)
        known.data = np.log2(1 + known.data) if self.damped else np.ones_like(known.data)
        model = AlternatingLeastSquares(
            self.factors, self.regularization, self.alpha, random_state=seed, num_threads=threads
        )
        model.fit(known, show_progress=False)
        return lambda users: model.user_factors[users] @ model.item_factors.T


def tune_als(segment, seed, threads):
    """One setting at a time, until no single change raises validation recall@20."""
    task = validation_task(segment, seed)
    recall = cache(lambda als: ranking_scores(task, als.fit(task, seed, threads))["recall@20"])
    best, before = Als(), None
    while best != before:
        before = best
        for name, values in GRID.items():
            best = max((replace(best, **{name: value}) for value in values), key=recall)
    return best


def run(whole, settings, threads):
    found = compare(by_pairs(whole, settings.seed), "held-out pairs", settings, threads)
    metrics = [found.metrics]
    for target, task in found.tasks.items():
        als = tune_als(task.segment, settings.seed, threads)
        print(f"seed {settings.seed}, {target}: {als}", flush=True)
        predict = als.fit(task, settings.seed, threads)
        unfloored = replace(task, shown=np.ones_like(task.shown))
        for model, of in (("ALS (tuned)", task), ("ALS (tuned, no privacy floor)", unfloored)):
            scores = ranking_scores(of, predict).items()
            metrics.append(summarise(model, [[(f"{target}, held-out pairs", *s) for s in scores]]))
    return pl.concat(metrics)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("name")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()

    project = load_project(args.project)
    settings, stored = project.settings.logs[args.name], project.warehouse.snapshot()
    window = stored[f"{args.name}/window"]
    whole = sample(Log([window.path("events")], [window.path("clicks")]), settings.seed)
    topics = stored[f"{args.name}/topic_space"].info["topics"]
    with threadpool_limits(1, "blas"):  # as implicit asks
        runs = pl.concat(
            run(whole, settings.overridden(settings.seed + n, topics), args.threads)
            for n in range(args.seeds)
        )
    mean, spread = pl.col("value").mean().round_sig_figs(4), pl.col("value").std().round_sig_figs(2)
    cells = runs.group_by("task", "model", "metric", maintain_order=True).agg(
        cell=pl.concat_str(mean, spread, separator=" ± ", ignore_nulls=True)
    )
    table = cells.pivot("metric", index=["task", "model"], values="cell").fill_null("")
    print(f"Measured on {whole.note}.")
    print_table(table.sort("task", maintain_order=True).to_dicts())


if __name__ == "__main__":
    main()
