"""Find the separator of delimited text, such as CSV, and split the text into a grid of cells.

Stock CSV readers either honour every quote or none, and do not say on which line a row began.
Real files mix quoted fields with bare quotes, so a quote counts here only if it encloses a field.
"""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

import polars as pl

from uniz_pipeline.errors import InputError

SEPARATORS = "\t;|,"
SAMPLE_LINES = 300
MAX_CELL_LINES = 10_000

_SPELLINGS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
_INSIDE = '(?:[^"]|"")*'


def split_text(
    text: str, separator: str | None, *, names: Collection[str], width: int, first_line: int = 1
) -> tuple[pl.DataFrame, str]:
    """Split a text into a frame of `line` and `cells`. Return that and the separator.

    The header `names` and the least `width` that the caller expects help to find the separator.
    """
    # The added line 0 keeps Polars from taking text that starts with "x^" for zlib data.
    lines = pl.read_lines(b"\n" + text.encode(), name="text", row_index_name="line")
    lines = lines.slice(1).with_columns(pl.col("line").cast(pl.Int64) + (first_line - 1))
    if first_line == 1 and (declared := re.match(r'"?sep=(.)"?\n', text)):  # Excel's hint
        lines, separator = lines.slice(1), separator or declared[1]
    if separator:
        separator = _SPELLINGS.get(separator, separator)
        if len(separator) != 1 or separator in '"\n':
            raise InputError(f"`separator` must be one character, or tab, not {separator!r}.")
    else:
        separator = _find_separator(lines["text"], names, width)
    if separator == " ":
        lines = lines.with_columns(pl.col("text").str.strip_chars())
    if '"' not in text:
        return lines.select("line", cells=_plain_cells(separator)), separator
    lines = _join_continued(lines, separator)
    has_quote = pl.col("text").str.contains('"', literal=True)
    plain = lines.filter(~has_quote).select("line", cells=_plain_cells(separator))
    quoted = _quoted_cells(lines.filter(has_quote), separator)
    return pl.concat([plain, quoted]).sort("line"), separator


def split_texts(
    texts: Iterable[tuple[int, str]], separator: str | None, *, names: Collection[str], width: int
) -> Iterator[tuple[pl.DataFrame, str]]:
    """Split each batch of a file as `split_text` does. A batch comes with its first line number."""
    held = ""
    for batch, following in itertools.pairwise(itertools.chain(texts, [None])):
        assert batch is not None
        first_line, text, held = batch[0] - held.count("\n"), held + batch[1], ""
        grid, separator = split_text(
            text, separator, names=names, width=width, first_line=first_line
        )
        if following is not None and '"' in text:
            # A quoted cell may run on into the next batch, so split the last rows again with it.
            end = following[0]
            unsure = grid["line"] >= end - MAX_CELL_LINES
            if unsure.any():
                count = end - grid["line"].filter(unsure)[0]
                held = "\n".join(text.rsplit("\n", count + 1)[-count - 1 :])
                grid = grid.filter(~unsure)
        yield grid, separator


def _find_separator(lines: pl.Series, names: Collection[str], width: int) -> str:
    """Return the separator that splits a header into `names`, or else the most regular one."""
    head = lines.head(10 * SAMPLE_LINES)
    sample: list[str] = head.filter(head.str.contains(r"\S")).head(SAMPLE_LINES).to_list()
    sample = [line[:100_000] for line in sample]
    wanted = {name.strip().casefold() for name in names}
    for line in sample if wanted else []:
        for separator in SEPARATORS:
            cells = {cell.strip(' "').casefold() for cell in line.split(separator)}
            if separator in line and wanted <= cells:
                return separator

    unquoted = re.sub(r'(?<![^\n\t;|, ])"[^"\t]*(?:""[^"\t]*)*"', "x", "\n".join(sample))
    sample = unquoted.split("\n")
    sample = sample[len(sample) // 3 :]  # titles and comments come first

    def merit(separator: str) -> tuple[bool, bool, int, int]:
        holding = [line for line in sample if separator in line]
        like_prose = all(line.count(separator) == line.count(f"{separator} ") for line in holding)
        regular = max(Counter(line.count(separator) for line in holding).values())
        return separator == "\t", not like_prose, regular, -holding[-1].index(separator)

    shares = {s: sum(s in line for line in sample) / len(sample) for s in SEPARATORS}
    common = [s for s, share in shares.items() if share >= max(0.5, 0.6 * max(shares.values()))]
    if common:
        return max(common, key=merit)
    if width == 1:
        return "\t"
    rare = [s for s in SEPARATORS if re.search(f"[{s}](?! )", unquoted)]
    if 2 * sum(" " in line.strip() for line in sample) > len(sample) and "\t" not in rare:
        return " "
    return rare[0] if rare else ","


def _plain_cells(separator: str) -> pl.Expr:
    if separator == " ":
        return pl.col("text").str.extract_all(r"[^ \t]+")
    return pl.col("text").str.split(separator)


def _quoted_cells(lines: pl.DataFrame, separator: str) -> pl.DataFrame:
    sep = _escape(separator)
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
    sep = _escape(separator)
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


def _escape(separator: str) -> str:
    return f"\\x{{{ord(separator):x}}}"
