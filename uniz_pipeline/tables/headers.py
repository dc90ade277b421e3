"""Find a grid's header row, and the column that a name or a number refers to."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence

import polars as pl

from uniz_pipeline.errors import InputError
from uniz_pipeline.tables.files import did_you_mean

MAX_TITLE_ROWS = 50

_SAMPLE_ROWS = 1000
_CONVINCING_ROWS = 5
_NOUNS = (
    "actor area artist author book category citation cited citing class click clicks conf "
    "conference count customer date description dest destination doc document dst entity follower "
    "followee friend from genre group head id index item key keyword label movie name node page "
    "paper person product query rank rating reader score source src tag tail target term text "
    "time timestamp title to topic type url user value venue weight word writer year"
)
_COLUMN_NAME = re.compile(
    rf"(?i:(?:(?:{'|'.join(_NOUNS.split())})[ _.-]?){{1,3}}|.*[ _.](?:id|name))|.*[a-z]I[dD]"
)
_MISSING_MARKS = {"na", "n/a", "nan", "null", "none", "nil"}


class MissingColumn(InputError):
    """No column has the name that was asked for."""


def fold_name(name: str) -> str:
    """Normalise a name for comparison, so that case, spacing and Unicode form do not matter."""
    start = name.strip()[:1000]  # normalising a long run of accents takes quadratic time
    return " ".join(unicodedata.normalize("NFKC", start).casefold().split())


def is_column_name(cell: str) -> bool:
    """Return whether this is a usual name for a column, like `source`, `userID` or `paper_id`."""
    return len(cell) < 60 and _COLUMN_NAME.fullmatch(cell.lstrip("#% ")) is not None


def positions(columns: Mapping[str, str | int], header: Sequence[str]) -> dict[str, int]:
    """Return the position of each role's column in the header, counted from 0."""
    folded = [fold_name(name) for name in header]
    found = ", ".join(repr(name[:60]) for name in header[:30] if name)
    places = {}
    for role, column in columns.items():
        if isinstance(column, int):
            if column > len(header):
                raise InputError(f"`columns` asks for column {column}, but there is only {found}.")
            places[role] = column - 1
        elif header.count(column) == 1:
            places[role] = header.index(column)
        elif folded.count(fold_name(column)) == 1:
            places[role] = folded.index(fold_name(column))
        elif fold_name(column) in folded:
            raise InputError(f"two columns are named {column!r}. Rename one, or use numbers.")
        else:
            setting = "weight" if role == "weight" else "columns"
            raise MissingColumn(
                f"there is no column {column!r}. Its columns are {found}."
                f"{did_you_mean(column, header)} Correct `{setting}`; "
                "for a file with no header, give numbers."
            )
    return places


def find_named_header(cells: pl.Series, names: Collection[str]) -> int:
    """Return the index of the row that holds most of the names, or else of the first full row."""
    wanted = {fold_name(name) for name in names}
    rows = cells.head(MAX_TITLE_ROWS + 1).to_list()
    merits = [(len(wanted & set(map(fold_name, row))), sum(map(bool, row))) for row in rows]
    return merits.index(max(merits))


def check_is_header(row: Sequence[str], names: Collection[str]) -> None:
    """Refuse, without quoting it, a row that lacks some of the names and so may be data."""
    cells = set(map(fold_name, row))
    missing = [name for name in names if fold_name(name) not in cells]
    if missing and len(names) - len(missing) < 2:
        raise InputError(
            f"no header row has {' or '.join(map(repr, missing))}. Correct `columns` or "
            "`separator`; for a file with no header, give numbers."
        )


def find_plain_header(cells: pl.Series, used: Collection[int]) -> int | None:
    """Return the index of a row that is plainly a header, when the user named no columns."""
    rows: list[list[str]] = cells.head(_SAMPLE_ROWS).to_list()
    filled = [sum(map(bool, row)) for row in rows]
    usual = sorted(filled)[len(filled) // 2]
    for index, row in enumerate(rows[:MAX_TITLE_ROWS]):
        if filled[index] >= min(usual, 2) and _is_header(row, rows[index + 1 :], used):
            return index
        if not _may_be_title(row, filled[index], usual):
            break
    return None


def _may_be_title(row: list[str], filled: int, usual: int) -> bool:
    return filled < min(usual, 2) or row[0] in ("#", "%") or row[0].startswith(("# ", "% "))


def _is_header(row: list[str], below: list[list[str]], used: Collection[int]) -> bool:
    """Return whether the cells are usual names for columns, or stand out among numbered ids."""
    cells = {place: row[place] if place < len(row) else "" for place in used}
    if any(_is_number_or_gap(cell) for cell in cells.values()):
        return False
    below = [other for other in below if other != row]
    named, odd = [], []
    for place, cell in cells.items():
        column = [other[place] for other in below if place < len(other) and other[place]]
        # "node1" names a column of bare numbers, but is an id among the likes of "node2".
        stem = cell.rstrip("12") if column and all(map(str.isdigit, column)) else cell
        if _has_digit(stem):
            return False
        named.append(is_column_name(stem.rstrip("_ ")))
        are_ids = bool(column) and all(_has_digit(other) and " " not in other for other in column)
        odd.append(bool(cell) and are_ids)
    if any(is_named and is_odd for is_named, is_odd in zip(named, odd, strict=True)):
        return True
    if any(cell in other for cell in cells.values() if cell for other in below):
        return False  # an id that comes again is data
    if any(cell.count(" ") > 2 for cell in cells.values()):
        return False  # so is a sentence
    if all(named) or (any(odd) and len(below) >= _CONVINCING_ROWS):
        return True
    only_numbers = all(other[p].isdigit() for other in below for p in used if p < len(other))
    return all(odd) and only_numbers


def _is_number_or_gap(cell: str) -> bool:
    return cell.isdigit() or cell.casefold() in _MISSING_MARKS


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))
