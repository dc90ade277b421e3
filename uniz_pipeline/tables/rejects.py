"""Keep account of the rows that cannot be used, which every reader returns as its rejects.

While a file is read, the column `fault` holds the reason to reject a row, or null.
"""

from collections.abc import Mapping

import polars as pl

REJECTS = pl.Schema({"file": pl.String, "line": pl.Int64, "reason": pl.String})
# A reason that starts with one of these is for a line that was never meant as a row.
HEADER, NOT_DATA = "header", "not data"


def add_faults(rows: pl.DataFrame, conditions: Mapping[str, pl.Expr]) -> pl.DataFrame:
    """Give each row that has no `fault` yet the first reason whose condition holds for it."""
    # Most conditions hold for no row, and testing one is far cheaper than building its column.
    is_sound = pl.col("fault").is_null()
    met = {why: c for why, c in conditions.items() if rows.select((c & is_sound).any()).item()}
    faults = (pl.when(holds).then(pl.lit(reason)) for reason, holds in met.items())
    return rows.with_columns(fault=pl.coalesce("fault", *faults))


def split_rejects(rows: pl.DataFrame, reason: pl.Expr) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Split rows that have `file` and `line` into those with a null `reason`, and the rejects."""
    reasons = rows.with_columns(reason.cast(pl.String).alias("reason"))["reason"]
    bad = reasons.is_not_null()
    rejects = rows.select("file", "line", reason=reasons).filter(bad)
    return rows.filter(~bad), rejects


def merge_rejects(*parts: pl.DataFrame) -> pl.DataFrame:
    """Join rejects in file order, and keep the first reason given for each line."""
    merged = pl.concat([REJECTS.to_frame(), *parts])
    return merged.unique(["file", "line"], keep="first").sort("file", "line")
