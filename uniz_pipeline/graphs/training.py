"""The training recipe: the joint model, or the paper's ordered pass where that is asked for.

The assets of graphs, logs and libraries, the estimator and a log's experiments all train here.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import takewhile

import polars as pl

from uniz_pipeline.errors import UniZError
from uniz_pipeline.project.graph_settings import Section
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.topics.edge_source import EdgeSource
from uniz_pipeline.topics.incorporate import Sampler, SegmentModel, final_counts
from uniz_pipeline.topics.joint.cluster import on_cluster
from uniz_pipeline.topics.joint.fit import JointFit, Placement, Start, fit_joint, on_this_machine
from uniz_pipeline.topics.joint.graph import JointGraph
from uniz_pipeline.topics.joint.shards import Shards
from uniz_pipeline.topics.order import MATRIX
from uniz_pipeline.topics.ordered_pass import ordered_pass
from uniz_pipeline.topics.seeds import find_seeds
from uniz_pipeline.topics.segment import FinalCounts, topic_count


@dataclass(frozen=True)
class Trainer:
    """The means to train with."""

    threads: int
    place: Placement
    sampler: Callable[[int], Sampler | None] = lambda edges: None
    progress: Callable[[str], None] = lambda _: None

    @staticmethod
    def here(threads: int) -> "Trainer":
        return Trainer(threads, on_this_machine(threads))

    @staticmethod
    def of(work: Workspace[Section]) -> "Trainer":
        """Return the means of a project, which trains on its cluster what is large enough."""
        here = on_this_machine(work.threads)

        def place(graph: JointGraph) -> AbstractContextManager[Shards]:
            workers = work.cluster_for(int(graph.heights.sum()))
            return on_cluster(workers, work.say, graph) if workers else here(graph)

        return Trainer(work.threads, place, work.sampler, work.progress)


@dataclass(frozen=True)
class TrainedModel:
    final: FinalCounts
    fit: JointFit | None = None  # none if the ordered pass's counts are final
    order: list[str] = field(default_factory=list)  # of the ordered pass, if there was one
    unknown_seeds: list[str] = field(default_factory=list)


def count_topics(settings: Section, segments: Sequence[EdgeSource], trainer: Trainer) -> JointFit:
    """Fit the joint model only to learn how many topics the ordered pass should have."""
    least = len(settings.seeded_topics)
    return fit_joint(
        segments, None, trainer.place, least=least, seed=settings.seed, say=trainer.progress
    )


def train(
    settings: Section,
    segments: Sequence[EdgeSource],
    trainer: Trainer,
    *,
    names: pl.DataFrame | None = None,
    fitted: Mapping[str, SegmentModel] | None = None,
    parent: Start | None = None,
) -> TrainedModel:
    """Train on all segments. Seeds may refer to entities by their `names`.

    `fitted` has the models of an ordered pass that was run beforehand. The joint model starts from
    its `parent` if it has one, or else from the ordered pass if there is one.
    """
    seeds, unknown = find_seeds(settings.seeded_topics, segments, names)
    models, topics, start = {}, settings.fixed_topics, parent
    if not any(each.height for each in segments):
        raise UniZError("Every segment is empty.")
    if settings.has_ordered_pass and not (parent and settings.refines):
        models = _ordered_models(settings, segments, trainer, fitted or {})
        final = final_counts(models)
        if not settings.refines:
            return TrainedModel(final, order=list(models))
        # The ordered pass knows nothing of seeds.
        topics, start = topic_count(final.counts), None if seeds else Start(final.counts)
    fit = fit_joint(
        segments,
        topics,
        trainer.place,
        seed=settings.seed,
        seeds=seeds,
        matrix=models[MATRIX].counts if MATRIX in models else None,
        start=start,
        say=trainer.progress,
    )
    return TrainedModel(fit.final, fit, list(models), unknown)


def _ordered_models(
    settings: Section,
    sources: Sequence[EdgeSource],
    trainer: Trainer,
    fitted: Mapping[str, SegmentModel],
) -> dict[str, SegmentModel]:
    """Run the ordered pass.

    The `fitted` models are used for as far as their order is the one that these segments have, so
    they never change the result.
    """
    segments = {each.name: each.load() for each in sources}
    places = settings.ordered_segments(segments)
    pairs = zip(places, fitted, strict=False)
    usable = {name: fitted[name] for _, name in takewhile(lambda p: p[0].name == p[1], pairs)}
    topics = next((topic_count(model.counts) for model in fitted.values()), settings.fixed_topics)
    return ordered_pass(
        segments,
        places,
        settings.segment_settings,
        topics=topics or count_topics(settings, sources, trainer).topics,
        seed=settings.seed,
        threads=trainer.threads,
        fitted=usable,
        sampler=trainer.sampler,
        progress=trainer.progress,
    )
