"""The tables of a topic space, as every kind of section publishes them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import polars as pl

from uniz_pipeline.errors import UniZError
from uniz_pipeline.findings import Finding
from uniz_pipeline.graphs.evaluation.metrics import METRICS, dated
from uniz_pipeline.graphs.evaluation.quality import has_structure
from uniz_pipeline.graphs.models import load_counts
from uniz_pipeline.graphs.segments import edge_sources
from uniz_pipeline.project.graph_settings import Section
from uniz_pipeline.store.versions import Content, Stored
from uniz_pipeline.tables.rejects import REJECTS
from uniz_pipeline.topics.edge_source import EdgeSource
from uniz_pipeline.topics.segment import KEY, FinalCounts, Segment
from uniz_pipeline.topics.topic_space import build_space, named_tables

SPACE_TABLES = ("entity_topics", "topics", "topic_tree", "topic_sources", "edges", "ranker_weights")
PREDICTS = "topics_predict"
MAX_DRIFT = 0.5  # of a topic, for its name to be trusted


def space_content(
    model: Stored,
    segments: Sequence[Stored],
    names: pl.DataFrame,
    texts: pl.DataFrame | None = None,
    shown: pl.DataFrame | None = None,
    shelter: Callable[[FinalCounts, list[Segment]], tuple[FinalCounts, list[Segment]]]
    | None = None,
) -> tuple[Content, Finding]:
    """Build the topic space of a model, and check that its topics predict anything.

    `texts` and `shown` are those of `build_space`. A log's `shelter` takes out of the counts and
    the segments what is not to be published.
    """
    final, report = load_counts(model), model.info["report"]
    if not any(len(of_type.ids) for of_type in final.counts.values()):
        raise UniZError("Every segment is empty.")
    sources = counted = edge_sources(segments)
    if shelter:
        final, public = shelter(final, [each.load() for each in sources])
        counted = list(map(EdgeSource.of, public))
    space = build_space(final, counted, names, texts, shown)
    predicts = _check_signal(sources, report["predicts"])
    # So that these views are there even while no asset has rows for them.
    empty = {"metrics": dated(METRICS.to_frame()), "rejects": REJECTS.to_frame()}
    links = {f"edges_{each.info['name']}": each.path("edges") for each in segments}
    info = space.info | report | {"predicts": predicts.passed}
    return Content(space.tables | empty, space.arrays, info, links), predicts


def named(space: Content, settings: Section) -> tuple[Content, Finding]:
    """Put the user's names in place of the topics' labels, and check that each still names one."""
    names, topics = settings.given_labels, space.info["topics"]
    drifts = dict(enumerate(space.info.get("drift", ())))
    unknown = [str(topic) for topic in sorted(names) if topic >= topics]
    moved = [str(n) for n in sorted(settings.topic_names) if (drifts.get(n) or 0) > MAX_DRIFT]
    faults = [f"Numbers in `topic_names` beyond them: {', '.join(unknown)}."] * bool(unknown)
    faults += [
        f"Named topics that have changed much since the last model: {', '.join(moved)}."
    ] * bool(moved)
    message = " ".join([f"There are {topics} topics.", *faults])
    tables = space.tables | named_tables(space.tables, names, topics)
    info = space.info | {"topic_names": sorted(names.items())}
    return replace(space, tables=tables, info=info), Finding("names_apply", not faults, message)


def publish(content: Content, ranker: Stored, tables: Iterable[str] = ()) -> Content:
    """Add its ranker to a topic space, and give its tables and these others their public names."""
    views = {name: name for name in (*SPACE_TABLES, "metrics", "rejects", *tables)}
    edges = {f"edges_{name}": "edges" for name in content.info["segments"]}
    served = {
        n: file for n, file in ranker.files().items() if n in views or n in ranker.entry.arrays
    }
    info = content.info | ranker.info
    return replace(content, info=info, links=content.links | served, views=views | edges)


def _check_signal(segments: Sequence[EdgeSource], beats_popularity: bool) -> Finding:
    """Check that the graph has a structure, and, if it is known, that topics beat popularity."""
    if not has_structure(segments):
        why = "hardly any edge joins two entities that both have another"
    elif not beats_popularity:
        why = "on held-out edges they do no better than popularity"
    else:
        return Finding(PREDICTS, True, "The edges have a structure for the topics to find.")
    message = f"The topics predict nothing: {why}. So their similarities mean nothing either."
    return Finding(PREDICTS, False, f"{message} Check the columns, or add edges.")


def check_dangling(ids: pl.DataFrame, known: pl.DataFrame, where: str) -> Finding:
    """Report the entities among `ids` that are not `known`."""
    dangling = ids.join(known, on=KEY, how="anti").group_by("entity_type")
    groups = dangling.agg(pl.len(), pl.col("entity_id").min()).sort("entity_type")
    listed = "; ".join(f"{n:,} of type {t}, such as {first}" for t, n, first in groups.iter_rows())
    message = f"Dangling ids, {where}: {listed}." if listed else "No id dangles."
    return Finding("no_dangling_ids", not listed, message)
