"""The modes of a store's files, which follow those of each section's sources."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import astuple
from functools import reduce
from pathlib import Path

from uniz_pipeline.store.access import EVERYONE, OWNER, Access
from uniz_pipeline.store.atomic import read_cache, write_json

RECORD = "access.json"
HISTORY = "dagster"


class Permissions:
    """Who may read each section. Whoever changes them holds the store's lock."""

    def __init__(self, state: Path) -> None:
        self._state = state
        self.sections = {name: Access(*of) for name, of in read_cache(state / RECORD).items()}

    def of(self, section: str) -> Access:
        return self.sections.get(section, EVERYONE)

    @property
    def of_index(self) -> Access:
        """Who may read the manifest and the catalogue: any section's readers. They hold no rows."""
        return reduce(Access.__or__, self.sections.values(), OWNER if self.sections else EVERYONE)

    @property
    def of_history(self) -> Access:
        """Who may read Dagster's history: only readers of all sections. It holds rows of each."""
        return reduce(Access.__and__, self.sections.values(), EVERYONE)

    def change(
        self, section: str, access: Access, current: Mapping[str, str], others: Iterable[Path]
    ) -> None:
        """Give a section's files a new access.

        `current` has the section of each folder in use, and `others` are the files outside `state`
        that all readers need. A replaced version is never opened up, since its source is unknown.
        """
        before = self.of(section), self.of_index, self.of_history
        self.sections[section] = access
        usual = self._usual_mode()

        def reset(old: Access, new: Access) -> int | None:
            return None if old & new == new else usual

        for folder in self._state.glob("data/*"):
            if current.get(folder.name) == section:
                restrict([folder, *folder.rglob("*")], access, reset(before[0], access))
            elif folder.name not in current and access != EVERYONE:
                # A file that has other names may be in use by another section.
                files = (path for path in folder.rglob("*") if _has_one_name(path))
                restrict([folder, *files], access)
        self.restrict_shared(
            others, reset(before[1], self.of_index), reset(before[2], self.of_history)
        )
        write_json(self._state / RECORD, {name: astuple(of) for name, of in self.sections.items()})

    def restrict_shared(
        self, others: Iterable[Path], index_mode: int | None = None, history_mode: int | None = None
    ) -> None:
        """Apply the access of the index and of the history to all that belongs to no section."""
        history = self._state / HISTORY
        top = [path for path in self._state.iterdir() if path != history]
        index = [self._state, *top, *self._state.glob("densities/*"), *others]
        restrict(index, self.of_index, index_mode)
        if history_mode or self.of_history != EVERYONE:
            restrict([history, *history.rglob("*")], self.of_history, history_mode)

    def _usual_mode(self) -> int:
        """Return a new folder's mode. The umask cannot be read without changing it for a moment."""
        probe = self._state / "probe"
        probe.mkdir(exist_ok=True)
        mode = probe.stat().st_mode & 0o777
        probe.rmdir()
        return mode


def restrict(paths: Iterable[Path], access: Access, folder_mode: int | None = None) -> None:
    """Apply the access to each path; given `folder_mode`, as if the path had just been made."""
    for path in paths:
        # A step may end meanwhile, and another account's file cannot be changed.
        with suppress(FileNotFoundError, PermissionError):
            access.apply(path, folder_mode and folder_mode & (0o777 if path.is_dir() else 0o666))


def _has_one_name(path: Path) -> bool:
    with suppress(OSError):
        return path.stat().st_nlink == 1
    return False
