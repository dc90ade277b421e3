"""One log file as the store keeps it, without erased users or expired days."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import polars as pl
import pyarrow.parquet as pq

from uniz_pipeline import sql
from uniz_pipeline.logs.days import UNDATED
from uniz_pipeline.logs.privacy import HASHED, hashed_counts
from uniz_pipeline.logs.readers import ROWS, USUAL_REJECTS, normalise_rows
from uniz_pipeline.store.digests import fingerprint
from uniz_pipeline.store.erased import Erased
from uniz_pipeline.store.versions import Stored, is_intact, scan
from uniz_pipeline.tables.notes import kept_notes
from uniz_pipeline.tables.read import Table
from uniz_pipeline.tables.rejects import REJECTS

DAY = pl.col("day").cast(pl.String).fill_null(UNDATED)
STORED = pl.Schema({**ROWS, "source": pl.String()})


@dataclass(frozen=True)
class ParsedFile:
    """The stored tables of one log file, and what is known of its days and its rejects."""

    name: str
    tables: dict[str, Path]  # file, rejects, and maybe gone: the rows left out, as hashed counts
    digest: str = ""  # of the file's bytes
    reading: str = ""  # a hash of the code and the settings that read it
    erased: str = ""  # a hash of the erased users that it is without
    days: dict[str, tuple[int, str]] = field(default_factory=dict)  # rows, and their signature
    unreadable: dict[str, int] = field(default_factory=dict)  # rows, by the day of those nearby
    expired: str = ""  # the newest day that was left out for its age
    read: int = 0
    rejected: int = 0
    usual_rejects: int = 0  # those of the rejected that are no sign of damage
    notes: list[str] = field(default_factory=list)  # the reader's, such as the encoding
    ingested: bool = False  # whether a run has accepted its rows
    sound: bool = False  # whether only other files' damaged days have kept a run from it

    @classmethod
    def all_of(cls, raw_table: Stored | None) -> dict[str, Self]:
        if raw_table is None:
            return {}
        return {
            key: cls(
                **record | {"tables": {t: raw_table.path(f"{t}_{key}") for t in record["tables"]}}
            )
            for key, record in raw_table.info["files"].items()
        }

    @property
    def is_whole(self) -> bool:
        return all(map(is_intact, self.tables.values()))

    def salvaged(self) -> Self | None:
        """Return this file without its deleted or damaged tables, or None if its rows are lost."""
        tables = {name: path for name, path in self.tables.items() if is_intact(path)}
        whole = self if "rejects" in tables else replace(self, rejected=0, usual_rejects=0)
        return replace(whole, tables=tables) if "file" in tables else None

    @property
    def record(self) -> dict[str, Any]:
        return asdict(self) | {"tables": list(self.tables)}


def links(files: dict[str, ParsedFile]) -> dict[str, Path]:
    return {f"{t}_{key}": path for key, file in files.items() for t, path in file.tables.items()}


@dataclass(frozen=True)
class RowFilter:
    """Stores a log file's rows, leaving out those of erased users and of expired days."""

    erased: Erased
    oldest: str  # the first day that is kept; "" for all
    count_gone: bool  # a click log may hold the rows that are left out; see log_clicked.sql
    scratch: Path

    @property
    def _erased(self) -> str:
        return fingerprint([self.erased.hashes, self.count_gone and self.erased.salt])

    def fits(self, file: ParsedFile) -> bool:
        """Return whether the stored file lacks exactly the rows that this filter leaves out."""
        too_old = any(day < self.oldest for day in file.days)
        no_longer = file.expired and file.expired >= self.oldest
        return file.erased == self._erased and not too_old and not no_longer

    def write(self, key: str, batches: Iterable[Table], file: ParsedFile) -> ParsedFile:
        """Store the rows and rejects of a newly read file, and return `file` with their details."""
        rejects, unreadable, read = [REJECTS.to_frame()], Counter[str](), 0

        def rows() -> Iterator[pl.DataFrame]:
            nonlocal read
            for batch in batches:
                rejects.append(batch.rejects)
                unreadable.update(_unreadable_by_day(batch))
                read += batch.rows.height
                yield batch.rows

        with kept_notes() as notes:
            file = self._store(key, rows(), file)
        every, path = pl.concat(rejects), self.scratch / f"rejects_{key}.parquet"
        every.write_parquet(path)
        return replace(
            file,
            tables=file.tables | {"rejects": path},
            unreadable=dict(unreadable),
            notes=notes,
            read=read,
            rejected=every.height,
            usual_rejects=int(every["reason"].is_in(USUAL_REJECTS).sum()),
        )

    def rewrite(self, key: str, file: ParsedFile, reading: str | None = None) -> ParsedFile:
        """Filter a stored file again. Given a new `reading`, also normalise its rows again."""
        stored = pq.ParquetFile(file.tables["file"])
        frames = (pl.DataFrame(batch) for batch in stored.iter_batches())
        rows = (pl.concat([STORED.to_frame(), f], how="diagonal_relaxed") for f in frames)
        if reading not in (None, file.reading):
            file = replace(file, reading=str(reading))
            rows = (normalise_rows(frame) for frame in rows)
        elif file.erased and not self._leaves_out_any(file):
            return replace(file, erased=self._erased)
        return self._store(key, rows, file)

    def _leaves_out_any(self, file: ParsedFile) -> bool:
        ids = scan(file.tables["file"]).select("user_id", "client_id").collect()
        users = pl.concat(ids.get_columns()).drop_nulls().unique()
        return any(day < self.oldest for day in file.days) or bool(self.erased.among(users))

    def _store(self, key: str, batches: Iterable[pl.DataFrame], file: ParsedFile) -> ParsedFile:
        tables = file.tables | {"file": self.scratch / f"file_{key}.parquet"}
        gone, expired = [self._gone(file)], file.expired
        unsorted = tables["file"].with_suffix(".unsorted")
        with pq.ParquetWriter(unsorted, STORED.to_frame().to_arrow().schema) as writer:
            for rows in batches:
                ids = pl.concat([rows["user_id"], rows["client_id"]]).drop_nulls().unique()
                erased = self.erased.among(ids)
                old = self.oldest > DAY
                left_out = old | pl.col("user_id").is_in(erased).fill_null(False)
                kept = rows.filter(~left_out).with_columns(
                    client_id=pl.when(~pl.col("client_id").is_in(erased)).then("client_id"),
                    source=pl.lit(key),
                )
                writer.write_table(kept.select(STORED.names()).to_arrow())
                expired = max(expired, rows.filter(old).select(DAY.max()).item() or "")
                if self.count_gone and kept.height < rows.height:
                    gone.append(hashed_counts(rows.filter(left_out), self.erased.salt))
        signed = sql.run("log_signatures", {"log": [unsorted]}).with_columns(DAY)
        if signed.height > 1:  # so that writing one day does not read them all
            sql.write(tables["file"], "FROM rows ORDER BY day, line", {"rows": [unsorted]})
            unsorted.unlink()
        else:
            unsorted.rename(tables["file"])
        if (counts := pl.concat(gone)).height:
            tables["gone"] = self.scratch / f"gone_{key}.parquet"
            counts.write_parquet(tables["gone"])
        days = {day: (size, signature) for day, size, signature in signed.rows()}
        return replace(file, tables=tables, days=days, expired=expired, erased=self._erased)

    def _gone(self, file: ParsedFile) -> pl.DataFrame:
        if "gone" not in file.tables:
            return HASHED.to_frame()
        tables: dict[str, sql.Rows] = {"gone": [file.tables["gone"]]}
        # Store format 1 has the bare MD5, which log_hashed.sql goes on to salt.
        item = "CASE WHEN len(item) = 32 THEN sha256($salt || item) ELSE item END"
        query = f"SELECT * REPLACE ({item} AS item) FROM gone"
        return sql.query(query, tables, salt=self.erased.salt)


def _unreadable_by_day(batch: Table) -> dict[str, int]:
    """Count the unreadable rows of each day. Each takes the day of the nearest readable row."""
    bad = batch.rejects.filter(~pl.col("reason").is_in(USUAL_REJECTS)).drop_nulls("line")
    if bad.is_empty() or batch.rows.is_empty():
        return {}
    days = batch.rows.select("line", DAY).sort("line")
    near = bad.sort("line").join_asof(days, on="line", strategy="nearest")
    return dict(near["day"].value_counts().rows())
