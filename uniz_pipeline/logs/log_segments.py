"""The segments of a log (section 3.2)."""

from dataclasses import dataclass, field
from math import inf

import numpy as np
import polars as pl
from numpy.typing import NDArray

from uniz_pipeline import sql
from uniz_pipeline.logs.days import newest_day
from uniz_pipeline.logs.privacy import Policy, click_evidence, hashed_counts
from uniz_pipeline.project.log_settings import LOG_EDGES
from uniz_pipeline.topics.segment import Segment
from uniz_pipeline.topics.terms import term_edges

EVERY_ROW = pl.Schema(
    {
        "day": pl.Date(),
        "time": pl.Datetime("us"),
        "user_id": pl.String(),
        "query": pl.String(),
        "page": pl.String(),
        "count": pl.Float64(),
    }
)
ROWS = pl.Schema({**EVERY_ROW, "action": pl.String(), "session": pl.String()})
# A C-Log's rows have these instead: distinct users, if the export has them, and see log_once.sql.
CLICK_ROWS = pl.Schema({**EVERY_ROW, "users": pl.Float64(), "repeated": pl.Boolean()})
LEAST_RECENCY = 2**-7  # so that an entity with only old edges still has topics


@dataclass(frozen=True)
class Log:
    """The rows that a model learns from, as ROWS. `clicks` is the C-Log, which has no users."""

    events: sql.Rows = field(default_factory=lambda: pl.DataFrame(schema=ROWS))
    clicks: sql.Rows = field(default_factory=lambda: pl.DataFrame(schema=ROWS))

    def segment(self, name: str, half_life: float | None = None) -> Segment:
        """Build a segment. With a `half_life` in days, old rows count for less. Terms never do."""
        if name == "query_term":
            queries = sql.run("log_queries", {"events": self.events, "clicks": self.clicks})
            terms = term_edges(queries, min_count=1)
            return Segment(name, *LOG_EDGES[name], terms, text=True, optional=True)
        reader, writer = (f"^{'user_id' if t == 'user' else t}$" for t in LOG_EDGES[name])
        rows = self.clicks if name == "clicks" else self.events
        ages = {"newest": newest_day(rows) if half_life else None, "half_life": half_life or inf}
        pairs = sql.run("log_pairs", {"log": rows}, reader=reader, writer=writer, **ages)
        recency = _recency(pairs) if ages["newest"] and pairs.height else None
        return Segment(name, *LOG_EDGES[name], pairs.drop("recent"), recency=recency, optional=True)

    def history(self, half_life: float | None = None) -> pl.DataFrame:
        """Return the weight and the age of each user's queries and pages."""
        return sql.run("log_history", {"log": self.events}, half_life=half_life or inf)

    def shown(self, query_term: sql.Rows, listed: sql.Rows, policy: Policy) -> pl.DataFrame:
        """Return the entities that may be shown, taking these rows for the whole log."""
        clicked = click_evidence(self.clicks, hashed_counts(self.events, ""), "")
        return policy.shown(self.events, clicked, query_term, listed)


def _recency(pairs: pl.DataFrame) -> NDArray[np.float64]:
    """Return a factor for each pair's weight. The total is kept, or priors would outweigh it."""
    weight, recent = pairs["weight"].to_numpy(), pairs["recent"].to_numpy()
    factors = np.maximum(recent / weight * weight.sum() / recent.sum(), LEAST_RECENCY)
    # In steps of 9%, so that a short log keeps whole weights, which are sampled faster.
    return np.asarray(np.exp2(np.round(8 * np.log2(factors)) / 8))
