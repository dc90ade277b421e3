"""Which queries, terms and pages of a log may be shown."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.logs.blocklist import page_pattern, query_pattern

MIN_USERS, MIN_CLICKS = 3, 10
HASHED = pl.Schema({"entity_type": pl.String, "item": pl.String, "count": pl.Float64})


@dataclass(frozen=True)
class Policy:
    """The privacy floor, and the blocklist's entries."""

    min_users: int = MIN_USERS
    min_clicks: int = MIN_CLICKS
    queries: Sequence[str] = ()
    pages: Sequence[str] = ()

    @property
    def blocked(self) -> dict[str, str]:
        return {"queries": query_pattern(self.queries), "pages": page_pattern(self.pages)}

    def shown(self, events: sql.Rows, clicked: sql.Rows, query_term: sql.Rows) -> pl.DataFrame:
        """entity_type and entity_id of all that may be shown. `clicked` is `click_evidence`."""
        tables = {"events": events, "clicked": clicked, "query_term": query_term}
        floor = {"min_users": self.min_users, "min_clicks": self.min_clicks}
        return sql.run("log_shown", tables, **floor, **self.blocked)


def hashed_counts(rows: sql.Rows, salt: str) -> pl.DataFrame:
    """HASHED: the number of rows of each query and page, which only the salt's holder can tell."""
    return sql.run("log_hashed", {"log": rows}, salt=salt)


def click_evidence(clicks: sql.Rows, known: pl.DataFrame, salt: str) -> pl.DataFrame:
    """The clicks and users of each query and page in a click log, beyond the `known` HASHED."""
    return sql.run("log_clicked", {"clicks": clicks, "known": known}, salt=salt)
