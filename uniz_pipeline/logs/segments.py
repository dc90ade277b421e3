"""The segments of a log (section 3.2), and the order in which each preset takes them."""

from collections.abc import Collection
from dataclasses import dataclass, field

import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.readers.text import term_edges
from uniz_pipeline.topics.order import Link, Place, incorporation_order
from uniz_pipeline.topics.presets import Preset, Wishes
from uniz_pipeline.topics.segment import Segment

ROWS = pl.Schema(
    {
        "day": pl.Date(),
        "time": pl.Datetime("us"),
        "user_id": pl.String(),
        "query": pl.String(),
        "page": pl.String(),
        "count": pl.Float64(),
    }
)
# The paper's QD of the C-Log and of the B-Log, QT, UQ and UD.
TYPES = {
    "clicks": ("query", "page"),
    "query_page": ("query", "page"),
    "query_term": ("query", "term"),
    "user_query": ("user", "query"),
    "user_page": ("user", "page"),
}
PAPER = {"alpha": 0.01, "beta": 0.1}
PAPER_CLICK_WEIGHT = 0.01


@dataclass(frozen=True)
class Log:
    """The rows that a model learns from, as ROWS. `clicks` is the C-Log, which has no users."""

    events: sql.Rows = field(default_factory=lambda: pl.DataFrame(schema=ROWS))
    clicks: sql.Rows = field(default_factory=lambda: pl.DataFrame(schema=ROWS))

    def segment(self, name: str) -> Segment:
        if name == "query_term":
            queries = sql.run("log_queries", {"events": self.events, "clicks": self.clicks})
            return Segment(name, *TYPES[name], term_edges(queries, min_count=1), text=True)
        reader, writer = (f"^{'user_id' if t == 'user' else t}$" for t in TYPES[name])
        rows = self.clicks if name == "clicks" else self.events
        return Segment(
            name, *TYPES[name], sql.run("log_pairs", {"log": rows}, reader=reader, writer=writer)
        )

    def shown(
        self, query_term: sql.Rows, floor: int, known: pl.DataFrame | None = None
    ) -> pl.DataFrame:
        """entity_type and entity_id of every query, term and page that may be shown.

        `known` counts all events of known users, as log_hashed.sql does; by default, `events`.
        """
        known = sql.run("log_hashed", {"log": self.events}) if known is None else known
        tables = {"events": self.events, "clicks": self.clicks, "query_term": query_term}
        return sql.run("log_shown", tables | {"known": known}, floor=floor)


def places(names: Collection[str], preset: Preset) -> list[Place]:
    """The paper starts from the text. Queries are so short that their pages are a better start."""
    order = [name for name in TYPES if name in names]
    if preset == "paper":
        order.sort(key=lambda name: name != "query_term")
    return incorporation_order({name: Link(frozenset(TYPES[name])) for name in order}, order)


def wishes(preset: Preset, fixed: dict[str, object] | None = None) -> Wishes:
    if preset == "auto":
        return Wishes(preset, fixed or {})
    return Wishes(preset, PAPER | (fixed or {}), {"clicks": (PAPER_CLICK_WEIGHT,) * 2})
