"""Read a file that is either JSON Lines or one indented JSON document."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json

from uniz_pipeline.errors import InputError
from uniz_pipeline.tables.streams import decode, read_bytes, read_lines


class InvalidJson(NamedTuple):
    """The value of a line that is not JSON. Lines may be private, so `reason` quotes none."""

    reason: str


def parse_line(line: str) -> Any:
    """Return the line's value, or `Broken` if it is not JSON."""
    try:
        return from_json(line)
    except ValueError as error:
        return InvalidJson(f"not JSON ({str(error).replace('line 1 ', '')})")


def read_json_values(path: Path, encoding: str | None) -> Iterator[tuple[int | None, Any]]:
    """Yield each line's number and value, or None and the value of a whole indented file."""
    lines = ((n, line) for n, line in enumerate(read_lines(path, encoding), 1) if line.strip())
    head = list(itertools.islice(lines, 2))
    if not _is_indented([line for _, line in head]):
        yield from ((number, parse_line(line)) for number, line in itertools.chain(head, lines))
        return
    text = decode(read_bytes(path), encoding)
    try:
        document = from_json(text)
    except ValueError as error:
        raise InputError(f"it is not whole JSON ({error}). Download it again.") from error
    yield None, document


def _is_indented(head: list[str]) -> bool:
    if not head or not head[0].lstrip().startswith(("{", "[")):
        return False
    if not isinstance(parse_line(head[0]), InvalidJson):
        return False
    # Otherwise the first of many lines may merely be damaged.
    is_whole = not isinstance(parse_line(head[-1]), InvalidJson)
    has_record = is_whole and head[-1].startswith(("{", "["))
    return head[0].strip() in ("{", "[") or not has_record
