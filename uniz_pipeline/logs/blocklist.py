"""A blocklist's entries as regular expressions, for DuckDB's `regexp_full_match`."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from urllib.parse import unquote

import polars as pl

from uniz_pipeline.logs.readers import normalise_pages, normalise_queries
from uniz_pipeline.spellings import stored_spelling

NOTHING = r"[^\s\S]"
_SCHEME_AND_WWW = r"(?:(?:[a-z][a-z0-9+.-]*:)?//)?(?:www\.)?"


def query_pattern(entries: Sequence[str]) -> str:
    """Return a pattern for these whole queries, in any letter case. A * stands for any text."""
    spelled = _spellings(entries, normalise_queries, may_shorten=lambda entry: False)
    return f"(?is){_any_of(map(_wildcards, spelled))}"


def page_pattern(entries: Sequence[str]) -> str:
    """Return a pattern for these pages, with any scheme, `www.`, last slash or extra parameters."""
    # What all plain entries share is written once, or a long list would not compile.
    pages, sites, others = list[str](), list[str](), list[str]()
    # Ids are stored as 12 for 12.0 and with composed accents, whatever the entry was copied from.
    entries = [*entries, *map(stored_spelling, entries), *map(_composed_escapes, entries)]
    for entry in _spellings(entries, normalise_pages, may_shorten=lambda entry: "*" not in entry):
        entry = re.sub(f"(?i)^{_SCHEME_AND_WWW}", "", entry.strip())
        any_host = "[^/?#]*" if entry.startswith("/") else ""
        address, _, route = entry.partition("#")
        if route or "?" in address:
            others.append(any_host + _address(address) + (f"#{_address(route)}" if route else ""))
        else:  # a page has its routes, but a home page is not the whole of a single-page site
            path = address.rstrip("/")
            (pages if "/" in path else sites).append(any_host + _wildcards(path))
    plain = rf"{_any_of(pages)}/*(?:[?#].*)?|{_any_of(sites)}/*(?:\?[^#]*)?"
    return f"(?is){_SCHEME_AND_WWW}(?:{plain}|{_any_of(others)})"


def _spellings(
    entries: Sequence[str],
    normalise: Callable[[pl.Series], pl.Series],
    may_shorten: Callable[[str], bool],
) -> set[str]:
    """Return the entries both as the user wrote them and as a log would store them.

    Normalising also removes secrets and personal details, which would make `*` of `*?token=*`.
    """
    stored = normalise(pl.Series(entries, dtype=pl.String))
    return set(entries) | {
        form
        for entry, form in zip(entries, stored, strict=True)
        if form and (may_shorten(entry) or _letters(form) == _letters(entry))
    }


def _composed_escapes(entry: str) -> str:
    plain = unquote(entry)
    return entry if unicodedata.is_normalized("NFC", plain) else stored_spelling(plain)


def _letters(text: str) -> list[str]:
    return sorted(filter(str.isalnum, unicodedata.normalize("NFKC", unquote(text)).casefold()))


def _any_of(patterns: Iterable[str]) -> str:
    return f"(?:{'|'.join([NOTHING, *sorted(set(patterns))])})"


def _wildcards(text: str) -> str:
    return re.sub(r"([^\w\s*\x80-\U0010ffff])", r"\\\1", text).replace("*", ".*")


def _address(text: str) -> str:
    """Match this path with at least these parameters. A stored page has them sorted by name."""
    path, _, query = text.partition("?")
    start = _wildcards(path.rstrip("/")) + "/*"
    if not query:
        return rf"{start}(?:\?[^#]*)?"
    parameters = "&(?:[^#]*&)?".join(map(_wildcards, sorted(query.split("&"), key=_name)))
    return rf"{start}\?(?:[^#]*&)?{parameters}(?:&[^#]*)?"


def _name(parameter: str) -> str:
    return parameter.partition("=")[0]
