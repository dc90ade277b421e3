"""Train UniZ and the baselines on one split of a log, and score them all on its held-out pairs."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from uniz_pipeline.errors import UniZError
from uniz_pipeline.graphs.evaluation.metrics import METRICS, summarise
from uniz_pipeline.graphs.training import train
from uniz_pipeline.logs.evaluation.baselines import PAPER_LDA, by_topics, most_popular, tune_lda
from uniz_pipeline.logs.evaluation.scores import Predictor, Task, measure
from uniz_pipeline.logs.evaluation.splits import Sample, Split, by_pairs, by_time
from uniz_pipeline.logs.log_segments import Log
from uniz_pipeline.logs.privacy import Policy
from uniz_pipeline.project.log_settings import LogSettings
from uniz_pipeline.ranking.fit_recommender import fit_recommender
from uniz_pipeline.ranking.profiles import profiles, with_terms
from uniz_pipeline.ranking.recommender import Recommender
from uniz_pipeline.ranking.walk_graph import SpaceEntities, log_graph
from uniz_pipeline.topics.segment import EDGES, Segment

MAX_CELLS = 10_000_000  # entities times topics, for two fits to share the memory
MIN_PAIRS = 20  # held out; a score on fewer says nothing


@dataclass(frozen=True)
class SplitScores:
    metrics: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=METRICS))
    notes: dict[str, str] = field(default_factory=dict)  # by task
    tasks: dict[str, Task] = field(default_factory=dict)


def evaluate(
    whole: Sample, settings: LogSettings, threads: int = 1, names: pl.DataFrame | None = None
) -> SplitScores:
    """Compare on held-out pairs and, if the log has dates, by time. `topics` must be a number."""
    both = {"held-out pairs": by_pairs(whole, settings.seed), "by time": by_time(whole)}
    splits = {name: split for name, split in both.items() if split}
    # Side by side, which keeps two cores busier than one fit on both does.
    entities = sum(whole.events[column].n_unique() for column in ("user_id", "query", "page"))
    workers = min(threads, len(splits)) if entities * int(settings.topics) <= MAX_CELLS else 1
    each = partial(compare, settings=settings, threads=threads // workers, names=names)
    with threadpool_limits(threads // workers), ThreadPoolExecutor(workers) as pool:
        found = list(pool.map(each, splits.values(), splits))
    notes = {task: note for comparison in found for task, note in comparison.notes.items()}
    return SplitScores(pl.concat(comparison.metrics for comparison in found), notes)


def compare(
    split: Split, name: str, settings: LogSettings, threads: int, names: pl.DataFrame | None = None
) -> SplitScores:
    """Score every model on the tasks `query, NAME` and `page, NAME`, if they have enough pairs."""
    segments = split.train.segments()
    terms = segments["query_term"].edges if "query_term" in segments else EDGES.to_frame()
    log = Log(split.train.events, split.train.clicks)
    shown = log.shown(terms, Policy.of(settings))
    tasks = held_out_tasks(split, segments, shown)
    if not tasks:
        return SplitScores()
    half_life, seed = settings.half_life_days, settings.seed
    aged = split.train.segments(half_life) if half_life else segments
    try:
        entities = SpaceEntities.of(
            train(settings, aged, threads, names=names).refined.final.counts, shown
        )
    except UniZError as error:  # such as that the split has left out all seeds of a topic
        return SplitScores(notes={name: f"not scored: {error}"})
    graph = log_graph(entities, segments)
    model = fit_recommender(entities, graph, split.train.events, seed)
    fitting = int(settings.topics), seed, threads

    metrics, notes, history = [], {}, log.history(half_life)
    for target, task in tasks.items():
        tuned = tune_lda(task.segment, *fitting)
        predictors = uniz_predictors(model, entities, history, task) | {
            "LDA (tuned)": tuned.fit(task, *fitting),
            "LDA (paper)": PAPER_LDA.fit(task, *fitting),
            "Most popular": most_popular(task),
        }
        for label, predict in predictors.items():
            scores = [(f"{target}, {name}", *score) for score in measure(task, predict).items()]
            metrics.append(summarise(label, [scores]))
        notes[f"{target}, {name}"] = (
            f"{task.held_out.nnz:,} of {split.test[target].height:,} pairs; tuned LDA has {tuned}"
        )
    return SplitScores(pl.concat(metrics), notes, tasks)


def held_out_tasks(
    split: Split, segments: Mapping[str, Segment], shown: pl.DataFrame | None = None
) -> dict[str, Task]:
    """Return a task for each type of item that has enough held-out pairs."""
    tasks = {
        target: Task.of(
            segments[f"user_{target}"],
            pairs,
            None if shown is None else shown.filter(entity_type=target)["entity_id"],
        )
        for target, pairs in split.test.items()
        if f"user_{target}" in segments
    }
    return {target: task for target, task in tasks.items() if task.held_out.nnz >= MIN_PAIRS}


def uniz_predictors(
    model: Recommender, entities: SpaceEntities, history: pl.DataFrame, task: Task
) -> dict[str, Predictor]:
    """Return the recommender as it is served, and a predictor that uses only its topics."""
    target = task.segment.writer_type
    known = profiles(with_terms(history), task.users, entities.table(), len(entities.ids))
    items = entities.find(target, task.items)
    theta = np.zeros((len(task.users), entities.counts.shape[1]))
    for users in task.blocks():
        theta[users] = model.user_factors(known[users]).topics
    columns = items - model.spans[target].start
    return {
        "UniZ": lambda users: model.scores(model.user_factors(known[users]), target)[:, columns],
        "UniZ topics": by_topics(theta, model.topics.emissions(target, items)),
    }
