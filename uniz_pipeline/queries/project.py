"""A project's published results, opened for questions."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock

import duckdb

from uniz_pipeline import sql
from uniz_pipeline.errors import NotFound, UniZError, suggest
from uniz_pipeline.queries.edition import Edition
from uniz_pipeline.queries.explain import explain
from uniz_pipeline.queries.export import export
from uniz_pipeline.queries.recommend import recommend
from uniz_pipeline.queries.space import Row, Space, rows
from uniz_pipeline.queries.views import create_views
from uniz_pipeline.store.manifest import SPACE, published
from uniz_pipeline.store.warehouse import Stored, Warehouse


class OpenProject:
    """Each answer comes from the version that is published when it is asked for."""

    def __init__(self, path: Path | str) -> None:
        self.warehouse = Warehouse(Path(path))
        if not (self.warehouse.root / "uniz.yaml").exists() and not self.warehouse.state.exists():
            raise UniZError(f"{self.warehouse.root} has no uniz.yaml. Name a project with -C.")
        with suppress(OSError, duckdb.IOException):  # a full or read-only disk still answers
            self.warehouse.refresh()
        self._lock = Lock()
        self._seen: bytes | None = None
        self._published: dict[str, list[Stored]] = {}  # by section; its topic space first
        self._editions: dict[str, Edition] = {}

    def sql(self, query: str) -> list[Row]:
        """The rows of one read-only query on the warehouse."""
        with self._connection() as con:
            statements = con.extract_statements(query)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise UniZError("The warehouse is read-only: give one SELECT, DESCRIBE or SHOW.")
            relation = con.sql(query)
            # A subquery renames repeated columns, which would otherwise overwrite each other.
            repeated = len(set(relation.columns)) < len(relation.columns)
            return rows(relation.project("*") if repeated else relation)

    def topics(self, name: str, k: int = 8) -> list[Row]:
        """Each topic's top k entities of every type."""
        return self.space(name).topics(k)

    def similar(self, name: str, entity: str, type: str | None = None, k: int = 10) -> list[Row]:
        """The entities nearest to TYPE:ID or TYPE:NAME."""
        return self.space(name).similar(entity, type, k)

    def compare(self, name: str, first: str, second: str) -> list[Row]:
        """The similarity and the shared topics of two entities of any types."""
        return self.space(name).compare(first, second)

    def infer(self, name: str, text: str, type: str | None = None, k: int = 10) -> list[Row]:
        """The topics and neighbours of a text that the model has not seen."""
        return self.space(name).infer(text, type, k)

    def explain(self, name: str, entity: str, k: int = 10) -> list[Row]:
        """Which priors and which edges gave an entity its topics."""
        return explain(self.space(name), entity, k)

    def export(
        self, name: str, path: Path | str, format: str | None = None, *, force: bool = False
    ) -> list[Path]:
        """Write vectors and tables as Parquet, CSV or a DuckDB file, and return the files."""
        target = Path(path).resolve()
        if target == self.warehouse.catalogue or target.is_relative_to(self.warehouse.state):
            raise UniZError(f"{target} belongs to the warehouse. Export somewhere else.")
        edition = self.edition(name)
        with sql.connect() as con:
            create_views(con, edition.stored)
            metrics = sql.scan(edition.report_files("metrics"))
            con.execute(f"CREATE OR REPLACE VIEW metrics AS {metrics}")
            return export(con, name, target, format, force)

    def recommend(
        self, name: str, user: str | None, type: str, k: int = 10, queries: Sequence[str] = ()
    ) -> list[Row]:
        """What a user has no edge to yet, and why. A new user is known by a few `queries`."""
        return recommend(self.space(name), user, type, k, queries)

    def search(
        self, name: str, text: str, type: str = "algorithm", k: int = 10, ranking: str = "default"
    ) -> list[Row]:
        """A library's algorithms or papers that match any text, best first."""
        return self.edition(name).library.search(text, type, k, ranking)

    def related(self, name: str, id: str, k: int = 10, type: str | None = None) -> list[Row]:
        """Algorithms and cited works that address the same problem as an algorithm or work."""
        from uniz_pipeline.queries.related import related

        return related(self.edition(name).library, id, k, type)

    def trends(self, name: str, k: int = 10) -> list[Row]:
        """The topics of a log whose share has risen most, with their drift."""
        return self.edition(name).trends(k)

    def space(self, name: str) -> Space:
        return self.edition(name).space

    def names(self) -> list[str]:
        """The sections that have published results."""
        with self._lock:
            self._follow()
            return list(self._published)

    def edition(self, name: str) -> Edition:
        """The version that is published now, for several questions that must agree."""
        with self._lock:
            space, seen = None, None
            # Files may go with a version that has been replaced since the manifest was read.
            while space is None or not space.is_whole():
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
            if name not in self._editions:
                self._editions[name] = Edition(space)
            self._editions[name].reports = self._published[name]
            return self._editions[name]

    def _follow(self) -> None:
        """Read the manifest again if it has changed, and let go of what it has replaced."""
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
        self._editions = {
            name: edition
            for name, edition in self._editions.items()
            if edition.stored.entry in spaces
        }
        self._seen = stamp

    @contextmanager
    def _connection(self) -> Iterator[duckdb.DuckDBPyConnection]:
        if not self.warehouse.catalogue.exists():
            raise UniZError("Nothing is built yet. Run `uniz run` first.")
        with sql.connect() as con:
            try:
                # DuckDB caches a file that it connects to, and would miss its replacement.
                path = sql.literal(str(self.warehouse.catalogue))
                con.execute(f"ATTACH {path} AS warehouse (READ_ONLY); USE warehouse")
                yield con
            except duckdb.Error as error:
                raise UniZError(str(error)) from None


def open_project(path: Path | str = ".") -> OpenProject:
    """Open the project in the folder `path`, to ask what the commands answer."""
    return OpenProject(path)
