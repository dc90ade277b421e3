"""Training a ranker: its weights on a graph without some edges, and the rest on the whole graph."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from uniz_pipeline.ranking.embedding import embed
from uniz_pipeline.ranking.evaluation import ModelScore, measure
from uniz_pipeline.ranking.graph import Relation, build_graph
from uniz_pipeline.ranking.lessons import Lesson, Split
from uniz_pipeline.ranking.question import Given, Question
from uniz_pipeline.ranking.ranker import Ranker, Weights
from uniz_pipeline.ranking.rows import Floats, Ints, Mask
from uniz_pipeline.ranking.signals import Signal, coverage_name, walks_to
from uniz_pipeline.ranking.weights import Examples, fit_weights

BLOCK = 256  # askers at a time
TESTED_PART, MIN_TESTED = 5, 20  # one in five askers measures the ranker, if that is enough


@dataclass(frozen=True)
class Training:
    """All that a ranker is made from."""

    relations: Sequence[Relation]
    hidden: Mask  # for every position of the relations
    spans: Mapping[str, Any]
    topics: Floats
    aliases: Mapping[str, str] = field(default_factory=dict)
    recent: Floats | None = None

    def unfitted(self) -> Ranker:
        """Return a ranker with fixed weights that only walks."""
        graph = build_graph(self.relations, len(self.hidden), self.aliases)
        return Ranker(graph, self.hidden, self.spans, self.topics, None, self.recent)

    def embedded(self, seed: int, pool: Executor) -> Ranker:
        embedding = embed(self.relations, len(self.hidden), seed, pool)
        return replace(self.unfitted(), embedding=embedding)

    def without(self, split: Split) -> "Training":
        """Return the training data as it would be if the held-out edges had never been there."""
        topics = _topics_without(self.topics, self.relations, split.held)
        return replace(self, relations=split.rest, topics=topics, recent=split.recent)


@contextmanager
def thread_pool(threads: int) -> Iterator[Executor]:
    """Yield threads, each with one of BLAS, so that results do not depend on their number."""
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        yield pool


def blocks(askers: int) -> list[Ints]:
    return [np.arange(start, min(start + BLOCK, askers)) for start in range(0, askers, BLOCK)]


def fit_ranker(
    training: Training,
    splits: Sequence[Split],
    seed: int,
    threads: int,
    wanted: Callable[[Signal], bool] = lambda _: True,
) -> tuple[Ranker, list[ModelScore]]:
    """Return a ranker of the `wanted` signals, and its scores on askers that no weight has seen."""
    with thread_pool(threads) as pool:
        weights, scores = _fit_weights(training, splits, seed, pool, wanted)
        return replace(training.embedded(seed, pool), weights=weights), scores


def _fit_weights(
    training: Training,
    splits: Sequence[Split],
    seed: int,
    pool: Executor,
    wanted: Callable[[Signal], bool],
) -> tuple[dict[str, Weights], list[ModelScore]]:
    examples: dict[Question, list[Future[Examples]]] = defaultdict(list)
    least: dict[Question, Weights] = {}
    tests: list[tuple[Ranker, Lesson]] = []
    for split in splits:
        trial = training.without(split).embedded(seed, pool)
        for lesson in split.lessons(trial):
            tested = lesson.given.height // TESTED_PART if lesson.scored else 0
            tested *= tested >= MIN_TESTED
            tests += [(trial, lesson.take(np.arange(tested)))] if tested else []
            for question in lesson.truths:
                least[question] = _least_weights(trial, question, lesson.given)
                for askers in blocks(lesson.given.height - tested):
                    block = lesson.take(askers + tested)
                    examples[question].append(
                        pool.submit(_examples, trial, question, block, wanted)
                    )
    fits = pool.map(fit_weights, ([each.result() for each in of] for of in examples.values()))
    weights: dict[str, Weights] = {
        str(question): {**least[question], **fitted}
        for question, fitted in zip(examples, fits, strict=True)
        if fitted
    }
    scores = [pool.submit(measure, replace(trial, weights=weights), test) for trial, test in tests]
    return weights, [score for of_test in scores for score in of_test.result()]


def _examples(
    trial: Ranker, question: Question, lesson: Lesson, wanted: Callable[[Signal], bool]
) -> Examples:
    found, truth = trial.candidates(question, lesson.given, wanted=wanted), lesson.truths[question]
    signals = {signal: values for signal, values in found.signals.items() if wanted(signal)}
    return Examples(signals, found.positions >= 0, truth.by_sum().at(found.positions))


def _least_weights(ranker: Ranker, question: Question, given: Given) -> Weights:
    """Return the weights of what must count even if held-out edges say nothing about it.

    Typed words find a new page that has them. An entity's own edges come first among another
    type: an author's papers are the nearest to that author.
    """
    walks = walks_to(ranker.graph, given, question.target)
    if question.form == "query":
        words = [
            w for w in walks if w.group == "typed term" and len(w.hops) == 1 and w.hops[0].text
        ]
        return {str(coverage_name(w.group)): 2.0 for w in words} | {
            str(w.signals[1]): 0.2 for w in words
        }
    if question.form != "similar":
        return {}
    weight = 0.5 if question.source == question.target else 5.0
    direct = (w for w in walks if not w.hops and ranker.graph.hops[w.group].counted != "none")
    return {str(signal): weight for walk in direct for signal in walk.signals}


def _topics_without(
    counts: Floats, relations: Sequence[Relation], held: Sequence[Relation]
) -> Floats:
    """Take out of the topic counts what held-out edges put in, which would give them away."""
    size = len(counts)
    ends = [end for r in relations if r.counted != "none" for end in (r.readers, r.writers)]
    degrees = np.maximum(sum(np.bincount(end, minlength=size) for end in ends), 1)
    an_edge, base = counts.sum(axis=1) / degrees, counts.sum(axis=0) + 1e-9
    left = counts.copy()
    for relation in (relation for relation in held if relation.counted != "none"):
        for some in np.array_split(
            np.arange(len(relation.readers)), len(relation.readers) // 50_000 + 1
        ):
            readers, writers = relation.readers[some], relation.writers[some]
            topics = (counts[readers] + 1e-3) * (counts[writers] + 1e-3) / base
            topics /= topics.sum(axis=1, keepdims=True)
            for end in (readers, writers):
                np.subtract.at(left, end, (an_edge[end, None] * topics).astype(np.float32))
    return np.maximum(left, 0)
