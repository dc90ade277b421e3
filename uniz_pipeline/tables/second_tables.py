"""Find where a grid's table ends and another begins, as in the exports of analytics tools."""

from itertools import chain
from typing import NamedTuple

import polars as pl

from uniz_pipeline.tables.headers import is_column_name, is_word

_SAMPLE_ROWS = 1000
_MOST_TRIED = 40  # gaps at each end of a batch
_MOST_TITLES = 3
_FEW_GAPS = 2
_CONVINCING_ROWS = 5


def after_gaps(grid: pl.DataFrame) -> list[int]:
    """Return the indices of the first and the last rows that follow an empty line or a comment."""
    skipped = grid["line"].diff() - 1
    at = (skipped > 0).arg_true()
    if at.is_empty():
        return []
    # A cell that runs over several lines also makes the next row's number jump.
    own = grid["cells"].gather(at - 1).list.join("").str.count_matches("\n", literal=True)
    at = at.filter(skipped.gather(at) > own)
    return sorted({*at.head(_MOST_TRIED), *at.tail(_MOST_TRIED)})


class SecondTable(NamedTuple):
    """Where another table begins. It is `in_doubt` if it may be most of the first one's rows."""

    start: int
    header: list[str]
    in_doubt: bool = False


def find_second_table(table: pl.DataFrame, header: list[str] | None) -> SecondTable | None:
    gaps = after_gaps(table)
    for passed, index in enumerate(gaps):
        rows = [_trimmed(row) for row in table["cells"].slice(index, 10).to_list()]
        titles = next((n for n, row in enumerate(rows) if len(row) > 1), len(rows))
        if titles > _MOST_TITLES or len(rows) < titles + 2:
            continue
        top, below = rows[titles], rows[titles + 1 : titles + 3]
        if top == _trimmed(header or []) or not all(map(is_word, filter(None, top))):
            continue
        above = [_trimmed(row) for row in table["cells"][:index].tail(_SAMPLE_ROWS).to_list()]
        if len(top) in map(len, above):
            # All that follows would be lost, so a row like the others must not just look odd.
            if not titles and (passed >= _FEW_GAPS or index + 1 in gaps):
                continue
            rest = table["cells"].slice(index + titles + 1, _SAMPLE_ROWS).to_list()
            is_header = not set(top).isdisjoint(header or []) or all(map(is_column_name, top))
            if not is_header and _comes_again(top, [*above, *rest]):
                continue
            # Not in column 1, where a guest may stand among numbered users.
            is_odd = _has_word_over_numbers(["", *top[1:]], above)
            if not is_header and _goes_on(top, rest, above):
                is_titled = titles > 0 and (is_odd or is_column_name(top[0]))
                if is_titled or (is_odd and _has_new_column(rest, above)):
                    return SecondTable(index, top, in_doubt=table.height > 2 * index)
                continue
            if is_odd and _has_new_column(rest, above):
                return SecondTable(index, top)
        # Where empty lines are few, a usual name above nothing but new ids is enough.
        known = {cell for row in above for cell in row}
        is_new = known.isdisjoint(chain(top, *below)) and set(top).isdisjoint(chain(*below))
        if header and len(gaps) <= _FEW_GAPS and is_new and is_column_name(top[0]):
            return SecondTable(index, top)
        if _heads_a_table(top, below, above, has_header=header is not None, has_title=titles > 0):
            return SecondTable(index, top)
    return None


def _comes_again(top: list[str], rows: list[list[str]]) -> bool:
    """Return whether another row has one of these cells in the same column, as no header does."""
    others = [row for row in rows if _trimmed(row) != top]
    return any(cell in _column(others, place) for place, cell in enumerate(top))


def _goes_on(top: list[str], rest: list[list[str]], above: list[list[str]]) -> bool:
    """Return whether `top` may be a row, since the rest is more of what the table has above it."""
    columns = [(_column(above, n), _column(rest, n)) for n in range(len(top))]
    has_words = [[any(map(is_word, cells)) for cells in pair] for pair in columns]
    if any(before != after for before, after in has_words):
        return False
    # Numbers come again in any table, so only other ids count.
    return any(any(map(str.isalpha, cell)) for before, after in columns for cell in before & after)


def _has_word_over_numbers(top: list[str], above: list[list[str]]) -> bool:
    columns = (_column(above, place) for place, cell in enumerate(top) if cell)
    return any(column and not any(map(is_word, column)) for column in columns)


def _has_new_column(rest: list[list[str]], above: list[list[str]]) -> bool:
    """Return whether a column of words that often come again has none of them in the rest."""
    columns = ((_column(above, n), _column(rest, n)) for n in range(len(above[-1])))
    return len(rest) >= _CONVINCING_ROWS and any(
        any(map(is_word, before)) and 2 * len(before) <= len(above) and before.isdisjoint(after)
        for before, after in columns
    )


def _column(rows: list[list[str]], place: int) -> set[str]:
    return {row[place] for row in rows if place < len(row) and row[place]}


def _heads_a_table(
    top: list[str],
    below: list[list[str]],
    above: list[list[str]],
    *,
    has_header: bool,
    has_title: bool,
) -> bool:
    columns = [_column(above, n) for n in range(len(top))]
    if any(cell in column for cell, column in zip(top, columns, strict=True)):
        return False  # an id that comes again is data
    names = sum(map(is_column_name, top))
    if names == len(top) or (names and has_title):
        return True
    if not (has_header or names):
        return False
    if all(len(row) != len(top) for row in above) and all(len(row) == len(top) for row in below):
        return True
    # One row with a word for a number is only a bad row, if the table goes on below it.
    goes_on = not (names or has_title) and any(row[0] in columns[0] for row in below)
    return not goes_on and _has_word_over_numbers(top, above)


def _trimmed(row: list[str]) -> list[str]:
    """Return a row without the empty cells with which a spreadsheet pads it."""
    return row[: max((place + 1 for place, cell in enumerate(row) if cell), default=0)]
