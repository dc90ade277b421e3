"""The checks that new log files must pass: for lost rows, rejected rows and damaged days."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.errors import some_of
from uniz_pipeline.findings import ACCEPT, Finding
from uniz_pipeline.graphs.guards import check_loss, check_rejects
from uniz_pipeline.logs.damaged_days import Day, Ids, broken_days
from uniz_pipeline.logs.days import UNDATED, first_day, newest_day, oldest_kept, today
from uniz_pipeline.logs.parsed_file import ParsedFile
from uniz_pipeline.logs.readers import USUAL_REJECTS
from uniz_pipeline.project.log_settings import LogSettings
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.store.versions import is_intact

SOUND_DAYS = "sound_days"
KNOWN_FOR = timedelta(days=120)  # an id is known if it came within so long before a judged day
FILE_LIMIT = 0.2  # of one file's rows may be unreadable, however good the other files are
EMPTY_FILE = 50  # rows; a file of so many, of which none is usable, has lost a column


@dataclass(frozen=True)
class DayTable:
    """The Parquet file of one day's rows."""

    version: str
    rows: int
    path: Path | None  # none if a backfill did not ask for it; `rows` then counts repeats too

    @property
    def is_stored(self) -> bool:
        return self.path is not None and is_intact(self.path)


@dataclass(frozen=True)
class Change:
    """A raw table's files and days as they are stored, and as the files on disk would make them."""

    old_files: dict[str, ParsedFile]
    files: dict[str, ParsedFile]
    before: dict[str, DayTable]
    days: dict[str, DayTable]
    rejects: pl.DataFrame
    accepted: list[str]  # days that look damaged, and that the user has accepted

    @property
    def stored_days(self) -> dict[str, DayTable]:
        return {day: table for day, table in self.before.items() if table.is_stored}

    @property
    def ingested_files(self) -> dict[str, ParsedFile]:
        """Return the files that the stored days were made from."""
        old = {key: file.salvaged() for key, file in self.old_files.items() if file.ingested}
        return {key: file for key, file in old.items() if file}

    @property
    def written(self) -> list[str]:
        return [day for day, new in self.days.items() if new.path and new != self.before.get(day)]

    @property
    def replaced(self) -> list[ParsedFile]:
        """Return the files that the last run had, and that have since changed or gone."""
        contents = {file.digest for file in self.files.values()}
        old = (file for key, file in self.old_files.items() if key not in self.files)
        return [file for file in old if file.ingested and file.digest not in contents]


def check_lost_rows(work: Workspace[LogSettings], change: Change) -> Finding:
    """Compare the rows day by day. Days that have expired, or left the window, are not missed."""
    settings, oldest = work.settings, oldest_kept(work.settings)
    now = Counter({day: table.rows for day, table in change.days.items()})
    lost = Counter({day: table.rows for day, table in change.before.items()}) - now
    paths = [table.path for table in change.days.values() if table.path]
    if lost and settings.window_days and paths and (newest := newest_day(paths)):
        oldest = max(oldest, first_day(newest, settings.window_days))
    had = sum(table.rows for day, table in change.before.items() if day >= oldest)
    missed = {day: rows for day, rows in lost.items() if day >= oldest}
    names = [file.name for file in change.replaced if not missed.keys().isdisjoint(file.days)]
    return check_loss(
        work,
        sum(missed.values()),
        had,
        "rows",
        names,
        {file.name for file in change.files.values()},
        hint="" if settings.keep_ingested else "If the log rotates, set `keep_ingested: true`.",
    )


def check_unreadable_rows(work: Workspace[LogSettings], change: Change) -> Finding:
    """Judge the rejects of all files together, unless one file alone has far too many."""
    section, settings = work.section, work.settings
    is_usual, limit = pl.col("reason").is_in(USUAL_REJECTS), settings.max_rejected
    rejects, files = change.rejects.filter(~is_usual), list(change.files.values())
    for file in files:
        unreadable = file.rejected - file.usual_rejects
        own_limit = max(limit, FILE_LIMIT if UNDATED in file.days or not file.days else 0.5)
        if unreadable > max(10, (file.read + file.rejected) * own_limit):
            rejects, files = rejects.filter(file=file.name), [file]
            break
    total = sum(file.read + file.rejected for file in files)
    check = check_rejects(rejects, total - rejects.height, section, limit)
    if check.blocks or not (usual := change.rejects.filter(is_usual)).height:
        return check
    counts = ", and ".join(
        f"{n:,} have {why}" for why, n in sorted(usual["reason"].value_counts().rows())
    )
    message = f"Of {total:,} rows, {counts}. They are left out, and listed in {section}.rejects."
    return Finding(check.check, False, message if check.passed else f"{check.message} {message}")


def check_days(work: Workspace[LogSettings], change: Change) -> tuple[Finding, list[str]]:
    """Judge each day that is new or has changed. Return the finding and the damaged days."""
    days = _judge(change, today(work.settings), work.settings.max_rejected)
    faults = [
        f"{day} ({some_of(_names(change, day), 2)}) looks damaged: {why}."
        for day, why in days.items()
    ]
    new = [file for file in change.files.values() if not file.ingested and not file.read]
    faults += [
        f"{file.name} looks damaged: none of its {file.rejected:,} rows has a user and an item."
        for file in new
        if file.usual_rejects >= EMPTY_FILE
    ]
    if not faults and (empty := [file.name for file in new if not file.rejected]):
        return Finding(SOUND_DAYS, False, f"There are no rows in {some_of(empty)}."), []
    if not faults:
        return Finding(SOUND_DAYS, True, "No new day is far from the days before it."), []
    message = " ".join(faults[:5]) + (f" So do {len(faults) - 5:,} more." * (len(faults) > 5))
    if not work.allow_shrink:
        message += f" The last results stay. Mend or remove the file, or if it is right, {ACCEPT}."
    return Finding(SOUND_DAYS, False, message, blocks=not work.allow_shrink), list(days)


def _names(change: Change, day: str) -> list[str]:
    holding = sorted({file.name for file in change.files.values() if day in file.days})
    return holding or [file.name for file in change.replaced if day in file.days]


def _judge(change: Change, today: date, max_rejected: float) -> dict[str, str]:
    tables = {day: table for day, table in change.days.items() if table.path and day != UNDATED}
    rows_before = _rows_before(change)
    emptied = rows_before.keys() - change.days.keys()
    last = max(change.before.keys() - {UNDATED}, default="")  # it may have been unfinished then
    judged = {*change.written, *emptied, last} if change.written else emptied
    judged = (judged & (tables.keys() | emptied)) - set(change.accepted)
    if not judged:
        return {}

    first = str(date.fromisoformat(min(judged)) - KNOWN_FOR)
    paths = [table.path for day, table in tables.items() if table.path and day >= first]
    ids: dict[str, dict[str, Ids]] = defaultdict(dict)
    seconds, queries = {}, {}
    for day, role, span, typed, *counts in (
        sql.run("log_day_ids", {"log": paths}).rows() if paths else ()
    ):
        ids[str(day)][role], seconds[str(day)], queries[str(day)] = Ids(*counts), span, typed
    read, unreadable, inner = Counter[str](), Counter[str](), set[str]()
    for file in change.files.values():
        read.update({day: rows for day, (rows, _) in file.days.items()})
        unreadable.update(file.unreadable)
        inner.update(sorted(file.days)[1:-1] if len(file.days) > 1 else file.days)
    days = [
        Day(
            date.fromisoformat(day),
            rows=tables[day].rows if day in tables else 0,
            seconds=seconds.get(day, 0),
            unreadable=unreadable[day],
            unreadable_share=unreadable[day] / max(unreadable[day] + read[day], 1),
            ids=dict(sorted(ids[day].items(), reverse=True)),  # users first
            queries=queries.get(day, 0),
            rows_before=rows_before.get(day, 0),
            is_edge=day not in inner,
        )
        for day in sorted(tables.keys() | emptied)
        if day >= first
    ]
    found = broken_days(days, set(map(date.fromisoformat, judged)), today, max_rejected)
    return {str(day): why for day, why in found.items()}


def _rows_before(change: Change) -> dict[str, int]:
    """Return the last run's number of rows for each day whose files were edited.

    Days of deleted files are left out, as are those that a rolling export drops: both are meant.
    """
    names = {file.name for file in change.files.values()}
    changed = {day for file in change.replaced if file.name in names for day in file.days}
    deleted = {day for file in change.replaced if file.name not in names for day in file.days}
    days = (changed - deleted - {UNDATED}) & change.before.keys()
    first = min(change.days, default="")
    if min(change.before, default="") < first:
        days = {day for day in days if day > first}
    return {day: change.before[day].rows for day in days}
