"""The one spelling under which a query is stored, blocked and looked up."""

import re
import unicodedata

import polars as pl

from uniz_pipeline.logs.readers.distinct import map_where
from uniz_pipeline.logs.readers.missing import without_placeholders
from uniz_pipeline.logs.readers.personal import MAY_HOLD_PERSONAL, strip_personal
from uniz_pipeline.logs.readers.secrets import MAX_PASSES, MAY_HOLD_SECRETS, strip_secrets

# Controls that are not spaces, soft hyphens, zero-width spaces and direction marks.
# The zero-width joiners stay: Persian and Indic words are spelled with them.
_INVISIBLE = re.compile(
    r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u061c\u200b\u200e\u200f\u202a-\u202e"
    r"\u2060-\u2069\ufeff]"
)
# Single-spaced printable ASCII and common Chinese characters, which need only lower case.
_PLAIN = r"^[!-~\u4e00-\u9fff]+(?: [!-~\u4e00-\u9fff]+)*$"


def normalise_queries(queries: pl.Series) -> pl.Series:
    """Fold case and spaces, and remove secrets and personal details. Empty becomes null."""
    queries = without_placeholders(queries.cast(pl.String))
    is_doubtful = queries.str.contains(f"{MAY_HOLD_SECRETS}|{MAY_HOLD_PERSONAL}")
    is_plain = queries.str.contains(_PLAIN) & ~is_doubtful
    queries = map_where(queries, ~is_plain, _normalise)
    queries = queries.str.to_lowercase().zip_with(is_plain.fill_null(False), queries)
    return without_placeholders(queries)


def _normalise(query: str) -> str:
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
