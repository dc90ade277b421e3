"""Training a ranker: its weights on a graph without some edges, and the rest on the whole graph."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from uniz_pipeline.ranking.blend import Blend, Weights
from uniz_pipeline.ranking.embedding import EarlierEmbedding, embed
from uniz_pipeline.ranking.evaluation import ModelScore, measure
from uniz_pipeline.ranking.fixed_blends import least_weights
from uniz_pipeline.ranking.graph import Relation, build_graph
from uniz_pipeline.ranking.lessons import Lesson, Split
from uniz_pipeline.ranking.nearest import nearest_items
from uniz_pipeline.ranking.question import Question
from uniz_pipeline.ranking.ranker import Ranker, Timely
from uniz_pipeline.ranking.rows import Floats, Ints, Mask
from uniz_pipeline.ranking.signals import TOPICS, Wanted
from uniz_pipeline.ranking.weights import Examples, fit_blend

UNFITTED_TOPICS = 0.1  # their weight, where the lessons cannot use them
BLOCK = 256  # askers at a time
TESTED_PART, MIN_TESTED = 5, 20  # one in five askers measures the ranker, if that is enough


@dataclass(frozen=True)
class Training:
    """All that a ranker is made from."""

    relations: Sequence[Relation]
    hidden: Mask  # for every position of the relations
    spans: Mapping[str, Any]
    topics: Floats | None
    aliases: Mapping[str, str] = field(default_factory=dict)
    timely: Timely = field(default_factory=dict)

    def unfitted(self) -> Ranker:
        """Return a ranker with fixed weights that only walks."""
        graph = build_graph(self.relations, len(self.hidden), self.aliases)
        return Ranker(graph, self.hidden, self.spans, self.topics, self.timely)

    def derived(self, seed: int, pool: Executor, start: EarlierEmbedding | None = None) -> Ranker:
        """Return a ranker with fixed weights, and with all that is derived from the graph."""
        embedding = embed(self.relations, len(self.hidden), seed, pool, start)
        ranker = self.unfitted()
        return replace(ranker, embedding=embedding, nearest=nearest_items(ranker.graph, pool))

    def without(self, split: Split) -> "Training":
        """Return the training data as it would be if the held-out edges had never been there."""
        topics = None
        if self.topics is not None and not split.is_period:
            topics = _topics_without(self.topics, self.relations, split.held)
        return replace(self, relations=split.rest, topics=topics, timely=split.timely)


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
    wanted: Wanted = lambda _: True,
) -> tuple[Ranker, list[ModelScore]]:
    """Return a ranker of the `wanted` signals, and its scores on held-out edges."""
    with thread_pool(threads) as pool:
        blends, scores = _fit_blends(training, splits, seed, pool, wanted)
        return replace(training.derived(seed, pool), blends=blends), scores


def update_ranker(
    training: Training,
    blends: Mapping[str, Blend],
    start: EarlierEmbedding,
    seed: int,
    threads: int,
) -> Ranker:
    """Return a ranker of today's edges, with an earlier one's blends, and from its embedding."""
    with thread_pool(threads) as pool:
        return replace(training.derived(seed, pool, start), blends=blends)


def _fit_blends(
    training: Training, splits: Sequence[Split], seed: int, pool: Executor, wanted: Wanted
) -> tuple[dict[str, Blend], list[ModelScore]]:
    examples: dict[Question, list[Future[dict[Question, Examples]]]] = defaultdict(list)
    least: dict[Question, Weights] = {}
    tests: list[tuple[Ranker, Lesson]] = []
    for split in splits:
        trial = training.without(split).derived(seed, pool)
        for lesson in split.lessons(trial):
            taught, tested = _taught_and_tested(lesson)
            tests += [(trial, lesson.take(tested))] if len(tested) else []
            parts = [
                pool.submit(_examples, trial, lesson.take(taught[some]), wanted)
                for some in blocks(len(taught))
            ]
            for question in lesson.truths:
                least[question] = least_weights(trial.graph, question, lesson.given)
                if split.is_period and wanted(TOPICS) and not question.wants_neighbours:
                    least[question] = {**least[question], str(TOPICS): UNFITTED_TOPICS}
                examples[question] += parts

    def fitted(question: Question) -> Blend | None:
        own = [part.result().pop(question) for part in examples[question]]
        blend = fit_blend(own, may_have_layer=not question.wants_neighbours)
        return blend and replace(blend, weights={**least[question], **blend.weights})

    found = zip(examples, pool.map(fitted, examples), strict=True)
    blends = {str(question): blend for question, blend in found if blend}
    scores = [pool.submit(measure, replace(trial, blends=blends), test) for trial, test in tests]
    return blends, [score for of_test in scores for score in of_test.result()]


def _taught_and_tested(lesson: Lesson) -> tuple[Ints, Ints]:
    """Return the askers on whom the weights are fitted, and those on whom they are scored."""
    askers = np.arange(lesson.given.height)
    if not lesson.scored or len(askers) < MIN_TESTED:
        return askers, askers[:0]
    if len(askers) < MIN_TESTED * TESTED_PART:  # none can be spared, and few weights are fitted
        return askers, askers
    return askers[askers % TESTED_PART > 0], askers[::TESTED_PART]


def _examples(trial: Ranker, lesson: Lesson, wanted: Wanted) -> dict[Question, Examples]:
    ends, examples = trial.walk(lesson.given, lesson.target, wanted), {}
    for question, truth in lesson.truths.items():
        found = trial.candidates(question, lesson.given, ends, wanted)
        signals = {signal: values for signal, values in found.signals.items() if wanted(signal)}
        shares = truth.by_sum().at(found.positions)
        examples[question] = Examples(signals, found.positions >= 0, shares)
    return examples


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
    return np.maximum(left, 0, out=left)
