"""The raw tables of a log: each file parsed once, and a table for each day made from those.

One store entry holds them all, so a change to any number of days is a single commit, in which
the files that stay are hard links.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.assets.logs.parsing import DAY, Parsed, Parser
from uniz_pipeline.assets.raw import reject_check
from uniz_pipeline.assets.step import Check, Context, Files, fingerprint
from uniz_pipeline.logs.days import UNDATED, first_day, stray_days
from uniz_pipeline.logs.segments import ROWS
from uniz_pipeline.project.log import Kind, LogFiles, LogSettings
from uniz_pipeline.readers.logs import ROWS as PARSED
from uniz_pipeline.readers.rejects import REJECTS
from uniz_pipeline.store.erased import Erased
from uniz_pipeline.store.warehouse import Content, Stored, Warehouse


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
        erased = Erased.read(context.root, self.section)
        count_gone = self.kind == "events" and self.settings.clicks is not None
        parser = Parser(
            self.source, self.settings.timezone, erased, self.oldest_kept(), count_gone, context
        )
        with context.warehouse.lock(f"{self.section}_{self.name}"):
            old = context.warehouse.snapshot().get(self.key)
            old = old if old and old.is_whole() else None
            files = parser.parse_all(old)
            parts = _parts(files)
            rows = {
                day: sum(files[key].days[day][0] for key in keys) for day, keys in parts.items()
            }
            stray = stray_days(rows, self.today())
            wanted = {
                d: fingerprint([keys, self._near(d, parts)])
                for d, keys in parts.items()
                if d not in stray
            }

            days = dict(old.info["days"]) if old else {}
            links = {f"day_{day}": old.path(f"day_{day}") for day in days} if old else {}
            written = []
            for day in sorted(days.keys() | wanted.keys() if only is None else only):
                if day not in wanted:
                    days.pop(day, None)
                    links.pop(f"day_{day}", None)
                elif only is not None or days.get(day, {}).get("version") != wanted[day]:
                    context.progress(f"writing {day}")
                    path = links[f"day_{day}"] = context.scratch / f"{self.kind}_{day}.parquet"
                    count = _write_day(path, day, files, parts[day], self._near(day, parts))
                    days[day] = {"version": wanted[day], "rows": count}
                    written.append(day)

            dated = [day for day in wanted if day != UNDATED]
            rejects = pl.concat(_rejects(files, parts, stray))
            content = Content(
                tables={"no_rows": pl.DataFrame(schema=ROWS), "rejects": rejects},
                links=links
                | {f"{t}_{key}": p for key, f in files.items() for t, p in f.tables.items()},
                info={
                    "files": {
                        key: file.record | {"name": file.name} for key, file in files.items()
                    },
                    "days": days,
                    "span": dated[:1] + dated[-1:],
                },
            )
            views = dict.fromkeys(["no_rows", *links], self.kind) | {"rejects": "rejects"}
            context.warehouse.commit(
                self.key, content, version=fingerprint(days), lineage={}, views=views
            )
            return context.warehouse.snapshot()[self.key], written

    def check(self, stored: Stored) -> Check:
        """Over all rows ever read, but one mostly unusable file must not hide among good ones."""
        rejects, limit = stored.table("rejects"), self.settings.max_rejected
        records = stored.info["files"].values()
        for record in records:
            total = record["read"] + record["rejected"]
            if record["rejected"] > max(10, total * max(limit, 0.5)):
                own = rejects.filter(file=record["name"])
                return reject_check(own, record["read"], self.section, limit)
        return reject_check(rejects, sum(r["read"] for r in records), self.section, limit)

    def _near(self, day: str, parts: Mapping[str, list[str]]) -> list[str]:
        """The files in which a UBI event of this day may find its query."""
        if self.source.format != "ubi" or day == UNDATED:
            return []
        around = (str(date.fromisoformat(day) + timedelta(n)) for n in (-1, 0, 1))
        return sorted({key for other in around for key in parts.get(other, ())})


def _parts(files: Mapping[str, Parsed]) -> dict[str, list[str]]:
    """The files that make up each day. The same rows of a day, however wrapped, count once."""
    distinct: dict[str, dict[str, str]] = defaultdict(dict)
    for key in sorted(files):
        for day, (_, signature) in files[key].days.items():
            distinct[day].setdefault(signature, key)
    return {day: list(distinct[day].values()) for day in sorted(distinct)}


def _write_day(
    path: Path, day: str, files: Mapping[str, Parsed], parts: list[str], near: list[str]
) -> int:
    tables: dict[str, sql.Rows] = {
        name: [files[key].tables["file"] for key in keys] or pl.DataFrame(schema=PARSED)
        for name, keys in (("parts", parts), ("near", near))
    }
    return sql.write(path, sql.source("log_day"), tables, day=None if day == UNDATED else day)


def _rejects(
    files: Mapping[str, Parsed], parts: Mapping[str, list[str]], stray: set[str]
) -> Iterator[pl.DataFrame]:
    yield pl.DataFrame(schema=REJECTS)
    for key, file in files.items():
        name = pl.lit(file.name)
        if file.record["rejected"]:
            yield pl.read_parquet(file.tables["rejects"], glob=False).with_columns(file=name)
        if off := [day for day in stray if key in parts[day]]:
            rows = pl.scan_parquet(file.tables["file"], glob=False).filter(DAY.is_in(off))
            reason = pl.format("its date, {}, is far from the rest of the log", "day")
            yield rows.select(file=name, line="line", reason=reason).collect()
