"""Spell a set of files as the few paths or globs that name just these."""

import glob
import os
import re
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path

from uniz_pipeline.tables.files import present_files

# The folders of a date, such as 2026/03 or day=2026-03-14, above the rest of a glob.
_DATED = re.compile(
    r"(?<![^/])(?:\w+=)?(?:19|20)\d\d[\d-]*/(?:(?:\w+=)?\d\d?/)*(?=(?:\*\*/)?[^/]*$)"
)


def patterns_of(files: Sequence[Path], root: Path, *, may_grow: bool) -> str | list[str]:
    """Return patterns that match these files and no others.

    If the set `may_grow`, even one file gets a glob, so that later files like it are read too.
    """
    if len(files) == 1 and not may_grow:
        return _spelled(files[0], root)
    if whole := _one_glob(files, root):
        return _for_any_date(whole, files, root)
    found: list[str] = []
    for alike in _groups(files, lambda path: path.suffix):
        if len(alike) > 1 and (pattern := _one_glob(alike, root)):
            found.append(pattern)
            continue
        for series in _groups(alike, shape):
            pattern = _one_glob(series, root) if len(series) > 1 else None
            found += [pattern] if pattern else [_spelled(path, root) for path in series]
    return found[0] if len(found) == 1 else found


def shape(path: Path) -> str:
    """Return what the paths of a series of files have in common: all but their numbers."""
    return re.sub(r"[0-9a-f]{8,}|\d+", "0", path.as_posix())


def common_folder(files: Sequence[Path]) -> Path:
    return Path(os.path.commonpath([path.parent for path in files]))


def _groups(files: Sequence[Path], key: Callable[[Path], str]) -> list[list[Path]]:
    return [list(group) for _, group in groupby(sorted(files, key=key), key=key)]


def _one_glob(files: Sequence[Path], root: Path) -> str | None:
    endings = {path.suffix if path.suffix[1:2].isalpha() else "" for path in files}
    if len(endings) > 1:
        return None
    folder, ending = common_folder(files), glob.escape(endings.pop())
    is_flat = all(path.parent == folder for path in files)
    depth = "" if is_flat else "**/"
    within = "" if folder == root else f"{glob.escape(_spelled(folder, root))}/"
    # What the names start with keeps out other files that may come to lie beside them.
    shared = os.path.commonprefix([path.stem for path in files])  # noqa: RUF071 - by character
    start = re.split(r"\d", shared)[0] if len(files) > 1 else ""
    start = glob.escape(start) if len(start) > 3 else ""
    for pattern in (f"{start}*{ending}", f"{start}[0-9]*{ending}"):
        if _matches_just(files, folder, depth + pattern):
            return within + depth + pattern
    return None


def _for_any_date(pattern: str, files: Sequence[Path], root: Path) -> str:
    """Widen a glob within the folder of one year, month or day, so that it reads the next too."""
    wider = _DATED.sub(lambda date: re.sub(r"\d[\d-]*/", "[0-9]*/", date[0]), pattern)
    return wider if _matches_just(files, root, wider) else pattern


def _matches_just(files: Sequence[Path], folder: Path, pattern: str) -> bool:
    # The project's folder may not exist yet, so the file system cannot follow a .. from it.
    whole = os.path.normpath(os.path.join(glob.escape(str(folder)), pattern))  # noqa: PTH118
    matched = present_files(folder, [whole])
    return {path.resolve() for path in matched} == {path.resolve() for path in files}


def _spelled(path: Path, root: Path) -> str:
    """Return a path that is relative if the data lies in or beside the project, to move with it."""
    if not path.is_relative_to(root.parent) or root.parent == root.parent.parent:
        return path.as_posix()
    relative = Path(os.path.relpath(path, root)).as_posix()
    return f"./{relative}" if relative.startswith("~") else relative
