"""A log's window, which is the rows that train its model, and the items that may be shown."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.findings import Finding
from uniz_pipeline.graphs.inputs import InputFiles, names_input
from uniz_pipeline.graphs.segments import load_segment
from uniz_pipeline.logs.actions import ACTIONS, action_weights, weighed
from uniz_pipeline.logs.catalogue import check_catalogue, listed_entities
from uniz_pipeline.logs.days import first_day, newest_day
from uniz_pipeline.logs.log_segments import ROWS, Log
from uniz_pipeline.logs.parsed_file import ParsedFile
from uniz_pipeline.logs.privacy import HASHED, LISTED, Policy, click_evidence, hashed_counts
from uniz_pipeline.logs.readers import normalise_pages
from uniz_pipeline.logs.robots import ROBOTS, find_robots
from uniz_pipeline.project.log_settings import LogSettings, Robots
from uniz_pipeline.project.values import TableSource
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.store.erased import Erased
from uniz_pipeline.store.versions import Content, Stored, scan
from uniz_pipeline.topics.segment import EDGES

KINDS = ("events", "clicks")


class RawDays:
    """The days of a log's `raw_events` and `raw_clicks`, of which it may lack one."""

    def __init__(self, raw: Iterable[Stored]) -> None:
        self.stored = {each.name.removeprefix("raw_"): each for each in raw}
        # By kind, then by day: the `version` of its table, and its number of `rows`.
        self.days = {kind: each.info["days"] for kind, each in self.stored.items()}

    def path(self, kind: str, day: str) -> Path:
        return self.stored[kind].path(f"day_{day}")

    def rows(self, kind: str, first: str = "") -> sql.Rows:
        days = (day for day in self.days.get(kind, ()) if day >= first)
        return [self.path(kind, day) for day in days] or ROWS.to_frame()


def page_names(source: TableSource) -> InputFiles:
    return names_input({"page": source}, {"page_names": True}, normalise_pages)


def load_log(window: Stored) -> Log:
    return Log([window.path("events")], [window.path("clicks")])


def cut_window(work: Workspace[LogSettings], raw: RawDays) -> tuple[Content, list[Finding]]:
    """Write the weighed rows of the last `window_days`, without robots and blocked items."""
    log = work.settings
    newest = max(filter(None, (newest_day(raw.rows(kind)) for kind in KINDS)), default=None)
    first = first_day(newest, log.window_days) if newest else ""
    source = {kind: raw.rows(kind, first) for kind in KINDS}
    actions = ACTIONS.to_frame()
    if log.events and log.events.has("action"):
        actions = action_weights(raw.rows("events"), log.actions)
        source["events"] = weighed(source["events"], actions, work.scratch / "weighed.parquet")
    robots = find_robots(source["events"], log.robots) if log.robots.enabled else ROBOTS.to_frame()
    links, rows = {kind: work.scratch / f"{kind}.parquet" for kind in KINDS}, {}
    for kind, path in links.items():
        tables = {"log": source[kind], "robots": robots}
        rows[kind] = sql.write(path, sql.source("log_window"), tables, **Policy.of(log).blocked)
    if robots.height:
        work.say(f"{robots.height:,} robots are left out of training")
    if learnt := actions.filter(source="learnt").height:
        work.say(f"{learnt} actions are weighed by their rarity; see the table `actions`")
    empty = not any(rows.values())
    message = "The log is empty: it has no rows to learn from." if empty else "The window has rows."
    if empty and log.retention_days:
        message += " `retention_days` counts back from today."
    info = {"first": first, "newest_day": str(newest or ""), **rows}
    found = {"robots": robots, "actions": actions}
    return Content(found, info=info, links=links, views={name: name for name in found}), [
        Finding("not_empty", not empty, message, blocks=empty),
        _check_robots(robots, rows["events"], log.robots),
    ]


def _check_robots(robots: pl.DataFrame, kept: int, rule: Robots) -> Finding:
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
    return Finding("few_robots", share <= rule.max_share, message, blocks=share > rule.max_share)


def shown_items(
    work: Workspace[LogSettings],
    raw: RawDays,
    window: Stored,
    terms: Iterable[Stored],
    catalogue: Sequence[Stored],
) -> tuple[Content, list[Finding]]:
    """Apply the privacy floor.

    `terms` is the segment `query_term`, if the log has queries. `catalogue` is the catalogue and
    then its segments, if it has one.
    """
    log, known = load_log(window), HASHED.to_frame()
    salt = Erased.read(work.root, work.section).salt
    if raw.days.keys() == set(KINDS):
        files = ParsedFile.all_of(raw.stored["events"]).values()
        gone = [file.tables["gone"] for file in files if file.ingested and "gone" in file.tables]
        left_out = (scan(path).collect() for path in gone)
        known = pl.concat([hashed_counts(raw.rows("events"), salt), *left_out])
    clicked = click_evidence(log.clicks, known, salt)
    query_term = [each.path("edges") for each in terms] or EDGES.to_frame()
    listed, findings = LISTED.to_frame(), []
    if catalogue:
        pages = catalogue[0].table("rows")["page"]
        listed = listed_entities(pages, map(load_segment, catalogue[1:]))
        query = (
            "FROM (SELECT page FROM events UNION SELECT page FROM clicks) WHERE page IS NOT NULL"
        )
        findings.append(check_catalogue(pages, sql.query(query, vars(log))["page"]))
    shown = Policy.of(work.settings).shown(log.events, clicked, query_term, listed)
    info = {"privacy": work.settings.privacy_as_written}
    return Content({"shown": shown, "clicked": clicked, "listed": listed}, info=info), findings


def user_histories(work: Workspace[LogSettings], raw: RawDays, window: Stored) -> Content:
    """Return every user's queries and pages, over the whole log and not only its window."""
    events = weighed(raw.rows("events"), window.table("actions"), work.scratch / "weighed.parquet")
    rows = Log(events).history(work.settings.half_life_days)
    return Content({"history": rows})
