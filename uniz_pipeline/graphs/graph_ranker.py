"""A graph's ranker, and how any ranker is stored."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from uniz_pipeline.graphs.evaluation.metrics import METRICS, summarise
from uniz_pipeline.ranking.evaluation import ModelScore
from uniz_pipeline.ranking.fit import Training
from uniz_pipeline.ranking.graph import Relation
from uniz_pipeline.ranking.lessons import Split, random_split
from uniz_pipeline.ranking.ranker import Ranker
from uniz_pipeline.ranking.relations import Entities
from uniz_pipeline.store.versions import Content, Stored
from uniz_pipeline.topics.segment import Segment, TopicCounts, spans, stacked_counts

WEIGHTS = pl.Schema({"question": pl.String, "signal": pl.String, "weight": pl.Float64})


def graph_training(
    counts: TopicCounts, segments: Iterable[Segment], seed: int
) -> tuple[Training, list[Split]]:
    """Return what `fit_ranker` needs for a graph."""
    entities = Entities.of(counts)
    relations = [entities.relation(segment) for segment in segments]
    return public_training(counts, relations), [random_split(relations, seed)]


def public_training(counts: TopicCounts, relations: Sequence[Relation]) -> Training:
    """Return the training data of a topic space in which nothing is private."""
    stacked = stacked_counts(counts)
    return Training(relations, np.zeros(len(stacked), bool), spans(counts), stacked)


def ranker_content(ranker: Ranker, scores: Sequence[ModelScore]) -> Content:
    """Return a ranker's arrays, its weights as a table for people, and its scores."""
    arrays, info = ranker.stored()
    rows = [
        (question, signal, weight)
        for question, blend in ranker.blends.items()
        for signal, weight in blend.weights.items()
    ]
    table = pl.DataFrame(rows, WEIGHTS, orient="row")
    return Content({"ranker_weights": table}, arrays, info | {"ranker_scores": scores})


def ranker_metrics(space: Stored) -> pl.DataFrame:
    """Return the scores of a topic space's ranker and of its baselines, as metrics."""
    runs = defaultdict(list)  # a log may have been scored in several periods
    for model, *score in space.info.get("ranker_scores", ()):
        runs[model].append([tuple(score)])
    each = (summarise(model, of_model) for model, of_model in runs.items())
    return pl.concat([METRICS.to_frame(), *each])
