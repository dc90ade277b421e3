"""Running a user's SQL so that it can read anything and write nothing."""

import re

import duckdb

from uniz_pipeline.errors import UniZError
from uniz_pipeline.queries.space import Row, rows

READ_ONLY = (
    "The warehouse is read-only: give one SELECT, PIVOT, DESCRIBE, SUMMARIZE, SHOW or EXPLAIN."
)
COPY_IN_WITH = re.compile(r"\b(?:as|materialized)(?: \()+ copy\b")
# What may stand between EXPLAIN and its query, as in EXPLAIN (ANALYZE, FORMAT json).
EXPLAIN_WORDS = {"explain", "analyze", "analyse", "verbose", "format", "json", "text", *"(,)"}


def run_read_only(con: duckdb.DuckDBPyConnection, text: str) -> list[Row]:
    """Return the rows of one query. The connection's settings stay locked afterwards."""
    con.execute("SET lock_configuration = true")  # or a table function could start a log file
    statements = con.extract_statements(text)
    if len(statements) != 1:
        raise UniZError(READ_ONLY)
    tokens = _tokens(text)
    # The type does not show what writes: a SELECT may have COPY in its WITH, and a PIVOT has the
    # type of CREATE TABLE AS PIVOT. So the test is to bind it as a subquery, which cannot write.
    # Binding a PIVOT already runs its WITH, so a COPY there is looked for first.
    words = " ".join(token.strip().lower() for token in tokens)
    if statements[0].type != duckdb.StatementType.SELECT and COPY_IN_WITH.search(words):
        raise UniZError(READ_ONLY)
    if statements[0].type == duckdb.StatementType.EXPLAIN:
        tokens = _explained(tokens)
    try:
        con.sql(f"FROM (\n{''.join(tokens)}\n)")
    except duckdb.Error as error:
        if isinstance(error, duckdb.ParserException) or "top level" in str(error):
            raise UniZError(READ_ONLY) from None
        if statements[0].type == duckdb.StatementType.SELECT and "copy" not in text.lower():
            con.sql(text)  # for an error that quotes the query as it was typed
        raise
    relation = con.sql(text)
    # A subquery renames repeated columns, which would otherwise overwrite each other.
    repeated = len(set(relation.columns)) < len(relation.columns)
    return rows(relation.project("*") if repeated else relation)


def _tokens(text: str) -> list[str]:
    """Split SQL into tokens, each with its trailing space, and drop comments and semicolons."""
    data, marks = text.encode(), duckdb.tokenize(text)  # which counts in bytes
    ends = [start for start, _ in marks[1:]] + [len(data)]
    comments = {start for start, kind in marks if kind == duckdb.token_type.comment}
    return [
        data[start:end].decode() + " " * (end in comments)
        for (start, _), end in zip(marks, ends, strict=True)
        if start not in comments and data[start : start + 1] != b";"
    ]


def _explained(tokens: list[str]) -> list[str]:
    """Return the tokens of the query that an EXPLAIN is about."""
    first = 0
    while first < len(tokens) and tokens[first].strip().lower() in EXPLAIN_WORDS:
        first += 1
    while first and tokens[first - 1].strip() == "(":  # it opens the query, not the options
        first -= 1
    return tokens[first:]
