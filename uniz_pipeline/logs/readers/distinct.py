"""Python functions over a column in which values repeat, and most need no change."""

from collections.abc import Callable

import polars as pl


def map_where(values: pl.Series, where: pl.Series, function: Callable[[str], str]) -> pl.Series:
    """Apply `function` to the values for which `where` holds, once for each distinct one."""
    at = where.arg_true()
    if at.is_empty():
        return values
    chosen = values.gather(at)
    old = chosen.unique()
    new = pl.Series([function(value) for value in old.to_list()], dtype=pl.String)
    return values.clone().scatter(at, chosen.replace_strict(old, new))
