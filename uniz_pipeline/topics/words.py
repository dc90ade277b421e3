"""What a word is, in patterns that Polars and DuckDB both read."""

# Letters and digits, with the tail of c++, c#, don't or user's.
WORD = r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*(?:\+\+\B|#\B|'(?:t|s|re|ll|ve)\b)?"
CLITIC = r"'(?:s|re|ll|ve)$"
