"""The rules for who may read a file, so that no result is more readable than its sources."""

import os
import shutil
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from pathlib import Path


@dataclass(frozen=True)
class Access:
    """The accounts, apart from the owner, that may read: all, those of one group, or none."""

    everyone: bool = True
    group: int | None = None

    @staticmethod
    def of(files: Iterable[Path], beside: Path) -> "Access":
        """Return who can read all of the files, among those who can reach the folder `beside`."""
        real, beside = {file.resolve() for file in files}, beside.resolve()
        folders = {folder for file in real for folder in file.parents}
        folders -= {beside, *beside.parents}
        gates = [_granted(file, stat.S_IROTH, stat.S_IRGRP) for file in real]
        gates += [_granted(folder, stat.S_IXOTH, stat.S_IXGRP) for folder in folders]
        return reduce(Access.__and__, gates, EVERYONE)

    def __and__(self, other: "Access") -> "Access":
        if self.everyone or other.everyone:
            return other if self.everyone else self
        return self if self == other else OWNER

    def __or__(self, other: "Access") -> "Access":
        if OWNER in (self, other):
            return other if self == OWNER else self
        return self if self == other else EVERYONE

    def apply(self, path: Path, mode: int | None = None) -> None:
        """Set the path's mode to `mode`, or keep its own, less any rights of other accounts."""
        now = path.stat()
        old = stat.S_IMODE(now.st_mode)
        new = old if mode is None else old & ~0o777 | mode
        if not self.everyone:
            new &= ~stat.S_IRWXO
            if self.group is None or (now.st_gid != self.group and not _give(path, self.group)):
                new &= ~stat.S_IRWXG
        if new != old:
            path.chmod(new)


EVERYONE, OWNER = Access(), Access(everyone=False)


def is_readable(path: Path) -> bool:
    """Return whether the path exists and this process may read it."""
    return os.access(path, os.R_OK, effective_ids=os.access in os.supports_effective_ids)


def _granted(path: Path, to_others: int, to_group: int) -> Access:
    found = path.stat()
    if found.st_mode & to_others:
        return EVERYONE
    return Access(False, found.st_gid) if found.st_mode & to_group else OWNER


def _give(path: Path, group: int) -> bool:
    """Change a file's group, and return whether that was allowed. Only its members may."""
    try:
        shutil.chown(path, group=group)
    except (OSError, AttributeError):  # Windows has no `os.chown`
        return False
    return True
