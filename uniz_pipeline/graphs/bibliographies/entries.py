"""These are the records that every bibliography reader yields, and helpers for their fields."""

import html
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from uniz_pipeline.tables.streams import MIB, read_blocks

MAX_RECORD_BYTES = 16 * MIB

_MARKUP = re.compile(r"</?(?:i|b|em|strong|sub|sup|scp|tt|u|p|span|(?:mml|jats):\w+)(?: [^<>]*)?>")
_OPENING_BYTES = 2**16


class AuthorOrVenue(NamedTuple):
    """An author or a venue. Where a format has no ids, the name is the id."""

    id: str
    name: str


class Publication(NamedTuple):
    line: int
    id: str
    title: str
    abstract: str
    year: int | None
    venue: AuthorOrVenue | None
    authors: list[AuthorOrVenue]
    cited: list[str]
    updated: str = ""  # an ISO time, in formats that may hold several versions of a paper


class Deletion(NamedTuple):
    """The id of a paper that its database has withdrawn."""

    id: str


class Person(NamedTuple):
    """The names under which one author has published. The first is the present one."""

    names: list[str]


class RejectedRecord(NamedTuple):
    line: int
    reason: str


def opening(path: Path) -> str:
    """Return the ASCII characters at the start of a file, which show its layout in any encoding."""
    start = next(read_blocks(path), b"")[:_OPENING_BYTES]
    return start.replace(b"\0", b"").decode("ascii", "ignore").lstrip()


def without_markup(text: str) -> str:
    """Return a title or an abstract without the tags and entities that publishers leave in it."""
    return squeeze(_MARKUP.sub("", unescape(text)))


def uninvert(index: Mapping[str, list[int]]) -> str:
    """Return the text of an inverted index, which gives the places of each word."""
    words = sorted((place, word) for word, places in index.items() for place in places or [])
    return " ".join(word for _, word in words)


def squeeze(text: str) -> str:
    """Return the text on one line, with single spaces."""
    if not text.isascii():  # JSON can spell half of a surrogate pair, which cannot be stored
        text = text.encode(errors="ignore").decode()
    return " ".join(text.split())


def unescape(text: str) -> str:
    """Return the text with letters for `&ouml;` and the like."""
    try:
        return html.unescape(text)
    except ValueError:  # a character's number has thousands of digits
        return text


def parse_year(text: str) -> int | None:
    """Return the four-digit year that the text starts with, if any."""
    match = re.match(r"\s*([12][0-9]{3})(?![0-9])", text)
    return int(match[1]) if match else None
