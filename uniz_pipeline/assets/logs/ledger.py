"""The raw tables of a log: each file parsed once, and a table for each day made from those.

One store entry holds them all, so a change to any number of days is a single commit, in which
the files that stay are hard links.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.assets.logs.parsing import parse_file
from uniz_pipeline.assets.raw import REJECTS
from uniz_pipeline.assets.step import REVISION, Context, Files, fingerprint
from uniz_pipeline.logs.days import UNDATED, first_day, stray_days
from uniz_pipeline.logs.segments import ROWS
from uniz_pipeline.project.log import Kind, LogFiles, LogSettings
from uniz_pipeline.readers.logs import ROWS as PARSED
from uniz_pipeline.store.digests import digests
from uniz_pipeline.store.erased import Erased
from uniz_pipeline.store.warehouse import Content, Stored, Warehouse

Record = dict[str, Any]  # of one parsed file: days (rows by day), signature, rejects, expired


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
    def files(self) -> list[Files]:
        names = self.source.query_names
        return [Files(self.source.files), *([Files(names.file)] if names else ())]

    def span(self, warehouse: Warehouse) -> list[str] | None:
        """The first and last day of the files that have been read; None if none has."""
        stored = warehouse.snapshot().get(self.key)
        return stored.info["span"] if stored else None

    def today(self) -> date:
        return datetime.now(ZoneInfo(self.settings.timezone)).date()

    def oldest_kept(self) -> str:
        return first_day(self.today(), self.settings.retention_days)

    def sync(
        self, context: Context, only: Collection[str] | None = None
    ) -> tuple[Stored, list[str]]:
        """Bring every day up to date, or write the days in `only` anew; return those written."""
        with context.warehouse.lock(f"{self.section}_{self.name}"):
            old = context.warehouse.snapshot().get(self.key)
            old = old if old and old.is_whole() else None
            content = Content({"no_rows": pl.DataFrame(schema=ROWS)})
            records, names = self._parse_new_files(context, old, content)
            rows = sum((Counter(_kept(record)) for record in records.values()), Counter[str]())
            stray = stray_days(rows, self.today())
            wanted = {day: self._version(day, records) for day in sorted(rows.keys() - stray)}
            days = dict(old.info["days"]) if old else {}
            touched = days.keys() | wanted.keys() if only is None else set(only)
            written = []
            for day in sorted(touched):
                if day not in wanted:
                    days.pop(day, None)
                elif only is not None or days.get(day, {}).get("version") != wanted[day]:
                    context.progress(f"writing {day}")
                    path = content.links[f"day_{day}"] = (
                        context.scratch / f"{self.kind}_{day}.parquet"
                    )
                    count = self._write_day(path, day, records, content.links)
                    days[day] = {"version": wanted[day], "rows": count}
                    written.append(day)
            if old:
                content.links = {
                    f"day_{day}": old.path(f"day_{day}") for day in days
                } | content.links
            content.tables["rejects"] = pl.concat(_rejects(records, names, stray, content.links))
            dated = [day for day in wanted if day != UNDATED]
            content.info = {
                "files": records,
                "days": days,
                "rows": sum(rows[day] for day in wanted),
                "span": dated[:1] + dated[-1:],
            }
            views = dict.fromkeys(["no_rows", *(f"day_{day}" for day in days)], self.kind)
            version = fingerprint(days)
            context.warehouse.commit(
                self.key, content, version=version, lineage={}, views=views | {"rejects": "rejects"}
            )
            return context.warehouse.snapshot()[self.key], written

    def _parse_new_files(
        self, context: Context, old: Stored | None, content: Content
    ) -> tuple[dict[str, Record], dict[str, str]]:
        """The records and names of the distinct files, whose tables `content` then links."""
        erased, oldest = Erased.read(context.root, self.section), self.oldest_kept()
        paths, *others = (files.find(context.root) for files in self.files)
        layout = self.source.model_dump(exclude={"files"})
        how = [
            REVISION,
            layout,
            self.settings.timezone,
            erased.hashes,
            [digests(context.root, p) for p in others],
        ]
        known: dict[str, Record] = old.info["files"] if old else {}
        records: dict[str, Record] = {}
        names, first_with = {}, dict[str, str]()
        for path, (name, digest) in zip(paths, digests(context.root, paths).items(), strict=True):
            key = fingerprint([how, digest])
            if key not in records:
                tables = [f"file_{key}", f"rejects_{key}"]
                record = known.get(key)
                if (
                    old
                    and record
                    and record["expired"] == [d for d in record["days"] if d < oldest]
                ):
                    content.links |= {table: old.path(table) for table in tables}
                else:
                    context.progress(f"reading {name}")
                    targets = [context.scratch / f"{table}.parquet" for table in tables]
                    record = parse_file(
                        path,
                        targets[0],
                        targets[1],
                        self.source,
                        self.settings.timezone,
                        erased,
                        oldest,
                        context,
                    )
                    content.links |= dict(zip(tables, targets, strict=True))
                # The same rows in another wrapping, such as gzip, are the same delivery too.
                original = first_with.setdefault(record["signature"], key)
                records[key], names[key] = record | {"copy": original != key}, name
        return records, names

    def _parts(self, days: Collection[str], records: Mapping[str, Record]) -> list[str]:
        return sorted(
            k
            for k, record in records.items()
            if not record["copy"] and any(d in record["days"] for d in days)
        )

    def _near(self, day: str, records: Mapping[str, Record]) -> list[str]:
        """The files in which a UBI event of this day may find its query."""
        if self.source.format != "ubi" or day == UNDATED:
            return []
        return self._parts(
            [str(date.fromisoformat(day) - timedelta(n)) for n in (-1, 0, 1)], records
        )

    def _version(self, day: str, records: Mapping[str, Record]) -> str:
        return fingerprint([self._parts([day], records), self._near(day, records)])

    def _write_day(
        self, path: Path, day: str, records: Mapping[str, Record], tables: Mapping[str, Path]
    ) -> int:
        parts, near = (
            [tables[f"file_{k}"] for k in keys]
            for keys in (self._parts([day], records), self._near(day, records))
        )
        inputs: dict[str, sql.Rows] = {"parts": parts, "near": near or pl.DataFrame(schema=PARSED)}
        return sql.write(path, sql.source("log_day"), inputs, day=None if day == UNDATED else day)


def _kept(record: Record) -> dict[str, int]:
    days = {} if record["copy"] else record["days"]
    return {day: rows for day, rows in days.items() if day not in record["expired"]}


def _rejects(
    records: Mapping[str, Record],
    names: Mapping[str, str],
    stray: set[str],
    tables: Mapping[str, Path],
) -> Iterator[pl.DataFrame]:
    yield pl.DataFrame(schema=REJECTS)
    for key, record in records.items():
        if record["rejects"] and not record["copy"]:
            yield pl.read_parquet(tables[f"rejects_{key}"], glob=False).with_columns(
                file=pl.lit(names[key])
            )
        if off := stray & _kept(record).keys():
            rows = pl.scan_parquet(tables[f"file_{key}"], glob=False)
            yield (
                rows.filter(pl.col("day").cast(pl.String).is_in(off))
                .select(
                    file=pl.lit(names[key]),
                    line="line",
                    reason=pl.format("its date, {}, is far from the rest of the log", "day"),
                )
                .collect()
            )
