"""These are the records that every bibliography reader yields, and helpers for their fields."""

import html
import re
from typing import NamedTuple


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


class RejectedRecord(NamedTuple):
    line: int
    reason: str


def squeeze(text: str) -> str:
    """Return the text on one line, with single spaces."""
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
