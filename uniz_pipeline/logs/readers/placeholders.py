"""Recognise what databases, web servers and analytics tools write for a missing value."""

import polars as pl

# Compared in lower case. `NA` is not here: it is also a country, a brand and a name.
_ANY_CASE = frozenset(
    {
        *("-", "--", "null", "\\n", "(null)", "<null>", "[null]", "<nil>", "undefined"),
        *("n/a", "#n/a", "<na>", "[object object]", "00000000-0000-0000-0000-000000000000"),
        *("(not set)", "(not provided)", "(not available)", "(none)", "(other)", "(unknown)"),
        *("(empty)", "(blank)", "(direct)", "(low traffic)", "(anonymized)", "::unspecified::"),
        *("(no data)", "/(not set)", "keyword not defined"),
    }
)
# In another case these are words or names.
_AS_WRITTEN = frozenset({"", "None", "NaN", "nan", "NaT", "Unspecified"})


def is_missing(text: str) -> bool:
    return text in _AS_WRITTEN or text.lower() in _ANY_CASE


def without_placeholders(values: pl.Series) -> pl.Series:
    """Return the values, with null for each one that `is_missing`."""
    missing = values.is_in(list(_AS_WRITTEN)) | values.str.to_lowercase().is_in(list(_ANY_CASE))
    return values.set(missing.fill_null(False), None)
