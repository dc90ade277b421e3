"""One published version of one section. Whatever is read through it belongs together."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar

import duckdb
import numpy as np
from numpy.typing import NDArray

from uniz_pipeline import sql
from uniz_pipeline.errors import NotFound
from uniz_pipeline.queries.space import Row, Space, rows
from uniz_pipeline.queries.views import create_views
from uniz_pipeline.store.warehouse import Stored

if TYPE_CHECKING:
    from uniz_pipeline.logs.privacy import Policy
    from uniz_pipeline.queries.library_search import Library

Kind = Literal["graph", "log", "library"]
T = TypeVar("T")


class Edition:
    def __init__(self, stored: Stored, policy: "Policy | None" = None) -> None:
        """A log's `policy` hides more than its stored results do."""
        self.stored, self.policy, entry = stored, policy, stored.entry
        self.name, self.version, self.built = entry.section, entry.version, entry.built
        self.kind: Kind = (
            "library" if entry.folders else "log" if "trending" in entry.tables else "graph"
        )
        self.reports: list[Stored] = []  # evaluations and experiments, which come in later
        self.con = sql.connect()
        arrays = {array: stored.array(array) for array in entry.arrays}
        arrays["hidden"] = self.create_views(self.con)
        if policy:  # so that the pages of one list all have one policy
            self.version += f"-{zlib.crc32(repr(policy).encode()):x}"
        self.space = Space(self.con, arrays, stored.info)

    def create_views(self, con: duckdb.DuckDBPyConnection) -> NDArray[np.bool_]:
        """Show the tables on a connection, less what is private; return the hidden positions."""
        changed, hidden = self.changed_tables(con)
        create_views(con, self.stored, changed, bool(hidden.any()))
        return hidden

    def changed_tables(
        self, con: duckdb.DuckDBPyConnection
    ) -> tuple[dict[str, str], NDArray[np.bool_]]:
        """The queries that take the place of stored tables under the policy, and what is hidden."""
        if self.policy is None:
            return {}, self.stored.array("hidden")
        from uniz_pipeline.logs.concealing import concealed  # other questions need no Polars

        arrays = {name: self.stored.array(name) for name in ("counts", "hidden")}
        return concealed(con, self.stored.files(), self.stored.info, arrays, self.policy)

    def once(self, work: Callable[["Edition"], T]) -> T:
        """What `work` gives for this version, which is done once however many threads ask."""
        return self.space.memory.always(work.__qualname__, lambda: work(self))

    @property
    def library(self) -> "Library":
        if self.kind != "library":
            raise NotFound(f"{self.name} is not a library, so it has no search index.")
        return self.once(_library)

    def trends(self, k: int = 10) -> list[Row]:
        if self.kind != "log":
            raise NotFound(f"{self.name} is not a log, so it has no trends.")
        return self.space.ask("FROM trending LIMIT $k", k=k)

    def report_files(self, view: str) -> list[Path]:
        return [
            stored.path(table)
            for stored in self.reports
            for table, name in stored.entry.views.items()
            if name == view
        ]

    def report(self, view: str) -> list[Row]:
        """The rows of `metrics` or of an experiment's table; none if it has not been made."""
        files = [file for file in self.report_files(view) if file.exists()]
        with self.con.cursor() as cursor:
            return rows(cursor.sql(sql.scan(files))) if files else []


def _library(edition: Edition) -> "Library":
    from uniz_pipeline.queries.library_search import Library  # other questions need no tantivy

    return Library(edition.space, edition.stored.files())
