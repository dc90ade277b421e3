"""Find a grid's header row, and the column that a name or a number refers to."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import polars as pl

from uniz_pipeline.errors import InputError
from uniz_pipeline.tables.files import did_you_mean
from uniz_pipeline.tables.index_columns import is_index_name

MAX_TITLE_ROWS = 50
SAMPLE_ROWS = 1000

_CONVINCING_ROWS = 5
_NOUNS = (
    "actor area artist author book category citation cited citing class click clicks conf "
    "conference count customer date description dest destination doc document dst entity follower "
    "followee friend from genre group head id index item key keyword label movie name node page "
    "paper person product query rank rating reader score source src tag tail target term text "
    "time timestamp title to topic type url user value venue weight word writer year "
    "account amount brand channel city client code company country device director email event "
    "film hashtag isbn member object order origin playlist price qty quantity receiver recipient "
    "region revenue sender session sku song student subject track username view visitor "
    "artikel benutzer kunde nutzer produkt quelle ziel article auteur produit utilisateur "
    "cliente producto produto usuario 用户 商品 ユーザー пользователь товар"
)
_COLUMN_NAME = re.compile(
    rf"(?i:(?:(?:{'|'.join(_NOUNS.split())})s?[ _.-]?){{1,3}}|.*[ _.](?:id|name))|.*[a-z]I[dD]"
)
# What R, Spark, Excel, Polars and DuckDB call the first two columns if they have no names.
_MADE_UP_NAMES = re.compile(r"(?i:V1\nV2|X1\nX2|(?:_c|col|column|field)[ _]?(?:0\n\D+1|1\n\D+2))")
_NUMBER = re.compile(r"[+-]?\d[\d.,:/ TZ+-]*")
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


def is_word(cell: str) -> bool:
    """Return whether a cell has letters and no digits, and does not mark a missing value."""
    is_text = any(map(str.isalpha, cell)) and not _has_digit(cell)
    return is_text and cell.casefold() not in _MISSING_MARKS


def has_names(row: Sequence[str], names: Collection[str]) -> bool:
    return set(map(fold_name, names)) <= set(map(fold_name, row))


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
    if len(row) == 5 and row[3] == "CTR":  # its other names are translated
        raise InputError(
            "it is an export from Search Console's web page, which has queries with no pages, or "
            "pages with no queries. A log needs both in one row: use the bulk data export's "
            "searchdata_url_impression, or the API with the dimensions query and page."
        )
    missing = [name for name in names if fold_name(name) not in cells]
    if missing and len(names) - len(missing) < 2:
        raise InputError(
            f"no header row has {' or '.join(map(repr, missing))}. Correct `columns` or "
            "`separator`; for a file with no header, give numbers."
        )


def find_plain_header(cells: pl.Series, used: Collection[int]) -> int | None:
    """Return the index of a row that is plainly a header, when the user named no columns."""
    rows: list[list[str]] = cells.head(SAMPLE_ROWS).to_list()
    filled = [sum(map(bool, row)) for row in rows]
    usual = sorted(filled)[len(filled) // 2]
    for index, row in enumerate(rows[:MAX_TITLE_ROWS]):
        below = rows[index + 1 :]
        if _is_data_frame_header(row, below):
            return index
        if filled[index] >= min(usual, 2) and _is_header(row, below, used):
            return index
        if not _may_be_title(row, filled[index], usual):
            break
    return None


def _is_data_frame_header(row: list[str], below: list[list[str]]) -> bool:
    """Return whether a row has a blank or no name above an index, or names that a tool made up."""
    below = [other for other in below[: _CONVINCING_ROWS * 10] if len(other) > 1]
    if len(row) < 2 or not below:
        return False
    numbers = [str(number) for number in range(len(row))]
    if len(row) > 2 and row == ["", *numbers[:-1]]:  # pandas, with an index and no names
        return all(other[0] for other in below)
    if any(row[1] in other for other in below):
        return False
    firsts = [other[0] for other in below]
    if _MADE_UP_NAMES.fullmatch("\n".join(row[:2])):
        return not any(first[:-1] == row[0][:-1] for first in firsts)
    if row == numbers:  # pandas
        return len(below) > 1 and not any(c.isdigit() for other in below for c in other[:2])
    are_names = all(is_word(c) or is_index_name(c) or is_column_name(c.rstrip("12")) for c in row)
    are_names |= _MADE_UP_NAMES.match("\n".join(row[-len(row) + (not row[0]) :])) is not None
    is_counted = sum(map(str.isdigit, firsts)) > 0.8 * len(firsts) and len(set(firsts)) > 1
    if is_index_name(row[0]) and all(row[1:]):
        if is_counted and len(below[0]) == len(row) and (len(row) > 2 or not row[0]):
            return is_column_name(row[1]) or (are_names and (len(row) > 2 or firsts[0] == "0"))
        return not row[0] and all(map(is_column_name, row[1:]))
    return are_names and is_counted and all(len(other) == len(row) + 1 for other in below)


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
    if len(below) >= _CONVINCING_ROWS - 2 and all(map(is_word, row)):
        columns = [[other[p] for other in below if p < len(other)] for p in range(len(row))]
        if any(column and all(map(_NUMBER.fullmatch, column)) for column in columns):
            return True  # a word above numbers or dates, in a column that is not read
        # Where every id comes several times, a usual name that comes once is not one.
        counts = [Counter(columns[place]) for place in used if place < len(row)]
        if any(named) and all(min(each.values(), default=0) > 1 for each in counts):
            return True
    only_numbers = all(other[p].isdigit() for other in below for p in used if p < len(other))
    return all(odd) and only_numbers


def _is_number_or_gap(cell: str) -> bool:
    return cell.isdigit() or cell.casefold() in _MISSING_MARKS


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))
