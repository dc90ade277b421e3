"""A log's files as Parquet: each parsed once, in batches, without erased users or expired days."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow.parquet as pq

from uniz_pipeline import sql
from uniz_pipeline.assets.raw import read_options
from uniz_pipeline.assets.step import REVISION, Context, Files, fingerprint
from uniz_pipeline.logs.days import UNDATED
from uniz_pipeline.project.log import LogFiles
from uniz_pipeline.readers.logs import ROWS, LogLayout, normalise_queries, read_log
from uniz_pipeline.readers.rejects import REJECTS
from uniz_pipeline.readers.tables import Table, read_values
from uniz_pipeline.store.digests import digests
from uniz_pipeline.store.erased import Erased
from uniz_pipeline.store.warehouse import Stored

DAY = pl.col("day").cast(pl.String).fill_null(UNDATED)


@dataclass(frozen=True)
class Parsed:
    """One file. `record` is what the ledger stores of it.

    That is `days` (the rows and their signature, by day), `expired` days, and how many rows were
    `read` and `rejected`.
    """

    name: str
    record: dict[str, Any]
    tables: dict[str, Path]  # file, rejects, and maybe gone

    @property
    def days(self) -> dict[str, tuple[int, str]]:
        return {
            d: part for d, part in self.record["days"].items() if d not in self.record["expired"]
        }


@dataclass(frozen=True)
class Parser:
    source: LogFiles
    timezone: str
    erased: Erased
    oldest: str
    count_gone: bool  # a click log may hold the rows that are left out here; see log_shown.sql
    context: Context

    def parse_all(self, ledger: Stored | None) -> dict[str, Parsed]:
        """The files by a hash of their content and of how they are read."""
        root, names = self.context.root, self.source.query_names
        lookups = digests(root, Files(names.file).find(root)) if names else {}
        layout = self.source.model_dump(exclude={"files"})
        how = [REVISION, layout, lookups, self.timezone, self.erased.hashes, self.count_gone]
        paths = Files(self.source.files).find(root)
        found: dict[str, Parsed] = {}
        for path, (name, digest) in zip(paths, digests(root, paths).items(), strict=True):
            key = fingerprint([how, digest])
            record = ledger.info["files"].get(key) if ledger else None
            if key in found:
                continue
            if ledger and record and record["expired"] == self._expired(record["days"]):
                tables = {table: ledger.path(f"{table}_{key}") for table in record["tables"]}
                found[key] = Parsed(name, record, tables)
            else:
                found[key] = self._parse(path, name, key)
        return found

    def _parse(self, path: Path, name: str, key: str) -> Parsed:
        tables = {
            t: self.context.scratch / f"{t}_{key}.parquet" for t in ("file", "rejects", "gone")
        }
        sizes, sums, read = Counter[str](), Counter[str](), 0
        rejects, gone = [pl.DataFrame(schema=REJECTS)], []
        unsorted = tables["file"].with_suffix(".unsorted")
        with pq.ParquetWriter(unsorted, pl.DataFrame(schema=ROWS).to_arrow().schema) as writer:
            for batch in self._batches(path):
                erased = self.erased.among(batch.rows["user_id"].drop_nulls().unique())
                allowed = ~pl.col("user_id").is_in(erased).fill_null(False)
                rows = batch.rows.filter(allowed)
                hashed = rows.select(DAY, hash=rows.drop("line").hash_rows().cast(pl.Int128))
                for day, size, total in hashed.group_by("day").agg(pl.len(), pl.sum("hash")).rows():
                    sizes[day] += size
                    sums[day] += total
                kept = allowed & (self.oldest <= DAY)
                writer.write_table(batch.rows.filter(kept).to_arrow())
                if self.count_gone and (left_out := batch.rows.filter(~kept)).height:
                    gone.append(sql.run("log_hashed", {"log": left_out}))
                rejects.append(batch.rejects)
                read += batch.rows.height
                self.context.progress(f"{read:,} rows of {name}")
        if len(sizes) > 1:  # so that writing one day does not read them all
            sql.write(tables["file"], "FROM rows ORDER BY day, line", {"rows": [unsorted]})
            unsorted.unlink()
        else:
            unsorted.rename(tables["file"])
        pl.concat(rejects).write_parquet(tables["rejects"])
        pl.concat(gone).write_parquet(tables["gone"]) if gone else tables.pop("gone")
        record = {
            "days": {day: (sizes[day], f"{sums[day] % 2**64:x}") for day in sorted(sizes)},
            "expired": self._expired(sizes),
            "read": read,
            "rejected": sum(map(len, rejects)),
            "tables": list(tables),
        }
        return Parsed(name, record, tables)

    def _expired(self, days: dict[str, Any]) -> list[str]:
        return sorted(day for day in days if day < self.oldest)

    def _batches(self, path: Path) -> Iterator[Table]:
        source, root = self.source, self.context.root
        columns = source.columns.model_dump(exclude_none=True)
        layout = LogLayout(
            columns, source.format, self.timezone, source.date_order, read_options(source)
        )
        batches = read_log(path, layout, root=root)
        if (names := source.query_names) is None:
            yield from batches
            return
        files = Files(names.file).find(root)
        texts = read_values(
            files, root=root, columns=names.columns, options=read_options(names)
        ).rows
        lookup = dict(zip(*(normalise_queries(texts[c]) for c in ("id", "value")), strict=True))
        for batch in batches:
            yield Table(batch.rows.with_columns(pl.col("query").replace(lookup)), batch.rejects)
