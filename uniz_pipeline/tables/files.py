"""Find the files that paths and globs name, and spell their names for messages."""

import difflib
import glob
import os
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatch
from pathlib import Path, PosixPath

from uniz_pipeline.errors import InputError

# What UniZ keeps in a project's folder.
_OWN = re.compile(
    r"(?s)uniz\.yaml|warehouse\.duckdb(?:\.wal)?|erased_\w+\.json|\.uniz(?:/.*)?"
    r"|reports/\w+/(?:\w+\.png|precision_sheet\.\w+)"
)


class Copy(PosixPath):
    """A temporary file that stands for an object or a query's result, and goes by its name."""

    original: str

    @classmethod
    def of(cls, original: str, path: Path) -> "Copy":
        copy = cls(path)
        copy.original = original
        return copy


def find_files(root: Path, patterns: Sequence[str]) -> list[Path]:
    """Return the files that paths or globs name, relative to `root`, sorted and each once."""
    matches = {pattern: _matches(root, pattern) for pattern in patterns}
    for pattern, paths in matches.items():
        if not paths:
            raise InputError(_no_match(root, pattern))
    return _each_once(matches.values())


def present_files(root: Path, patterns: Iterable[str]) -> list[Path]:
    """Return the files as `find_files` does, but allow a pattern to match nothing."""
    return _each_once(_matches(root, pattern) for pattern in patterns)


def _each_once(matches: Iterable[list[Path]]) -> list[Path]:
    found: dict[Path, Path] = {}
    for paths in matches:
        for path in sorted(paths):
            found.setdefault(path.resolve(), path)
    return sorted(found.values())


def is_own_file(path: Path, root: Path) -> bool:
    """Return whether UniZ itself writes this file, for the project in `root` or another."""
    path = Path(os.path.normpath(path))
    folders = path.parents if ".uniz" in path.parts else path.parents[:3]
    return any(
        _OWN.fullmatch(path.relative_to(folder).as_posix())
        and (folder == root or (folder / "uniz.yaml").exists())
        for folder in folders
    )


def would_match(path: Path, root: Path, pattern: str) -> bool:
    """Return whether the pattern would match a file at `path`, which need not exist."""
    whole = root / os.path.expanduser(pattern)  # noqa: PTH111
    fixed = next(p for p in (whole, *whole.parents) if p == root or not glob.has_magic(str(p)))
    path, start = path.resolve(), fixed.resolve()
    return path == whole.resolve() or (
        path.is_relative_to(start)
        and _steps_match(path.relative_to(start).parts, whole.relative_to(fixed).parts)
    )


def _steps_match(steps: Sequence[str], patterns: Sequence[str]) -> bool:
    if not steps or not patterns:
        return not steps and not patterns
    if patterns[0] == "**":
        rest = patterns[1:] or ["*"]
        return any(_steps_match(steps[skip:], rest) for skip in range(len(steps)))
    is_match = steps[0] == patterns[0] or fnmatch(steps[0], patterns[0])
    return is_match and _steps_match(steps[1:], patterns[1:])


def display_name(path: Path, root: Path) -> str:
    """Return the path relative to `root` if it lies under it, so that a project can move."""
    if isinstance(path, Copy):
        return path.original
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    """Return a space and a sentence with the nearest choices, or "" if none is near."""
    folded = {choice.casefold(): choice for choice in choices}
    near = difflib.get_close_matches(name.casefold(), folded, n=3, cutoff=0.6)
    return f" Did you mean {' or '.join(repr(folded[key]) for key in near)}?" if near else ""


def _matches(root: Path, pattern: str) -> list[Path]:
    pattern = os.path.expanduser(pattern)  # noqa: PTH111 - Path.expanduser raises on "~$a.xlsx"
    if (root / pattern).is_file():
        return [root / pattern]
    # Brackets are a set of characters, or failing that part of a name, as in "logs [old]/*".
    return _glob(root, pattern) or _glob(root, pattern.replace("[", "[[]"))


def _glob(root: Path, pattern: str) -> list[Path]:
    # Unlike Path.glob, this takes absolute patterns and skips hidden names.
    names = glob.glob(pattern, root_dir=root, recursive=True)  # noqa: PTH207
    paths = (root / name for name in names)
    wants_sheet = Path(pattern).name.startswith("precision_sheet")  # which the user fills in
    return [
        path
        for path in paths
        if path.is_file()
        and not path.name.startswith("~$")
        and (wants_sheet or not is_own_file(path, root))
    ]


def _no_match(root: Path, pattern: str) -> str:
    path = root / os.path.expanduser(pattern)  # noqa: PTH111
    if path.is_dir():
        return f"{pattern!r} is a folder. Name its files, such as '{pattern.rstrip('/')}/*'."
    folder = next(parent for parent in path.absolute().parents if parent.is_dir())
    depth = len(path.absolute().relative_to(folder).parts)
    nearby = (display_name(other, root.absolute()) for other in folder.glob("/".join("*" * depth)))
    hint = did_you_mean(display_name(path, root), nearby)
    if "\\" in pattern:
        hint += " Write paths with '/'."
    return f"No file matches {pattern!r} in {root}.{hint}"
