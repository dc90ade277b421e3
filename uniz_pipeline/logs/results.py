"""What a log publishes beside its topic space: every user's recommendations, and the trends."""

from collections.abc import Sequence

import polars as pl

from uniz_pipeline.findings import ACCEPT, Finding
from uniz_pipeline.graphs.publishing import publish
from uniz_pipeline.graphs.segments import load_segments
from uniz_pipeline.logs.trends import daily_shares, trending
from uniz_pipeline.logs.window import load_log
from uniz_pipeline.project.log_settings import LogSettings
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.ranking.batch import recommend_all
from uniz_pipeline.ranking.fit_recommender import fit_recommender
from uniz_pipeline.ranking.walk_graph import SpaceEntities, log_graph
from uniz_pipeline.store.manifest import SPACE
from uniz_pipeline.store.warehouse import Content, Stored, scan
from uniz_pipeline.topics.segment import KEY

LOG_TABLES = ("recommendations", "topic_trends", "trending")


def recommend_to_all(
    work: Workspace[LogSettings],
    vectors: Stored,
    history: Stored,
    window: Stored,
    segments: Sequence[Stored],
) -> tuple[Content, pl.DataFrame]:
    """Fit the recommender and rank for every user. Also return the weights of its mixture."""
    ids = scan(vectors.path("entity_topics")).select(*KEY, "position").sort("position").collect()
    entities = SpaceEntities(
        ids["entity_id"], vectors.info["spans"], vectors.array("counts"), vectors.array("hidden")
    )
    graph = log_graph(entities, load_segments(segments))
    model = fit_recommender(entities, graph, load_log(window).events, work.settings.seed)
    del graph  # a large click log would otherwise stay in memory beside the table
    users, k = history.table("users")["user_id"], work.settings.recommendations
    table = recommend_all(model, history.table("history"), users, ids, k, work.progress)
    weights = [
        (target, part, round(weight, 3))
        for target, of_target in model.weights.items()
        for part, weight in of_target.items()
    ]
    content = Content({"recommendations": table}, *model.stored())
    return content, pl.DataFrame(weights, ["type", "part", "weight"], orient="row")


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


def published_log(vectors: Stored, history: Stored, recommender: Stored, window: Stored) -> Content:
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
        info=vectors.info | {"recommender": recommender.info},
        links=vectors.files() | history.files() | recommender.files(),
    )
    return publish(content, LOG_TABLES)
