"""Read a topic matrix made by another tool: each row is an id and a number for each topic."""

from pathlib import Path

import polars as pl

from uniz_pipeline.errors import InputError
from uniz_pipeline.tables.formats import ReadOptions, parse
from uniz_pipeline.tables.headers import MAX_TITLE_ROWS, is_column_name
from uniz_pipeline.tables.numbers import parse_numbers
from uniz_pipeline.tables.rejects import add_faults

_TOPICS = pl.col("topics")


def read_rows(path: Path, options: ReadOptions) -> pl.DataFrame:
    """Read one file as a frame of `id`, `topics`, `line` and `fault`."""
    parsed = parse(path, None, options)
    rows = _from_grid(parsed.frame) if parsed.is_grid else _from_records(parsed.frame)
    if rows.height and not rows["topics"].list.len().max():
        raise InputError("it needs an id and then a number for each topic. Check `separator`.")
    rows = rows.with_columns(_TOPICS.fill_null([]))
    flat = rows.select("line", "topics").explode("topics", empty_as_null=False)
    numbers = parse_numbers(
        flat["topics"], flat["line"], decimal=options.decimal, separator=parsed.separator
    )
    topics = flat.with_columns(topics=numbers).group_by("line").agg("topics")
    rows = rows.drop("topics").join(topics, on="line", how="left", maintain_order="left")
    is_sound = (pl.element().is_finite() & (pl.element() >= 0)).fill_null(False)
    is_unsound = ~_TOPICS.list.eval(is_sound).list.all().fill_null(False)
    rows = add_faults(rows, {"no id": pl.col("id").fill_null("") == ""})
    return add_faults(rows, {"a topic's value is missing, negative or not a number": is_unsound})


def _from_grid(grid: pl.DataFrame) -> pl.DataFrame:
    cells = pl.col("cells")
    head = grid["cells"].head(MAX_TITLE_ROWS).to_list()
    only_header = len(head) == 1 and len(head[0]) > 1
    start = next((index for index, row in enumerate(head) if _is_data(row)), int(only_header))
    # Spreadsheets pad rows with empty cells.
    last_filled = pl.element().ne("").cum_sum(reverse=True) > 0
    return grid.slice(start).select(
        "line",
        id=cells.list.first(),
        topics=cells.list.slice(1).list.filter(last_filled),
        fault=pl.lit(None, pl.String),
    )


def _is_data(row: list[str]) -> bool:
    """Return whether a row is data, and not a title or a header that numbers the topics."""
    values = [cell for cell in row[1:] if cell]
    numbered = any(values == [str(n + first) for n in range(len(values))] for first in (0, 1))
    if numbered and (not row[0] or is_column_name(row[0]) or len(values) > 3):
        return False
    return any(not cell.strip("0123456789.,+-eE") and cell not in "eE" for cell in values)


def _from_records(frame: pl.DataFrame) -> pl.DataFrame:
    fields = frame.drop("line", "fault").schema
    lists = [name for name, dtype in fields.items() if dtype == pl.List]
    scalars = [name for name in fields if name not in lists]
    if len(lists) > 1 or not scalars or len(fields) < 2:
        raise InputError("it needs an id, and then a number for each topic or one list of them.")
    topics = pl.col(lists[0]) if lists else pl.concat_list(scalars[1:])
    return frame.select("line", "fault", id=scalars[0], topics=topics)
