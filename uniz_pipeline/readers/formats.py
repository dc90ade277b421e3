"""Which format a table is in, judged by its content, and the call to that format's parser."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from uniz_pipeline.errors import InputError
from uniz_pipeline.readers import delimited, grids, records, streams, workbooks

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as plain xlsx or CSV",
    b"%PDF-": "a PDF, not a table",
    b"\xfd7zXZ": "compressed with xz. Decompress it, or use gzip",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Decompress it, or use gzip",
    b"BZh91AY": "compressed with bzip2. Decompress it, or use gzip",
    b"version https://git-lfs": "a Git LFS pointer. Run `git lfs pull`",
    b"<!DOCTYPE html": "a web page, not a table. Download it again",
}


@dataclass(frozen=True)
class ReadOptions:
    """Settings for what a file does not make plain. The names are keys in `uniz.yaml`."""

    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    decimal: str | None = None


@dataclass(frozen=True)
class Parsed:
    """A file's rows: a grid of `line` and `cells`, or one column a role, `line` and `fault`."""

    frame: pl.DataFrame
    is_grid: bool
    separator: str | None = None  # of delimited text only


def parse(path: Path, columns: Mapping[str, str | int] | None, options: ReadOptions) -> Parsed:
    """Parse any supported table. Formats with named fields load only `columns`, if given."""
    with path.open("rb") as file:
        is_parquet = file.read(5) == b"PAR1\x15" or path.suffix.lower() == ".parquet"
    if is_parquet:
        return Parsed(records.read_parquet(path, columns), is_grid=False)
    wanted = set(columns.values()) if columns else {1, 2}
    names = [column for column in wanted if isinstance(column, str)]
    width = max(len(wanted), *(column if isinstance(column, int) else 1 for column in wanted))
    data = streams.read_bytes(path)
    if data.startswith(b"PK\x03\x04"):
        grid = workbooks.read_sheet(data, options.sheet, names, width)
        return Parsed(grids.tidy(grid), is_grid=True)
    for signature, description in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise InputError(f"it is {description}.")
    text = streams.decode(data, options.encoding)
    del data
    if options.separator is None and _is_json(path, text):
        return Parsed(records.read_json_lines(text, columns), is_grid=False)
    grid, separator = delimited.split_text(text, options.separator, names=names, width=width)
    del text
    return Parsed(grids.tidy(grid), is_grid=True, separator=separator)


def _is_json(path: Path, text: str) -> bool:
    if {".json", ".jsonl", ".ndjson"} & {suffix.lower() for suffix in path.suffixes[-2:]}:
        return re.match(r"\s*[{\[]", text) is not None or '{"' in text[:10_000]
    return re.match(r'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:', text) is not None
