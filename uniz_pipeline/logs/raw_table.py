"""The raw tables of a log: each file parsed once, and a table for each day made from those.

One store entry holds them all, so a change to any number of days is a single commit, in which
the files that stay are hard links.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path

import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.code_versions import LOG_READER
from uniz_pipeline.errors import UniZError
from uniz_pipeline.findings import ACCEPT, Finding
from uniz_pipeline.logs.day_guards import (
    Change,
    DayTable,
    check_days,
    check_lost_rows,
    check_unreadable_rows,
)
from uniz_pipeline.logs.days import UNDATED, oldest_kept, stray_days, today
from uniz_pipeline.logs.log_segments import CLICK_ROWS, ROWS
from uniz_pipeline.logs.parsed_file import DAY, STORED, ParsedFile, RowFilter, links
from uniz_pipeline.logs.parsing import LogParser
from uniz_pipeline.project.log_settings import Kind, LogFiles, LogSettings
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.store.digests import fingerprint
from uniz_pipeline.store.erased import Erased
from uniz_pipeline.store.manifest import Provenance
from uniz_pipeline.store.versions import Content, Stored, scan
from uniz_pipeline.store.warehouse import Warehouse
from uniz_pipeline.tables.notes import note
from uniz_pipeline.tables.rejects import REJECTS

RAW_TABLES = ("raw_events", "raw_clicks")


@dataclass(frozen=True)
class RawTable:
    """A log's `raw_events` or `raw_clicks`, while it is brought up to date with its files."""

    work: Workspace[LogSettings]
    kind: Kind
    last: Stored | None

    @property
    def source(self) -> LogFiles:
        return self.work.settings.sources[self.kind]

    @property
    def schema(self) -> pl.Schema:
        return CLICK_ROWS if self.kind == "clicks" else ROWS

    def update(
        self, again: Collection[str] = (), *, only_those: bool = False, dry: bool = False
    ) -> tuple[Content, list[Finding]]:
        """Write the days whose files have changed, and the days in `again` even if theirs have not.

        With `only_those`, all days but `again` stay as they are. If a check blocks the run, or it
        is `dry`, no day changes, but the parsed files and their rejects are stored at once.
        """
        work = self.work
        self._refuse_lost_source()
        with sql.one_database():
            change = self._prepare(again, only_those)
        for file in change.files.values():
            for message in file.notes if dry or not file.ingested else ():
                note(message)  # `uniz check` may have parsed the file before this run
        sound, damaged = check_days(work, change)
        loss, readable = check_lost_rows(work, change), check_unreadable_rows(work, change)
        findings = [loss, readable, sound]
        if not (dry or any(finding.blocks for finding in findings)):
            return self._with_new_days(change, again if only_those else None, damaged), findings
        if not loss.blocks:
            self._keep_parsed(change, damaged if sound.blocks and not readable.blocks else [])
        return Content(), findings

    def parse(self) -> dict[str, ParsedFile]:
        """Return all the log's files, parsed. Those that the store lacks are only in scratch."""
        work, oldest = self.work, oldest_kept(self.work.settings)
        erased = Erased.read(work.root, work.section)
        count_gone = self.kind == "events" and work.settings.clicks is not None
        if count_gone and oldest and not erased.salt:
            erased = erased.add(work.root, work.section, [])
        row_filter = RowFilter(erased, oldest, count_gone, work.scratch)
        return LogParser(self.source, row_filter, work).parse_all(ParsedFile.all_of(self.last))

    def _refuse_lost_source(self) -> None:
        work, stored = self.work, self.work.warehouse.section(self.work.section)
        for kind in {"events", "clicks"} - work.settings.sources.keys():
            if f"raw_{kind}" in stored and not work.allow_shrink:
                raise UniZError(
                    f"uniz.yaml no longer has this log's `{kind}`. Put it back, or {ACCEPT}."
                )

    def _prepare(self, again: Collection[str], only_those: bool) -> Change:
        """Parse what is new, and write the days that are to change into scratch."""
        files = self.parse()
        parts = _parts(files)
        sizes = {day: sum(files[key].days[day][0] for key in keys) for day, keys in parts.items()}
        stray = stray_days(sizes, today(self.work.settings))
        rejects = pl.concat(_rejects(files, parts, stray))
        parts = {day: keys for day, keys in parts.items() if day not in stray}

        before, days = _day_tables(self.last), {}
        for day, keys in parts.items():
            near = self._near(day, parts)
            signatures = sorted(files[key].days[d][1] for d, of in near.items() for key in of)
            version = fingerprint([LOG_READER, signatures])
            was = before.get(day)
            if was and was.version == version and was.is_stored and day not in again:
                days[day] = was
            elif day in again or not only_those:
                self.work.progress(f"writing {day}")
                path = self.work.scratch / f"{self.kind}_{day}.parquet"
                nearby = {key for of in near.values() for key in of}
                rows = self._write_day(path, day, files, keys, nearby)
                days[day] = DayTable(version, rows, path)
            else:
                days[day] = DayTable(version, sizes[day], None)
        accepted = self.last.info["accepted"] if self.last else []
        return Change(ParsedFile.all_of(self.last), files, before, days, rejects, accepted)

    def _with_new_days(
        self, change: Change, only: Collection[str] | None, damaged: list[str]
    ) -> Content:
        """Replace all days, or `only` some. The user has accepted those that look `damaged`."""
        files = {key: replace(file, ingested=True) for key, file in change.files.items()}
        days = change.days
        if only is not None:
            days = {day: table for day, table in change.stored_days.items() if day not in only}
            days |= {day: table for day, table in change.days.items() if day in only}
            if days != change.days:
                used = {key: file for key, file in files.items() if file.days.keys() & set(only)}
                files = change.ingested_files | change.files | used
        content = self._content(change, files, days, [*change.accepted, *damaged])
        return replace(content, origin=content.info["days"], is_complete=days == change.days)

    def _keep_parsed(self, change: Change, damaged: list[str]) -> None:
        """Store a blocked run's parsed files, to save parsing, and its rejects. Change no day."""
        files = {
            key: replace(file, sound=file.days.keys().isdisjoint(damaged))
            for key, file in change.files.items()
        }
        files = change.ingested_files | (files if damaged else change.files)
        content = self._content(change, files, change.stored_days, change.accepted)
        last = self.last.entry if self.last else Provenance()
        is_same = files == change.old_files and change.days == change.before
        provenance = Provenance(last.version, (is_same and last.basis) or "")
        self.work.warehouse.commit(f"{self.work.section}/raw_{self.kind}", content, provenance)

    def _content(
        self,
        change: Change,
        files: dict[str, ParsedFile],
        days: Mapping[str, DayTable],
        accepted: list[str],
    ) -> Content:
        dated = sorted(day for day in change.days if day != UNDATED)
        tables = {f"day_{day}": table.path for day, table in days.items() if table.path}
        stored = {
            day: {"version": days[day].version, "rows": days[day].rows} for day in sorted(days)
        }
        return Content(
            tables={"no_rows": self.schema.to_frame(), "rejects": change.rejects},
            links=tables | links(files),
            info={
                "files": {key: file.record for key, file in files.items()},
                "days": stored,
                "span": dated[:1] + dated[-1:],
                "accepted": sorted(set(accepted) & days.keys()),
            },
            views=dict.fromkeys(["no_rows", *tables], self.kind) | {"rejects": "rejects"},
        )

    def _near(self, day: str, parts: Mapping[str, list[str]]) -> dict[str, list[str]]:
        """Return the files that a day needs, by day. A UBI event's query may be a day away."""
        if self.source.format != "ubi" or day == UNDATED:
            return {day: parts[day]}
        around = (str(date.fromisoformat(day) + timedelta(n)) for n in (-1, 0, 1))
        return {other: parts[other] for other in around if other in parts}

    def _write_day(
        self,
        path: Path,
        day: str,
        files: Mapping[str, ParsedFile],
        parts: list[str],
        near: set[str],
    ) -> int:
        near = near if self.source.format == "ubi" else set()
        tables: dict[str, sql.Rows] = {
            name: [files[key].tables["file"] for key in sorted(keys)] or STORED.to_frame()
            for name, keys in (("parts", parts), ("near", near))
        }
        query, columns = sql.source("log_day"), f"^({'|'.join(self.schema)})$"
        when = None if day == UNDATED else day
        if len(parts) == 1:
            return sql.write(path, query, tables, day=when, columns=columns)
        sql.write(joined := path.with_suffix(".joined"), query, tables, day=when, columns=".*")
        counted = self.source.columns.count or self.source.columns.users
        kind = {"are_clicks": self.kind == "clicks", "are_totals": counted is not None}
        rows = sql.write(path, sql.source("log_once"), {"rows": [joined]}, columns=columns, **kind)
        joined.unlink()
        return rows


def stored_span(warehouse: Warehouse, section: str) -> tuple[date, date] | None:
    """Return the first and last day of a log's files, as they were last read."""
    stored = warehouse.section(section)
    days = [
        day for name in RAW_TABLES if name in stored for day in stored[name].info.get("span", ())
    ]
    return (date.fromisoformat(min(days)), date.fromisoformat(max(days))) if days else None


def _day_tables(raw_table: Stored | None) -> dict[str, DayTable]:
    if raw_table is None:
        return {}
    days = raw_table.info["days"].items()
    return {day: DayTable(**table, path=raw_table.path(f"day_{day}")) for day, table in days}


def _parts(files: Mapping[str, ParsedFile]) -> dict[str, list[str]]:
    """Return the files that make up each day. Of those with the same rows that day, keep one."""
    distinct: dict[str, dict[str, str]] = defaultdict(dict)
    for key in sorted(files):
        for day, (_, signature) in files[key].days.items():
            distinct[day].setdefault(signature, key)
    return {day: list(distinct[day].values()) for day in sorted(distinct)}


def _rejects(
    files: Mapping[str, ParsedFile], parts: Mapping[str, list[str]], stray: set[str]
) -> Iterator[pl.DataFrame]:
    yield pl.DataFrame(schema=REJECTS)
    for key, file in files.items():
        name = pl.lit(file.name)
        if file.rejected:
            yield scan(file.tables["rejects"]).with_columns(file=name).collect()
        if off := [day for day in stray if key in parts[day]]:
            rows = scan(file.tables["file"]).filter(DAY.is_in(off))
            reason = pl.format("its date, {}, is far from the rest of the log", "day")
            yield rows.select(file=name, line="line", reason=reason).collect()
