"""The step that brings a log's days up to date, and hands them on as one version."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.assets.logs.guards import SOUND_DAYS
from uniz_pipeline.assets.logs.ledger import Ledger, ledgers, sync
from uniz_pipeline.assets.raw import FEW_REJECTS
from uniz_pipeline.assets.shrink import ACCEPT, GUARD
from uniz_pipeline.assets.step import Context, Result, Step
from uniz_pipeline.errors import UniZError
from uniz_pipeline.logs.days import UNDATED
from uniz_pipeline.logs.log_segments import ROWS
from uniz_pipeline.project.log_settings import LogSettings
from uniz_pipeline.store.erased import Erased
from uniz_pipeline.store.warehouse import Stored

INGEST = "ingest"
LEDGERS = ("raw_events", "raw_clicks")


def ingest_step(section: str, settings: LogSettings) -> Step:
    raw = ledgers(section, settings)
    reading = {"events", "clicks", "timezone", "retention_days", "keep_ingested", "max_rejected"}
    return Step(
        section,
        INGEST,
        "Reads the files that are new, and rewrites each day that a new, changed or deleted "
        "file touches.",
        partial(_ingest, raw),
        settings=settings.model_dump(include=reading),
        files=[files for ledger in raw for files in ledger.files],
        state=lambda root: [Erased.read(root, section).hashes, raw[0].oldest_kept()],
        checks=GUARD
        | FEW_REJECTS
        | {SOUND_DAYS: "Each new day is like those before it, in rows, rejects and known ids."},
        daily=[ledger.name for ledger in raw],
    )


def day_files(ingest: Stored, kind: str, first: str = "") -> sql.Rows:
    days: Sequence[str] = ingest.info["days"].get(kind, ())
    return [ingest.path(f"{kind}_{day}") for day in days if day >= first] or ROWS.to_frame()


def days_table(sizes: Sequence[tuple[str, str, int]]) -> pl.DataFrame:
    """The number of rows of each kind of log and each day."""
    return pl.DataFrame(sizes, {"log": str, "day": str, "rows": int}, orient="row")


def _ingest(raw: Sequence[Ledger], context: Context) -> Result:
    for name in set(LEDGERS) - {ledger.name for ledger in raw}:
        if name in context.earlier and not context.allow_shrink:
            kind = name.removeprefix("raw_")
            raise UniZError(
                f"uniz.yaml no longer has this log's `{kind}`. Put it back, or {ACCEPT}."
            )
    checks, written = sync(raw, context)
    result, summary = Result(info={"days": {}}, checks=checks), []
    if any(check.broken for check in checks):
        return result
    for ledger in raw:
        stored = context.warehouse.snapshot()[ledger.key]
        days, new = stored.info["days"], written[ledger.name]
        result.links |= {f"{ledger.kind}_{day}": stored.path(f"day_{day}") for day in days}
        result.links |= {t: path for t, path in stored.files().items() if t.startswith("gone_")}
        result.info["days"][ledger.kind] = {day: days[day]["version"] for day in sorted(days)}
        result.days[ledger.name] = {day: days[day]["rows"] for day in new if day != UNDATED}
        summary += [(ledger.kind, day, days[day]["rows"]) for day in sorted(days)]
        context.say(f"{ledger.kind}: {len(new):,} of {len(days):,} days written")
    result.info["erased"] = Erased.read(context.root, raw[0].section).hashes
    result.info["oldest_kept"] = raw[0].oldest_kept()
    result.tables["days"] = days_table(summary)
    result.metadata["dagster/row_count"] = sum(rows for _, _, rows in summary)
    return result
