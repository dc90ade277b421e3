"""Read a log that is a table into batches with a column for each role, not yet normalised."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl

from uniz_pipeline.logs.readers.log_layout import LogLayout
from uniz_pipeline.tables import grids
from uniz_pipeline.tables.formats import ReadOptions, parse_batches
from uniz_pipeline.tables.numbers import evident_decimal, parse_numbers
from uniz_pipeline.tables.read import explode_lists
from uniz_pipeline.tables.rejects import add_faults

_BRACKETED_SHARE = 0.9


def read_columns(path: Path, layout: LogLayout) -> Iterator[pl.DataFrame]:
    """Yield batches of `line`, `fault`, numeric `count` and `users`, and other roles as text."""
    fields = layout.fields()
    time_parts = [name for name in fields if name.startswith("time_")]
    decimal = layout.options.decimal
    bracketed = None
    for rows, separator in _read_fields(path, fields, layout.options):
        if time_parts:
            rows = rows.with_columns(time=_join_time(time_parts)).drop(time_parts)
        if "query" in fields and bracketed is None:
            bracketed = _are_bracketed(rows["query"])
        if bracketed:
            rows = rows.with_columns(_unwrap(pl.col("query")))
        for role in (role for role in ("count", "users") if role in fields):
            cells = rows[role].set(rows["fault"].is_not_null(), None)
            decimal = decimal or evident_decimal(cells)
            numbers = parse_numbers(cells, rows["line"], decimal=decimal, separator=separator)
            rows = rows.with_columns(numbers.alias(role))
        if "users" in fields:
            users = pl.col("users")
            rows = rows.with_columns(pl.when(users.is_finite() & (users >= 0)).then(users))
        if "count" not in fields:
            rows = rows.with_columns(count="users" if "users" in fields else 1.0)
        is_number = pl.col("count").is_finite().fill_null(False)
        rows = add_faults(rows, {"the count is missing or not a number": ~is_number})
        yield rows.filter(pl.col("fault").is_not_null() | (pl.col("count") != 0))


def _read_fields(
    path: Path, fields: Mapping[str, str | int], options: ReadOptions
) -> Iterator[tuple[pl.DataFrame, str | None]]:
    select = None
    for parsed in parse_batches(path, fields, options):
        rows = parsed.frame
        if rows.is_empty():
            continue
        if parsed.is_grid:
            select = select or grids.column_selector(
                rows, fields, parsed.separator, private=True, opening=parsed.opening
            )
            rows = select(rows)
        # An empty list of clicks is still a query.
        lists = [pl.col(name) for name, dtype in rows.schema.items() if dtype == pl.List]
        rows = explode_lists(rows.with_columns(pl.when(c.list.len() > 0).then(c) for c in lists))
        filled = (pl.when(pl.col(name) != "").then(name) for name in fields)
        yield rows.with_columns(filled), parsed.separator


def _join_time(names: list[str]) -> pl.Expr:
    parts = [pl.col(name) for name in names]
    if len(parts) == 2:
        # A spreadsheet gives each date a midnight, and each time of day a date in 1899.
        date = parts[0].str.replace(r"[ T]00:00:00(?:\.0+)?$", "")
        return date + " " + parts[1].str.replace(r"^1899-12-3[01][ T]", "")
    if len(parts) == 3:
        year = parts[0].str.replace(r"^(69|[7-9]\d)$", "19${1}").str.replace(r"^(\d\d)$", "20${1}")
        return pl.concat_str(year, *parts[1:], separator="-")
    return parts[0]


def _are_bracketed(queries: pl.Series) -> bool | None:
    """Return whether the log puts every query in [ ], as Sogou's does; None if unknown."""
    queries = queries.drop_nulls().head(1000)
    wrapped = queries.str.starts_with("[") & queries.str.ends_with("]")
    # One row may be a header.
    return wrapped.sum() >= max(1, _BRACKETED_SHARE * (len(queries) - 1)) if len(queries) else None


def _unwrap(query: pl.Expr) -> pl.Expr:
    # These logs also write a space as "+".
    return query.str.strip_prefix("[").str.strip_suffix("]").str.replace_all(r"\b\+\b", " ")
