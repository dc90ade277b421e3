"""Find the file of the library that a record's link names, though it may have been moved since."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

DEEPEST = 6  # the parts of a path's end that are compared
WHOLE = DEEPEST + 1


class LinkedFile(NamedTuple):
    file: str
    parts: int  # how many parts of the path's end agree, or WHOLE


class LibraryFiles:
    """An index of a library's files, by their paths and by the ends of those."""

    def __init__(self, root: Path, files: Iterable[str]) -> None:
        self._root = root.absolute()
        self._paths = {(self._root / file).as_posix(): file for file in files}
        self._paths = {posixpath.normpath(path): file for path, file in self._paths.items()}
        self._ends: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for path, file in self._paths.items():
            for end in _ends(path):
                self._ends[end].append(file)

    def find(self, link: str, source: str) -> LinkedFile | None:
        """Return the one file that a link in the file `source` names, or that ends most like it."""
        for folder in ((self._root / source).parent, self._root):
            if file := self._paths.get(posixpath.normpath((folder / link).as_posix())):
                return LinkedFile(file, WHOLE)
        end = next((end for end in _ends(link) if end in self._ends), None)
        if not end or len(self._ends[end]) > 1:
            return None
        return LinkedFile(self._ends[end][0], len(end))


def _ends(path: str) -> list[tuple[str, ...]]:
    """Return the ends of a path, the longest first, as Windows and macOS would compare them."""
    parts = unicodedata.normalize("NFC", path[-1000:]).casefold().split("/")[-DEEPEST:]
    return [tuple(parts[start:]) for start in range(len(parts))]
