"""Reading and committing versions of assets. Readers take no lock; writers share one."""

from __future__ import annotations

import hashlib
import os
import shutil
import time
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.errors import UniZError
from uniz_pipeline.store.access import EVERYONE, Access
from uniz_pipeline.store.atomic import link, locked, read_cache, replacing, sync, write_json
from uniz_pipeline.store.catalogue import write_catalogue
from uniz_pipeline.store.collect import SCRATCH, collect
from uniz_pipeline.store.manifest import (
    SPACE,
    Entry,
    Manifest,
    Provenance,
    published,
    read_manifest,
    write_manifest,
)
from uniz_pipeline.store.permissions import Permissions, restrict
from uniz_pipeline.store.releases import Release, Releases

if TYPE_CHECKING:
    import polars as pl

STATE = ".uniz"
CATALOGUE = "warehouse.duckdb"
VERSIONED = ("recommendations", "neighbours")  # they leave the store with a column `version`
_IS_DEFERRED = ContextVar("is_deferred", default=False)
_IS_REFIT = ContextVar("is_refit", default=False)


@dataclass
class Content:
    """What an asset stores."""

    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    info: dict[str, Any] = field(default_factory=dict)
    links: dict[str, Path] = field(default_factory=dict)  # tables, arrays, folders: on disk
    views: dict[str, str] = field(default_factory=dict)  # table -> its name in the warehouse
    # JSON for what else than the asset's inputs decided it, such as the model that it started
    # from. It enters the version, so that a version names one content.
    origin: Any = None
    is_complete: bool = True  # if not, the next run takes the asset up again


@dataclass(frozen=True)
class Stored:
    """One version of an asset: its entry in the manifest, and the folder of its files."""

    entry: Entry
    folder: Path

    @property
    def info(self) -> dict[str, Any]:
        return self.entry.info

    @property
    def name(self) -> str:
        return self.entry.key.partition("/")[2]

    def path(self, table: str) -> Path:
        return self.folder / f"{table}.parquet"

    def paths(self, view: str) -> list[Path]:
        """Return the files that this version adds to a view of the warehouse."""
        return [self.path(table) for table, name in self.entry.views.items() if name == view]

    def table(self, name: str) -> pl.DataFrame:
        return scan(self.path(name) if name in self.entry.tables else self.paths(name)).collect()

    def array(self, name: str) -> NDArray[Any]:
        return np.asarray(np.load(self.folder / f"{name}.npy", mmap_mode="r"))

    def is_whole(self) -> bool:
        return all(file.exists() for file in self.files().values())

    def is_sound(self, *tables: str) -> bool:
        """Return whether the arrays exist and the named tables, by default all, can be read."""
        arrays = (self.files()[name].exists() for name in self.entry.arrays)
        return all(arrays) and all(is_intact(self.path(t)) for t in tables or self.entry.tables)

    def files(self) -> dict[str, Path]:
        folders = {name: self.folder / name for name in self.entry.folders}
        arrays = {array: self.folder / f"{array}.npy" for array in self.entry.arrays}
        return {table: self.path(table) for table in self.entry.tables} | arrays | folders


@dataclass
class _Record:
    """All that the manifest's file holds. It is read and replaced as one."""

    manifest: Manifest
    releases: dict[str, Releases]  # by section

    def of(self, section: str) -> Releases:
        return self.releases.get(section, Releases())

    def kept(self) -> list[Entry]:
        """Return the entries whose files must stay: the current ones and the earlier releases."""
        earlier = (release for of in self.releases.values() for release in of.earlier)
        return [*self.manifest.values(), *(entry for release in earlier for entry in release)]


class Warehouse:
    """A project's store: immutable files, a manifest of the current ones, and views over them."""

    def __init__(self, root: Path, grace_hours: float = 1.0) -> None:
        self.root = root.resolve()
        self.state = self.root / STATE
        self.data = self.state / "data"
        self.catalogue = self.root / CATALOGUE
        self._grace = grace_hours * 3600
        self._manifest = self.state / "manifest.json"
        self._stamp = self.state / "catalogue.json"

    def snapshot(self) -> dict[str, Stored]:
        """Return the current version of every asset, all as of one moment."""
        return {key: self.stored(entry) for key, entry in self._read().manifest.items()}

    def stored(self, entry: Entry) -> Stored:
        return Stored(entry, self.data / entry.folder)

    def releases(self, section: str) -> Releases:
        return self._read().of(section)

    def stamp(self) -> bytes:
        """Return bytes that change whenever the snapshot does, and are far cheaper to read."""
        try:
            return self._manifest.read_bytes()
        except FileNotFoundError:
            return b""

    def section(self, name: str) -> dict[str, Stored]:
        """Return the assets of one section, by their names within it."""
        return {each.name: each for each in self.snapshot().values() if each.entry.section == name}

    def commit(self, key: str, content: Content, provenance: Provenance) -> None:
        with self.scratch(key.partition("/")[0]) as scratch:
            self.install(stage(key, content, provenance, scratch))

    def install(
        self, staged: Stored, inputs: Collection[str] = (), asked_at: float | None = None
    ) -> None:
        """Make a staged version the current one, if the `inputs` that it was built on still are.

        After a rollback, only a run that a person has `asked_at` a later time may publish.
        """
        entry = staged.entry
        may_wait = _IS_DEFERRED.get() and f"{entry.section}/{SPACE}" not in {
            entry.key,
            *entry.lineage,
        }
        with self._editing(may_wait=may_wait) as record:
            manifest, section = record.manifest, entry.section
            for needed in inputs:
                if needed not in manifest or manifest[needed].version != entry.lineage[needed]:
                    raise UniZError(f"Another run has replaced {needed} meanwhile. Run again.")
            if staged.name == SPACE and entry.key in manifest:
                releases = record.of(section)
                asked_at = None if _IS_REFIT.get() else asked_at
                if releases.rolled_back and (asked_at or 0) < releases.rolled_back:
                    raise UniZError(held_back(section))
                if not _IS_REFIT.get():
                    served = Release.served(manifest, section)
                    record.releases[section] = releases.succeeded(served, entry)
            self._move_in(staged.folder, section)
            manifest[entry.key] = entry

    def roll_back(self, section: str, to: Release, rewritten: Stored | None = None) -> None:
        """Serve the version before, or a staged copy of it, and hold it against scheduled runs."""
        with self._editing() as record:
            earlier = record.of(section).earlier
            if _folders(earlier[:1]) != _folders([to]):
                raise UniZError(f"A run has just published {section}. Nothing was rolled back.")
            for entry in self._rewritten(to, rewritten):
                # With no basis it is stale, so that the next run publishes and ends the hold.
                record.manifest[entry.key] = replace(entry, basis="")
            record.releases[section] = Releases(earlier[1:], time.time())

    def revise_earlier(self, section: str, staged: Mapping[str, Stored | None]) -> None:
        """Replace earlier releases by staged copies, or drop them. The keys are their folders."""

        def revise(release: Release) -> Release | None:
            if release.space.folder not in staged:
                return release
            copy = staged[release.space.folder]
            return self._rewritten(release, copy) if copy else None

        if staged:
            with self._editing() as record:
                record.releases[section] = record.of(section).revised(revise)

    def discard_earlier(self, section: str) -> None:
        self.revise_earlier(section, dict.fromkeys(_folders(self.releases(section).earlier)))

    def _rewritten(self, release: Release, copy: Stored | None) -> Release:
        if copy is None:
            return release
        # Its sources may have been more private than those that the section has now.
        restrict([copy.folder], Access.of([self.data / release.space.folder], self.data))
        self._move_in(copy.folder, copy.entry.section)
        return release.rewritten(copy.entry)

    def replace_section(self, section: str, staged: Collection[Stored]) -> None:
        """Make the staged versions all that a section has, in one step."""
        with self._editing() as record:
            manifest = record.manifest
            for key in [key for key, entry in manifest.items() if entry.section == section]:
                del manifest[key]
            for each in staged:
                self._move_in(each.folder, section)
                manifest[each.entry.key] = each.entry

    def set_basis(self, key: str, basis: str) -> None:
        """Record that what is stored of an asset is what a run on this basis would give."""
        with self._editing() as record:
            record.manifest[key] = replace(record.manifest[key], basis=basis)

    def _move_in(self, written: Path, section: str) -> None:
        restrict([written, *written.rglob("*")], self.access(section))
        written.rename(self.data / written.name).touch()

    def drop(self, unwanted: Callable[[Entry], bool]) -> None:
        if any(map(unwanted, self._read().manifest.values())):
            with self._editing() as record:
                for entry in list(filter(unwanted, record.manifest.values())):
                    del record.manifest[entry.key]

    def access(self, section: str) -> Access:
        return Permissions(self.state).of(section)

    def follow_sources(
        self, section: str, files: Collection[Path], *, most: Access = EVERYONE, widen: bool = False
    ) -> None:
        """Make a section no more readable than its source files, nor than `most`.

        With `widen`, they are all that it was built from, so it becomes just as readable.
        """
        sources = Access.of(files, self.root) & most
        with self.lock():
            permissions = Permissions(self.state)
            access = sources if widen else sources & permissions.of(section)
            if access != permissions.sections.get(section):
                record = self._read()
                # Its earlier releases are never opened up, since their sources are not known.
                own = [entry.folder for each in record.of(section).earlier for entry in each]
                current = {e.folder: e.section for e in record.kept() if e.folder not in own}
                permissions.change(section, access, current, [self.catalogue])
                restrict((path for name in own for path in self.data.glob(f"{name}/**/*")), access)
                outside = [f"erased_{section}.json", f"reports/{section}/*"]
                restrict((path for pattern in outside for path in self.root.glob(pattern)), access)
            else:  # for the files that Dagster and the locks have made since
                permissions.restrict_shared([self.catalogue])

    def refresh(self) -> None:
        """Bring the catalogue up to date after a move, or a crash between two replacements."""
        if self._manifest.exists() and not self.has_current_catalogue():
            with self.lock():
                self._renew_catalogue()

    @contextmanager
    def deferring_catalogue(self) -> Iterator[None]:
        """Within this block, write the catalogue only from the topic space on, and collect nothing.

        Each writing takes time for every view. The catalogue is brought up to date afterwards.
        """
        token = _IS_DEFERRED.set(True)
        try:
            yield
        finally:
            _IS_DEFERRED.reset(token)
            self.collect()

    @contextmanager
    def refitting(self) -> Iterator[None]:
        """Within this block, a topic space is no new release: the one it replaces is not kept."""
        token = _IS_REFIT.set(True)
        try:
            yield
        finally:
            _IS_REFIT.reset(token)

    def has_current_catalogue(self) -> bool:
        return self._catalogue_shows(self._read().manifest)

    def collect(self, *, at_once: bool = False) -> None:
        """Delete what has not been kept for the grace period, and what crashes left."""
        if self.data.exists() and (at_once or not _IS_DEFERRED.get()):
            with self.lock():
                self._renew_catalogue()  # or it could show files that are about to go
                current = {entry.folder for entry in self._read().kept()}
                grace = 0 if at_once else self._grace
                collect(self.state, current, grace, spare_steps=not at_once)

    @contextmanager
    def scratch(self, section: str) -> Iterator[Path]:
        """Yield a temporary folder beside the data, from which files can be stored by a link.

        While it is open, no version that was current at its start is collected.
        """
        path = self.data / f"{SCRATCH}{uuid.uuid4().hex}"
        with ExitStack() as stack:
            stack.callback(shutil.rmtree, path, ignore_errors=True)
            with self.lock():
                path.mkdir(parents=True)
                restrict([path], self.access(section))
                stack.enter_context(locked(path / "lock"))
                (path / "started").touch()
            yield path

    @contextmanager
    def lock(self, name: str = "store") -> Iterator[None]:
        with locked(self.state / f"{name}.lock"):
            yield

    def _read(self) -> _Record:
        manifest, releases = read_manifest(self._manifest)
        return _Record(manifest, {name: Releases.from_json(of) for name, of in releases.items()})

    @contextmanager
    def _editing(self, *, may_wait: bool = False) -> Iterator[_Record]:
        with self.lock():
            record = self._read()
            before = {entry.folder for entry in record.kept()}
            yield record
            for section in [n for n in record.releases if f"{n}/{SPACE}" not in record.manifest]:
                del record.releases[section]
            for name in before - {entry.folder for entry in record.kept()}:
                if (self.data / name).exists():
                    (self.data / name).touch()  # its grace period starts now
            if may_wait:
                self._write_manifest(record)
            else:
                self._write(record)

    def _write_manifest(self, record: _Record) -> None:
        releases = {name: of.as_json() for name, of in record.releases.items()}
        write_manifest(self._manifest, record.manifest, releases)

    def _write(self, record: _Record) -> None:
        if self._catalogue_shows(manifest := record.manifest):
            self._write_manifest(record)
            return
        self._stamp.unlink(missing_ok=True)
        # The larger write first, so that on a full disk neither takes effect.
        with replacing(self.catalogue, self.data, Permissions(self.state).of_index) as partial:
            write_catalogue(partial, published(manifest), self.data)
            self._write_manifest(record)
        write_json(self._stamp, self._fingerprint(manifest))

    def _renew_catalogue(self) -> None:
        record = self._read()
        if self._manifest.exists() and not self._catalogue_shows(record.manifest):
            self._write(record)

    def _catalogue_shows(self, manifest: Manifest) -> bool:
        return self.catalogue.exists() and read_cache(self._stamp) == self._fingerprint(manifest)

    def _fingerprint(self, manifest: Manifest) -> dict[str, str]:
        folders = " ".join(sorted(entry.folder for entry in published(manifest) if entry.views))
        return {"root": str(self.root), "folders": hashlib.sha256(folders.encode()).hexdigest()}


def held_back(section: str) -> str:
    """Say why a section that has been rolled back is not updated."""
    return (
        f"{section} has been rolled back, and stays so until you start a run yourself: "
        f"`uniz run {section}`, or a launch in the Dagster UI."
    )


def _folders(releases: Sequence[Release]) -> list[str]:
    return [release.space.folder for release in releases]


def scan(files: Path | list[Path]) -> pl.LazyFrame:
    """Scan stored tables, whatever characters their paths hold."""
    import polars as pl  # query commands start sooner without it

    return pl.scan_parquet(files, glob=False, hive_partitioning=False)


def is_intact(table: Path) -> bool:
    """Whether a Parquet file is there, and has not been cut short."""
    try:
        with table.open("rb") as file:
            file.seek(-4, os.SEEK_END)
            return file.read() == b"PAR1"
    except PermissionError:
        raise
    except OSError:
        return False


def save_stacked(blocks: Sequence[NDArray[Any]], scratch: Path) -> Path:
    """Save some arrays as the rows of one, without a copy in memory. Return its file, to link."""
    shape = sum(map(len, blocks)), *blocks[0].shape[1:]
    header = {"descr": blocks[0].dtype.str, "fortran_order": False, "shape": shape}
    with (file := scratch / f"{uuid.uuid4().hex}.npy").open("wb") as stream:
        np.lib.format.write_array_header_1_0(stream, header)
        for block in blocks:
            stream.write(np.ascontiguousarray(block, blocks[0].dtype).data)
    return file


def stage(key: str, content: Content, provenance: Provenance, scratch: Path) -> Stored:
    """Write a version's files into `scratch`, where no reader sees them until it is installed."""
    written = scratch / uuid.uuid4().hex
    written.mkdir()
    for name, frame in content.tables.items():
        frame.write_parquet(written / f"{name}.parquet")
    for name, array in content.arrays.items():
        np.save(written / f"{name}.npy", array, allow_pickle=False)
    for file in written.iterdir():
        sync(file)
    for name, file in content.links.items():
        link(file, written / f"{name}{file.suffix}")
    tables, arrays, folders = (
        [name for name, file in content.links.items() if file.suffix == suffix]
        for suffix in (".parquet", ".npy", "")
    )
    tables = [*content.tables, *tables]
    entry = Entry(
        key=key,
        folder=written.name,
        tables=tables,
        arrays=[*content.arrays, *arrays],
        folders=folders,
        views={table: view for table, view in content.views.items() if table in tables},
        info=content.info,
        built=datetime.now(UTC).isoformat(timespec="seconds"),
        **vars(provenance),
    )
    return Stored(entry, written)


def raw_logs(assets: Mapping[str, Stored]) -> set[str]:
    """Return the names of a section's assets that hold the days of a log."""
    return {name for name, of in assets.items() if name.startswith("raw_") and "days" in of.info}


def stored_kind(assets: Mapping[str, Stored]) -> str | None:
    """Return whether a section's assets are those of a log, a library or a built graph."""
    if raw_logs(assets):
        return "log"
    if SPACE not in assets:
        return None
    return "library" if "documents" in assets else "graph"
