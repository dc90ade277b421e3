"""Opening the source at a location, whatever its kind."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from uniz_pipeline.sources.credentials import expand, explaining
from uniz_pipeline.sources.files import Files
from uniz_pipeline.sources.location import Location, Source
from uniz_pipeline.tables.streams import naming


@contextmanager
def open_source(root: Path, location: Location, optional: bool = False) -> Iterator[Source]:
    """Yield the source, or raise InputError. An `optional` one may lack files, but not be down."""
    if location.query is None:
        yield Files(root, location.patterns, optional)
        return
    from uniz_pipeline.sources.databases import connect  # PyArrow is slow to import
    from uniz_pipeline.sources.query import QueryResult

    with naming(str(location)):
        address = location.database and expand(location.database)

    @contextmanager
    def explained() -> Iterator[None]:
        with naming(str(location)), explaining(address or ""):
            yield

    connection = ExitStack()
    try:
        with explained():
            database = connection.enter_context(connect(root, location, address))
            result = QueryResult(database, location, root, explained)
        yield result
    finally:
        with suppress(Exception):  # a broken connection fails again as it closes
            connection.close()


class OpenSources:
    """The sources of one step. Each stays open, so that its version is that of what is read."""

    def __init__(self, root: Path) -> None:
        self._root, self._closing = root, ExitStack()
        self._open: dict[tuple[Location, bool], Source] = {}

    def at(self, location: Location, optional: bool = False) -> Source:
        key = location, optional and not location.query  # only files can be absent
        if key not in self._open:
            self._open[key] = self._closing.enter_context(open_source(self._root, *key))
        return self._open[key]

    def close(self) -> None:
        self._closing.close()
