"""The training recipe: the number of topics, the ordered pass, and refinement.

The assets of graphs, logs and libraries, the estimator and a log's evaluation all train here.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import takewhile

import polars as pl

from uniz_pipeline.project.graph_settings import Section
from uniz_pipeline.topics.incorporate import Sampler, SegmentModel, final_counts
from uniz_pipeline.topics.ordered_pass import ordered_pass
from uniz_pipeline.topics.refine.number_of_topics import NumberOfTopics, choose_topic_count
from uniz_pipeline.topics.refine.refine import Refined, refine
from uniz_pipeline.topics.seeds import find_seeds
from uniz_pipeline.topics.segment import Segment, topic_count


@dataclass(frozen=True)
class TrainedModel:
    refined: Refined  # without refinement, it has only the final counts of the ordered pass
    order: list[str]
    unknown_seeds: list[str]


def count_topics(
    settings: Section,
    segments: Mapping[str, Segment],
    threads: int,
    progress: Callable[[str], None] = lambda _: None,
) -> NumberOfTopics:
    """Return the number of topics that the user gave, or else the one that the data supports."""
    if settings.fixed_topics:
        return NumberOfTopics(settings.fixed_topics, [], "it is given")
    least = max(len(settings.seeded_topics), 2)
    return choose_topic_count(
        _by_name(segments), least=least, seed=settings.seed, threads=threads, say=progress
    )


def train(
    settings: Section,
    segments: Mapping[str, Segment],
    threads: int,
    *,
    names: pl.DataFrame | None = None,
    fitted: Mapping[str, SegmentModel] | None = None,
    sampler: Callable[[int], Sampler | None] = lambda edges: None,
    progress: Callable[[str], None] = lambda _: None,
) -> TrainedModel:
    """Train on all segments. Seeds may refer to entities by their `names`.

    `fitted` has the models of an ordered pass that was run beforehand. They are used for as far
    as its order is the one that these segments have, so they never change the result.
    """
    places, fitted = settings.ordered_segments(segments), fitted or {}
    pairs = zip(places, fitted, strict=False)
    usable = {name: fitted[name] for _, name in takewhile(lambda p: p[0].name == p[1], pairs)}
    topics = next((topic_count(model.counts) for model in fitted.values()), None)
    seeds, unknown = find_seeds(settings.seeded_topics, _by_name(segments), names)
    models = ordered_pass(
        segments,
        places,
        settings.segment_settings,
        topics=topics or count_topics(settings, segments, threads, progress).topics,
        seed=settings.seed,
        threads=threads,
        fitted=usable,
        sampler=sampler,
        progress=progress,
    )
    if not settings.refines:
        return TrainedModel(Refined(final_counts(models)), list(models), unknown)
    refined = refine(
        _by_name(segments), models, seeds=seeds, seed=settings.seed, threads=threads, say=progress
    )
    return TrainedModel(refined, list(models), unknown)


def _by_name(segments: Mapping[str, Segment]) -> list[Segment]:
    """Sorted, since refinement's draws would otherwise depend on how the user listed them."""
    return [segments[name] for name in sorted(segments)]
