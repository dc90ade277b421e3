"""A blocklist's entries as regular expressions, for DuckDB's `regexp_full_match`."""

import re
from collections.abc import Iterable, Sequence

import polars as pl

from uniz_pipeline.readers.logs import normalise_pages, normalise_queries

NOTHING = r"[^\s\S]"
_SCHEME_AND_WWW = r"(?:(?:[a-z][a-z0-9+.-]*:)?//)?(?:www\.)?"


def query_pattern(entries: Sequence[str]) -> str:
    """Whole queries, in any case, spelled as the log or as the user does; * is any text."""
    stored = normalise_queries(pl.Series(entries, dtype=pl.String)).drop_nulls()
    return _any_of(map(_wildcards, {*entries, *stored}))


def page_pattern(entries: Sequence[str]) -> str:
    """The same for pages, each with any scheme, `www.`, a trailing slash and more parameters."""
    stored = normalise_pages(pl.Series(entries, dtype=pl.String)).drop_nulls()
    return _any_of(map(_page, {*entries, *stored}))


def _any_of(patterns: Iterable[str]) -> str:
    return "(?is)" + "|".join([NOTHING, *sorted(set(patterns))])


def _wildcards(text: str) -> str:
    return re.sub(r"([^\w\s*\x80-\U0010ffff])", r"\\\1", text).replace("*", ".*")


def _page(entry: str) -> str:
    address, _, route = re.sub(f"(?i)^{_SCHEME_AND_WWW}", "", entry.strip()).partition("#")
    any_host = "[^/?#]*" if address.startswith("/") else ""
    within = f"#{_address(route)}" if route else ""
    return f"{_SCHEME_AND_WWW}{any_host}{_address(address)}{within}"


def _address(text: str) -> str:
    """A path and at least these parameters, which a stored page has in the order of their names."""
    path, _, query = text.partition("?")
    start = _wildcards(path.rstrip("/")) + "/*"
    if not query:
        return rf"{start}(?:\?[^#]*)?"
    parameters = "&(?:[^#]*&)?".join(map(_wildcards, sorted(query.split("&"), key=_name)))
    return rf"{start}\?(?:[^#]*&)?{parameters}(?:&[^#]*)?"


def _name(parameter: str) -> str:
    return parameter.partition("=")[0]
