"""Recognise the columns of row numbers and row names that pandas, R and Polars write."""

import re
from collections.abc import Sequence
from itertools import chain

# What such a column is called once it has been read back and saved again.
_INDEX_NAME = re.compile(
    r"|Unnamed: [\d.]+|X(?:\.\d)?|\.\.\.\d|index|level_0|__index_level_\d__|row[ _.]?(?:nr|names)|#"
)
_NAMES_A_VALUE = re.compile(r"(?i)(?:.*[ _])?(?:name|title|label|class|text|description|abstract)")


def is_index_name(name: str) -> bool:
    return _INDEX_NAME.fullmatch(name) is not None


def index_width(
    header: Sequence[str], rows: Sequence[Sequence[str]], *, describes_ids: bool = False
) -> int:
    """Return how many leading columns only number the rows, and leave two columns beside them.

    If the table `describes_ids` and a name or text comes next, the numbers are those ids.
    """
    width = 0
    while width + 2 < len(header) and is_index_name(header[width]):
        cells = [row[width] for row in rows if width < len(row) and row[width]]
        is_numbered = sum(map(str.isdigit, cells)) >= 0.9 * len(cells)
        # Tables that were joined repeat their numbers, but a column that has a name may be data.
        is_blank = header[width] == "" or header[width].startswith("Unnamed")
        # Row names that are dates or keys are an index too, beside two columns of names.
        ends = [row[width + 1 : width + 3] for row in rows]
        are_ends = len(header) == width + 3 and all(any(map(str.isalpha, c)) for c in chain(*ends))
        if not (is_numbered or (is_blank and are_ends and not describes_ids)) or not (
            is_blank or len(set(cells)) == len(cells)
        ):
            break
        if cells and describes_ids and _NAMES_A_VALUE.fullmatch(header[width + 1]):
            break
        width += 1
    return width


def lacks_row_names(
    header: Sequence[str], rows: Sequence[Sequence[str]], separator: str | None, opening: str
) -> bool:
    """Return whether a header is one cell short, as R's write.table leaves it above row names.

    Text with an unquoted separator also makes rows too wide, so the width alone is not enough.
    """
    if not rows or separator is None or any(len(row) != len(header) + 1 for row in rows):
        return False
    names = [row[0] for row in rows]
    if len(set(names)) < len(names) or not any(row[-1] for row in rows):
        return False
    if f'"{header[-1]}"\n"{names[0]}"{separator}' in opening:
        return True
    if not all(map(str.isdigit, names)):
        return False
    are_ids = all(any(map(str.isdigit, row[1])) for row in rows)
    is_prose = separator != " " and f"{separator} " in opening
    is_first_a_number = re.search(r"(?i)id$|^(?:no|nr|number|rank|key)$", header[0]) is not None
    counts = names == [str(number + 1) for number in range(len(names))]
    is_plain = separator == "\t" or (counts and not is_prose)
    return is_plain and (are_ids or not is_first_a_number)
