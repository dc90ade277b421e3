"""Select the wanted columns from a grid: delimited text or a sheet, as `line` and `cells`.

A role is the caller's name for a column that it wants, such as `reader` or `weight`.
"""

from collections.abc import Callable, Mapping

import polars as pl

from uniz_pipeline.errors import InputError
from uniz_pipeline.tables import headers

MAX_COLUMNS = 50_000

_CELLS = pl.col("cells")
_COMMON_SHARE = 0.1


def tidy(grid: pl.DataFrame) -> pl.DataFrame:
    """Return the grid with no space around its cells, and no empty rows."""
    if grid.select((_CELLS.list.len() > MAX_COLUMNS).mean() > 0.5).item():
        raise InputError(
            f"most rows have over {MAX_COLUMNS:,} columns, which is the limit. Check `separator`."
        )
    grid = grid.with_columns(_CELLS.list.eval(pl.element().fill_null("").str.strip_chars()))
    return grid.filter(_CELLS.list.eval(pl.element() != "").list.any())


def column_selector(
    grid: pl.DataFrame,
    columns: Mapping[str, str | int],
    separator: str | None,
    *,
    private: bool = False,
) -> Callable[[pl.DataFrame], pl.DataFrame]:
    """Find the header in a file's first grid, and return a function for that grid and later ones.

    The function selects `line`, a column for each role, and a `fault` for each row that is not
    data. If the rows are `private`, no error message quotes one.
    """
    names = [column for column in columns.values() if isinstance(column, str)]
    if names:
        at: int | None = headers.find_named_header(grid["cells"], names)
        top = grid["cells"][at or 0].to_list()
        if private:
            headers.check_is_header(top, names)
        places = headers.positions(columns, top)
    else:
        places = {role: int(column) - 1 for role, column in columns.items()}
        _check_width(grid, max(places.values()) + 1, private)
        at = headers.find_plain_header(grid["cells"], set(places.values()))

    keep, fault = pl.lit(True), pl.lit(None, pl.String)
    if at is None:
        width = _usual_width(grid, max(places.values()) + 1, separator)
    else:
        header = grid["cells"][at]
        width = max(*(header != "").arg_true(), *places.values()) + 1
        # Exports that were joined end to end repeat their header.
        is_header = pl.all_horizontal(
            _cell(place) == header[place] for place in places.values() if place < len(header)
        ) & (_CELLS.list.len() == len(header))
        is_title = pl.col("line") < grid["line"][at]
        if names:
            keep = ~is_title & ~is_header.fill_null(False)
        else:
            fault = (
                pl.when(is_title)
                .then(pl.lit("header: a title above the header row"))
                .when(is_header)
                .then(pl.lit("header row; give its names in `columns` if it is one"))
            )
    if separator is not None:
        fault = pl.coalesce(fault, _too_wide(width, separator))
    roles = {role: _cell(place) for role, place in places.items()}
    return lambda batch: batch.filter(keep).select("line", **roles, fault=fault)


def _cell(place: int) -> pl.Expr:
    return _CELLS.list.get(place, null_on_oob=True)


def _check_width(grid: pl.DataFrame, needed: int, private: bool) -> None:
    widest = grid.select(_CELLS.list.len().max()).item()
    if widest < needed:
        line, cells = grid.row(0)
        start = "" if private else f"Line {line} starts with {cells[0][:80]!r}. "
        raise InputError(
            f"column {needed} is needed, but no row has more than {widest}. "
            f"{start}Set `separator`, or correct `columns`."
        )


def _usual_width(grid: pl.DataFrame, needed: int, separator: str | None) -> int:
    """Return how many fields a row should have, in a file with no header."""
    whole = grid.filter(_CELLS.list.len() >= needed)
    counts = whole.group_by(width=_CELLS.list.len()).len().sort("width")
    # Unquoted commas in text make rows too wide, so take the narrowest common width. Text seldom
    # holds tabs, so with those take the commonest.
    most = pl.col("len").max()
    common = pl.col("len") >= (most if separator == "\t" else _COMMON_SHARE * most)
    width: int = counts.filter(common)["width"][0]
    sound = whole.filter(_CELLS.list.len() <= width)
    has_words = _CELLS.list.slice(needed).list.join("").str.contains(r"\p{L}")
    if separator == " " and sound.select(has_words.any()).item():
        return needed  # more likely the rest of a name or title than further columns
    while width > needed and not sound.select((_cell(width - 1) != "").any()).item():
        width -= 1  # a separator at the end of every row
    return width


def _too_wide(width: int, separator: str) -> pl.Expr:
    overflows = _CELLS.list.slice(width).list.join("") != ""
    advice = f" fields where {width} are expected; put quotes around text that holds {separator!r}"
    return pl.when(overflows).then(_CELLS.list.len().cast(pl.String) + advice)
