"""A project's published results, opened for questions."""

import os
from contextlib import suppress
from datetime import date
from pathlib import Path
from threading import Lock

import duckdb
import numpy as np

from uniz_pipeline import sql
from uniz_pipeline.errors import NotFound, UniZError, suggest
from uniz_pipeline.queries import holdings
from uniz_pipeline.queries.areas import top_entities
from uniz_pipeline.queries.explain import explain
from uniz_pipeline.queries.filters import Conditions, Where
from uniz_pipeline.queries.ids import Texts
from uniz_pipeline.queries.neighbours import compare, infer, similar
from uniz_pipeline.queries.policies import stricter_policy
from uniz_pipeline.queries.published_section import PublishedSection
from uniz_pipeline.queries.recommend import recommend, recommend_to_each
from uniz_pipeline.queries.related import related
from uniz_pipeline.queries.space import Row, Space
from uniz_pipeline.queries.statements import run_read_only
from uniz_pipeline.store.access import is_readable
from uniz_pipeline.store.catalogue import create_catalogue
from uniz_pipeline.store.manifest import SPACE, published
from uniz_pipeline.store.versions import Stored
from uniz_pipeline.store.warehouse import Warehouse


class OpenProject:
    """A project that answers each question from the version that is published just then."""

    def __init__(self, path: Path | str, in_memory: bool) -> None:
        self.warehouse, self._in_memory = Warehouse(Path(path)), in_memory
        if not (self.warehouse.root / "uniz.yaml").exists() and not self.warehouse.state.exists():
            raise UniZError(f"{self.warehouse.root} has no uniz.yaml. Name a project with -C.")
        with suppress(OSError, duckdb.IOException):  # a full or read-only disk still answers
            self.warehouse.refresh()
        self._lock = Lock()
        self._seen: bytes | None = None
        self._published: dict[str, list[Stored]] = {}  # by section; its topic space first
        # Of each topic space, as plain texts, since every question checks that they are there.
        self._files: dict[str, list[str]] = {}
        self._sections: dict[str, PublishedSection] = {}

    def sql(self, query: str) -> list[Row]:
        """Return the rows of one read-only query on the warehouse."""
        try:
            with sql.connect() as con:
                self._attach_warehouse(con)
                return run_read_only(con, query)
        except duckdb.Error as error:
            raise UniZError(str(error)) from None

    def topics(self, name: str, k: int = 8, level: int | None = None) -> list[Row]:
        """Return each topic's top k entities of every type. `level` merges them into so many."""
        return top_entities(self.space(name), k, level)

    def similar(
        self,
        name: str,
        entity: Texts,
        type: str | None = None,
        k: int = 10,
        by: str = "ranker",
        *,
        where: Where = (),
        among: Texts | None = None,
        exclude: Texts = (),
    ) -> list[Row]:
        """Return the neighbours of TYPE:ID or TYPE:NAME, or of several of them together.

        `by="topics"` is the paper's cosine. `where`, `among` and `exclude` are as in `recommend`.
        """
        return similar(self.space(name), entity, type, k, by, Conditions(where, among, exclude))

    def complete(self, name: str, prefix: str, type: str | None = None, k: int = 10) -> list[Row]:
        """Return the queries or items whose names go on from a prefix, best first. Never users."""
        from uniz_pipeline.queries.name_search import complete  # other questions need no Polars

        return complete(self.section(name), prefix, type, k)

    def compare(self, name: str, first: str, second: str) -> list[Row]:
        """Return the similarity and the shared topics of two entities of any types."""
        return compare(self.space(name), first, second)

    def infer(self, name: str, text: str, type: str | None = None, k: int = 10) -> list[Row]:
        """Return the topics and neighbours of a text that the model has not seen."""
        return infer(self.space(name), text, type, k)

    def explain(self, name: str, entity: str, k: int = 10) -> list[Row]:
        """Say which priors and which edges gave an entity its topics."""
        return explain(self.space(name), entity, k)

    def export(
        self,
        name: str,
        path: Path | str,
        format: str | None = None,
        *,
        force: bool = False,
        min_citations: int = 0,
    ) -> list[Path]:
        """Write vectors and tables as Parquet, CSV or a DuckDB file, and return the files.

        A library's BibTeX and network keep only the cited works that have `min_citations`.
        """
        from uniz_pipeline.queries.export import export  # other questions need no Pydantic

        return export(
            self.warehouse.root,
            self.section(name),
            Path(path).resolve(),
            format,
            force,
            min_citations,
        )

    def recommend(
        self,
        name: str,
        user: str | None = None,
        type: str | None = None,
        k: int = 10,
        queries: Texts = (),
        after: Texts = (),
        repeats: bool = False,
        *,
        where: Where = (),
        among: Texts | None = None,
        exclude: Texts = (),
        users: Texts | None = None,
    ) -> list[Row]:
        """Recommend what a user has no edge to yet, or with `repeats` also what they have.

        In a log, a visitor is known by the pages just seen, oldest first, or by a few `queries`.
        Results have the attributes of `where`, as in {"category": ["kitchen", "garden"]}, are
        `among` some ids, seen or not, and are none of those in `exclude`. With `users` in place of
        `user`, it returns the list of each, in rows that also have `user` and `rank`.
        """
        asked = type, k, queries, after, repeats, Conditions(where, among, exclude)
        if users is None:
            return recommend(self.space(name), user, *asked)
        if user is not None:
            raise UniZError("Give `user` or `users`, but not both.")
        return recommend_to_each(self.space(name), users, *asked)

    def search(
        self, name: str, text: str, type: str = "algorithm", k: int = 10, ranking: str = "default"
    ) -> list[Row]:
        """Return a library's algorithms, papers or methods that match any text, best first."""
        return self.section(name).library.search(text, type, k, ranking)

    def related(self, name: str, id: Texts, k: int = 10, type: str | None = None) -> list[Row]:
        """Return the algorithms and works that address the same problem as one or several."""
        return related(self.section(name).library.space, id, k, type)

    def papers(
        self,
        name: str,
        text: str = "",
        sort: str = "title",
        k: int | None = None,
        *,
        reverse: bool = False,
        new: bool = False,
        added_since: date | str | None = None,
        records: bool = False,
    ) -> list[Row]:
        """Return a library's papers, or those that have every word of `text`.

        `sort` is title, year, author, cited_by, algorithms or added. The `new` papers are those of
        the last day on which any was added, and `records` are those with no full text.
        """
        return holdings.papers(
            self.section(name),
            text,
            sort,
            reverse=reverse,
            new=new,
            added_since=added_since,
            records=records,
            k=k,
        )

    def missing(self, name: str, text: str = "", k: int = 20) -> list[Row]:
        """Return the most cited works that a library lacks, with the papers that cite them."""
        return holdings.missing(self.section(name), text, k)

    def health(self, name: str, text: str = "", k: int | None = None) -> list[Row]:
        """Return what was read badly in a library, with the correction to make."""
        return holdings.health(self.section(name), text, k)

    def trends(self, name: str, k: int = 10) -> list[Row]:
        """Return the topics of a log whose share has risen most, with their drift."""
        return self.section(name).trends(k)

    def space(self, name: str) -> Space:
        return self.section(name).space

    def load(self) -> None:
        """Do now what the first `recommend` or `similar` in each section would wait for."""
        from uniz_pipeline.queries.visitors import BY_USER

        for name in self.names():
            # A section that cannot be opened says why when it is asked.
            with suppress(UniZError, OSError, duckdb.Error):
                space = self.space(name)
                space.entities(np.flatnonzero(~space.ranker.hidden)[:1].tolist())
                space.positions([""])
                space.look_up(BY_USER, [""] if space.floor.person else [])

    def names(self) -> list[str]:
        """Return the sections that have published results."""
        with self._lock:
            self._follow()
            return list(self._published)

    def section_if_open(self, name: str) -> PublishedSection | None:
        """Return what `section` would, unless that has to load something or wait for a thread."""
        if not self._lock.acquire(blocking=False):
            return None
        try:
            section = self._sections.get(name)
            is_current = (
                section is not None
                and self.warehouse.stamp() == self._seen
                and is_readable(section.stored.folder)
                and self._is_whole(name)
                and section.policy == stricter_policy(self.warehouse.root, section.stored)
            )
            return section if is_current else None
        finally:
            self._lock.release()

    def section(self, name: str) -> PublishedSection:
        """Return a section as it is published now, for several questions that must agree."""
        with self._lock:
            space, seen = None, None
            # Files may go with a version that has been replaced since the manifest was read.
            while space is None or not self._is_whole(name):
                self._follow()
                if name not in self._published:
                    others = f" {suggest(name, self._published)}" if self._published else ""
                    raise NotFound(
                        f"Nothing called {name} is built; `uniz run` builds a project.{others}"
                    )
                if seen == self._seen:
                    raise NotFound(
                        f"Stored files of {name} have been deleted. `uniz run` rebuilds them."
                    )
                space, seen = self._published[name][0], self._seen
                if space.folder.exists() and not is_readable(space.folder):
                    raise NotFound(f"{name} was built from files that this account cannot read.")
            policy = stricter_policy(self.warehouse.root, space)
            if name not in self._sections or self._sections[name].policy != policy:
                self._sections[name] = PublishedSection(space, policy, self._in_memory)
                self._sections[name].reports = self._published[name]
            return self._sections[name]

    def _is_whole(self, name: str) -> bool:
        return all(map(os.path.exists, self._files[name]))

    def _follow(self) -> None:
        """Read the manifest again if it has changed, and close the sections that were replaced."""
        stamp = self.warehouse.stamp()
        if stamp == self._seen:
            return
        snapshot = self.warehouse.snapshot()
        entries = published({key: stored.entry for key, stored in snapshot.items()})
        spaces = [entry for entry in entries if entry.key.endswith(f"/{SPACE}")]
        self._published = {
            space.section: [snapshot[space.key]]
            + [snapshot[e.key] for e in entries if e.section == space.section and e is not space]
            for space in spaces
        }
        self._files = {
            name: list(map(str, of[0].files().values())) for name, of in self._published.items()
        }
        self._sections = {
            name: section
            for name, section in self._sections.items()
            if section.stored.entry in spaces
        }
        for name, section in self._sections.items():
            section.reports = self._published[name]
        self._seen = stamp

    def _attach_warehouse(self, con: duckdb.DuckDBPyConnection) -> None:
        """Show the warehouse on a connection, with each log under today's privacy settings."""
        with self._lock:
            self._follow()
            spaces = [of[0] for of in self._published.values() if is_readable(of[0].folder)]
            stricter = [s.entry.section for s in spaces if stricter_policy(self.warehouse.root, s)]
        manifest = {key: stored.entry for key, stored in self.warehouse.snapshot().items()}
        if not manifest:
            raise UniZError("Nothing is built yet. Run `uniz run` first.")
        if self.warehouse.has_current_catalogue() and not stricter:
            # DuckDB caches a file that it connects to, and would miss its replacement.
            path = sql.literal(str(self.warehouse.catalogue))
            con.execute(f"ATTACH {path} AS warehouse (READ_ONLY)")
        else:  # also for a project that was moved to a read-only disk
            con.execute("ATTACH ':memory:' AS warehouse")
            create_catalogue(con, "warehouse", published(manifest), self.warehouse.data)
            for name in stricter:
                for table, query in self.section(name).changed_tables(con)[0].items():
                    view = f"warehouse.{sql.identifier(name)}.{table}"
                    con.execute(f"CREATE OR REPLACE VIEW {view} AS {query}")
        con.execute("USE warehouse")


def open_project(path: Path | str = ".", *, in_memory: bool = False) -> OpenProject:
    """Open the project in the folder `path`, to ask what the commands answer.

    With `in_memory`, the first question about a section copies its entities, its users' histories
    and a library's tables from their files into memory, which makes later ones quicker.
    """
    return OpenProject(path, in_memory)
