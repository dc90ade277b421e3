"""Read the first rows of a table in any format, and find its header if it has one."""

import re
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from uniz_pipeline.cli.drafting import vocabulary
from uniz_pipeline.errors import InputError
from uniz_pipeline.graphs.bibliographies.entries import opening
from uniz_pipeline.tables.formats import ReadOptions, parse_batches
from uniz_pipeline.tables.headers import MAX_TITLE_ROWS, find_plain_header, is_column_name
from uniz_pipeline.tables.json_files import read_json_values
from uniz_pipeline.tables.streams import naming

SAMPLE_ROWS = 100_000
MAX_COLUMNS = 300
_JUDGED_ROWS = 200
_NUMBER = re.compile(r"[-+]?\d[\d.,:/ -]*")

Cells = dict[str | int, pl.Series]  # by the header's name or, with no header, by a number from 1


class NoRows(InputError):
    """The file has at most a header, as a quiet day of a log may."""


def read_sample(path: Path) -> Cells:
    """Return the first cells of each column, as text or lists of text, and null where empty."""
    with naming():
        fields = _field_names(path)
        roles: dict[str, str | int] = {f"column {n}": name for n, name in enumerate(fields)}
        parsed = next(parse_batches(path, roles or {"first": 1, "second": 2}, ReadOptions()))
    rows = parsed.frame.head(SAMPLE_ROWS)
    if rows.height <= parsed.is_grid:
        raise NoRows("it has too few rows")
    if parsed.is_grid:
        cells = _grid_columns(rows["cells"], parsed.separator)
    else:
        cells = {name: rows[role] for role, name in roles.items()}
    if len(cells) < 2:
        raise InputError("it has fewer than two columns")
    return {
        name: column.replace("", None) if column.dtype == pl.String else column
        for name, column in cells.items()
    }


def first_objects(path: Path) -> list[dict[str, Any]]:
    """Return the first objects of a JSON file, whether on lines or in a list."""
    if not opening(path).startswith(("{", "[")):
        return []
    objects: list[dict[str, Any]] = []
    with suppress(InputError):  # a text may start with a bracket too
        records = islice(read_json_values(path, None), _JUDGED_ROWS)
        for _, value in records:
            items = value[:_JUDGED_ROWS] if isinstance(value, list) else [value]
            objects += (item for item in items if isinstance(item, dict))
    return objects


def _field_names(path: Path) -> list[str]:
    """Return the fields of Parquet or JSON that hold plain values or lists of them."""
    if opening(path).startswith("PAR1"):
        try:
            schema = pl.scan_parquet(path, glob=False).collect_schema()
        except pl.exceptions.PolarsError:
            raise InputError("it is not whole Parquet") from None
        inner = {n: t.inner if isinstance(t, pl.List) else t for n, t in schema.items()}
        return [name for name, dtype in inner.items() if not dtype.is_nested()][:MAX_COLUMNS]
    is_plain: dict[str, bool] = {}
    for record in first_objects(path):
        for key, value in record.items():
            items = value if isinstance(value, list) else [value]
            is_nested = any(isinstance(item, dict | list) for item in items)
            is_plain[key] = is_plain.get(key, True) and not is_nested
    is_one_value = is_plain and not re.match(r"\{[^\n]*\}[ \r]*(?:\n|$)", opening(path))
    if is_one_value or (is_plain and sum(is_plain.values()) < 2):
        raise InputError("it is JSON, but not a table with an object on each line")
    return [key for key, plain in is_plain.items() if plain][:MAX_COLUMNS]


def _grid_columns(grid: pl.Series, separator: str | None) -> Cells:
    rows: list[list[str]] = grid.head(_JUDGED_ROWS).to_list()
    filled = [sum(map(bool, row)) for row in rows]
    usual = sorted(filled)[len(rows) // 2]
    # Titles and comments may stand above the table.
    top = next(
        (
            number
            for number, row in enumerate(rows[:MAX_TITLE_ROWS])
            if 2 * filled[number] > usual
            and not re.match("[#%](?: |$)", row[0] + row[1:2].count("") * "x")
        ),
        0,
    )
    widths = Counter(grid.slice(top).list.len())
    if separator == " " and max(widths.values()) < 0.9 * widths.total():
        raise InputError("its lines differ in length, so it is not a table")
    if len(rows) > top + 1 and _is_header(rows[top], rows[top + 1 :]):
        names, grid = rows[top][:MAX_COLUMNS], grid.slice(top + 1)
        # R gives its column of row names no cell in the header.
        names = [""] * all(len(row) == len(names) + 1 for row in rows[top + 1 :]) + names
        places: dict[str | int, int] = {n: at for at, n in enumerate(names) if names.count(n) == 1}
    else:
        grid = grid.slice(top)
        if widths[1] > 0.1 * widths.total():
            raise InputError("many of its lines have only one field, so it is not a table")
        width = max(width for width, count in widths.items() if count >= 0.1 * max(widths.values()))
        places = {at + 1: at for at in range(min(width, MAX_COLUMNS))}
    return {name: grid.list.get(at, null_on_oob=True) for name, at in places.items()}


def _is_header(row: list[str], below: list[list[str]]) -> bool:
    """Return whether most of the cells are usual names for columns, or stand out from the rest."""
    named = odd = numbers = 0
    for at, cell in enumerate(row):
        column = [other[at] for other in below if at < len(other) and other[at] and other != row]
        if _NUMBER.fullmatch(cell):
            numbers += 1
        elif cell and cell not in column:
            named += is_column_name(cell) or vocabulary.is_known(cell)
            odd += bool(column) and all(map(_NUMBER.fullmatch, column))
    if numbers:
        return named > numbers
    if odd or 2 * named > sum(map(bool, row)) or named >= 2:
        return True
    return find_plain_header(pl.Series([row, *below]), range(len(row))) == 0
