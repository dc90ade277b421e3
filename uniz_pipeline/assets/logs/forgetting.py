"""Taking erased users and expired days out of what is stored of a log, from the store alone.

The rows, the last model and the published results are rewritten without them. All else is
dropped, since the next run makes it again.
"""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
from pyarrow.parquet import read_metadata

from uniz_pipeline import sql
from uniz_pipeline.assets.counts import OWN, load_counts, stored_counts
from uniz_pipeline.assets.logs.ingest import INGEST, LEDGERS, days_table
from uniz_pipeline.assets.logs.parsed import Parsed, Sieve, links
from uniz_pipeline.assets.logs.pruning import COLUMNS, pruned_space
from uniz_pipeline.assets.refinement import REFINED
from uniz_pipeline.assets.step import fingerprint
from uniz_pipeline.logs.log_segments import ROWS, Log
from uniz_pipeline.store.erased import Erased
from uniz_pipeline.store.manifest import SPACE
from uniz_pipeline.store.warehouse import Content, Stored, Warehouse, is_intact
from uniz_pipeline.topics.segment import Counts

HOLD_NO_ROWS = ("names", "evaluation")


def day_tables(stored: Stored) -> dict[str, str]:
    """The day of each table of an entry that is a day's rows."""
    parts = (table.partition("_") for table in stored.entry.tables)
    return {
        f"{kind}_{day}": day
        for kind, _, day in parts
        if kind in ("day", "events", "clicks") and day
    }


def section_entries(warehouse: Warehouse, section: str) -> dict[str, Stored]:
    entries = warehouse.snapshot().items()
    return {key.partition("/")[2]: s for key, s in entries if s.entry.section == section}


def expire(warehouse: Warehouse, section: str, oldest: str) -> None:
    """Apply `retention_days` to the results that a failed run leaves in place."""
    entries = section_entries(warehouse, section).values()
    if any(day < oldest for stored in entries for day in day_tables(stored).values()):
        forget(warehouse, section, [], oldest)
    warehouse.collect()


def forget(
    warehouse: Warehouse,
    section: str,
    users: list[str],
    oldest: str = "",
    ingest_version: str | None = None,
) -> None:
    """Remove `users`, who are on the list of the erased, and the days before `oldest`.

    `ingest_version` is for the rows that are left, if a run would give just those.
    """
    with _working(warehouse, section) as scratch:
        entries = section_entries(warehouse, section)
        erased = Erased.read(warehouse.root, section)
        has_both = all(name in entries for name in LEDGERS)
        if has_both and not erased.salt:
            erased = erased.add(warehouse.root, section, [])
        days = _Days(users, oldest, scratch, {}, [])
        contents: dict[str, Content] = {}
        for name in (name for name in LEDGERS if name in entries):
            sieve = Sieve(erased, oldest, has_both and name == "raw_events", scratch)
            contents[name] = _ledger(entries[name], days, sieve)
        if INGEST in entries:
            contents[INGEST] = _ingest(entries[INGEST], days, contents, erased)
        if REFINED in entries:
            days.kept_of(entries[REFINED])  # it has the rows that the last model was made from
        # The days that a run last accepted are all that the log still has.
        holders = [name for name in contents if name == INGEST or INGEST not in contents]
        left = [
            contents[name].links[table]
            for name in holders
            for table in day_tables(entries[name])
            if table in contents[name].links
        ]
        gone = pl.concat([ROWS.to_frame(), *days.removed])
        if left and SPACE in entries and _is_sound(entries[SPACE]):
            contents[SPACE] = pruned_space(entries[SPACE], users, gone, left, scratch)
        if left and REFINED in entries and _is_sound(entries[REFINED], "entities"):
            contents[REFINED] = _model(entries[REFINED], left)
        for name in HOLD_NO_ROWS if left else ():
            if name in entries and _is_sound(entries[name]):
                contents[name] = Content(info=entries[name].info, links=entries[name].files())

        versions = {
            entries[name].entry.key: fingerprint(
                [entries[name].entry.version, erased.hashes, oldest]
            )
            for name in contents.keys() - HOLD_NO_ROWS
        } | ({f"{section}/{INGEST}": ingest_version} if ingest_version else {})
        warehouse.rewrite(section, contents, versions)


def _is_sound(stored: Stored, *tables: str) -> bool:
    """Whether its arrays are there, and these tables, or else all, can be read."""
    arrays = (stored.files()[name].exists() for name in stored.entry.arrays)
    return all(arrays) and all(is_intact(stored.path(t)) for t in tables or stored.entry.tables)


@contextmanager
def _working(warehouse: Warehouse, section: str) -> Iterator[Path]:
    with ExitStack() as stack:
        for name in LEDGERS:
            stack.enter_context(warehouse.lock(f"{section}_{name}"))
        scratch = stack.enter_context(warehouse.scratch(section))
        stack.enter_context(sql.spilling_to(scratch))
        stack.enter_context(sql.one_database())
        yield scratch


@dataclass(frozen=True)
class _Days:
    """Rewrites the tables of days; each once, however many entries link to it."""

    users: list[str]
    oldest: str
    scratch: Path
    rewritten: dict[int, Path | None]  # by inode; none if nothing is left
    removed: list[pl.DataFrame]

    def kept_of(self, stored: Stored) -> dict[str, Path]:
        found = {}
        for table, day in day_tables(stored).items():
            if is_intact(path := stored.path(table)):
                inode = path.stat().st_ino
                if inode not in self.rewritten:
                    self.rewritten[inode] = self._rewrite(path, day)
                if kept := self.rewritten[inode]:
                    found[table] = kept
        return found

    def _rewrite(self, path: Path, day: str) -> Path | None:
        rows = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        goes = pl.col("user_id").is_in(self.users).fill_null(False) | (day < self.oldest)
        removed = rows.filter(goes).select(ROWS.names()).collect()
        if removed.is_empty():
            return path
        self.removed.append(removed)
        new = self.scratch / f"kept_{len(self.rewritten)}.parquet"
        rows.filter(~goes).sink_parquet(new)
        return new if read_metadata(new).num_rows else None


def _ledger(stored: Stored, days: _Days, sieve: Sieve) -> Content:
    salvaged = {key: file.salvaged() for key, file in Parsed.all_of(stored).items()}
    files = {key: sieve.rewrite(key, file) for key, file in salvaged.items() if file}
    tables = days.kept_of(stored)
    sizes = {table.removeprefix("day_"): read_metadata(p).num_rows for table, p in tables.items()}
    others = {t: stored.path(t) for t in ("no_rows", "rejects") if is_intact(stored.path(t))}
    info = {
        "files": {key: file.record for key, file in files.items()},
        "days": {day: stored.info["days"][day] | {"rows": sizes[day]} for day in sorted(sizes)},
    }
    return Content(info=stored.info | info, links=others | tables | links(files))


def _ingest(stored: Stored, days: _Days, ledgers: Mapping[str, Content], erased: Erased) -> Content:
    tables = days.kept_of(stored)
    for table, day in day_tables(stored).items():
        ledger = ledgers.get(f"raw_{table.partition('_')[0]}")
        if not is_intact(stored.path(table)) and ledger and f"day_{day}" in ledger.links:
            tables[table] = ledger.links[f"day_{day}"]
    kept = {
        kind: {day: version for day, version in of_kind.items() if f"{kind}_{day}" in tables}
        for kind, of_kind in stored.info["days"].items()
    }
    sizes = [
        (kind, day, read_metadata(tables[f"{kind}_{day}"]).num_rows)
        for kind, of_kind in kept.items()
        for day in of_kind
    ]
    for ledger in ledgers.values():
        tables |= {t: path for t, path in ledger.links.items() if t.startswith("gone_")}
    return Content(
        {"days": days_table(sizes)},
        info=stored.info | {"days": kept, "erased": erased.hashes},
        links=tables,
    )


def _model(stored: Stored, left: list[Path]) -> Content:
    """Just enough for the next fit to take its topic numbers from."""
    counts = {}
    for entity_type, old in load_counts(stored)[OWN].items():
        if entity_type == "term":
            present = Log(left).segment("query_term").edges["writer"]
        else:
            query = f"SELECT DISTINCT {COLUMNS[entity_type]} FROM log"
            present = sql.query(query, {"log": left}).to_series()
        ids = old.ids.filter(old.ids.is_in(present.implode()))
        counts[entity_type] = Counts(ids, old.on(ids))
    result = stored_counts(counts)
    info: dict[str, Any] = stored.info | result.info
    return Content(result.tables, result.arrays, info | {"run": info["run"] | {"days": None}})
