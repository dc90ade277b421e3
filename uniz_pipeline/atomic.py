"""Writes that are whole or absent, and the locks around them."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

PARTIAL = ".partial"


def sync(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


@contextmanager
def replacing(path: Path, scratch: Path | None = None) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block succeeds."""
    folder = scratch or path.parent
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f".{uuid.uuid4().hex}{PARTIAL}"
    try:
        yield partial
        sync(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(value), encoding="utf-8")


def read_cache(path: Path) -> dict[str, Any]:
    """A JSON object that can be worked out again, so its loss is no error."""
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
    """A lock that the system frees when its process dies."""
    from filelock import FileLock  # query commands start sooner without it

    return FileLock(path)


def is_locked(path: Path) -> bool:
    from filelock import FileLock, Timeout

    try:
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True
