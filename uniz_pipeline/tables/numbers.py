"""Parse numbers that have a decimal point or a decimal comma, and maybe grouped thousands."""

import polars as pl

from uniz_pipeline.errors import InputError

_SPACED_THOUSANDS = r"^[+-]?\d{1,3}(?:[\s'\u2019]\d{3})+(?:[.,]\d*)?$"


def parse_numbers(
    cells: pl.Series, lines: pl.Series, *, decimal: str | None, separator: str | None
) -> pl.Series:
    """Parse the cells as floats, with null for any that is not a number.

    `separator` is that of the file, or None for a format that stores numbers as numbers.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"`decimal` must be '.' or ',', not {decimal!r}.")
    plain = cells.cast(pl.Float64, strict=False)
    if decimal != "," and separator != ";" and plain.null_count() == cells.null_count():
        return plain
    cells = cells.str.normalize("NFKC")  # full-width digits
    spaced = cells.str.contains(_SPACED_THOUSANDS).fill_null(False)
    cells = cells.str.replace_all(r"[\s'\u2019]", "").zip_with(spaced, cells)
    written = cells if separator else cells.set(plain.is_not_null(), None)
    numbers = _read(written, decimal or _find_decimal(written, lines, separator))
    return numbers if separator else plain.fill_null(numbers)


def evident_decimal(cells: pl.Series) -> str | None:
    """Return the decimal mark under which more of the cells are numbers, or None on a tie."""
    marked = cells.filter(cells.str.contains("[.,]"))
    lead = _read(marked, ".").count() - _read(marked, ",").count() if len(marked) else 0
    return None if lead == 0 else "." if lead > 0 else ","


def _read(cells: pl.Series, decimal: str) -> pl.Series:
    group = "," if decimal == "." else "."
    grouped = cells.str.contains(rf"^[+-]?[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+(?:[{decimal}]\d*)?$")
    stray = cells.str.contains(group, literal=True) & ~grouped
    digits = cells.str.replace_all(group, "", literal=True).str.replace(",", ".", literal=True)
    return digits.cast(pl.Float64, strict=False).set(stray.fill_null(False), None)


def _find_decimal(cells: pl.Series, lines: pl.Series, separator: str | None) -> str:
    if decimal := evident_decimal(cells):
        return decimal
    point, comma = _read(cells, "."), _read(cells, ",")
    differ = (point != comma).fill_null(False)
    # 1.234 is read with a decimal point, except in files with semicolons, which often use commas.
    unclear = differ if separator == ";" else differ & cells.str.contains(",", literal=True)
    if unclear.any():
        at = unclear.arg_true()[0]
        raise InputError(
            f"line {lines[at]}: {cells[at]!r} may mean {point[at]:g} or {comma[at]:g}. "
            'Set `decimal` to "." or ",".'
        )
    return "."
