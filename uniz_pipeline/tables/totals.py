"""Find the rows of a grid that sum up or count the others, as reports and SQL clients add them."""

import math
import re

import polars as pl

_WORDS = (
    "totals?|sum|summe|gesamt(?:summe|ergebnis)?|ergebnis|totaal|totale|totalt|somme|suma|razem"
    "|итого|всего|合计|总计|合計|總計|総計|합계"
)
_LABEL = rf"(?i)^(?:(?:grand|sub)[ -]?)?(?:{_WORDS})(?: général| general| geral)?(?::.*| \(.*\))?$"
_LOOSE_LABEL = re.compile(rf"(?i)(?:(?:grand )?(?:{_WORDS})|all|overall)\b")
_EXPLICIT = re.compile(r"(?i)(?:grand|sub)[ -]?total")
_ROW_COUNT = re.compile(
    r"(?i)\(\d+ rows?(?:\(s\))?(?: affected)?\)|\d+ rows? (?:selected|in set).*"
)
_BLANK = re.compile(r"(?i)-*|all|n/a")
_NUMBER = re.compile(r"[$€£]? ?[+-]?\d[\d.,' ]*[%$€£]?")
_CONVINCING_ROWS = 5  # whose sum a row is unlikely to have by chance
_MOST_TRIED = 20  # rows with a bare label, since each is compared with all the others


def total_lines(table: pl.DataFrame, firsts: pl.Series) -> list[int]:
    """Return the lines of the totals among a table's rows, whose first cells are `firsts`.

    The word alone is not enough, since Total is also a brand, a search and a user's name.
    """
    ends = {*range(table.height)[:1], *range(table.height)[-2:]}
    # Only the ends are tried for every label. One cheap pass finds the subtotals between them.
    inner = firsts.str.ends_with("otal").arg_true()
    labelled = inner.filter(firsts.gather(inner).str.contains(_LABEL)) if len(inner) else inner
    found, tried = [], 0
    for index in sorted({*ends, *labelled.head(1000), *labelled.tail(_MOST_TRIED)}):
        line, row = table.slice(index, 1).row(0)
        if _ROW_COUNT.fullmatch(" ".join(row).strip()) or (
            index == table.height - 1 and _is_last_sum(row, table["cells"].head(index))
        ):
            found.append(line)
        elif (label := _label_place(row)) is not None:
            tried += 1
            if (_EXPLICIT.match(row[label]) and "" in row) or (
                (index in ends or tried <= _MOST_TRIED)
                and _sums_up(row, label, _others(table, index, found), is_end=index in ends)
            ):
                found.append(line)
    return found + _subtotal_lines(table, firsts, inner)


def _others(table: pl.DataFrame, index: int, totals: list[int]) -> pl.Series:
    """Return the rows that a total may cover: those above it, or all if it heads the table."""
    rows = table.head(index) if index else table.slice(1)
    return rows.filter(~pl.col("line").is_in(totals))["cells"]


def _subtotal_lines(table: pl.DataFrame, firsts: pl.Series, at: pl.Series) -> list[int]:
    """Return the lines such as "Ann Total", which a spreadsheet puts below the rows of Ann."""
    at = at.filter(at > 0)
    if at.is_empty():
        return []
    at = at.filter(firsts.gather(at) == firsts.gather(at - 1) + " Total")
    return table[at].filter(pl.col("cells").list.contains(""))["line"].to_list()


def _label_place(row: list[str]) -> int | None:
    """Return where a row has a total's label, if all else in it is blank or a number."""
    words = [
        place
        for place, cell in enumerate(row)
        if not (_BLANK.fullmatch(cell) or _NUMBER.fullmatch(cell))
    ]
    if not words or not all(re.match(_LABEL, row[place]) for place in words):
        return None
    # Google Analytics writes the label last. Otherwise a number before it is somebody's id.
    return words[0] if not any(row[: words[0]]) or _EXPLICIT.match(row[words[0]]) else None


def _is_last_sum(row: list[str], above: pl.Series) -> bool:
    """Return whether a last row has the sum of a column, alone or after a label such as "All"."""
    numbers = [place for place, cell in enumerate(row) if place and _NUMBER.fullmatch(cell)]
    is_bare = len(above) >= 2 and sum(map(bool, row)) == 1
    if not (is_bare or (len(above) >= _CONVINCING_ROWS and _LOOSE_LABEL.match(row[0]))):
        return False
    for place in numbers:
        own = _numbers(pl.Series([row[place]])).sum()
        column = _numbers(above.list.get(place, null_on_oob=True))
        # Any row may have the sum of a column that is nearly all zeros.
        is_telling = (column != 0).sum() >= (2 if is_bare else _CONVINCING_ROWS)
        if is_telling and math.isclose(own, column.sum(), rel_tol=1e-6):
            return True
    return False


def _sums_up(row: list[str], label: int, others: pl.Series, *, is_end: bool) -> bool:
    def column(place: int) -> pl.Series:
        return others.list.get(place, null_on_oob=True).fill_null("")

    if len(others) < 2:
        return False
    has_gap = any(
        (_BLANK.fullmatch(cell) or re.match(_LABEL, cell)) and not (column(place) == "").any()
        for place, cell in enumerate(row)
        if place != label
    )
    is_odd = not column(label).str.contains(r"\p{L}").any()  # a word among numbers or dates
    if is_end and is_odd:
        return True
    for place in (place for place, cell in enumerate(row) if _NUMBER.fullmatch(cell)):
        numbers, own = _numbers(column(place)), _numbers(pl.Series([row[place]])).sum()
        if numbers.is_empty() and own != len(others):  # below words, a number counts them
            continue
        is_sum = numbers.is_empty() or math.isclose(own, numbers.sum(), rel_tol=1e-6)
        is_largest = bool((numbers < own).all())
        if is_largest and ((is_sum and (is_end or has_gap)) or (is_end and has_gap)):
            return True
    return is_end and has_gap and not any(map(_NUMBER.fullmatch, row))


def _numbers(cells: pl.Series) -> pl.Series:
    digits = cells.str.replace_all(r"[,' ](\d{3})\b", "${1}").str.replace(",", ".")
    return digits.str.strip_chars("$€£% ").cast(pl.Float64, strict=False).drop_nulls()
