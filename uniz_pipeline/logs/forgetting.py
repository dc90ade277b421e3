"""Taking erased users and expired days out of what is stored of a log, from the store alone.

The rows, the last model and the published results are rewritten without them. All else is
dropped, since the next run makes it again.
"""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl
from pyarrow.parquet import read_metadata

from uniz_pipeline import sql
from uniz_pipeline.graphs.models import counts_content, load_counts
from uniz_pipeline.logs.log_segments import EVERY_ROW, Log
from uniz_pipeline.logs.parsed_file import ParsedFile, RowFilter, links
from uniz_pipeline.logs.pruning import COLUMNS, pruned_space
from uniz_pipeline.logs.raw_table import RAW_TABLES
from uniz_pipeline.store.digests import fingerprint
from uniz_pipeline.store.erased import Erased
from uniz_pipeline.store.manifest import SPACE, Provenance
from uniz_pipeline.store.warehouse import Content, Stored, Warehouse, is_intact, scan, stage
from uniz_pipeline.topics.segment import Counts

REFINED = "refined"
FROM_OTHER_FILES = ("names", "catalogue")
HOLD_NO_ROWS = (*FROM_OTHER_FILES, "evaluation")


def day_tables(stored: Stored) -> dict[str, str]:
    """Return the stored tables that each hold one day's rows, with that day."""
    parts = (table.partition("_") for table in stored.entry.tables)
    return {
        f"{kind}_{day}": day
        for kind, _, day in parts
        if kind in ("day", "events", "clicks") and day
    }


def expire(warehouse: Warehouse, section: str, oldest: str) -> None:
    """Remove the days before `oldest`, if the log still has any."""
    entries = warehouse.section(section).values()
    if any(day < oldest for stored in entries for day in day_tables(stored).values()):
        forget(warehouse, section, [], oldest)
    warehouse.collect()


def forget(warehouse: Warehouse, section: str, users: list[str], oldest: str = "") -> None:
    """Remove `users`, who are on the list of the erased, and the days before `oldest`."""
    with _working(warehouse, section) as scratch:
        entries = warehouse.section(section)
        erased = Erased.read(warehouse.root, section)
        has_both = all(name in entries for name in RAW_TABLES)
        if has_both and not erased.salt:
            erased = erased.add(warehouse.root, section, [])
        days = _Days(users, oldest, scratch, {}, [])
        contents: dict[str, Content] = {}
        for name in (name for name in RAW_TABLES if name in entries):
            row_filter = RowFilter(erased, oldest, has_both and name == "raw_events", scratch)
            contents[name] = _raw_table(entries[name], days, row_filter)
        if REFINED in entries:
            days.kept_of(entries[REFINED])  # it has the rows that the last model was made from
        left = [
            content.links[table]
            for name, content in contents.items()
            for table in day_tables(entries[name])
            if table in content.links
        ]
        gone = pl.concat([EVERY_ROW.to_frame(), *days.removed])
        if left and SPACE in entries and _is_sound(entries[SPACE]):
            contents[SPACE] = pruned_space(entries[SPACE], users, gone, left, scratch)
        if left and REFINED in entries and _is_sound(entries[REFINED], "entities"):
            contents[REFINED] = _model(entries[REFINED], left, scratch)
        for name in HOLD_NO_ROWS if left else ():
            if name in entries and _is_sound(entries[name]):
                contents[name] = Content(info=entries[name].info, links=entries[name].files())

        _replace_all(warehouse, section, contents, [erased.hashes, oldest], scratch)


def _replace_all(
    warehouse: Warehouse, section: str, contents: Mapping[str, Content], without: Any, scratch: Path
) -> None:
    """Replace the section's assets. A new version hashes the old one and what it is `without`."""
    entries, staged = warehouse.section(section), []
    space = f"{section}/{SPACE}"
    for name, content in contents.items():
        was = entries[name].entry
        version = was.version if name in HOLD_NO_ROWS else fingerprint([was.version, without])
        lineage = dict(was.lineage)
        if space in lineage:  # its metrics are taken to hold for what is left of it
            lineage[space] = fingerprint([lineage[space], without])
        provenance = Provenance(version, (name in FROM_OTHER_FILES and was.basis) or "", lineage)
        staged.append(stage(was.key, replace(content, views=was.views), provenance, scratch))
    warehouse.replace_section(section, staged)


def _is_sound(stored: Stored, *tables: str) -> bool:
    """Return whether the arrays exist and the named tables, by default all, can be read."""
    arrays = (stored.files()[name].exists() for name in stored.entry.arrays)
    return all(arrays) and all(is_intact(stored.path(t)) for t in tables or stored.entry.tables)


@contextmanager
def _working(warehouse: Warehouse, section: str) -> Iterator[Path]:
    with ExitStack() as stack:
        for name in RAW_TABLES:
            stack.enter_context(warehouse.lock(f"{section}_{name}"))
        scratch = stack.enter_context(warehouse.scratch(section))
        stack.enter_context(sql.spilling_to(scratch))
        stack.enter_context(sql.one_database())
        yield scratch


@dataclass(frozen=True)
class _Days:
    """Rewrites day tables without some rows. A file that several assets link to is done once."""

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
        rows = scan(path)
        goes = pl.col("user_id").is_in(self.users).fill_null(False) | (day < self.oldest)
        removed = rows.filter(goes).select(EVERY_ROW.names()).collect()
        if removed.is_empty():
            return path
        self.removed.append(removed)
        new = self.scratch / f"kept_{len(self.rewritten)}.parquet"
        rows.filter(~goes).sink_parquet(new)
        return new if read_metadata(new).num_rows else None


def _raw_table(stored: Stored, days: _Days, row_filter: RowFilter) -> Content:
    salvaged = {key: file.salvaged() for key, file in ParsedFile.all_of(stored).items()}
    files = {key: row_filter.rewrite(key, file) for key, file in salvaged.items() if file}
    tables = days.kept_of(stored)
    sizes = {table.removeprefix("day_"): read_metadata(p).num_rows for table, p in tables.items()}
    others = {t: stored.path(t) for t in ("no_rows", "rejects") if is_intact(stored.path(t))}
    info = {
        "files": {key: file.record for key, file in files.items()},
        "days": {day: stored.info["days"][day] | {"rows": sizes[day]} for day in sorted(sizes)},
    }
    return Content(info=stored.info | info, links=others | tables | links(files))


def _model(stored: Stored, left: list[Path], scratch: Path) -> Content:
    """Keep the counts of the entities that are `left`, for the next fit to start from."""
    counts = {}
    for entity_type, old in load_counts(stored).counts.items():
        if entity_type == "term":
            present = Log(left).segment("query_term").edges["writer"]
        elif entity_type not in COLUMNS:  # an attribute of the catalogue
            present = old.ids
        else:
            query = f"SELECT DISTINCT {COLUMNS[entity_type]} FROM log"
            present = sql.query(query, {"log": left}).to_series()
        ids = old.ids.filter(old.ids.is_in(present.implode()))
        counts[entity_type] = Counts(ids, old.on(ids))
    content = counts_content(counts, scratch)
    run = stored.info["run"] | {"days": None, "inputs": None}
    return replace(content, info=stored.info | content.info | {"run": run})
