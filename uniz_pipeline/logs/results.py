"""What a log publishes beside its topic space: recommendations, neighbours and trends."""

import polars as pl

from uniz_pipeline.findings import ACCEPT, Finding
from uniz_pipeline.graphs.publishing import named, publish
from uniz_pipeline.logs.trends import daily_shares, trending
from uniz_pipeline.logs.window import RawDays, load_log
from uniz_pipeline.project.log_settings import LogSettings
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.store.manifest import SPACE
from uniz_pipeline.store.versions import Content, Stored
from uniz_pipeline.topics.topic_space import LABELLED

LOG_TABLES = ("recommendations", "neighbours", "topic_trends", "trending")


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
    settings: LogSettings,
    vectors: Stored,
    history: Stored,
    ranker: Stored,
    neighbours: Stored,
    window: Stored,
    raw: RawDays,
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
    # How far its lists have seen the log, for their scores and for `retention_days`.
    first_day = min((day for days in raw.days.values() for day in days), default="")
    seen = {"first_day": first_day, "newest_day": window.info["newest_day"]}
    content = Content(
        {"trending": trending(shares, topics), "topic_trends": shares} | space.tables,
        info=space.info | seen | {"list_length": settings.recommendations},
        links=files | history.files() | neighbours.files(),
    )
    return publish(content, ranker, LOG_TABLES), apply
