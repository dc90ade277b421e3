"""Writes that are whole or absent, and the locks around them."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from uniz_pipeline.store.access import EVERYONE, Access

PARTIAL = ".partial"


def sync(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


@contextmanager
def replacing(path: Path, scratch: Path | None = None, access: Access = EVERYONE) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block succeeds.

    The file is never readable beyond `access`, nor beyond the file that it replaces.
    """
    parent = scratch or path.parent
    parent.mkdir(parents=True, exist_ok=True)
    # A private folder, since libraries make the file themselves, with the usual mode.
    folder = parent / f".{uuid.uuid4().hex}{PARTIAL}"
    folder.mkdir(0o700)
    try:
        yield (partial := folder / f"new{PARTIAL}")
        sync(partial)
        if path.exists():
            mode = path.stat().st_mode & 0o777
            (access & Access.of([path], path.resolve().parent)).apply(partial, mode)
        else:
            access.apply(partial)
        partial.replace(path)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def write_json(path: Path, value: Any, access: Access = EVERYONE) -> None:
    with replacing(path, access=access) as partial:
        partial.write_text(json.dumps(value), encoding="utf-8")


def read_cache(path: Path) -> dict[str, Any]:
    """Read a cached JSON object. A missing or damaged one is empty, since it can be rebuilt."""
    try:
        return dict(json.loads(path.read_text(encoding="utf-8")))
    except (FileNotFoundError, ValueError):
        return {}


def link(file: Path, name: Path) -> None:
    """Give an immutable file a second name, or a copy on a file system with no hard links."""
    if file.is_dir():
        shutil.copytree(file, name, copy_function=lambda old, new: link(Path(old), Path(new)))
        return
    if file.stat().st_nlink == 1:
        sync(file)
    try:
        name.hardlink_to(file)
    except OSError:
        sync(shutil.copyfile(file, name))


def locked(path: Path) -> AbstractContextManager[object]:
    """Return a lock that the system frees when its process dies.

    The thread that holds it may take it again. Dagster leaves a step suspended, with its locks, if
    its output cannot be stored, and then runs its retry or its failure hook in the same thread.
    """
    return FileLock(path, is_singleton=True)


def is_locked(path: Path) -> bool:
    try:
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True
