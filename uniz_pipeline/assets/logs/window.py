"""From a log's files to the rows that train its model, and what follows from the rows alone."""

from collections.abc import Sequence
from datetime import date
from functools import partial
from pathlib import Path

import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.assets.logs.ledger import Ledger
from uniz_pipeline.assets.raw import FEW_REJECTS
from uniz_pipeline.assets.segments import NOT_EMPTY, segment_result
from uniz_pipeline.assets.step import Check, Context, Result, Step
from uniz_pipeline.logs.days import UNDATED, first_day
from uniz_pipeline.logs.segments import ROWS, TYPES, Log
from uniz_pipeline.logs.window import find_robots, write_window
from uniz_pipeline.project.log import LogSettings
from uniz_pipeline.store.erased import Erased
from uniz_pipeline.store.warehouse import Stored

INGEST, WINDOW = "ingest", "window"


def ledgers(section: str, settings: LogSettings) -> list[Ledger]:
    return [Ledger(section, kind, settings) for kind in settings.sources]


def row_steps(section: str, settings: LogSettings) -> list[Step]:
    raw = ledgers(section, settings)
    reading = {"events", "clicks", "timezone", "retention_days", "max_rejected"}
    step = partial(Step, section)
    steps = [
        step(
            INGEST,
            "Reads the files that are new, and rewrites each day that a new, changed or deleted "
            "file touches.",
            partial(_ingest, raw),
            settings=settings.model_dump(include=reading),
            files=[files for ledger in raw for files in ledger.files],
            state=lambda root: [Erased.read(root, section).hashes, raw[0].oldest_kept()],
            checks=FEW_REJECTS,
            daily=[ledger.name for ledger in raw],
        ),
        step(
            WINDOW,
            "The rows that train the model: those of the window, less robots and the blocklist.",
            partial(_window, settings),
            settings=settings.model_dump(include={"window_days", "blocklist"}),
            inputs=[INGEST],
            views={"robots": "robots"},
            checks={"not_empty": "The window has rows."},
        ),
    ]
    for name in settings.segments:
        steps.append(
            step(
                f"segment_{name}",
                "The edges from {} (reader) to {} (writer), one row a pair.".format(*TYPES[name]),
                partial(_segment, name),
                inputs=[WINDOW],
                views={"edges": f"segment_{name}"},
                checks=NOT_EMPTY,
            )
        )
    return [
        *steps,
        step(
            "shown",
            "The queries, terms and pages that enough people produced for them to be shown.",
            partial(_shown, settings.min_users),
            settings=settings.min_users,
            inputs=[
                INGEST,
                WINDOW,
                *(["segment_query_term"] if "query_term" in settings.segments else ()),
            ],
        ),
        step(
            "history",
            "Every user's queries and pages, over the whole log.",
            _history,
            inputs=[INGEST],
        ),
    ]


def load_log(context: Context) -> Log:
    window = context.inputs[WINDOW]
    return Log([window.path("events")], [window.path("clicks")])


def day_files(ingest: Stored, kind: str, first: str = "") -> sql.Rows:
    days: Sequence[str] = ingest.info["days"].get(kind, ())
    return [ingest.path(f"{kind}_{day}") for day in days if day >= first] or pl.DataFrame(
        schema=ROWS
    )


def _ingest(raw: Sequence[Ledger], context: Context) -> Result:
    result, summary, checks = Result(info={"days": {}}), [], []
    for ledger in raw:
        stored, written = ledger.sync(context)
        days = stored.info["days"]
        result.links |= {f"{ledger.kind}_{day}": stored.path(f"day_{day}") for day in days}
        result.links |= {t: path for t, path in stored.files().items() if t.startswith("gone_")}
        result.info["days"][ledger.kind] = {day: days[day]["version"] for day in sorted(days)}
        result.days[ledger.name] = {day: days[day]["rows"] for day in written if day != UNDATED}
        summary += [(ledger.kind, day, days[day]["rows"]) for day in sorted(days)]
        checks.append(ledger.check(stored))
        context.say(f"{ledger.kind}: {len(written):,} of {len(days):,} days written")
    result.info["erased"] = Erased.read(context.root, raw[0].section).hashes
    result.info["oldest_kept"] = raw[0].oldest_kept()
    result.tables["days"] = pl.DataFrame(
        summary, {"log": str, "day": str, "rows": int}, orient="row"
    )
    result.checks.append(max(checks, key=lambda check: (check.broken, not check.passed)))
    result.metadata["dagster/row_count"] = sum(rows for _, _, rows in summary)
    return result


def _window(settings: LogSettings, context: Context) -> Result:
    ingest = context.inputs[INGEST]
    dated = [day for days in ingest.info["days"].values() for day in days if day != UNDATED]
    newest = max(dated, default="")
    first = first_day(date.fromisoformat(newest), settings.window_days) if newest else ""
    robots = find_robots(day_files(ingest, "events", first))
    links: dict[str, Path] = {
        kind: context.scratch / f"{kind}.parquet" for kind in ("events", "clicks")
    }
    blocked = settings.blocklist
    rows = {
        kind: write_window(
            path, day_files(ingest, kind, first), robots, blocked.queries, blocked.pages
        )
        for kind, path in links.items()
    }
    if robots.height:
        context.say(f"{robots.height:,} robots are left out of training")
    empty = not any(rows.values())
    message = "The log is empty: it has no rows to learn from." if empty else "The window has rows."
    if empty and settings.retention_days:
        message += " `retention_days` counts back from today, so all that was built is dropped."
        kept = {
            ingest.entry.key,
            *(ledger.key for ledger in ledgers(ingest.entry.section, settings)),
        }
        context.warehouse.drop(lambda e: e.section == ingest.entry.section and e.key not in kept)
    return Result(
        {"robots": robots},
        links=links,
        info={"first": first, "newest": newest, **rows},
        metadata=rows
        | {"robots": robots.height, "newest_day": newest, "dagster/row_count": sum(rows.values())},
        checks=[Check("not_empty", not empty, message, broken=empty)],
    )


def _segment(name: str, context: Context) -> Result:
    return segment_result(load_log(context).segment(name), optional=True)


def _shown(floor: int, context: Context) -> Result:
    ingest, terms = context.inputs[INGEST], context.inputs.get("segment_query_term")
    known = None
    if "clicks" in ingest.info["days"]:
        gone = [ingest.table(table) for table in ingest.entry.tables if table.startswith("gone_")]
        known = pl.concat([sql.run("log_hashed", {"log": day_files(ingest, "events")}), *gone])
    none = pl.DataFrame(schema={"reader": pl.String, "writer": pl.String})
    query_term: sql.Rows = [terms.path("edges")] if terms else none
    return Result({"shown": load_log(context).shown(query_term, floor, known)})


def _history(context: Context) -> Result:
    history = sql.run("log_history", {"log": day_files(context.inputs[INGEST], "events")})
    return Result(
        {"history": history, "users": history.select(pl.col("user_id").unique(maintain_order=True))}
    )
