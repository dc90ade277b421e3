"""Recognise graphs that are not saved as one edge a row: read what is plain, and name the rest."""

import re
from collections.abc import Sequence

import polars as pl

from uniz_pipeline.errors import InputError
from uniz_pipeline.sql import literal
from uniz_pipeline.tables import comments
from uniz_pipeline.tables.headers import is_column_name, is_word
from uniz_pipeline.tables.index_columns import is_index_name
from uniz_pipeline.tables.notes import file_being_read, note
from uniz_pipeline.tables.other_layouts import as_query, sql_lines

_BANNER = re.compile(r"(?i)%+MatrixMarket\s+matrix\s+(\w+)\s+\w+[ \t]*([\w-]*)")
_ENTRY = re.compile(r"(?i)[+-]?[\d.,]*(?:\de[+-]?\d+)?|NA|NaN")  # of a matrix
_SAMPLE_ROWS = 200
_OVERRIDE = "If its first two columns are the edges, set `columns: [1, 2]`."
_FILLED = "WHERE lower(weight) NOT IN ('', 'na', 'nan')"
_YES, _NO = ("true", "yes", "y", "x", "✓"), ("false", "no", "n", "")
Rows = Sequence[Sequence[str]]


def is_symmetric(opening: str) -> bool:
    """Return whether this is a Matrix Market file that stores one half of its matrix."""
    banner = _BANNER.match(opening)
    return banner is not None and banner[2].lower() == "symmetric"


def without_size_line(grid: pl.DataFrame, opening: str) -> pl.DataFrame:
    """Drop a first row that gives the numbers of nodes and edges, as in Matrix Market files."""
    banner = _BANNER.match(opening)
    if banner and banner[1].lower() != "coordinate":
        raise InputError("it is a dense Matrix Market array. Save it as a sparse matrix.")
    top = grid.head(_SAMPLE_ROWS).with_row_index().filter(~comments.is_marked())
    if top.is_empty():
        return grid
    index, line, row = top.row(0)
    if not all(cell.isdecimal() and len(cell) < 19 for cell in row):
        return grid
    rows = grid["cells"].slice(index + 1)
    if banner and int(row[-1]) > len(rows):
        raise InputError(f"it is cut short: it has {len(rows):,} of its {int(row[-1]):,} entries.")
    if not (banner or _is_size(row, rows)):
        return grid
    note(f"left out line {line}, which gives the size of the graph.")
    return grid.filter(pl.col("line") != line)


def _is_size(row: list[str], rows: pl.Series) -> bool:
    """Return whether a row ends in the number of rows below it, and is unlike all of them."""
    if len(row) > 3 or int(row[-1]) != len(rows) or len(rows) < 2:
        return False
    if (rows.list.len() != len(row)).all():
        return True
    first, last = (
        rows.list.get(n, null_on_oob=True).cast(pl.Float64, strict=False) for n in (0, -1)
    )
    is_bound = (first <= int(row[0])).fill_null(False) & (last < len(rows)).fill_null(False)
    return len(rows) >= 5 and is_bound.all()


def check_is_edge_list(grid: pl.DataFrame, separator: str | None, *, is_weighted: bool) -> None:
    """Refuse a matrix or adjacency lists, whose first two columns are not the edges."""
    rows = grid.head(_SAMPLE_ROWS).filter(~comments.is_marked())["cells"].to_list()
    if len(rows) < 3:
        return
    file, delimiter = literal(file_being_read()), literal(separator or ",").replace("\t", "\\t")
    source = f"read_csv({file}, delim = {delimiter}, all_varchar = true"
    if (is_ticked := _is_ticked_matrix(rows)) or _is_labelled_matrix(rows):
        is_short = len(rows[0]) < len(rows[1])  # R leaves out the corner
        names = ", ".join(map(literal, ["source", *rows[0]])) if is_short else "'source'"
        header = "header = false, skip = 1" if is_short else "header = true"
        cells = f"UNPIVOT {source}, {header}, names = [{names}]) ON COLUMNS(* EXCLUDE source)"
        query = f"FROM ({cells} INTO NAME target VALUE weight)"
        advice = (
            _advice(f"{query} WHERE lower(weight) IN {_YES}", separator, weight="")
            if is_ticked
            else _advice(f"{query} {_FILLED}", separator)
        )
        raise InputError(f"it is a matrix, with a column for each entity. {advice}")
    if all(map(is_word, rows[0])) and len(rows) == len(rows[0]) + 1 and _is_bare_matrix(rows[1:]):
        source += ", header = true)"
        names = f"(SELECT list(column_name) FROM (DESCRIBE FROM {source}))"
        named = f"SELECT {names}[row_number() OVER ()] AS source, * FROM {source}"
        cells = f"UNPIVOT ({named}) ON COLUMNS(* EXCLUDE source)"
        query = f"FROM ({cells} INTO NAME target VALUE weight) {_FILLED}"
        raise InputError(f"it is a matrix, with no row names. {_advice(query, separator)}")
    if _is_bare_matrix(rows):
        cells = "generate_subscripts(cells, 1) - 1 AS target, unnest(cells) AS weight"
        query = f"FROM (SELECT n AS source, {cells} FROM ({_sql_rows(separator)})) {_FILLED}"
        raise InputError(f"it is a matrix, with no names. {_advice(query, separator)}")
    if lists := _kind_of_lists(rows, is_weighted=is_weighted):
        kind, reader, first = lists
        pairs = f"{reader} AS source, unnest(cells[{first}:]) AS target"
        query = f"FROM (SELECT {pairs} FROM ({_sql_rows(separator)})) WHERE target <> ''"
        raise InputError(f"it holds {kind} on one line. {_advice(query, separator, weight='')}")
    body = rows[1:] if is_word(rows[0][0]) else rows
    counts = any(all(row[0] == str(n) for n, row in enumerate(body, first)) for first in (0, 1))
    if (
        counts
        and len(body) > 3
        and len(body[0]) > 2 + is_weighted
        and not is_index_name(rows[0][0])
    ):
        note("column 1 counts the rows. If it is no id, set `columns`.")


def _sql_rows(separator: str | None) -> str:
    """Return SQL for the `cells` of each row that is no comment, and its number `n` from 0."""
    marks = literal(r"[\s:]+" if separator == " " else f" *{re.escape(separator or ',')} *")
    cells = f"regexp_split_to_array(trim(line), {marks})"
    return (
        f"SELECT row_number() OVER () - 1 AS n, {cells} AS cells FROM {sql_lines()} "
        "WHERE trim(line)[1] NOT IN ('', '#', '%')"
    )


def _advice(query: str, separator: str | None, weight: str = " and `weight: 3`") -> str:
    start = "Read it" if separator else "Save it as CSV, and read that"
    return f"{start} with {as_query(query)}{weight} in place of `file`. {_OVERRIDE}"


def _is_ticked_matrix(rows: Rows) -> bool:
    """Return whether all cells but the names say yes or no, as `pandas.get_dummies` writes them."""
    cells = {cell.lower() for row in rows[1:] for cell in row[1:]}
    has_names = len(rows[0]) > 2 and {*_YES, *_NO}.isdisjoint(map(str.lower, rows[0][1:]))
    return has_names and cells <= {*_YES, *_NO} and not cells.isdisjoint(_YES)


def _is_labelled_matrix(rows: Rows) -> bool:
    header, body = rows[0], rows[1:]
    width = len(body[0])
    labels, ids = header[-(width - 1) :], [row[0] for row in body]
    if width < 3 or len(header) not in (width, width - 1) or len(set(ids)) < len(ids):
        return False
    if any(len(row) != width or not all(map(_is_entry, row[1:])) for row in body):
        return False
    has_corner = len(header) < width or is_index_name(header[0])
    if set(ids) <= set(labels) and (has_corner or any(map(is_word, header))):
        return True
    if is_column_name(labels[0]) or not (has_corner or is_word(header[0])):
        return False
    is_numbered = all(map(str.isdigit, ids)) and all(map(is_word, labels))  # an index of pandas'
    cells = [row[1:] for row in body]
    # Ratings and counts are small, unlike ids and times.
    are_small = all(len(cell.partition(".")[0]) < 3 for row in cells for cell in row)
    are_entities = not (is_numbered or any(map(is_column_name, labels)))
    is_dense = are_entities and width > 3 and (are_small or (has_corner and width > 4))
    return is_dense or ((width > 3 or are_entities) and _is_sparse(cells))


def _is_bare_matrix(rows: Rows) -> bool:
    width = len(rows[0])
    if width < 3 or any(len(row) != width or not all(map(_is_entry, row)) for row in rows):
        return False
    has_no_loops = len(rows) == width and all(_is_zero(row[n]) for n, row in enumerate(rows))
    has_no_loops &= width > 3 or _is_sparse(rows)
    return has_no_loops or ((len(rows) == width > 3 or width > 8) and _is_sparse(rows))


def _is_sparse(rows: Rows) -> bool:
    """Return whether many cells are zero, even in the first two columns, where ids would be."""
    cells = [cell for row in rows for cell in row[:50]]
    has_gaps = all(any(_is_zero(row[place]) for row in rows) for place in (0, 1))
    return has_gaps and sum(map(_is_zero, cells)) >= 0.4 * len(cells)


def _is_entry(cell: str) -> bool:
    return _ENTRY.fullmatch(cell) is not None


def _is_zero(cell: str) -> bool:
    return not cell.partition("e")[0].strip("0.,")


def _kind_of_lists(rows: Rows, *, is_weighted: bool) -> tuple[str, str, int] | None:
    """Return what lists the rows are, the SQL for whose each is, and where its items start."""
    adjacency = "adjacency lists: {} and then all of an entity's neighbours"
    if len(set(map(len, rows))) > 2 and all(row[0] == str(len(row) - 1) for row in rows):
        return adjacency.format("a count"), "n", 2
    if is_weighted or not _are_lists(rows):
        return None
    firsts = {row[0] for row in rows}
    if len(firsts) >= 0.9 * len(rows):  # each entity has one list
        return adjacency.format("an id"), "cells[1]", 2
    later = {cell for row in rows for cell in row[2:]}
    # The columns of baskets have no names, or numbered ones such as Item1 and Item2.
    names = {re.sub(r"\d+", "", cell) for cell in rows[0][:2] if is_word(cell)}
    has_two_ends = len(names) == 2 and not any(set(rows[0][:2]) & set(row) for row in rows[1:])
    if 2 * len(firsts & later) > len(firsts) and not has_two_ends:
        return "baskets: all the items of an order", "n", 1
    return None


def _are_lists(rows: Rows) -> bool:
    """Return whether rows are of many lengths, and go on with more of what column 2 has."""
    lists = [[cell for cell in row[1:] if cell] for row in rows]
    has_header = all(map(is_column_name, rows[0][:2]))
    lengths = {len(each) for each in lists[has_header:]} - {0}
    # Rows of two ids and maybe a weight are no lists.
    if (
        len(lengths | {1}) < 3
        or len(lengths) < 2
        or sum(len(each) > 1 for each in lists) < sum(map(bool, lists)) / 3
    ):
        return False
    rest = [cell for each in lists for cell in each[1:]]
    seconds = {each[0] for each in lists if each}
    shapes = {re.sub(r"\d+", "0", cell) for cell in [*rest, *seconds]}
    known = seconds | {row[0] for row in rows}
    return len(shapes) == 1 or sum(cell in known for cell in rest) >= 0.3 * len(rest)
