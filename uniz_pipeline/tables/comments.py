"""Tell the comment lines of a grid from rows that merely start with # or %, such as hashtags."""

import polars as pl

_CELLS = pl.col("cells")
_FIRST, _REST = _CELLS.list.first(), _CELLS.list.slice(1).list.join("")
_SAMPLE_ROWS = 2000
# A mark that is set off from what follows, or a directive of a W3C log such as #Version: 1.0.
_SPACED = r"^(?:[#%](?:[ #%=-]|$)|//(?: |$)|#[A-Z][\w-]*:(?: |$))"
_VALUE = r"^#(?:|[\w-]*\d[\w-]*|N/A|[A-Z/0]+[!?])$"  # an order's code, or a spreadsheet's error


def is_marked() -> pl.Expr:
    return _FIRST.str.contains("^(?:[#%]|//(?: |$))")


def comment_test(grid: pl.DataFrame, separator: str | None) -> pl.Expr:
    """Return an expression that tells which marked rows are comments, given a file's first grid.

    A marked line is a comment only if it is unlike the file's rows.
    """
    sample = grid.head(_SAMPLE_ROWS)
    rows, is_spaced = sample.filter(~is_marked()), _FIRST.str.contains(_SPACED)
    is_alone = _REST == ""
    if rows.is_empty():
        return is_spaced & (is_alone | (separator == " "))
    start: int = rows["line"][0]
    fits = (_CELLS.list.len() == len(rows["cells"][0])) & ~is_alone
    if separator != " ":  # a lone # is also a header's name for a column of row numbers
        is_spaced &= ~(fits & (_FIRST == "#"))
    firsts = rows.slice(int(rows.height > 1)).select(_FIRST).to_series()  # without a header
    if firsts.str.contains(r"^\d[^\p{L}]*$").all():
        # Among numbers, even #note is a comment, unless many of the rows are like it.
        are_few = sample.filter(is_marked() & ~is_spaced & fits).height <= 0.2 * rows.height
        has_words = _REST.str.contains(r"\p{L}{3}")
        is_prose = has_words & (_FIRST != "#") & (not rows.slice(1).select(has_words.any()).item())
        is_prose &= (pl.col("line") < start) | (separator == " ")
        return is_spaced | is_alone | ((~_FIRST.str.contains(_VALUE) | is_prose) & are_few)
    if separator == " ":
        return is_spaced
    is_above = (pl.col("line") < start) & ~_FIRST.str.contains(r"^. \d")  # not "# 1 dad"
    is_odd = _FIRST.str.contains(" ") & (not firsts.str.contains(" ").any())
    return is_spaced & (is_alone | is_above | is_odd)


def uncommented(row: list[str]) -> list[str]:
    """Return a header that is written as a comment, as by NumPy or a W3C log, without the mark."""
    if not row[0].startswith(("#", "%")):
        return row
    first = row[0].lstrip("#% ").removeprefix("Fields:").strip()
    return [first, *row[1:]] if first else row[1:]
