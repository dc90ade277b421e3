"""What a log publishes beside its topic space: every user's recommendations, and the trends."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from uniz_pipeline import code_versions as code
from uniz_pipeline.findings import ACCEPT, Finding
from uniz_pipeline.graphs.graph_ranker import ranker_content
from uniz_pipeline.graphs.publishing import named, publish
from uniz_pipeline.graphs.segments import edge_sources, load_segments
from uniz_pipeline.logs.log_ranker import LogGraph
from uniz_pipeline.logs.log_relations import FROM_EVENTS
from uniz_pipeline.logs.trends import daily_shares, trending
from uniz_pipeline.logs.user_lists import recommend_to_all
from uniz_pipeline.logs.window import load_log
from uniz_pipeline.project.log_settings import LogSettings
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.ranking.fit import fit_ranker
from uniz_pipeline.ranking.ranker import CANDIDATES, stored_blends
from uniz_pipeline.ranking.relations import Entities
from uniz_pipeline.store.digests import fingerprint
from uniz_pipeline.store.manifest import SPACE
from uniz_pipeline.store.warehouse import Content, Stored, scan
from uniz_pipeline.topics.segment import KEY
from uniz_pipeline.topics.topic_space import LABELLED

LOG_TABLES = ("recommendations", "topic_trends", "trending")


def rank_for_all(
    work: Workspace[LogSettings],
    last: Stored | None,
    vectors: Stored,
    history: Stored,
    window: Stored,
    segments: Sequence[Stored],
) -> Content:
    """Fit the ranker, and rank for every user. After a nightly update, it keeps its weights."""
    settings, k = work.settings, work.settings.recommendations
    # The weights are fitted on held-out events, of which one night brings few that are new.
    fitted_on = fingerprint(
        [code.RANKER, vectors.info["fit"], vectors.info["privacy"], settings.seed]
    )
    if not (last and last.info.get("fitted_on") == fitted_on):
        last = None
    graph = log_graph(settings, vectors, window, segments)
    entities, (training, splits) = graph.entities, graph.training(held_out=last is None)
    del graph  # a large click log would otherwise stay in memory beside its relations
    ranker, scores = fit_ranker(training, splits, settings.seed, work.threads)
    del training, splits
    if last:
        ranker, scores = (
            replace(ranker, blends=stored_blends(last.info)),
            last.info["ranker_scores"],
        )
    workers = work.cluster_for(sum(each.height for each in edge_sources(segments)))
    table = recommend_to_all(
        ranker, entities, history.table("history"), k, work.threads, workers, work.progress
    )
    content = ranker_content(ranker, scores)
    content.info["depth"] = max(k, CANDIDATES)  # so that an answer starts as the stored list does
    content.info["fitted_on"] = fitted_on
    content.origin = fingerprint(content.info["ranker"]["blends"])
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


def published_log(
    settings: LogSettings, vectors: Stored, history: Stored, ranker: Stored, window: Stored
) -> tuple[Content, Finding]:
    """Gather a log's results, with its trends, into the one version that readers see."""
    log = load_log(window)
    rows = log.events if window.info["events"] else log.clicks
    shares = daily_shares(rows, [vectors.path("entity_topics")], vectors.array("counts"))
    drift = pl.Series("drift", vectors.info["drift"], pl.Float64)
    space, apply = named(
        Content({name: vectors.table(name) for name in LABELLED}, info=vectors.info), settings
    )
    labels = space.tables["topics"].select("topic", "label").unique()
    topics = drift.to_frame().with_row_index("topic").cast({"topic": pl.Int32})
    topics = topics.join(labels, on="topic", how="left").select("topic", "label", "drift")
    files = {name: file for name, file in vectors.files().items() if name not in LABELLED}
    content = Content(
        {"trending": trending(shares, topics), "topic_trends": shares} | space.tables,
        info=space.info,
        links=files | history.files(),
    )
    return publish(content, ranker, LOG_TABLES), apply
