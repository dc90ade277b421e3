"""Read the records of a JSON file one at a time, from its lines or from a list of any size."""

import codecs
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from uniz_pipeline.errors import InputError
from uniz_pipeline.graphs.bibliographies.entries import MAX_RECORD_BYTES, opening
from uniz_pipeline.tables.json_files import read_json_values
from uniz_pipeline.tables.streams import MIB, decompressed_blocks

_BETWEEN_RECORDS = re.compile(r"[\s,\[\]]*")
_MONGO_NUMBER = re.compile(r'Number(?:Int|Long)\("?(-?\d+)"?\)')  # as in AMiner's version 13
_DECODER = json.JSONDecoder(strict=False)


def read_records(path: Path, encoding: str | None) -> Iterator[tuple[int, Any]]:
    """Yield each record's line and value. A line of JSON Lines may give `InvalidJson`."""
    if opening(path).startswith("["):
        return _list_items(path, encoding)
    return ((line or 1, value) for line, value in read_json_values(path, encoding))


def _list_items(path: Path, encoding: str | None) -> Iterator[tuple[int, Any]]:
    text, line, open_lists = "", 1, 0
    for piece in _pieces(path, encoding):
        text += _MONGO_NUMBER.sub(r"\1", piece)
        done = 0
        while gap := _BETWEEN_RECORDS.match(text, done):
            open_lists += gap[0].count("[") - gap[0].count("]")
            line, done = line + gap[0].count("\n"), gap.end()
            try:
                record, end = _DECODER.raw_decode(text, done)
            except json.JSONDecodeError as error:
                if error.pos >= len(text) or error.msg.startswith("Unterminated string"):
                    break  # the rest is in the next piece
                raise _broken(line + text.count("\n", done, error.pos), error.msg) from None
            except (RecursionError, ValueError):
                raise _broken(line, "a value is too deep or too long") from None
            yield line, record
            line, done = line + text.count("\n", done, end), end
        text = text[done:]
        if len(text) > MAX_RECORD_BYTES:
            raise _broken(line, f"no record ends within {MAX_RECORD_BYTES // MIB} MiB")
    if text or open_lists:
        raise _broken(line, "the list does not end")


def _pieces(path: Path, encoding: str | None) -> Iterator[str]:
    """Yield the text in pieces that end after a comma, since a whole list may be on one line."""
    encoding, rest = encoding or json.detect_encoding(next(decompressed_blocks(path))), ""
    try:
        for block in codecs.iterdecode(decompressed_blocks(path), encoding):
            text = rest + block.replace("\ufeff", "")
            cut = text.rfind(",") + 1 or len(text)
            yield text[:cut]
            rest = text[cut:]
    except UnicodeError:
        raise InputError(f"it is not {encoding} text. Set `encoding`.") from None
    yield rest


def _broken(line: int, cause: str) -> InputError:
    return InputError(f"it is not whole JSON (line {line}: {cause}). Download it again.")
