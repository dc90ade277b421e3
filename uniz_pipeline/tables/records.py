"""Read Parquet and JSON Lines, and turn their typed fields into text or lists of text."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from uniz_pipeline.errors import InputError
from uniz_pipeline.tables.headers import positions
from uniz_pipeline.tables.json_files import InvalidJson, parse_line

_MAX_CELLS_A_CHARACTER = 10  # if all lines have the same keys, there is less than one
# BigQuery leaves nulls out of JSON, so a file of Search Console's anonymised rows lacks these keys.
_ANONYMISED = {"is_anonymized_query": ["query"], "is_anonymized_discover": ["query", "url"]}


def read_parquet(
    path: Path, columns: Mapping[str, str | int] | None, batch_rows: int
) -> Iterator[pl.DataFrame]:
    """Yield batches with each role, `line` and `fault`. With no `columns`, roles are numbers."""
    import pyarrow as pa  # slow to import, and only Parquet needs it
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            fields = _fields(columns, file.schema_arrow.names)
            names = list(dict.fromkeys(fields.values()))
            batches = file.iter_batches(batch_rows, columns=names)
            line = 1
            for batch in batches if file.metadata.num_rows else [file.read(names)]:
                frame = pl.DataFrame(batch)
                yield frame.select(
                    **{
                        role: _as_text(pl.nth(frame.columns.index(name)), frame.schema[name], name)
                        for role, name in fields.items()
                    },
                    line=pl.int_range(line, line + frame.height),
                ).with_columns(fault=pl.lit(None, pl.String))
                line += frame.height
            if line - 1 != file.metadata.num_rows:
                raise InputError("it is damaged: it does not hold the rows that it declares.")
    except (pa.ArrowException, pl.exceptions.PolarsError, UnicodeError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"it cannot be read as Parquet ({cause}).") from error


def read_json_lines(
    texts: Iterable[tuple[int, str]], columns: Mapping[str, str | int] | None
) -> Iterator[pl.DataFrame]:
    """Yield frames as `read_parquet` does, one for each batch of lines."""
    keys: dict[str, None] = {}
    for first_line, text in texts:
        yield _json_batch(text, first_line, columns, keys)


def _json_batch(
    text: str, first_line: int, columns: Mapping[str, str | int] | None, keys: dict[str, None]
) -> pl.DataFrame:
    """Parse line by line, since a field's type may vary, and add any new keys to `keys`."""
    lines, faults, records = [], [], []
    for number, line in enumerate(text.split("\n"), start=first_line):
        if not line or line.isspace():
            continue
        record, fault = _parse(line)
        if not record.keys() <= keys.keys():
            keys.update(dict.fromkeys(record))
        lines.append(number)
        faults.append(fault)
        records.append(record)
    for flag, omitted in _ANONYMISED.items():
        if flag in keys:
            keys.update(dict.fromkeys(omitted))
    if not keys:
        raise InputError("no line holds a JSON object. JSON Lines has one whole object a line.")
    if columns is None and len(keys) * len(records) > _MAX_CELLS_A_CHARACTER * len(text):
        raise InputError("its lines have different keys. Give every line the same ones.")

    frame = {}
    for role, key in _fields(columns, list(keys)).items():
        values = [record.get(key) for record in records]
        frame[role] = _json_column(values)
        for index, value in enumerate(values):
            if type(value) is dict or (type(value) is list and any(map(_is_nested, value))):
                faults[index] = f"{key!r} holds a nested value where text is expected"
    return pl.DataFrame(
        {
            **frame,
            "line": pl.Series(lines, dtype=pl.Int64),
            "fault": pl.Series(faults, dtype=pl.String),
        }
    )


def _fields(columns: Mapping[str, str | int] | None, names: list[str]) -> dict[str, str]:
    if columns is None:
        return {str(number): name for number, name in enumerate(names, start=1)}
    return {role: names[place] for role, place in positions(columns, names).items()}


def _as_text(column: pl.Expr, dtype: Any, name: str) -> pl.Expr:
    if isinstance(dtype, pl.List | pl.Array) and not dtype.inner.is_nested():
        elements = column.cast(pl.List(dtype.inner))
        return elements.list.eval(_as_text(pl.element(), dtype.inner, name))
    if dtype.is_nested():
        raise InputError(f"column {name!r} holds nested values. Name another in `columns`.")
    if dtype.is_float():
        # Integer ids turn into floats wherever a column of them has a gap.
        whole = column.cast(pl.Int64, strict=False)
        text = (
            pl.when(whole == column).then(whole.cast(pl.String)).otherwise(column.cast(pl.String))
        )
        return pl.when(column.is_not_nan()).then(text)
    return column.cast(pl.String).str.strip_chars()


def _parse(line: str) -> tuple[dict[str, Any], str | None]:
    value = parse_line(line)
    if isinstance(value, InvalidJson):
        return {}, value.reason
    if isinstance(value, dict):
        return value, None
    if isinstance(value, list) and not any(isinstance(item, dict) for item in value):
        return {str(number): item for number, item in enumerate(value, start=1)}, None
    return {}, "not a JSON object"


def _json_column(values: list[Any]) -> pl.Series:
    if list not in set(map(type, values)):
        return pl.Series([json_text(value) for value in values], dtype=pl.String)
    lists = (value if type(value) is list else [value] for value in values)
    return pl.Series([list(map(json_text, items)) for items in lists], dtype=pl.List(pl.String))


def json_text(value: Any) -> str | None:
    """Return a JSON value as the text of an id, so that `7.0` becomes `7`."""
    if isinstance(value, str):
        return value.strip()
    if value is None or value != value:  # pandas and Python write a gap as NaN
        return None
    if type(value) is int or (type(value) is float and value.is_integer()):
        return str(int(value))
    return json.dumps(value)


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict | list)
