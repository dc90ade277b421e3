"""The one spelling under which a query is stored, blocked and looked up."""

import re
import unicodedata

import polars as pl

from uniz_pipeline.readers.logs.distinct import map_where
from uniz_pipeline.readers.logs.path_tokens import strip_path_tokens
from uniz_pipeline.readers.logs.secrets import MAY_HOLD_SECRETS, strip_secrets

# Controls that are not spaces, soft hyphens, zero-width spaces and direction marks.
# The zero-width joiners stay: Persian and Indic words are spelled with them.
_INVISIBLE = re.compile(
    r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u061c\u200b\u200e\u200f\u202a-\u202e"
    r"\u2060-\u2069\ufeff]"
)
# Single-spaced printable ASCII and common Chinese characters, which need only lower case.
_PLAIN = r"^[!-~\u4e00-\u9fff]+(?: [!-~\u4e00-\u9fff]+)*$"


def normalise_queries(queries: pl.Series) -> pl.Series:
    """NFKC, case folded, single-spaced, and with no secrets. Null where no query is left."""
    queries = queries.cast(pl.String)
    is_plain = queries.str.contains(_PLAIN) & ~queries.str.contains(MAY_HOLD_SECRETS)
    queries = map_where(queries, ~is_plain, _normalise)
    queries = queries.str.to_lowercase().zip_with(is_plain.fill_null(False), queries)
    return queries.set(queries.is_in(["", "-"]).fill_null(False), None)  # "-" is AOL's blank


def _normalise(query: str) -> str:
    query = strip_path_tokens(query)  # before folding: case helps to tell a token from a word
    # Each step can make work for another: folding undoes NFKC, and NFKC makes spaces.
    while True:
        folded = unicodedata.normalize("NFKC", _INVISIBLE.sub("", query)).casefold()
        result = strip_secrets(" ".join(unicodedata.normalize("NFKC", folded).split()))
        if result == query:
            return result
        query = result
