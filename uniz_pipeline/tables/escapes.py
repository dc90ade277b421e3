r"""Read the backslash escapes that MySQL, PostgreSQL, Spark and PHP write in delimited text.

In other files a backslash is a character, as in C:\temp or $\nu$, so a file must show that it has
escapes. While its lines are split, Unicode's noncharacters stand in for what is escaped.
"""

import re

import polars as pl

from uniz_pipeline.tables.separators import escaped

Escapes = dict[str, str]  # what the character after a backslash stands for

NULL = r"\N"
_QUOTES: Escapes = {"\\": "\\", '"': '"'}
_CONTROLS: Escapes = {"n": "\n", "t": "\t", "r": "\r", "'": "'"} | dict.fromkeys("0bfvZ", " ")
_FIRST_STAND_IN = 0xFDD1
# A line break after a sentence or before one, or a doubled backslash inside a path.
_TELLING = r"\\r\\n|[.!?]\\n|\\n(?:\\n|[A-Z ])|[\w:]\\\\\w"


def find_escapes(lines: pl.Series, separator: str) -> Escapes:
    """Return the escapes that these lines plainly have, which may be none."""
    marked, sep = lines.filter(lines.str.contains("\\", literal=True)), escaped(separator)
    quoted = marked.filter(marked.str.contains('\\"', literal=True))
    with_doubling = _is_well_quoted(quoted, sep).sum()
    has_quotes = _is_well_quoted(quoted.str.replace_all(r"\\.", "x"), sep).sum() > with_doubling
    null = rf"(?:^|{sep})\\N(?:{sep}|$)"
    known = _QUOTES | _CONTROLS | {separator: separator}
    valid = rf"\\(?:[{''.join(map(escaped, known))}]|N(?:{sep}|$)|$)"
    if marked.str.replace_all(valid, "").str.contains("\\", literal=True).any():
        return _QUOTES if has_quotes else {}
    is_plain = has_quotes or marked.str.contains(f"{null}|{_TELLING}").any()
    return known if is_plain or _escapes_separator(lines, marked, separator) else {}


def _escapes_separator(lines: pl.Series, marked: pl.Series, separator: str) -> bool:
    """Return whether rows have the usual width only if a backslash protects a separator."""
    mark = f"\\{separator}"
    holding = marked.filter(marked.str.contains(mark, literal=True) & ~marked.str.contains('"'))
    if holding.is_empty():
        return False
    usual = lines.head(1000).str.count_matches(separator, literal=True)
    widths = holding.str.replace_all(r"\\.", "x").str.count_matches(separator, literal=True)
    return bool((widths == usual.filter(usual > 0).min()).all())


def _is_well_quoted(lines: pl.Series, sep: str) -> pl.Series:
    field = f'(?: *"(?:[^"]|"")*" *|[^"{sep}][^{sep}]*|)'
    return lines.str.contains(f"^{field}(?:{sep}{field})*$")


def hide_escapes(lines: pl.DataFrame, escapes: Escapes) -> pl.DataFrame:
    """Put a stand-in for each escape, and join each line that ends in one to the next."""
    written = [f"\\{character}" for character in escapes]
    lines = lines.with_columns(pl.col("text").str.replace_many(written, _stand_ins(escapes)))
    goes_on = lines["text"].str.ends_with("\\")
    if "n" not in escapes or not goes_on.any():
        return lines
    record = (~goes_on.shift(fill_value=False)).cum_sum().alias("record")
    joined = lines.group_by(record, maintain_order=True).agg(
        pl.col("line").first(), pl.col("text").str.strip_suffix("\\").str.join("\n")
    )
    return joined.drop("record")


def restore_escapes(cell: pl.Expr, escapes: Escapes) -> pl.Expr:
    """Put the characters that were escaped in place of their stand-ins."""
    return cell.str.replace_many(_stand_ins(escapes), list(escapes.values()))


def _stand_ins(escapes: Escapes) -> list[str]:
    return [chr(_FIRST_STAND_IN + number) for number in range(len(escapes))]


def without_broken_nulls(lines: pl.DataFrame, text: str) -> pl.DataFrame:
    """Empty the fields "N, with one quote, which Google's Cloud SQL writes for NULL in CSV."""
    if not re.search('"N[,\n]', text):
        return lines
    null, written = '(^|,)"N(,|$)', lines["text"]
    # Twice, since two in a row share a comma.
    mended = written.str.replace_all(null, "${1}${2}").str.replace_all(null, "${1}${2}")
    helps = _is_well_quoted(mended, ",") & ~_is_well_quoted(written, ",")
    return lines.with_columns(mended.zip_with(helps, written))
