"""Normalise queries and pages to the one spelling that is stored, blocked and looked up."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from urllib.parse import quote, quote_plus, unquote, unquote_plus

import polars as pl

from uniz_pipeline.logs.readers.personal_details import MAY_HOLD_PERSONAL, strip_personal
from uniz_pipeline.logs.readers.placeholders import without_placeholders
from uniz_pipeline.logs.readers.url_secrets import (
    MAX_PASSES,
    MAY_HOLD_SECRETS,
    MAY_HOLD_TOKEN,
    is_secret,
    is_sign_in,
    strip_secrets,
    strip_user_info,
)
from uniz_pipeline.tables.ids import composed

# Controls that are not spaces, soft hyphens, zero-width spaces and direction marks.
# The zero-width joiners stay: Persian and Indic words are spelled with them.
_INVISIBLE = re.compile(
    r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u061c\u200b\u200e\u200f\u202a-\u202e"
    r"\u2060-\u2069\ufeff]"
)
# Single-spaced printable ASCII and common Chinese characters, which need only lower case.
_PLAIN_QUERY = r"^[!-~\u4e00-\u9fff]+(?: [!-~\u4e00-\u9fff]+)*$"

_DEFAULT_PORTS = {"http://": "80", "https://": "443", "ftp://": "21"}
_TRACKING = re.compile(
    r"(?:utm|pk|mtm|hsa)_.*|(?:g|d|fb|ms|y|tw|tt|ys)clid|[gw]braid|gclsrc|gad_(?:source|campaignid)"
    r"|srsltid|_ga|_gl|mc_[ce]id|igshid|li_fat_id|mkt_tok|_hs(?:enc|mi)|__hs(?:tc|sc|fp)|s_kwcid"
    r"|ef_id|epik|vero_id|oly_(?:anon|enc)_id|_openstat|spm|bd_vid",
    re.IGNORECASE,
)
_DOMAIN = r"(?:[\w-]+\.)+(?:[a-z]{2,}|COM|ORG|NET|EDU|GOV|CN)|localhost|\d+(?:\.\d+){3}"
_WITH_SCHEME = re.compile(r"\s*([A-Za-z][A-Za-z0-9+.-]*://)([^/?#]*)(.*)", re.DOTALL)
# With no scheme: a host and a path, a host that starts with www, or a path from the site's root.
_WITHOUT_SCHEME = re.compile(
    rf"(//|)((?:{_DOMAIN})(?::\d+)?(?=/)|(?i:www)(?:\.[\w-]+){{2,}}(?::\d+)?|(?=/))((?:[/?#]\S*)?)"
)
# Most pages match this, and never reach Python: tidy URLs, and ids with no sign of a URL.
_PLAIN_PAGE = (
    r"^(?:https?://)?[a-z0-9.-]+/[A-Za-z0-9._~/,+-]*(?:\?(?:id|p|q|v|page)=[A-Za-z0-9_-]+)?$"
    r"|^[^/.=@%\s]+$"
)
# A fragment that names a page of a single-page site: #/cart, #!cart, #items/4 or #id=4. Any other
# is a place within the page.
_ROUTE = re.compile(r"[!/?]|[\w-]+/|(?i:\w*id|item|product|sku)=")
_NO_PLAIN_ID = r"[/?;#@%]|^(?i:tel|sms):"  # a lone id may look like a token or a phone number
_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}|[^A-Za-z0-9._~/:@!$&'()*+,;=-]")


def normalise_queries(queries: pl.Series) -> pl.Series:
    """Fold case and spaces, and remove secrets and personal details. Empty becomes null."""
    queries = without_placeholders(queries.cast(pl.String))
    is_doubtful = queries.str.contains(f"{MAY_HOLD_SECRETS}|{MAY_HOLD_PERSONAL}")
    is_plain = queries.str.contains(_PLAIN_QUERY) & ~is_doubtful
    queries = _map_where(queries, ~is_plain, _normalise_query)
    queries = queries.str.to_lowercase().zip_with(is_plain.fill_null(False), queries)
    return without_placeholders(queries)


def _normalise_query(query: str) -> str:
    query = strip_secrets(query)  # before folding: case helps to tell a token from a word
    # Each step can make work for another: folding undoes NFKC, and NFKC makes spaces.
    for _ in range(MAX_PASSES):
        folded = unicodedata.normalize("NFKC", _INVISIBLE.sub("", query)).casefold()
        result = strip_secrets(" ".join(unicodedata.normalize("NFKC", folded).split()))
        result = strip_personal(result, typed=True)
        if result == query:
            return result
        query = result
    return ""  # no real query hides one detail behind so many others


def normalise_pages(pages: pl.Series) -> pl.Series:
    """Put URLs in one form, with no tracking, secret or personal detail. Keep other ids."""
    pages = without_placeholders(composed(pages.cast(pl.String)))
    is_doubtful = pages.str.contains(MAY_HOLD_TOKEN) | (
        pages.str.contains(_NO_PLAIN_ID) & pages.str.contains(MAY_HOLD_PERSONAL)
    )
    pages = _map_where(pages, ~pages.str.contains(_PLAIN_PAGE) | is_doubtful, _normalise_page)
    return without_placeholders(pages)


def _normalise_page(page: str) -> str:
    # Cache the pages, which recur in every batch, but not long ones: most are signed and unique.
    return _tidy_fully(page) if len(page) <= 300 else _tidy_fully.__wrapped__(page)


@lru_cache(maxsize=2**19)
def _tidy_fully(page: str) -> str:
    # Decoding can bring a secret to light, and removing one can leave a URL to be tidied.
    for _ in range(MAX_PASSES):
        if (result := _tidy(page)) == page:
            return page
        page = result
    return ""


def _tidy(page: str) -> str:
    url = _WITH_SCHEME.fullmatch(page) or _WITHOUT_SCHEME.fullmatch(page)
    if url is None:
        is_plain_id = not re.search(_NO_PLAIN_ID, page)
        return page if is_plain_id else strip_personal(strip_secrets(page), typed=False)
    if "@" in page and (stripped := strip_user_info(page)) != page:
        return stripped
    scheme, host, rest = url[1].lower(), url[2].rpartition("@")[2].lower().strip(), url[3]
    name, colon, port = host.rpartition(":")
    if colon and port in ("", _DEFAULT_PORTS.get(scheme)):
        host = name
    rest, _, fragment = rest.partition("#")
    address = _tidy_address(scheme + host, rest.rstrip(), "/" if scheme else "")
    route = _tidy_route(fragment.rstrip()) if _ROUTE.match(fragment) else ""
    return f"{address}#{route}" if route.strip("!/") else address


def _tidy_address(origin: str, rest: str, root: str = "") -> str:
    path, _, query = rest.partition("?")
    path = _ESCAPE.sub(_escape, path)
    query = _tidy_query(query, path) if query else ""
    start = strip_personal(strip_secrets(origin + (path or root)), typed=False)
    return f"{start}?{query}" if query else start


def _tidy_route(route: str) -> str:
    # Signing in appends a second fragment, or bare parameters as in #/access_token=…
    route = route.partition("#")[0]
    if "?" in route or "=" not in route:
        return _tidy_address("", route)
    before = route.partition("=")[0]
    start = max(before.rfind("/"), before.rfind("!")) + 1
    return _tidy_address("", f"{route[:start]}?{route[start:]}").replace("?", "", 1)


def _escape(match: re.Match[str]) -> str:
    """Write a character as RFC 3986 asks: plainly if unreserved, or as an upper-case escape."""
    return quote(unquote(match[0], errors="surrogateescape"), safe="", errors="surrogateescape")


def _tidy_query(query: str, path: str) -> str:
    parts = [part.partition("=") for part in query.replace("&amp;", "&").split("&") if part]
    signing_in = is_sign_in(path, {_decode(name): value for name, _, value in parts})
    kept = []
    for written_name, equals, written in parts:
        name, value = _decode(written_name), _decode(written)
        if _TRACKING.fullmatch(name) or is_secret(name, value, signing_in=signing_in):
            continue
        safe = strip_personal(f"{name}={strip_secrets(value)}", typed=False)
        if safe == f"{name}={value}":  # some servers split on a bare ; or =, so those stay bare
            pieces = re.sub(r"[^;=]+", lambda piece: _encode(_decode(piece[0])), written)
            kept.append((_encode(strip_secrets(name)), equals + pieces))
        elif safe.startswith(f"{name}=") and (rest := safe.removeprefix(f"{name}=").strip()):
            kept.append((_encode(strip_secrets(name)), equals + _encode(rest)))
    # The order of a name's own values may matter.
    return "&".join(name + value for name, value in sorted(kept, key=lambda pair: pair[0]))


def _decode(text: str) -> str:
    return unquote_plus(text, errors="surrogateescape")  # escapes need not be UTF-8


def _encode(text: str) -> str:
    return quote_plus(text, safe="/:,", errors="surrogateescape")


def _map_where(values: pl.Series, where: pl.Series, function: Callable[[str], str]) -> pl.Series:
    """Apply `function` to the values for which `where` holds, once for each distinct one."""
    at = where.arg_true()
    if at.is_empty():
        return values
    chosen = values.gather(at)
    old = chosen.unique()
    new = pl.Series([function(value) for value in old.to_list()], dtype=pl.String)
    return values.clone().scatter(at, chosen.replace_strict(old, new))
