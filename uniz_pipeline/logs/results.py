"""What a log publishes beside its topic space: every user's recommendations, and the trends."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from uniz_pipeline.findings import ACCEPT, Finding
from uniz_pipeline.graphs.graph_ranker import ranker_content
from uniz_pipeline.graphs.publishing import publish
from uniz_pipeline.graphs.segments import load_segments
from uniz_pipeline.logs.log_ranker import LogGraph, recommend_to_all
from uniz_pipeline.logs.log_relations import FROM_EVENTS
from uniz_pipeline.logs.trends import daily_shares, trending
from uniz_pipeline.logs.window import load_log
from uniz_pipeline.project.log_settings import LogSettings
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.ranking.fit import fit_ranker
from uniz_pipeline.ranking.ranker import CANDIDATES
from uniz_pipeline.ranking.relations import Entities
from uniz_pipeline.store.manifest import SPACE
from uniz_pipeline.store.warehouse import Content, Stored, scan
from uniz_pipeline.topics.segment import KEY

LOG_TABLES = ("recommendations", "topic_trends", "trending")


def rank_for_all(
    work: Workspace[LogSettings],
    vectors: Stored,
    history: Stored,
    window: Stored,
    segments: Sequence[Stored],
) -> Content:
    """Fit the ranker, and rank for every user."""
    settings, k = work.settings, work.settings.recommendations
    graph = log_graph(settings, vectors, window, segments)
    entities, training = graph.entities, graph.training()
    del graph  # a large click log would otherwise stay in memory beside its relations
    ranker, scores = fit_ranker(*training, settings.seed, work.threads)
    del training
    table = recommend_to_all(
        ranker, entities, history.table("history"), k, work.threads, work.progress
    )
    content = ranker_content(ranker, scores)
    content.info["depth"] = max(k, CANDIDATES)  # so that an answer starts as the stored list does
    return replace(content, tables={"recommendations": table} | content.tables)


def log_graph(
    settings: LogSettings, vectors: Stored, window: Stored, segments: Sequence[Stored]
) -> LogGraph:
    ids = scan(vectors.path("entity_topics")).select(*KEY, "position").sort("position").collect()
    others = load_segments(each for each in segments if each.info["name"] not in FROM_EVENTS)
    space = Entities(ids, vectors.info["spans"]), vectors.array("counts"), vectors.array("hidden")
    return LogGraph(settings, load_log(window), others, *space)


def check_anything_shown(work: Workspace[LogSettings], vectors: Stored) -> Finding:
    """Block a run that would withdraw all recommendations, unless a privacy setting asks for it."""
    spans, hidden = vectors.info["spans"], vectors.array("hidden")
    if any(not hidden[slice(*spans[item])].all() for item in spans.keys() & {"query", "page"}):
        return Finding("not_empty", True, "Some items pass the privacy floor.")
    message = "No query or page passes the privacy floor, so nothing can be recommended."
    last = work.warehouse.section(work.section).get(SPACE)
    is_alike = last and last.is_whole() and last.info.get("privacy") == vectors.info["privacy"]
    if last and is_alike and not work.allow_shrink and last.table("recommendations").height:
        message += f" The last results stay. Check the newest files and `window_days`, or {ACCEPT}."
        return Finding("not_empty", False, message, blocks=True)
    return Finding("not_empty", False, message)


def published_log(vectors: Stored, history: Stored, ranker: Stored, window: Stored) -> Content:
    """Gather a log's results, with its trends, into the one version that readers see."""
    log = load_log(window)
    rows = log.events if window.info["events"] else log.clicks
    shares = daily_shares(rows, [vectors.path("entity_topics")], vectors.array("counts"))
    drift = pl.Series("drift", vectors.info["drift"], pl.Float64)
    labels = vectors.table("topics").select("topic", "label").unique()
    topics = drift.to_frame().with_row_index("topic").cast({"topic": pl.Int32})
    topics = topics.join(labels, on="topic", how="left").select("topic", "label", "drift")
    content = Content(
        {"trending": trending(shares, topics), "topic_trends": shares},
        info=vectors.info,
        links=vectors.files() | history.files(),
    )
    return publish(content, ranker, LOG_TABLES)
