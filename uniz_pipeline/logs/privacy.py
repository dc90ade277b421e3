"""Which queries, terms and pages of a log may be shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.logs.blocklist import page_pattern, query_pattern
from uniz_pipeline.project.log_settings import MIN_CLICKS, Privacy
from uniz_pipeline.ranking.evidence import MIN_USERS

HASHED = pl.Schema({"entity_type": pl.String, "item": pl.String, "count": pl.Float64})
LISTED = pl.Schema({"page": pl.String, "entity_type": pl.String, "entity_id": pl.String})


@dataclass(frozen=True)
class Policy:
    """The privacy floor, and the blocklist's entries."""

    min_users: int = MIN_USERS
    min_clicks: int = MIN_CLICKS
    queries: Sequence[str] = ()
    pages: Sequence[str] = ()

    @classmethod
    def of(cls, written: Privacy) -> Self:
        """Return the policy that uniz.yaml asks for. `min_clicks` rises with `min_users`."""
        users, blocklist = written.min_users, written.blocklist
        clicks = written.min_clicks or max(MIN_CLICKS, users * MIN_CLICKS // MIN_USERS)
        return cls(users, max(clicks, users), tuple(blocklist.queries), tuple(blocklist.pages))

    @classmethod
    def as_written(cls, written: Mapping[str, Any] | None) -> Self:
        """Return the policy of the settings that a stored version was built with."""
        return cls.of(Privacy.model_validate(written or {}))

    def has_risen_from(self, old: Self) -> bool:
        """Return whether either floor is higher than it was."""
        return self.min_users > old.min_users or self.min_clicks > old.min_clicks

    @property
    def blocked(self) -> dict[str, str]:
        return {"queries": query_pattern(self.queries), "pages": page_pattern(self.pages)}

    def shown(
        self, events: sql.Rows, clicked: sql.Rows, query_term: sql.Rows, listed: sql.Rows
    ) -> pl.DataFrame:
        """Return the type and id of all that may be shown, and whether it is `proven` by people.

        `clicked` is from `click_evidence`, and `listed` from the catalogue's `listed_entities`.
        """
        tables = {"events": events, "clicked": clicked, "query_term": query_term, "listed": listed}
        floor = {"min_users": self.min_users, "min_clicks": self.min_clicks}
        return sql.run("log_shown", tables, **floor, **self.blocked)


def hashed_counts(rows: sql.Rows, salt: str) -> pl.DataFrame:
    """Count the rows of each query and page, with a salted hash in place of its text."""
    return sql.run("log_hashed", {"log": rows}, salt=salt)


def click_evidence(clicks: sql.Rows, known: pl.DataFrame, salt: str) -> pl.DataFrame:
    """Count each query's and page's clicks and users, less the clicks `known` from the events."""
    return sql.run("log_clicked", {"clicks": clicks, "known": known}, salt=salt)
