"""A published version of a section, opened so that all answers come from that one version."""

import zlib
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import duckdb
import numpy as np
from numpy.typing import NDArray

from uniz_pipeline import sql
from uniz_pipeline.errors import NotFound
from uniz_pipeline.queries.library_search import LibrarySearch
from uniz_pipeline.queries.space import Cached, Row, Space, rows
from uniz_pipeline.ranking.evidence import MIN_USERS, Floor
from uniz_pipeline.store.migrations import library_views
from uniz_pipeline.store.versions import Stored

if TYPE_CHECKING:
    from uniz_pipeline.logs.privacy import Policy

Kind = Literal["graph", "log", "library"]
# A library's pages look into these many times, and each time would unpack a whole column of a file.
PAGE_TABLES = (
    *("works", "work_aliases", "papers", "algorithms", "citations", "cocitations"),
    *("clusters", "cluster_keywords", "methods", "method_names", "method_mentions"),
)
HELD_BYTES = 20_000_000  # of a table's file, at most; its copy takes about five times as much


class PublishedSection(Cached):
    def __init__(self, stored: Stored, policy: "Policy | None", in_memory: bool) -> None:
        """Open a stored topic space. A log's `policy` hides more than it was built to."""
        super().__init__()
        self.stored, self.policy, entry = stored, policy, stored.entry
        self.name, self.version, self.built = entry.section, entry.version, entry.built
        self.kind: Kind = (
            "library" if entry.folders else "log" if "trending" in entry.tables else "graph"
        )
        self.reports: list[Stored] = []  # evaluations and experiments, which come in later
        self.con = sql.connect()
        arrays = {array: stored.array(array) for array in entry.arrays}
        arrays["hidden"] = self.create_views(self.con, self._held() if in_memory else ())
        if policy:  # so that the pages of one list all have one policy
            self.version += f"-{zlib.crc32(repr(policy).encode()):x}"
        self.space = Space(
            self.con, arrays, stored.info, self._floor(), in_memory, self.kind == "library"
        )

    def _held(self) -> list[str]:
        """Return the tables that are worth a copy in memory."""
        stored = (
            t for t in PAGE_TABLES if self.kind == "library" and t in self.stored.entry.tables
        )
        small = (table for table in stored if self.stored.path(table).stat().st_size <= HELD_BYTES)
        return ["entity_topics", *small]

    def _floor(self) -> Floor:
        """Return what a reason must rest on: the stricter of a log's old floor and its new one."""
        if self.kind != "log":
            return Floor()
        written = self.stored.info["privacy"] or {}
        if self.policy is None:
            return Floor(written.get("min_users", MIN_USERS), 1, "user")
        old, new = self.policy.as_written(written), self.policy
        # A pair of a click log has its count if it passed the old floor, which may be too low now.
        clicks = inf if new.has_risen_from(old) else 1
        return Floor(max(old.min_users, new.min_users), clicks, "user", is_new=True)

    def create_views(
        self, con: duckdb.DuckDBPyConnection, copied: Collection[str] = ()
    ) -> NDArray[np.bool_]:
        """Create the tables' views without their private rows, and return a mask of those."""
        changed, hidden = self.changed_tables(con)
        files: dict[str, list[Path]] = defaultdict(list)
        for table in self.stored.entry.tables:
            files[self.stored.entry.views.get(table, table)].append(self.stored.path(table))
        queries = {view: sql.scan(paths) for view, paths in files.items()} | changed
        if self.kind == "library":
            queries = library_views(queries)
            con.execute(sql.source("library_macros"))
        if hidden.any() or self.kind == "log":
            private = f"SELECT entity_id FROM ({queries['entity_topics']}) WHERE NOT shown"
            queries["edges"] = " UNION ALL ".join(
                f"({sql.scan([self.stored.path(f'edges_{name}')])} "
                f"WHERE reader NOT IN ({private} AND entity_type = {sql.literal(reader)}) "
                f"AND writer NOT IN ({private} AND entity_type = {sql.literal(writer)})"
                f"{self._of_common_pages(name)})"
                for name, (reader, writer) in self.stored.info["segments"].items()
            )
            queries["entity_topics"] = f"FROM ({queries['entity_topics']}) WHERE shown"
        queries["entity_vectors"] = queries["entity_topics"]
        for view, query in queries.items():
            if view in copied:  # without the vectors, which are nearly all of its size
                slim = f"SELECT COLUMNS(lambda c: c <> 'topics') FROM ({query})"
                con.execute(f"CREATE TABLE {view} AS {slim}")
            else:
                con.execute(f"CREATE VIEW {sql.identifier(view)} AS {query}")
        return hidden

    def _of_common_pages(self, segment: str) -> str:
        """Return a condition that hides who had a page which is shown, but not for its users."""
        if self.kind != "log" or segment not in ("user_page", "query_page"):
            return ""
        users = f"SELECT writer FROM ({sql.scan([self.stored.path('edges_user_page')])})"
        return f" AND writer IN ({users} GROUP BY writer HAVING count(*) >= {self._floor().people})"

    def changed_tables(
        self, con: duckdb.DuckDBPyConnection
    ) -> tuple[dict[str, str], NDArray[np.bool_]]:
        """Return the queries that replace stored tables under the policy, and what is hidden."""
        if self.policy is None:
            return {}, self.stored.array("hidden")
        from uniz_pipeline.logs.concealing import concealed  # other questions need no Polars

        arrays = {name: self.stored.array(name) for name in ("counts", "hidden")}
        return concealed(con, self.stored.files(), self.stored.info, arrays, self.policy)

    @cached_property
    def library(self) -> LibrarySearch:
        if self.kind != "library":
            raise NotFound(f"{self.name} is not a library, so it has no search index.")
        return LibrarySearch(self.space, self.stored.files())

    @property
    def is_older_library(self) -> bool:
        """Whether a release built it that stored no methods, problems or dates of adding."""
        return self.kind == "library" and "methods" not in self.stored.entry.tables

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
        """Return the rows of `metrics` or of an experiment's table, if it has been made."""
        files = [file for file in self.report_files(view) if file.exists()]
        with self.con.cursor() as cursor:
            return rows(cursor.sql(sql.scan(files))) if files else []
