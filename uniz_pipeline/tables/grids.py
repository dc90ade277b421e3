"""Select the wanted columns from a grid: delimited text or a sheet, as `line` and `cells`.

A role is the caller's name for a column that it wants, such as `reader` or `weight`.
"""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import polars as pl

from uniz_pipeline.errors import InputError
from uniz_pipeline.tables import comments, headers, index_columns
from uniz_pipeline.tables.notes import note
from uniz_pipeline.tables.rejects import HEADER, NOT_DATA
from uniz_pipeline.tables.second_tables import after_gaps, find_second_table
from uniz_pipeline.tables.totals import total_lines

MAX_COLUMNS = 50_000

_CELLS, _LINE = pl.col("cells"), pl.col("line")
_COMMON_SHARE = 0.1
_SAMPLE_ROWS = 200
_RULE = re.compile(r"[-=+:| ]*[-=]{3}[-=+:| ]*")  # SQL clients and Markdown underline a header


def trim(grid: pl.DataFrame) -> pl.DataFrame:
    """Return the grid with no space around its cells, and "" for those that are null."""
    return grid.with_columns(_CELLS.list.eval(pl.element().fill_null("").str.strip_chars()))


def tidy(grid: pl.DataFrame) -> pl.DataFrame:
    """Return the grid with no space around its cells, and no empty rows."""
    return without_empty_rows(trim(grid))


def without_empty_rows(grid: pl.DataFrame) -> pl.DataFrame:
    """Return the rows of a trimmed grid that hold something, unless they are far too wide."""
    if grid.select((_CELLS.list.len() > MAX_COLUMNS).mean() > 0.5).item():
        raise InputError(
            f"most rows have over {MAX_COLUMNS:,} columns, which is the limit. Check `separator`."
        )
    if not grid.select((_cell(0).fill_null("") == "").any()).item():
        return grid
    return grid.filter(_CELLS.list.eval(pl.element() != "").list.any())


def column_selector(
    grid: pl.DataFrame,
    columns: Mapping[str, str | int],
    separator: str | None,
    *,
    private: bool = False,
    opening: str = "",
    by_default: Collection[str] = (),
    describes_ids: bool = False,
) -> Callable[[pl.DataFrame], pl.DataFrame]:
    """Find the header in a file's first grid, and return a function for that grid and later ones.

    The function selects `line`, a column for each role, and a `fault` for each row that is not
    data. If the rows are `private`, no error message quotes one. `opening` is the start of the
    file's text. The roles `by_default` have a number that the user did not give. A table that
    `describes_ids` has names or texts, and not edges.
    """
    is_comment = comments.comment_test(grid, separator)
    rows = _without_comments(grid, is_comment)
    names = [column for column in columns.values() if isinstance(column, str)]
    if names:
        line, header = _named_header(grid, names, separator)
        if private:
            headers.check_is_header(header, names)
    else:
        used = {int(column) - 1 for column in columns.values()}
        _check_width(rows, max(used) + 1, private)
        at = headers.find_plain_header(_first_table(rows), used) if rows.height else None
        line, header = (0, []) if at is None else rows.row(at)

    written = header
    below = rows.filter(line < _LINE).head(_SAMPLE_ROWS)["cells"].to_list()
    if header and index_columns.lacks_row_names(header, below, separator, opening):
        note("its header is one name short, so column 1 is taken for row names, as R writes them.")
        header = ["", *header]
    if names:
        places = headers.positions(columns, header)
    else:
        places = {role: int(column) - 1 for role, column in columns.items()}
    if by_default:
        index = index_columns.index_width(header, below, describes_ids=describes_ids)
        places = _past_index(places, by_default, index)

    needed = max(places.values()) + 1
    if header:
        width = max(needed, *(place + 1 for place, name in enumerate(header) if name))
    else:
        width = _usual_width(rows, needed, separator) if rows.height else needed
    fault = pl.lit(None, pl.String) if separator is None else _too_wide(width, separator)
    return _Selector(places, written, line, names, is_comment, fault)


@dataclass
class _Selector:
    """Turns each grid of one file, in order, into its roles."""

    places: Mapping[str, int]
    header: list[str]  # empty if there is none
    header_line: int
    names: list[str]  # of the columns that the user named
    is_comment: pl.Expr
    fault: pl.Expr
    in_second_table: bool = False

    def __call__(self, batch: pl.DataFrame) -> pl.DataFrame:
        rows = _without_comments(batch, self.is_comment)
        if rows.height < batch.height:
            note("left out its comment lines.")
        titles = int(rows["line"].search_sorted(self.header_line))
        asides = dict.fromkeys(rows["line"][:titles], f"{HEADER}: a title above the header row")
        rows = rows.slice(titles)
        repeats = self._header_rows(rows)
        reason = f"{HEADER} row; give its names in `columns` if it is one"
        asides = {} if self.names else asides | dict.fromkeys(rows["line"].gather(repeats), reason)

        tables = []
        # Exports that were joined end to end repeat their header.
        for start, end in zip([-1, *repeats], [*repeats, rows.height], strict=True):
            self.in_second_table &= start < 0
            if not self.in_second_table:
                tables.append(self._data(rows[start + 1 : end], asides))
        roles = {role: _cell(place) for role, place in self.places.items()}
        data = pl.concat([rows.clear(), *tables]).select("line", **roles, fault=self.fault)
        if not asides:
            return data
        others = pl.DataFrame({"line": list(asides), "fault": list(asides.values())})
        is_above = max(asides) <= self.header_line
        every = pl.concat([others, data], how="diagonal", rechunk=True).select(data.columns)
        return every if is_above else every.sort("line")

    def _header_rows(self, rows: pl.DataFrame) -> list[int]:
        if not self.header:
            return []
        places = [place for place in self.places.values() if place < len(self.header)] or [0]
        same = (_cell(place) == self.header[place] for place in places)
        is_header = pl.all_horizontal(*same, _CELLS.list.len() == len(self.header))
        return rows.select(is_header).to_series().arg_true().to_list()

    def _data(self, table: pl.DataFrame, asides: dict[int, str]) -> pl.DataFrame:
        """Return the data among the rows below one header, and add the rest to `asides`."""
        if table.height and self.header and _RULE.fullmatch("".join(table["cells"][0])):
            table = table.slice(1)
        if second := find_second_table(table, self.header or None):
            line = table["line"][second.start]
            if second.in_doubt:
                raise InputError(
                    f"line {line} may start a second table. If it does, give each table a file "
                    "of its own; if not, remove the empty line or comment above it."
                )
            if self.names and headers.has_names(second.header, self.names):
                raise InputError(
                    f"line {line} starts a second table, which has these columns in other "
                    "places. Give each table a file of its own."
                )
            asides[line] = f"{NOT_DATA}: a second table starts here, and all of it is left out"
            table, self.in_second_table = table.head(second.start), True
        if totals := total_lines(table, table.select(_cell(0)).to_series()):
            asides |= dict.fromkeys(totals, f"{NOT_DATA}: a total of other rows")
            return table.filter(~_LINE.is_in(totals))
        return table


def _without_comments(grid: pl.DataFrame, is_comment: pl.Expr) -> pl.DataFrame:
    lines = grid.filter(comments.is_marked()).filter(is_comment)["line"]
    return grid.filter(~_LINE.is_in(lines.implode())) if len(lines) else grid


def _first_table(rows: pl.DataFrame) -> pl.Series:
    """Return the first rows without a second table, which would hide what the columns hold."""
    top = rows.head(headers.SAMPLE_ROWS)
    end = second.start if (second := find_second_table(top, None)) else 0
    is_table = (top["cells"].head(end).list.filter(pl.element() != "").list.len() > 1).sum() > 2
    return top["cells"].head(end) if is_table else top["cells"]


def _named_header(
    grid: pl.DataFrame, names: list[str], separator: str | None
) -> tuple[int, list[str]]:
    """Return the line and cells of the row with the names: near the top, or atop a later table."""
    top = grid.head(headers.MAX_TITLE_ROWS + 1)
    at = headers.find_named_header(top["cells"], names)
    best: tuple[int, list[str]] = top.row(at)
    if separator == " ":  # where a comment's mark is a cell of its own
        best = best[0], comments.uncommented(best[1])
    if headers.has_names(best[1], names):
        return best
    plain = grid.filter(~comments.is_marked())
    starts = [plain.slice(index, 3) for index in [0, *after_gaps(plain)]]
    for line, row in pl.concat([top, *starts]).rows():
        for cells in (row, comments.uncommented(row)):
            if headers.has_names(cells, names):
                return line, cells
    return best


def _past_index(
    places: Mapping[str, int], by_default: Collection[str], width: int
) -> dict[str, int]:
    """Move the default columns past the first `width`, which only number the rows."""
    if not width:
        return dict(places)
    note(
        f"column {width} only numbers the rows, so columns {width + 1} and {width + 2} are read. "
        "Set `columns` to read others."
    )
    # A weight's number that now falls on one of the two was counted without the index.
    return {
        role: place + width * (role in by_default or place < width + 2)
        for role, place in places.items()
    }


def _cell(place: int) -> pl.Expr:
    return _CELLS.list.get(place, null_on_oob=True)


def _check_width(grid: pl.DataFrame, needed: int, private: bool) -> None:
    widest = grid.select(_CELLS.list.len().max()).item()
    if grid.height and widest < needed:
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
    rest = _CELLS.list.slice(needed).list.join("")
    has_words = rest.str.contains(r"^[^{]*\p{L}")  # NetworkX's attributes are in braces
    if separator == " " and width > needed and sound.select(has_words.any()).item():
        return needed  # more likely the rest of a name or title than further columns
    while width > needed and not sound.select((_cell(width - 1) != "").any()).item():
        width -= 1  # a separator at the end of every row
    return width


def _too_wide(width: int, separator: str) -> pl.Expr:
    """Return the fault of each row that has too many fields, with the likeliest cause."""

    def faults(cells: pl.Series) -> pl.Series:
        at = (cells.list.len() > width).arg_true()
        rest = _CELLS.list.slice(width).list.join("")
        has_loose_quote = _CELLS.list.eval(pl.element().str.starts_with('"')).list.any()
        cause = (
            pl.when(has_loose_quote)
            .then(pl.lit("a quote is not closed, or one inside quoted text is not doubled"))
            .when(rest.str.contains(r"\p{L}"))
            .then(pl.lit(f"put quotes around text that holds {separator!r}"))
            .otherwise(pl.lit("it has more numbers than there are columns"))
        )
        reason = pl.format(
            f"{{}} fields where {width} are expected; {{}}", _CELLS.list.len(), cause
        )
        found = cells.gather(at).to_frame("cells").select(pl.when(rest != "").then(reason))
        return pl.repeat(None, len(cells), dtype=pl.String, eager=True).scatter(
            at, found.to_series()
        )

    return _CELLS.map_batches(faults, return_dtype=pl.String)
