"""Train UniZ and the baselines on one split of a log, and score them all on its held-out pairs."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from uniz_pipeline.errors import UniZError
from uniz_pipeline.graphs.evaluation.metrics import METRICS, summarise
from uniz_pipeline.graphs.training import Trainer, train
from uniz_pipeline.logs.catalogue import listed_entities
from uniz_pipeline.logs.evaluation.baselines import (
    PAPER_LDA,
    by_topics,
    most_popular,
    popularity,
    shares,
    tune_lda,
)
from uniz_pipeline.logs.evaluation.scores import (
    Doubles,
    Task,
    measure,
    perplexity,
    ranking_scores,
    scores_of_lists,
)
from uniz_pipeline.logs.evaluation.splits import Sample, Split, by_pairs, by_time
from uniz_pipeline.logs.log_ranker import LogGraph
from uniz_pipeline.logs.log_segments import Log
from uniz_pipeline.logs.privacy import Policy
from uniz_pipeline.logs.user_lists import given_users
from uniz_pipeline.project.log_settings import LogSettings
from uniz_pipeline.ranking.evaluation import ITEM_TO_ITEM, POPULAR, UNIZ, item_to_item, to_depth
from uniz_pipeline.ranking.fit import blocks, fit_ranker
from uniz_pipeline.ranking.question import Question
from uniz_pipeline.ranking.ranker import CANDIDATES, Ranker
from uniz_pipeline.ranking.relations import Entities
from uniz_pipeline.ranking.signals import given_topics
from uniz_pipeline.topics.edge_source import EdgeSource
from uniz_pipeline.topics.segment import EDGES, KEY, Segment, TopicCounts, stacked_counts

MAX_CELLS = 10_000_000  # entities times topics, for two fits to share the memory
LEAST_REST = 0.2  # of a user's probability, which is left to the items beyond the candidates
MIN_PAIRS = 20  # held out; a score on fewer says nothing


@dataclass(frozen=True)
class SplitScores:
    metrics: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=METRICS))
    notes: dict[str, str] = field(default_factory=dict)  # by task
    tasks: dict[str, Task] = field(default_factory=dict)


def evaluate(
    whole: Sample,
    settings: LogSettings,
    threads: int = 1,
    names: pl.DataFrame | None = None,
    catalogue: Sequence[Segment] = (),
) -> SplitScores:
    """Compare on held-out pairs and, if the log has dates, by time. `topics` must be a number."""
    both = {"held-out pairs": by_pairs(whole, settings.seed), "by time": by_time(whole)}
    splits = {name: split for name, split in both.items() if split}
    # Side by side, which keeps two cores busier than one fit on both does.
    entities = sum(whole.events[column].n_unique() for column in ("user_id", "query", "page"))
    workers = min(threads, len(splits)) if entities * int(settings.topics) <= MAX_CELLS else 1
    each = partial(
        compare, settings=settings, threads=threads // workers, names=names, catalogue=catalogue
    )
    with threadpool_limits(threads // workers), ThreadPoolExecutor(workers) as pool:
        found = list(pool.map(each, splits.values(), splits))
    notes = {task: note for comparison in found for task, note in comparison.notes.items()}
    return SplitScores(pl.concat(comparison.metrics for comparison in found), notes)


def compare(
    split: Split,
    name: str,
    settings: LogSettings,
    threads: int,
    names: pl.DataFrame | None = None,
    catalogue: Sequence[Segment] = (),
) -> SplitScores:
    """Score every model on the tasks `query, NAME` and `page, NAME`, if they have enough pairs."""
    segments = split.train.segments()
    terms = segments["query_term"].edges if "query_term" in segments else EDGES.to_frame()
    log = Log(split.train.events, split.train.clicks)
    pages = pl.concat([EDGES.to_frame(), *(segment.edges for segment in catalogue)])["reader"]
    shown = log.shown(terms, listed_entities(pages.unique(), catalogue), Policy.of(settings))
    tasks = held_out_tasks(split, segments, shown)
    if not tasks:
        return SplitScores()
    half_life, seed = settings.half_life_days, settings.seed
    aged = split.train.segments(half_life) if half_life else segments
    aged = aged | {segment.name: segment for segment in catalogue if segment.edges.height}
    try:
        sources = [EdgeSource.of(aged[each]) for each in sorted(aged)]
        counts = train(settings, sources, Trainer.here(threads), names=names).final.counts
    except UniZError as error:  # such as that the split has left out all seeds of a topic
        return SplitScores(notes={name: f"not scored: {error}"})
    ranker, entities = users_ranker(settings, log, aged, counts, shown, threads)
    fitting = int(settings.topics), seed, threads

    metrics, notes, history = [], {}, log.history(half_life)
    for target, task in tasks.items():
        tuned = tune_lda(task.segment, *fitting)
        measured = uniz_scores(ranker, entities, history, task) | {
            "LDA (tuned)": measure(task, tuned.fit(task, *fitting)),
            "LDA (paper)": measure(task, PAPER_LDA.fit(task, *fitting)),
            ITEM_TO_ITEM: ranking_scores(task, item_to_item(task.known)),
            POPULAR: measure(task, most_popular(task)),
        }
        for label, scores in measured.items():
            metrics.append(summarise(label, [[(f"{target}, {name}", *s) for s in scores.items()]]))
        notes[f"{target}, {name}"] = (
            f"{task.held_out.nnz:,} of {split.test[target].height:,} pairs; tuned LDA has {tuned}"
        )
    return SplitScores(pl.concat(metrics), notes, tasks)


def users_ranker(
    settings: LogSettings,
    log: Log,
    segments: Mapping[str, Segment],
    counts: TopicCounts,
    shown: pl.DataFrame,
    threads: int,
) -> tuple[Ranker, Entities]:
    """Fit a ranker as a run does, but only for users' recommendations."""
    entities = Entities.of(counts)
    stacked = stacked_counts(counts)
    listed = entities.table.join(
        shown.with_columns(shown=True), on=KEY, how="left", maintain_order="left"
    )
    hidden = (listed["shown"].is_null() & (listed["entity_type"] != "user")).to_numpy()
    training = LogGraph(settings, log, segments, entities, stacked, hidden).training(
        users_only=True
    )
    return fit_ranker(*training, settings.seed, threads)[0], entities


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


def uniz_scores(
    ranker: Ranker, entities: Entities, history: pl.DataFrame, task: Task
) -> dict[str, dict[str, float]]:
    """Score the lists that the ranker serves, and a model that has only its topics."""
    target, asked = task.segment.writer_type, np.concatenate(task.blocks())
    given, items = (
        given_users(ranker, entities, history, task.users),
        entities.find([target], task.items),
    )
    columns = np.full(ranker.graph.size + 1, -1)  # of the task, by position; the last is for none
    columns[items] = np.arange(len(items))
    lists, chances = np.full((given.height, CANDIDATES), -1), np.zeros((given.height, CANDIDATES))
    for block in blocks(len(asked)):
        best, scores = ranker.lists(Question("recommend", "user", target), given.take(asked[block]))
        cells = asked[block], slice(best.shape[1])
        lists[cells], chances[cells] = columns[best], scores

    assert ranker.topics is not None
    base, theta = ranker.topic_shares, np.zeros((given.height, len(ranker.topic_shares)))
    theta[asked] = given_topics(ranker.topics, base, given.take(asked))
    phi = shares(shares(ranker.topics[items] + base, 1) * popularity(task)[:, None], 0)
    topics = by_topics(theta, phi)

    def served(users: np.typing.NDArray[np.intp]) -> Doubles:
        """The candidates' scores are probabilities. The topics share out what they leave."""
        scores, (rows, ranks) = topics(users), np.nonzero(lists[users] >= 0)
        scores *= np.maximum(1 - chances[users].sum(axis=1, keepdims=True), LEAST_REST)
        scores[rows, lists[users][rows, ranks]] += chances[users][rows, ranks]
        return scores

    own = {"perplexity": perplexity(task, served)} | scores_of_lists(task, to_depth(lists[asked]))
    return {UNIZ: own, "UniZ topics": measure(task, topics)}
