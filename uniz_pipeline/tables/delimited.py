"""Split delimited text, such as CSV, into a grid of cells.

Stock CSV readers either honour every quote or none, and do not say on which line a row began.
Real files mix quoted fields with bare quotes, so a quote counts here only if it encloses a field.
"""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import polars as pl

from uniz_pipeline.tables import escapes, grids
from uniz_pipeline.tables.notes import note
from uniz_pipeline.tables.separators import Hints, escaped, find_separator, given_separator

MAX_CELL_LINES = 10_000

_INSIDE = '(?:[^"]|"")*'
_STAND_IN = "\ufdd0"  # a noncharacter, for a separator of several characters
_CELLS, _TEXT = pl.col("cells"), pl.col("text")


@dataclass
class _Splitter:
    """Splits the batches of one file, and keeps what earlier ones have shown of its dialect."""

    separator: str
    hints: Hints
    escapes: dict[str, str] = field(default_factory=dict)

    def split(self, text: str, first_line: int) -> pl.DataFrame:
        """Split a text into a frame of `line` and `cells`, which have no space around them."""
        # The added line 0 keeps Polars from taking text that starts with "x^" for zlib data.
        lines = pl.read_lines(b"\n" + text.encode(), name="text", row_index_name="line")
        lines = lines.slice(1).with_columns(pl.col("line").cast(pl.Int64) + (first_line - 1))
        if first_line == 1 and (declared := re.match(r'"?sep=(.)"?\n', text)):  # Excel's hint
            lines, self.separator = lines.slice(1), self.separator or given_separator(declared[1])
        self.separator = self.separator or find_separator(lines["text"], self.hints)
        mark, has_quotes, cell = self.separator, '"' in text, pl.element()
        if mark == " ":
            lines = lines.with_columns(_TEXT.str.strip_chars())
            if " # " in text:  # a comment may follow an edge that is all numbers
                lines = lines.with_columns(_TEXT.str.replace(r"^(\d+ [\d .]*\d) +# .*", "${1}"))
        elif len(mark) > 1:
            whole = _TEXT.str.replace_all(mark, _STAND_IN, literal=True)
            if mark.strip() and mark != mark.rstrip():  # NCBI ends each row with "\t|"
                whole = whole.str.strip_suffix(mark.rstrip())
            lines, mark = lines.with_columns(whole), _STAND_IN
        elif mark == "," and has_quotes:
            lines = escapes.without_broken_nulls(lines, text)
        if "\\" not in text:
            grid = _split_lines(lines, mark, has_quotes)
        else:
            grid = self._split_escaped(lines, mark, has_quotes)
        if mark == _STAND_IN and (has_quotes or self.escapes):
            written = cell.str.replace_all(_STAND_IN, self.separator, literal=True)
            grid = grid.with_columns(_CELLS.list.eval(written))
        # Trimming takes a fifth of all the time, and many large files have nothing to trim.
        is_bare = text.isascii() and not any(each in text for each in ' \t\v\f"\\' if each != mark)
        return grid if is_bare else grids.trim(grid)

    def _split_escaped(self, lines: pl.DataFrame, mark: str, has_quotes: bool) -> pl.DataFrame:
        self.escapes = self.escapes or escapes.find_escapes(lines["text"], mark)
        cell: pl.Expr = pl.when(pl.element() != escapes.NULL).then(pl.element())
        if self.escapes:
            note("read a backslash as an escape, as databases write it.")
            lines = escapes.hide_escapes(lines, self.escapes)
            cell = escapes.restore_escapes(cell, self.escapes)
        return _split_lines(lines, mark, has_quotes).with_columns(_CELLS.list.eval(cell))


def _split_lines(lines: pl.DataFrame, separator: str, has_quotes: bool) -> pl.DataFrame:
    if not has_quotes:
        return lines.select("line", cells=_plain_cells(separator))
    lines = _join_continued(lines, separator)
    has_quote = _TEXT.str.contains('"', literal=True)
    plain = lines.filter(~has_quote).select("line", cells=_plain_cells(separator))
    quoted = _quoted_cells(lines.filter(has_quote), separator)
    return pl.concat([plain, quoted]).sort("line")


def split_texts(
    texts: Iterable[tuple[int, str]], separator: str | None, hints: Hints
) -> Iterator[tuple[pl.DataFrame, str]]:
    """Split each batch of a file, given with its first line number. Yield the separator too."""
    splitter, held = _Splitter(given_separator(separator or ""), hints), ""
    for batch, following in itertools.pairwise(itertools.chain(texts, [None])):
        assert batch is not None
        first_line, text, held = batch[0] - held.count("\n"), held + batch[1], ""
        grid = splitter.split(text, first_line)
        if following is not None and ('"' in text or text.endswith("\\\n")):
            # A cell may run on into the next batch, so split the last rows again with it.
            end = following[0]
            unsure = grid["line"] >= end - MAX_CELL_LINES
            if unsure.any():
                count = end - grid["line"].filter(unsure)[0]
                held = "\n".join(text.rsplit("\n", count + 1)[-count - 1 :])
                grid = grid.filter(~unsure)
        yield grid, splitter.separator


def _plain_cells(separator: str) -> pl.Expr:
    if separator == " ":
        return pl.col("text").str.extract_all(r"\{'.*\}$|[^ \t]+")  # with NetworkX's attributes
    return pl.col("text").str.split(separator)


def _quoted_cells(lines: pl.DataFrame, separator: str) -> pl.DataFrame:
    sep = escaped(separator)
    end = " +" if separator == " " else f" *{sep}"
    cell = pl.element().str.strip_suffix(separator).str.strip_chars(" ")
    unquoted = (
        pl.when(cell.str.contains(f'^"{_INSIDE}"$'))
        .then(cell.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"'))
        .otherwise(cell)
    )
    fields = (pl.col("text") + separator).str.extract_all(f' *"{_INSIDE}"{end}|[^{sep}]*{end}')
    return lines.select("line", cells=fields.list.eval(unquoted))


def _join_continued(lines: pl.DataFrame, separator: str) -> pl.DataFrame:
    """Join the lines over which a quoted cell runs. Only those lines are visited in Python."""
    sep = escaped(separator)
    # A whole field is quoted, or has a quote that closes too early, or does not start with one.
    field = f'(?: *"{_INSIDE}"(?:[^"{sep}][^{sep}]*)?| *(?:[^" {sep}][^{sep}]*)?)'
    opening = f'(?:{field}{sep})* *"{_INSIDE}$'
    text = lines["text"]
    starts = text.str.contains(f"^{opening}").arg_true()
    if starts.is_empty():
        return lines
    inside = text.str.contains(f"^{_INSIDE}$")
    reopens = text.str.contains(f'^{_INSIDE}" *{sep}{opening}')
    closes = text.str.contains(f'^{_INSIDE}" *(?:{sep}|$)')
    stops = (~inside & ~reopens).arg_true()
    ends = stops.extend_constant(None, 1).gather(stops.search_sorted(starts, side="right"))
    is_row = _looks_like_a_row(text) if separator == "\t" else None

    record = pl.int_range(len(text), eager=True).to_numpy(writable=True)
    done = -1
    for start, end in zip(starts, ends, strict=True):
        if start <= done or end is None or end - start > MAX_CELL_LINES or not closes[end]:
            continue
        # Tab-separated files seldom quote: two stray quotes must not swallow the rows between.
        if is_row is not None and is_row[start] and is_row[end]:
            continue
        record[start : end + 1] = start
        done = end
    joined = lines.group_by(pl.Series("record", record), maintain_order=True).agg(
        pl.col("line").first(), pl.col("text").str.join("\n")
    )
    return joined.drop("record")


def _looks_like_a_row(text: pl.Series) -> pl.Series:
    """Mark the lines that look like whole rows: they have enough tabs, and no quoted cells."""
    tabs = text.str.count_matches("\t", literal=True)
    few = tabs.filter((tabs > 0) & ~text.str.contains('"', literal=True)).quantile(0.1, "lower")
    return (tabs >= (few or 1)) & ~text.str.contains('"\t"', literal=True)
