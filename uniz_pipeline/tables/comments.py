"""Tell the comment lines of a grid from rows that merely start with # or %, such as hashtags."""

import polars as pl

_CELLS = pl.col("cells")
_FIRST = _CELLS.list.first()
_SAMPLE_ROWS = 2000
_SPACED = r"^(?:[#%](?:[ #%=-]|$)|#[A-Z][\w-]*:(?: |$))"  # the last is the W3C's, as in #Version: 1


def is_marked(first: pl.Expr = _FIRST) -> pl.Expr:
    return first.str.starts_with("#") | first.str.starts_with("%")


def comment_test(grid: pl.DataFrame, separator: str | None) -> pl.Expr:
    """Return an expression for the comments of a file that starts with this grid.

    A marked line is a comment only if it is unlike the file's rows.
    """
    rows = grid.head(_SAMPLE_ROWS).filter(~is_marked())
    is_spaced = _FIRST.str.contains(_SPACED)
    if rows.is_empty():
        return is_spaced & (_CELLS.list.len() == 1)
    start = rows["line"][0]
    firsts = rows.slice(len(rows) > 1).select(_FIRST).to_series()  # without a header
    is_alone = _CELLS.list.slice(1).list.join("") == ""
    # A lone # is also a header's name for a column of row numbers.
    is_cell = (_FIRST == "#") & (_CELLS.list.len() == len(rows["cells"][0])) & (separator != " ")
    is_spaced &= is_alone | ~is_cell
    if firsts.str.contains(r"^\d[^\p{L}]*$").all():
        return is_marked() & (is_alone | ~(is_cell | _FIRST.str.contains(r"^#\d+$")))
    is_comment = is_spaced & (is_alone | (pl.col("line") < start) & ~_FIRST.str.contains(r"^. \d"))
    if separator == " ":
        return is_spaced
    if not firsts.str.contains(" ").any():
        return is_comment | (is_spaced & _FIRST.str.contains(" "))
    return is_comment


def uncommented(row: list[str]) -> list[str]:
    """Return a header that is written as a comment, as by NumPy or a W3C log, without the mark."""
    if not row[0].startswith(("#", "%")):
        return row
    first = row[0].lstrip("#% ").removeprefix("Fields:").strip()
    return [first, *row[1:]] if first else row[1:]
