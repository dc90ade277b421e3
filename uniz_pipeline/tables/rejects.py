"""The frame of rows that could not be used, which every reader returns beside its result."""

import polars as pl

REJECTS = pl.Schema({"file": pl.String, "line": pl.Int64, "reason": pl.String})


def split_rejects(rows: pl.DataFrame, reason: pl.Expr) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows for which `reason` is null, and the rejects. `rows` has `file` and `line`."""
    reasons = rows.with_columns(reason.cast(pl.String).alias("reason"))["reason"]
    bad = reasons.is_not_null()
    rejects = rows.select("file", "line", reason=reasons).filter(bad)
    return rows.filter(~bad), rejects


def merge_rejects(*parts: pl.DataFrame) -> pl.DataFrame:
    """One frame in file order, with the first reason given for each line."""
    merged = pl.concat([REJECTS.to_frame(), *parts])
    return merged.unique(["file", "line"], keep="first").sort("file", "line")
