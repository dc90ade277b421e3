"""Read a sheet of an xlsx workbook into a grid of cells."""

import functools
import io
import re
import zipfile
import zlib
from collections.abc import Collection
from typing import IO

import fastexcel
import polars as pl

from uniz_pipeline.errors import InputError
from uniz_pipeline.tables.files import did_you_mean
from uniz_pipeline.tables.headers import MAX_TITLE_ROWS, fold_name
from uniz_pipeline.tables.streams import MIB, check_expansion, check_size

MAX_SHEET_CELLS = 200_000_000

# The address of a row or cell that holds something. A sheet's declared size may be absent or wrong.
_PLACE = re.compile(rb"""r=(?<=\sr=)["']([A-Za-z]{0,9})(\d{1,20})["'][^<>/]{0,500}>""")
_STRING_COUNT = re.compile(rb"""uniqueCount=["'](\d{1,20})""")
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    ValueError,
    fastexcel.FastExcelError,
)


def read_sheet(data: bytes, sheet: str | None, names: Collection[str], width: int) -> pl.DataFrame:
    """Read a sheet as a frame of `line` and `cells`.

    With no `sheet`, it is the first visible one that has the header `names` and `width` columns.
    """
    misfits = []
    try:
        _check_limits(data)
        book = fastexcel.read_excel(data)
        for name in _candidates(book.sheet_names, sheet):
            loaded = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if not loaded.width or (sheet is None and loaded.visible != "visible"):
                continue
            grid = loaded.to_polars().select(
                line=pl.int_range(1, pl.len() + 1), cells=pl.concat_list(pl.all())
            )
            top = grid["cells"].head(2 * MAX_TITLE_ROWS).explode().drop_nulls()
            if loaded.width >= width and set(map(fold_name, names)) <= set(map(fold_name, top)):
                return grid
            misfits.append(grid)
    except InputError:
        raise
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"it is a zip archive but no readable workbook ({cause}). Unpack it, or save it again."
        ) from error
    # The caller explains what is missing from the likeliest sheet.
    empty = pl.DataFrame(schema={"line": pl.Int64, "cells": pl.List(pl.String)})
    return max(misfits, key=len, default=empty)


def _check_limits(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        size = sum(member.file_size for member in archive.infolist())
        check_expansion(size, len(data))
        check_size(size)
        for member in archive.infolist():
            with archive.open(member) as part:
                _check_part(part, member.file_size)


def _check_part(part: IO[bytes], size: int) -> None:
    """Refuse a part that claims a huge size, since the parser aborts if it cannot allocate it."""
    width = height = 0
    block = b""
    while more := part.read(MIB):
        block = block[-1024:] + more  # a tag may lie across two blocks
        if any(int(count) > size for count in _STRING_COUNT.findall(block)):
            raise InputError("the workbook is damaged: it miscounts its texts. Save it again.")
        # A sheet is loaded as a dense block, so one stray cell far away would fill the memory.
        if places := _PLACE.findall(block):
            columns, rows = map(set, zip(*places, strict=True))
            width = max(width, *map(_column_number, columns))
            height = max(height, *map(int, rows))
        if width * height > MAX_SHEET_CELLS:
            raise InputError(
                f"a sheet reaches to row {height:,} and column {width:,}, past the limit "
                f"of {MAX_SHEET_CELLS:,} cells. Delete its unused rows and columns."
            )


def _column_number(letters: bytes) -> int:
    return functools.reduce(
        lambda number, letter: 26 * number + letter - ord("@"), letters.upper(), 0
    )


def _candidates(names: list[str], sheet: str | None) -> list[str]:
    if sheet is None:
        return names
    if matches := [name for name in names if fold_name(name) == fold_name(sheet)]:
        return matches
    raise InputError(
        f"there is no sheet {sheet!r}. Its sheets are {', '.join(map(repr, names))}."
        f"{did_you_mean(sheet, names)} Correct `sheet`."
    )
