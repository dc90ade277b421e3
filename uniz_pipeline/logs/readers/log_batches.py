"""Read one log file of any format into batches of usable rows and rejects.

Messages and reasons are shown in Dagster, so none of them quotes a cell.
"""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from uniz_pipeline.logs.readers.log_layout import ROWS, LogLayout
from uniz_pipeline.logs.readers.normalisation import normalise_pages, normalise_queries
from uniz_pipeline.logs.readers.placeholders import without_placeholders
from uniz_pipeline.logs.readers.table_logs import read_columns
from uniz_pipeline.logs.readers.times import TimeReader
from uniz_pipeline.logs.readers.ubi import read_ubi
from uniz_pipeline.tables.files import display_name
from uniz_pipeline.tables.ids import IdColumn
from uniz_pipeline.tables.read import Table
from uniz_pipeline.tables.rejects import add_faults, merge_rejects, split_rejects
from uniz_pipeline.tables.streams import naming

MAX_CHARACTERS = 16_384  # of a query or page; web servers refuse a URL of half this length
MAX_COUNT = 10**12
# Rejects that sound logs have many of: guests, queries that an export has anonymised, and returns.
NO_USER, NO_ITEM, NEGATIVE = USUAL_REJECTS = "no user", "no query or page", "a negative count"


def read_log(path: Path, layout: LogLayout, *, root: Path) -> Iterator[Table]:
    """Yield the file's rows in order, with the columns of `ROWS`, in at least one batch.

    `InputError` may come after some batches, so keep none until the last has been read.
    """
    layout.check()
    name = display_name(path, root)
    read = read_ubi if layout.format == "ubi" else read_columns
    time_reader = TimeReader(
        layout.timezone,
        layout.date_order,
        look_ahead=lambda: (batch["time"] for batch in read(path, layout)),
    )
    # A query is text, unless it is an id that `query_names` looks up.
    roles = ["user", "client_id", "session", "page", *(["query"] if layout.query_names else [])]
    spellers = {role: _speller(role) for role in roles}
    is_empty = True
    with naming(name):
        for batch in read(path, layout):
            is_empty = False
            batch = batch.with_columns(
                spell(batch[role].cast(pl.String))
                for role, spell in spellers.items()
                if role in batch
            )
            if layout.query_names and "query" in batch:
                texts = pl.col("query").str.to_lowercase()
                texts = texts.replace_strict(layout.query_names, default=pl.col("query"))
                batch = batch.with_columns(query=texts)
            yield _finish(batch.with_columns(file=pl.lit(name)), time_reader, layout.needs_day)
    if is_empty:
        yield Table(ROWS.to_frame(), merge_rejects())


def normalise_rows(rows: pl.DataFrame) -> pl.DataFrame:
    """Normalise stored `ROWS` again by the current rules, when their file is no longer there."""
    ids = [name for name in ("user_id", "client_id", "session", "page") if name in rows]
    rows = rows.with_columns(_speller(name)(rows[name]) for name in ids)
    users = without_placeholders(rows["user_id"])
    rows = rows.with_columns(normalise_queries(rows["query"]), normalise_pages(rows["page"]))
    rows = rows.filter(users.is_not_null() | rows["user_id"].is_null())
    return rows.filter(pl.col("query").is_not_null() | pl.col("page").is_not_null())


def _speller(role: str) -> IdColumn:
    # A person's spelling must not depend on who else came that day, or they would count twice.
    return IdColumn(may_be_versions=role in ("page", "query"))


def _finish(batch: pl.DataFrame, time_reader: TimeReader, needs_day: bool) -> Table:
    """Normalise and check a batch of `file`, `line`, `fault`, `count` and the mapped roles."""
    faults: dict[str, pl.Expr] = {}
    if "user" in batch:
        batch = batch.with_columns(user_id=without_placeholders(batch["user"].cast(pl.String)))
    if "session" in batch:
        batch = batch.with_columns(without_placeholders(batch["session"].cast(pl.String)))
    if "action" in batch:
        batch = batch.with_columns(pl.col("action").cast(pl.String).str.to_lowercase())
    for role, normalise in [("query", normalise_queries), ("page", normalise_pages)]:
        if role in batch:
            is_long = (batch[role].str.len_chars() > MAX_CHARACTERS).fill_null(False)
            faults[f"the {role} has over {MAX_CHARACTERS:,} characters"] = pl.lit(is_long)
            batch = batch.with_columns(normalise(batch[role].set(is_long, None)))
    if "time" in batch:
        faults["no time"] = pl.col("time").is_null()
        faults["the time cannot be read"] = ~pl.col("is_readable")
        times = time_reader.read(batch["time"].set(batch["fault"].is_not_null(), None))
        batch = batch.with_columns(times["day"], times["is_readable"], utc=times["time"])
        if needs_day:
            faults["no date, so it would never expire"] = pl.col("day").is_null()
    faults[f"a count above {MAX_COUNT:,}"] = pl.col("count") > MAX_COUNT
    # The USUAL_REJECTS come last, so that a damaged row is reported as damaged.
    faults[NEGATIVE] = pl.col("count") < 0
    if "user" in batch:
        faults[NO_USER] = pl.col("user_id").is_null()
    faults[NO_ITEM] = pl.col("query").is_null() & pl.col("page").is_null()
    absent = {name: pl.lit(None, dtype) for name, dtype in ROWS.items() if name not in batch}
    batch = add_faults(batch.with_columns(**absent), faults)
    rows, rejects = split_rejects(batch, pl.col("fault"))
    if "utc" in rows:
        rows = rows.with_columns(time="utc")
    return Table(rows.select(ROWS.names()), merge_rejects(rejects))
