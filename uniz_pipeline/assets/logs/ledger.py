"""The raw tables of a log: each file parsed once, and a table for each day made from those.

One store entry holds them all, so a change to any number of days is a single commit, in which
the files that stay are hard links.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.assets.logs.guards import (
    SOUND_DAYS,
    Change,
    DayTable,
    days_check,
    loss_check,
    rejects_check,
)
from uniz_pipeline.assets.logs.parsed import DAY, STORED, Parsed, Sieve, links
from uniz_pipeline.assets.logs.parsing import Parser
from uniz_pipeline.assets.shrink import NOT_SHRUNK
from uniz_pipeline.assets.step import REVISION, Check, Context, Files, fingerprint
from uniz_pipeline.logs.days import UNDATED, first_day, stray_days
from uniz_pipeline.logs.log_segments import CLICK_ROWS, ROWS
from uniz_pipeline.project.log_settings import Kind, LogFiles, LogSettings
from uniz_pipeline.store.erased import Erased
from uniz_pipeline.store.warehouse import Content, Stored, Warehouse
from uniz_pipeline.tables.rejects import REJECTS


@dataclass(frozen=True)
class Ledger:
    section: str
    kind: Kind
    settings: LogSettings

    @property
    def name(self) -> str:
        return f"raw_{self.kind}"

    @property
    def key(self) -> str:
        return f"{self.section}/{self.name}"

    @property
    def source(self) -> LogFiles:
        return self.settings.sources[self.kind]

    @property
    def schema(self) -> pl.Schema:
        return CLICK_ROWS if self.kind == "clicks" else ROWS

    @property
    def files(self) -> list[Files]:
        names = self.source.query_names
        own = Files(self.source.files, optional=self.settings.keep_ingested)
        return [own, *([Files(names.file)] if names else ())]

    def span(self, warehouse: Warehouse) -> list[str] | None:
        """The first and last day of the files that have been read; None if none has."""
        stored = warehouse.snapshot().get(self.key)
        return stored.info["span"] if stored else None

    def today(self) -> date:
        return datetime.now(ZoneInfo(self.settings.timezone)).date()

    def oldest_kept(self) -> str:
        return first_day(self.today(), self.settings.retention_days)

    def prepare(self, context: Context, only: Collection[str] | None) -> Change:
        """Parse what is new and write the days that it touches, or those in `only`, to scratch."""
        old = context.warehouse.snapshot().get(self.key)
        old_files = Parsed.all_of(old)
        parser = Parser(
            self.source,
            self.settings.timezone,
            self.settings.keep_ingested,
            self._sieve(context),
            context,
        )
        files = parser.parse_all(old_files)
        parts = _parts(files)
        sizes = {day: sum(files[key].days[day][0] for key in keys) for day, keys in parts.items()}
        stray = stray_days(sizes, self.today())
        rejects = pl.concat(_rejects(files, parts, stray))
        parts = {day: keys for day, keys in parts.items() if day not in stray}

        before, days = _day_tables(old), {}
        for day, keys in parts.items():
            near = self._near(day, parts)
            signatures = sorted(files[key].days[d][1] for d, of in near.items() for key in of)
            version = fingerprint([REVISION, signatures])
            was = before.get(day)
            if was and was.version == version and was.is_stored and day not in (only or ()):
                days[day] = was
            elif only is None or day in only:
                context.progress(f"writing {day}")
                path = context.scratch / f"{self.kind}_{day}.parquet"
                nearby = {key for of in near.values() for key in of}
                rows = self._write_day(path, day, files, keys, nearby)
                days[day] = DayTable(version, rows, path)
            else:
                days[day] = DayTable(version, sizes[day], None)
        accepted = old.info["accepted"] if old else []
        return Change(old_files, files, before, days, rejects, accepted)

    def take_days(
        self, context: Context, change: Change, only: Collection[str] | None, damaged: list[str]
    ) -> None:
        """Replace all days, or `only` some. The user has accepted those that look `damaged`."""
        files = {key: replace(file, ingested=True) for key, file in change.files.items()}
        days = change.days
        if only is not None:
            used = {key: file for key, file in files.items() if file.days.keys() & set(only)}
            files = change.ingested_files | change.files | used
            days = {day: table for day, table in change.stored_days.items() if day not in only}
            days |= {day: table for day, table in change.days.items() if day in only}
        self._commit(context, change, files, days, [*change.accepted, *damaged])

    def keep_parsed(self, context: Context, change: Change, damaged: list[str]) -> None:
        """Change no day. The rejects say why, and the files need not be parsed again."""
        files = {
            key: replace(file, sound=file.days.keys().isdisjoint(damaged))
            for key, file in change.files.items()
        }
        files = change.ingested_files | (files if damaged else change.files)
        self._commit(context, change, files, change.stored_days, change.accepted)

    def _commit(
        self,
        context: Context,
        change: Change,
        files: dict[str, Parsed],
        days: Mapping[str, DayTable],
        accepted: list[str],
    ) -> None:
        dated = sorted(day for day in change.days if day != UNDATED)
        tables = {f"day_{day}": table.path for day, table in days.items() if table.path}
        stored = {
            day: {"version": days[day].version, "rows": days[day].rows} for day in sorted(days)
        }
        content = Content(
            tables={"no_rows": self.schema.to_frame(), "rejects": change.rejects},
            links=tables | links(files),
            info={
                "files": {key: file.record for key, file in files.items()},
                "days": stored,
                "span": dated[:1] + dated[-1:],
                "accepted": sorted(set(accepted) & days.keys()),
            },
        )
        views = dict.fromkeys(["no_rows", *tables], self.kind) | {"rejects": "rejects"}
        context.warehouse.commit(
            self.key, content, version=fingerprint(stored), lineage={}, views=views
        )

    def _sieve(self, context: Context) -> Sieve:
        erased, oldest = Erased.read(context.root, self.section), self.oldest_kept()
        count_gone = self.kind == "events" and self.settings.clicks is not None
        if count_gone and oldest and not erased.salt:
            erased = erased.add(context.root, self.section, [])
        return Sieve(erased, oldest, count_gone, context.scratch)

    def _near(self, day: str, parts: Mapping[str, list[str]]) -> dict[str, list[str]]:
        """The days and files that make a day's table: a UBI event's query may be a day away."""
        if self.source.format != "ubi" or day == UNDATED:
            return {day: parts[day]}
        around = (str(date.fromisoformat(day) + timedelta(n)) for n in (-1, 0, 1))
        return {other: parts[other] for other in around if other in parts}

    def _write_day(
        self, path: Path, day: str, files: Mapping[str, Parsed], parts: list[str], near: set[str]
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


def ledgers(section: str, settings: LogSettings) -> list[Ledger]:
    return [Ledger(section, kind, settings) for kind in settings.sources]


def sync(
    raw: Sequence[Ledger],
    context: Context,
    only: Collection[str] | None = None,
    *,
    dry: bool = False,
) -> tuple[list[Check], dict[str, list[str]]]:
    """Bring every day up to date, or write the days in `only` anew.

    Return the checks, and the days that each ledger wrote. If a check is broken, or the run is
    `dry`, no day of any ledger changes.
    """
    with ExitStack() as locks:
        for ledger in raw:
            locks.enter_context(context.warehouse.lock(f"{ledger.section}_{ledger.name}"))
        with sql.one_database():
            changes = [ledger.prepare(context, only) for ledger in raw]
        found, damaged_days = [], []
        for ledger, change in zip(raw, changes, strict=True):
            settings = ledger.settings
            sound, damaged = days_check(change, ledger.today(), settings, context.allow_shrink)
            loss = loss_check(change, ledger.oldest_kept(), settings, context.allow_shrink)
            found.append([loss, rejects_check(change, ledger.section, settings), sound])
            damaged_days.append(damaged)
        checks = [worst(of_name) for of_name in zip(*found, strict=True)]
        broken = {check.name for check in checks if check.broken}
        if NOT_SHRUNK in broken:
            return checks, {}
        written = {}
        for ledger, change, damaged in zip(raw, changes, damaged_days, strict=True):
            if broken or dry:
                ledger.keep_parsed(context, change, damaged if broken == {SOUND_DAYS} else [])
            else:
                ledger.take_days(context, change, only, damaged)
                written[ledger.name] = change.written
        return checks, written


def worst(checks: Sequence[Check]) -> Check:
    return max(checks, key=lambda check: (check.broken, not check.passed))


def _day_tables(ledger: Stored | None) -> dict[str, DayTable]:
    if ledger is None:
        return {}
    days = ledger.info["days"].items()
    return {day: DayTable(**table, path=ledger.path(f"day_{day}")) for day, table in days}


def _parts(files: Mapping[str, Parsed]) -> dict[str, list[str]]:
    """The files that make up each day. The same rows of a day, however wrapped, count once."""
    distinct: dict[str, dict[str, str]] = defaultdict(dict)
    for key in sorted(files):
        for day, (_, signature) in files[key].days.items():
            distinct[day].setdefault(signature, key)
    return {day: list(distinct[day].values()) for day in sorted(distinct)}


def _rejects(
    files: Mapping[str, Parsed], parts: Mapping[str, list[str]], stray: set[str]
) -> Iterator[pl.DataFrame]:
    yield pl.DataFrame(schema=REJECTS)
    for key, file in files.items():
        name = pl.lit(file.name)
        if file.rejected:
            yield pl.read_parquet(file.tables["rejects"], glob=False).with_columns(file=name)
        if off := [day for day in stray if key in parts[day]]:
            rows = pl.scan_parquet(file.tables["file"], glob=False).filter(DAY.is_in(off))
            reason = pl.format("its date, {}, is far from the rest of the log", "day")
            yield rows.select(file=name, line="line", reason=reason).collect()
