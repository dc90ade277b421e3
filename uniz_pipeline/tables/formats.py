"""Parse a table with the parser for its format, which its content shows better than its name."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import polars as pl

from uniz_pipeline.errors import InputError
from uniz_pipeline.tables import delimited, grids, other_layouts, records, streams, workbooks
from uniz_pipeline.tables.separators import Hints

BATCH_BYTES = 32 * streams.MIB
BATCH_ROWS = 500_000
OPENING_CHARACTERS = 20_000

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
    """The settings that a user gives when a file is ambiguous, named as in `uniz.yaml`."""

    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    decimal: str | None = None
    split: str | None = None  # within cells, and so the least likely separator


@dataclass(frozen=True)
class ParsedTable:
    """A file's rows. A grid has `line` and `cells`; any other has `line`, `fault` and each role."""

    frame: pl.DataFrame
    is_grid: bool
    separator: str | None = None  # of delimited text only
    opening: str = ""  # the start of that text


def parse(path: Path, columns: Mapping[str, str | int] | None, options: ReadOptions) -> ParsedTable:
    """Parse any supported table. Formats with named fields load only `columns`, if given."""
    whole = map(streams.read_bytes, [path])  # lazily, since Parquet is not read this way
    batches = list(_parse(path, columns, options, whole, stray_zeros=False))
    return replace(batches[0], frame=pl.concat(batch.frame for batch in batches))


def parse_batches(
    path: Path, columns: Mapping[str, str | int], options: ReadOptions
) -> Iterator[ParsedTable]:
    """Parse a log of any size as `parse` would, and yield at least one batch of it."""
    # A log holds whatever was typed or sent, and one zero byte must not stop it.
    return _parse(path, columns, options, streams.read_chunks(path, BATCH_BYTES), stray_zeros=True)


def _check_is_text(start: bytes) -> None:
    """Refuse a file whose first bytes show another format, and name that format."""
    for signature, description in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise InputError(f"it is {description}.")


def _parse(
    path: Path,
    columns: Mapping[str, str | int] | None,
    options: ReadOptions,
    chunks: Iterator[bytes],
    *,
    stray_zeros: bool,
) -> Iterator[ParsedTable]:
    with path.open("rb") as file:
        is_parquet = file.read(5) == b"PAR1\x15" or path.suffix.lower() == ".parquet"
    if is_parquet:
        for frame in records.read_parquet(path, columns, BATCH_ROWS):
            yield ParsedTable(frame, is_grid=False)
        return
    wanted = set(columns.values()) if columns else {1, 2}
    names = [column for column in wanted if isinstance(column, str)]
    width = max(len(wanted), *(column if isinstance(column, int) else 1 for column in wanted))
    data = next(chunks)
    if data.startswith(b"PK\x03\x04"):
        book = data if next(chunks, None) is None else streams.read_bytes(path)
        grid = workbooks.read_sheet(book, options.sheet, names, width)
        yield ParsedTable(grids.tidy(grid), is_grid=True)
        return
    _check_is_text(data)
    texts = streams.decode_chunks(chain([data], chunks), options.encoding, stray_zeros=stray_zeros)
    del data
    first = next(texts, (1, ""))
    texts = chain([first], texts)
    if options.separator is None and _is_json(path, first[1]):
        for frame in records.read_json_lines(texts, columns):
            yield ParsedTable(frame, is_grid=False)
        return
    opening = first[1][:OPENING_CHARACTERS]
    other_layouts.check_is_table(opening)
    hints = Hints(names, width, options.split)
    for grid, found in delimited.split_texts(texts, options.separator, hints):
        yield ParsedTable(
            grids.without_empty_rows(grid), is_grid=True, separator=found, opening=opening
        )


def _is_json(path: Path, text: str) -> bool:
    if {".json", ".jsonl", ".ndjson"} & {suffix.lower() for suffix in path.suffixes[-2:]}:
        return re.match(r"\s*[{\[]", text) is not None or '{"' in text[:10_000]
    return re.match(r'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:', text) is not None
