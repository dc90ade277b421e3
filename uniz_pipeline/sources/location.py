"""The place of a table as uniz.yaml gives it, and the parts in which it is fetched."""

import glob
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from uniz_pipeline.errors import InputError
from uniz_pipeline.sources.credentials import expand, masked
from uniz_pipeline.sql import literal
from uniz_pipeline.tables.files import present_files

# The package that fsspec needs for each kind of object storage.
STORES = {"s3": "s3fs", "gs": "gcsfs", "az": "adlfs", "abfs": "adlfs"}
_URL = re.compile(r"([A-Za-z][\w+]*)://")
_QUOTED = re.compile(r"""--[^\n]*|(['"])((?:(?!\1).|\1\1)*)\1""", re.DOTALL)
_LIKE_A_FILE = re.compile(r".*[^/](?:\.\w[\w*]*|/\*+)")  # but not like the pattern shop.*
# What stands before a file, whatever its name: FROM, or a reader such as read_csv.
_BEFORE_A_FILE = re.compile(
    r"(?i)\b(?:from|join|(?:read_\w+|\w+_scan|glob)\s*\((?:\s*\[(?:\s*'[^']*'\s*,)*)?)\s*$"
)


class Part(NamedTuple):
    """A file, an object, or one day of a query. Its `digest` changes whenever its rows do."""

    name: str
    digest: str


class Source(Protocol):
    """An open source, which can say what it holds before anything is fetched."""

    def parts(self) -> list[Part]: ...

    def fetch(self, parts: Sequence[Part], folder: Path) -> Iterator[Path]:
        """Yield a local file for each of these parts in turn. Copies are written to `folder`."""


@dataclass(frozen=True)
class Days:
    """How a log's query is cut into days: by a column, in a time zone, from a first day on."""

    column: str | int
    timezone: str
    first: str = ""


@dataclass(frozen=True)
class Location:
    """Either paths, globs and URLs, or a query. A query with no database is SQL over files."""

    patterns: tuple[str, ...] = ()
    query: str | None = None
    database: str | None = None  # as written, with any ${VARIABLE}
    days: Days | None = None

    def __str__(self) -> str:
        if self.query is None:
            return ", ".join(self.patterns)
        return f"the query of {masked(self.database)}" if self.database else "the query"

    @property
    def files(self) -> list[str]:
        """The paths, globs and URLs that are read, also those that a query or database names."""
        if self.query is None:
            return list(self.patterns)
        if self.database is None:
            return list(filter(None, map(_file_in, _QUOTED.finditer(self.query))))
        with suppress(InputError):  # reading it says which variable is missing
            if path := database_file(expand(self.database)):
                return [path]
        return []

    @property
    def local_files(self) -> list[str]:
        return [file for file in self.files if not scheme_of(file)]

    @property
    def urls(self) -> list[str]:
        return [file for file in self.files if scheme_of(file) in STORES]

    def statement(self, root: Path) -> str:
        """Return the query. DuckDB would look for its files in the current folder, not `root`."""

        def anchored(quoted: re.Match[str]) -> str:
            file = _file_in(quoted)
            if self.database or not file or file[0] in "/~" or not present_files(root, [file]):
                return quoted[0]
            return literal(f"{glob.escape(str(root))}/{file}")

        return _QUOTED.sub(anchored, str(self.query)).strip().rstrip(";")

    @property
    def is_local_files(self) -> bool:
        """Whether it is only files on this machine, whose changes cost nothing to look for."""
        return self.query is None and not any(map(scheme_of, self.patterns))

    @property
    def is_remote(self) -> bool:
        """Whether a server decides who may read it, and not the modes of files."""
        return bool(self.urls) or bool(self.database and not self.files)


def _file_in(quoted: re.Match[str]) -> str | None:
    """Return a quoted text of SQL's if it stands where a file does, or is spelled like one."""
    text = quoted[2].replace(quoted[1] * 2, quoted[1]) if quoted[1] else ""
    is_read = quoted[1] == "'" and _BEFORE_A_FILE.search(quoted.string, 0, quoted.start())
    return text if is_read or _LIKE_A_FILE.fullmatch(text) else None


def scheme_of(address: str) -> str | None:
    """Return the scheme of a URL, without SQLAlchemy's name of a driver; or None for a path."""
    match = _URL.match(address)
    return match[1].lower().partition("+")[0] if match else None


def database_file(address: str) -> str | None:
    """Return the path of a SQLite or DuckDB database, or None if the address is a server's."""
    if scheme_of(address) in ("sqlite", "duckdb"):
        return address.partition("://")[2].removeprefix("/")
    return None if scheme_of(address) else address
