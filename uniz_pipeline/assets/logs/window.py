"""The rows that train a log's model, and what follows from the rows alone."""

from functools import partial

import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.assets.logs.ingest import INGEST, day_files
from uniz_pipeline.assets.segments import NOT_EMPTY, segment_result
from uniz_pipeline.assets.step import Check, Context, Result, Step
from uniz_pipeline.logs.days import first_day, newest_day
from uniz_pipeline.logs.log_segments import TYPES, Log
from uniz_pipeline.logs.privacy import HASHED, Policy, click_evidence, hashed_counts
from uniz_pipeline.logs.robots import ROBOTS, find_robots
from uniz_pipeline.project.log_settings import LogSettings, Privacy, Robots
from uniz_pipeline.store.erased import Erased
from uniz_pipeline.topics.segment import EDGES

WINDOW = "window"
FEW_ROBOTS = "few_robots"


def row_steps(section: str, settings: LogSettings) -> list[Step]:
    step, terms = partial(Step, section), "query_term" in settings.segments
    segments = [
        step(
            f"segment_{name}",
            "The edges from {} (reader) to {} (writer), one row a pair.".format(*TYPES[name]),
            partial(_segment, name, settings.half_life_days),
            settings=settings.half_life_days,
            inputs=[WINDOW],
            views={"edges": f"segment_{name}"},
            checks=NOT_EMPTY,
        )
        for name in settings.segments
    ]
    return [
        step(
            WINDOW,
            "The rows that train the model: those of the window, less robots and the blocklist.",
            partial(_window, settings),
            settings=settings.model_dump(include={"window_days", "blocklist", "robots"}),
            inputs=[INGEST],
            views={"robots": "robots"},
            checks={
                "not_empty": "The window has rows.",
                FEW_ROBOTS: "The rows of robots are at most the share that `robots` allows.",
            },
        ),
        *segments,
        step(
            "shown",
            "The queries, terms and pages that enough people produced for them to be shown.",
            partial(_shown, settings),
            settings=settings.privacy_as_written,
            inputs=[INGEST, WINDOW, *(["segment_query_term"] if terms else ())],
        ),
        step(
            "history",
            "Every user's queries and pages, over the whole log.",
            partial(_history, settings.half_life_days),
            settings=settings.half_life_days,
            inputs=[INGEST],
        ),
    ]


def load_log(context: Context) -> Log:
    window = context.inputs[WINDOW]
    return Log([window.path("events")], [window.path("clicks")])


def _window(settings: LogSettings, context: Context) -> Result:
    ingest, kinds = context.inputs[INGEST], ("events", "clicks")
    ends = (newest_day(day_files(ingest, kind)) for kind in kinds)
    newest = max(filter(None, ends), default=None)
    first = first_day(newest, settings.window_days) if newest else ""
    robots, rule = ROBOTS.to_frame(), settings.robots
    if rule.enabled:
        robots = find_robots(day_files(ingest, "events", first), rule)
    links, rows = {kind: context.scratch / f"{kind}.parquet" for kind in kinds}, {}
    for kind, path in links.items():
        tables = {"log": day_files(ingest, kind, first), "robots": robots}
        rows[kind] = sql.write(
            path, sql.source("log_window"), tables, **Policy.of(settings).blocked
        )
    if robots.height:
        context.say(f"{robots.height:,} robots are left out of training")
    empty = not any(rows.values())
    message = "The log is empty: it has no rows to learn from." if empty else "The window has rows."
    if empty and settings.retention_days:
        message += " `retention_days` counts back from today."
    return Result(
        {"robots": robots},
        links=links,
        info={"first": first, **rows},
        metadata=rows
        | {"robots": robots.height, "newest_day": str(newest or "")}
        | {"dagster/row_count": sum(rows.values())},
        checks=[
            Check("not_empty", not empty, message, broken=empty),
            _robots_check(robots, rows["events"], rule),
        ],
    )


def _robots_check(robots: pl.DataFrame, kept: int, rule: Robots) -> Check:
    dropped = int(robots["events"].sum())
    share = dropped / max(dropped + kept, 1)
    message = f"{robots.height:,} users are taken for robots, with {share:.0%} of the rows."
    if share > rule.max_share:
        reasons = ", ".join(
            f"{why} ({n:,})" for why, n in sorted(robots["why"].value_counts().rows())
        )
        message += (
            f" They are judged by {reasons}. If they are robots, set `robots: {{max_share: 1}}`. "
            "If they are people, raise `daily_rows` there, or set `robots: false`."
        )
    return Check(FEW_ROBOTS, share <= rule.max_share, message, broken=share > rule.max_share)


def _segment(name: str, half_life: float | None, context: Context) -> Result:
    return segment_result(load_log(context).segment(name, half_life), optional=True)


def _shown(privacy: Privacy, context: Context) -> Result:
    ingest, terms = context.inputs[INGEST], context.inputs.get("segment_query_term")
    log, known = load_log(context), HASHED.to_frame()
    salt = Erased.read(context.root, ingest.entry.section).salt
    if "clicks" in ingest.info["days"]:
        gone = [ingest.table(table) for table in ingest.entry.tables if table.startswith("gone_")]
        known = pl.concat([hashed_counts(day_files(ingest, "events"), salt), *gone])
    clicked = click_evidence(log.clicks, known, salt)
    query_term: sql.Rows = [terms.path("edges")] if terms else EDGES.to_frame()
    shown = Policy.of(privacy).shown(log.events, clicked, query_term)
    return Result(
        {"shown": shown, "clicked": clicked}, info={"privacy": privacy.privacy_as_written}
    )


def _history(half_life: float | None, context: Context) -> Result:
    history = Log(day_files(context.inputs[INGEST], "events")).history(half_life)
    return Result(
        {"history": history, "users": history.select(pl.col("user_id").unique(maintain_order=True))}
    )
