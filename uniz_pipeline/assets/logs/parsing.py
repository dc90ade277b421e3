"""One log file into Parquet, a batch at a time, without erased users or expired days."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow.parquet as pq

from uniz_pipeline import sql
from uniz_pipeline.assets.raw import REJECTS, read_options
from uniz_pipeline.assets.step import Context, Files
from uniz_pipeline.logs.days import UNDATED
from uniz_pipeline.project.log import LogFiles
from uniz_pipeline.readers.logs import ROWS, LogLayout, normalise_queries, read_log
from uniz_pipeline.readers.tables import Table, read_values
from uniz_pipeline.store.erased import Erased

DAY = pl.col("day").cast(pl.String).fill_null(UNDATED)


def parse_file(
    path: Path,
    rows_to: Path,
    rejects_to: Path,
    source: LogFiles,
    timezone: str,
    erased: Erased,
    oldest: str,
    context: Context,
) -> dict[str, Any]:
    """Write the rows, in order of day, and the rejects. Return the ledger's record of the file."""
    days: Counter[str] = Counter()
    signature, rejects = 0, [pl.DataFrame(schema=REJECTS)]
    unsorted = rows_to.with_suffix(".unsorted")
    with pq.ParquetWriter(unsorted, pl.DataFrame(schema=ROWS).to_arrow().schema) as writer:
        for batch in _batches(path, source, timezone, context.root):
            rows = batch.rows
            signature += int(rows.drop("line").hash_rows().to_numpy().sum())
            gone = erased.among(rows["user_id"].drop_nulls().unique())
            rows = rows.filter(~pl.col("user_id").is_in(gone).fill_null(False))
            days.update(dict(rows.group_by(DAY).len().iter_rows()))
            writer.write_table(rows.filter(oldest <= DAY).to_arrow())
            rejects.append(batch.rejects)
            context.progress(f"{days.total():,} rows of {path.name}")
    if len(days) > 1:  # so that writing one day does not read them all
        sql.write(rows_to, "FROM rows ORDER BY day, line", {"rows": [unsorted]})
        unsorted.unlink()
    else:
        unsorted.rename(rows_to)
    pl.concat(rejects).write_parquet(rejects_to)
    return {
        "days": dict(sorted(days.items())),
        "expired": sorted(day for day in days if day < oldest),
        "signature": str(signature % 2**64 or rows_to.stem),
        "rejects": sum(map(len, rejects)),
    }


def _batches(path: Path, source: LogFiles, timezone: str, root: Path) -> Iterator[Table]:
    columns = source.columns.model_dump(exclude_none=True)
    if len(columns.get("time", ())) == 1:
        columns["time"] = columns["time"][0]
    layout = LogLayout(columns, source.format, timezone, source.date_order, read_options(source))
    batches = read_log(path, layout, root=root)
    if (names := source.query_names) is None:
        yield from batches
        return
    files = Files(names.file).find(root)
    texts = read_values(files, root=root, columns=names.columns, options=read_options(names)).rows
    lookup = dict(
        zip(normalise_queries(texts["id"]), normalise_queries(texts["value"]), strict=True)
    )
    for batch in batches:
        yield Table(batch.rows.with_columns(pl.col("query").replace(lookup)), batch.rejects)
