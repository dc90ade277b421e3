"""Reading and committing versions of assets. Readers take no lock; writers share one."""

import hashlib
import shutil
import time
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path

from uniz_pipeline.errors import UniZError
from uniz_pipeline.store.access import EVERYONE, Access
from uniz_pipeline.store.atomic import locked, read_cache, replacing, write_json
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
from uniz_pipeline.store.versions import Content, Stored, stage

STATE = ".uniz"
CATALOGUE = "warehouse.duckdb"
VERSIONED = ("recommendations", "neighbours")  # they leave the store with a column `version`
_IS_DEFERRED = ContextVar("is_deferred", default=False)
_IS_REFIT = ContextVar("is_refit", default=False)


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
