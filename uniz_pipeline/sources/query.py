"""A query's result as a source. The database sums up each day, so only changed ones are fetched."""

import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from uniz_pipeline import sql
from uniz_pipeline.errors import InputError
from uniz_pipeline.sources.databases import Database
from uniz_pipeline.sources.location import Location, Part
from uniz_pipeline.store.digests import fingerprint
from uniz_pipeline.tables.files import Copy
from uniz_pipeline.tables.headers import positions

Explained = Callable[[], AbstractContextManager[None]]  # a block whose errors name the source
NO_DAY = ""  # of the rows whose time does not start with a date, or of a table that is no log


class _Day(NamedTuple):
    day: str
    rows: int


class QueryResult:
    """The rows of one query, in one snapshot of its database."""

    def __init__(
        self, database: Database, location: Location, root: Path, explained: Explained
    ) -> None:
        self._database, self._name, self._explained = database, str(location), explained
        inner = f"SELECT * FROM (\n{location.statement(root)}\n) AS result"
        self._schema = database.read(f"{inner} LIMIT 0").read_all().schema
        if twice := [name for name, n in Counter(self._schema.names).items() if n > 1]:
            raise InputError(f"two columns are named {twice[0]!r}. Rename one with AS.")
        # By number, so that no name of the user's needs quoting.
        self._columns = [f"c{n}" for n in range(len(self._schema))]
        self._with = f"WITH uniz_rows({', '.join(self._columns)}) AS ({inner})"
        self._time: str | None = None  # the column, if its type is a date or a timestamp
        self._day, first = f"'{NO_DAY}'", ""
        if days := location.days:
            at, first = positions({"time": days.column}, self._schema.names)["time"], days.first
            start, kind = f"substr(CAST(c{at} AS text), 1, 10)", self._schema[at].type
            self._day = f"CASE WHEN {start} LIKE '____-__-__' THEN {start} ELSE '{NO_DAY}' END"
            is_typed = pa.types.is_timestamp(kind) or pa.types.is_date(kind)
            self._time = f"c{at}" if is_typed else None
        self._days = self._summarise(first)

    def parts(self) -> list[Part]:
        return list(self._days)

    def fetch(self, parts: Sequence[Part], folder: Path) -> Iterator[Path]:
        if not parts:
            return
        spool, wanted = folder / f"{uuid.uuid4().hex}.parquet", [self._days[p] for p in parts]
        with self._explained():
            self._download([each.day for each in wanted], spool)
        if len(parts) > 1:  # so that taking one day out does not read them all
            in_order = "SELECT * EXCLUDE n FROM (SELECT *, row_number() OVER () AS n FROM rows) "
            unsorted = spool.rename(spool.with_suffix(".unsorted"))
            sql.write(spool, in_order + "ORDER BY day, n", {"rows": [unsorted]})
            unsorted.unlink()
        names = zip(self._columns, map(sql.identifier, self._schema.names), strict=True)
        of_day = f"SELECT {', '.join(map(' AS '.join, names))} FROM rows WHERE day = $day"
        for part, (day, rows) in zip(parts, wanted, strict=True):
            copy = Copy.of(part.name, folder / f"{uuid.uuid4().hex}.parquet")
            if (got := sql.write(copy, of_day, {"rows": [spool]}, day=day)) != rows:
                raise InputError(
                    f"{part.name}: it gave {got:,} rows, having just counted {rows:,}. Run again; "
                    "a query must give the same rows each time."
                )
            yield copy
        spool.unlink()

    def _summarise(self, first: str) -> dict[Part, _Day]:
        """Ask for the number of rows and the checksum of each day, from the day before `first`."""
        since = "TRUE"
        if first:
            # A time that is written with an offset may fall on the next day in the log's zone.
            day = sql.literal(str(date.fromisoformat(first) - timedelta(1)))
            since = f"({self._day} >= {day} OR {self._day} = '{NO_DAY}')"
            since = f"({self._time} >= {day} OR {self._time} IS NULL)" if self._time else since
        checksum = self._database.checksum(self._columns)
        summary = self._database.read(
            f"{self._with} SELECT {self._day} AS day, CAST(count(*) AS text) AS n, "
            f"CAST({checksum} AS text) AS checksum FROM uniz_rows WHERE {since} GROUP BY 1"
        )
        found = sorted(tuple(row.values()) for row in summary.read_all().to_pylist())
        return {
            Part(
                f"{self._name} for {day}" if day else self._name,
                fingerprint([str(self._schema), rows, checksum]),
            ): _Day(day, int(rows))
            for day, rows, checksum in found or [(NO_DAY, "0", "")]
        }

    def _download(self, days: Sequence[str], path: Path) -> None:
        """Stream these days' rows into one file, in a single statement."""
        wanted = f"{self._day} IN ({', '.join(map(sql.literal, days))})"
        if self._time and NO_DAY not in days:  # which an index on the time can answer
            wanted += f" AND {self._time} >= {sql.literal(min(days))}"
        cells = (
            f"{self._database.as_cell(column, field.type)} AS {column}"
            for column, field in zip(self._columns, self._schema, strict=True)
        )
        batches = self._database.read(
            f"{self._with} SELECT {self._day} AS day, {', '.join(cells)} "
            f"FROM uniz_rows WHERE {wanted}"
        )
        with pq.ParquetWriter(path, batches.schema) as writer:
            for batch in batches:
                writer.write_batch(batch)
