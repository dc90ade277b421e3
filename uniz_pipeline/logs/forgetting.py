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
from uniz_pipeline.logs.nightly_scores import TABLE as NIGHTLY_SCORES
from uniz_pipeline.logs.parsed_file import ParsedFile, RowFilter, links
from uniz_pipeline.logs.pruning import COLUMNS, erased_from, own_rows, pruned_space
from uniz_pipeline.logs.raw_table import RAW_TABLES
from uniz_pipeline.store.digests import fingerprint
from uniz_pipeline.store.erased import Erased
from uniz_pipeline.store.manifest import SPACE, Provenance
from uniz_pipeline.store.versions import Content, Stored, is_intact, scan, stage
from uniz_pipeline.store.warehouse import Warehouse
from uniz_pipeline.topics.segment import Counts

REFINED = "refined"
FROM_OTHER_FILES = ("names", "catalogue")
HOLD_NO_ROWS = (*FROM_OTHER_FILES, "evaluation", NIGHTLY_SCORES)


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
    prune_earlier(warehouse, section, oldest)
    warehouse.collect()


def prune_earlier(warehouse: Warehouse, section: str, oldest: str = "") -> None:
    """Take erased users, and the days before `oldest`, out of the releases kept for a rollback."""
    if not (oldest or Erased.read(warehouse.root, section).hashes):
        return
    with rewriting(warehouse, section) as scratch:
        revised = {}
        for release in warehouse.releases(section).earlier:
            space = warehouse.stored(release.space)
            if (left := without_forgotten(warehouse, space, oldest, scratch)) is not space:
                revised[release.space.folder] = left
        warehouse.revise_earlier(section, revised)


def without_forgotten(
    warehouse: Warehouse, space: Stored, oldest: str, scratch: Path
) -> Stored | None:
    """Return an earlier topic space, or a staged copy if it has erased users or expired days.

    Its tables have no dates, so if days have expired, the copy keeps only the users, items and
    pairs that are in today's rows. Return None if it is damaged, or if no user's row is left.
    """
    if not space.is_sound():
        return None
    if "privacy" not in space.info:  # it is not a log's
        return space
    section = space.entry.section
    erased, known = Erased.read(warehouse.root, section), scan(space.path("history"))
    users = erased.among(known.select("user_id").unique().collect().to_series())
    has_expired = space.info.get("first_day", "") < oldest
    if not users and not has_expired:
        return space
    left = [
        stored.path(table)
        for name, stored in warehouse.section(section).items()
        if name in RAW_TABLES
        for table, day in day_tables(stored).items()
        if day >= oldest and is_intact(stored.path(table))
    ]
    if not left:
        return None
    if has_expired:
        content = pruned_space(space, users, own_rows(space), left, scratch)
    else:
        content = erased_from(space, users, EVERY_ROW.to_frame(), left, scratch)
    had, has = (read_metadata(of["history"]).num_rows for of in (space.files(), content.links))
    if had and not has:
        return None
    content.info["first_day"] = max(oldest, space.info.get("first_day", ""))
    return restaged(space, content, [erased.hashes, oldest], scratch)


def restaged(space: Stored, content: Content, without: Any, scratch: Path) -> Stored:
    """Stage what is left of a published space. It keeps the time at which that was built."""
    was = space.entry
    provenance = Provenance(fingerprint([was.version, without]), "", was.lineage)
    staged = stage(was.key, replace(content, views=was.views), provenance, scratch)
    return replace(staged, entry=replace(staged.entry, built=was.built))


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
        if left and SPACE in entries and entries[SPACE].is_sound():
            prune = pruned_space if oldest else erased_from
            contents[SPACE] = prune(entries[SPACE], users, gone, left, scratch)
        if left and REFINED in entries and entries[REFINED].is_sound("entities"):
            contents[REFINED] = _model(entries[REFINED], left, scratch)
        for name in HOLD_NO_ROWS if left else [NIGHTLY_SCORES]:
            if name in entries and entries[name].is_sound():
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


@contextmanager
def _working(warehouse: Warehouse, section: str) -> Iterator[Path]:
    with ExitStack() as stack:
        for name in RAW_TABLES:
            stack.enter_context(warehouse.lock(f"{section}_{name}"))
        yield stack.enter_context(rewriting(warehouse, section))


@contextmanager
def rewriting(warehouse: Warehouse, section: str) -> Iterator[Path]:
    """Yield a scratch folder, while nobody else rewrites or rolls back the section's releases."""
    with (
        warehouse.lock(f"{section}_releases"),
        warehouse.scratch(section) as scratch,
        sql.spilling_to(scratch),
        sql.one_database(),
    ):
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
