"""What a log's ranker is made from."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.logs.held_out_events import hold_out
from uniz_pipeline.logs.log_lessons import LogLessons
from uniz_pipeline.logs.log_relations import (
    FROM_EVENTS,
    event_relations,
    timely_signals,
    without_private,
)
from uniz_pipeline.logs.log_segments import Log
from uniz_pipeline.logs.privacy import Policy
from uniz_pipeline.project.log_settings import LogSettings
from uniz_pipeline.ranking.fit import Training
from uniz_pipeline.ranking.graph import Relation
from uniz_pipeline.ranking.lessons import Lesson, Split, general_lessons
from uniz_pipeline.ranking.ranker import Ranker, with_extras_hidden
from uniz_pipeline.ranking.relations import Entities
from uniz_pipeline.ranking.rows import Floats, Ints, Mask
from uniz_pipeline.topics.segment import Segment

PERIODS = 12  # moments before the end, at which lessons know what is popular


@dataclass(frozen=True)
class LogGraph:
    """A log's rows and segments, and its topic space, from which its ranker is made."""

    settings: LogSettings
    log: Log
    segments: Mapping[str, Segment]
    entities: Entities
    counts: Floats
    hidden: Mask

    def training(
        self, *, users_only: bool = False, held_out: bool = True
    ) -> tuple[Training, list[Split]]:
        """Return what `fit_ranker` needs. With `users_only`, it fits only users' lists.

        Without `held_out` there are no splits, and so it fits no weights.
        """
        size = len(self.hidden)
        events = sql.run("log_events", {"log": self.log.events, "entities": self.entities.table})
        sessions = events.select(pl.max("session")).item() or 0
        hidden = with_extras_hidden(self.hidden, size + sessions)
        others = [self._relation(s) for s in self.segments.values() if s.name not in FROM_EVENTS]
        splits = [
            self._split(marked, others, hidden, users_only=users_only, general=n == 0)
            for n, marked in enumerate(hold_out(events, self.settings.seed) if held_out else ())
        ]
        now = timely_signals(events, size, _end(events), self.settings.min_users)
        relations = self._relations(events, others)
        return Training(relations, hidden, self.entities.spans, self.counts, timely=now), splits

    def _relations(self, events: pl.DataFrame, others: Iterable[Relation]) -> list[Relation]:
        own = event_relations(events, len(self.hidden), self.settings.half_life_days)
        return without_private([*own, *others], self.hidden, self.settings.min_users)

    def _split(
        self,
        events: pl.DataFrame,
        others: Iterable[Relation],
        hidden: Mask,
        *,
        users_only: bool,
        general: bool,
    ) -> Split:
        """`events` are marked by `hold_out`. With `general`, it also has lessons of neighbours."""
        size, settings = len(self.hidden), self.settings
        earlier, held = events.filter(~pl.col("held")), events.filter("held")
        starts = held.filter("asks", "by_time").group_by("user").agg(pl.min("time"))["time"].sort()
        # After a cut of the whole log, what is popular is as it was at the cut.
        starts = starts.filter(starts <= earlier["time"].max()) if len(starts) else starts
        moments = pl.concat(
            [starts.gather_every(len(starts) // PERIODS + 1).unique().sort(), _end(earlier)]
        )
        gone = [each for each in event_relations(held, size, None) if each.name in FROM_EVENTS]
        asking = earlier.filter("asks"), held.filter("asks")
        own = LogLessons(
            *asking, self.entities, hidden, settings.half_life_days, moments, settings.seed
        )

        def lessons(trial: Ranker) -> Iterator[Lesson]:
            yield from own.of_users()
            if not users_only:
                yield from own.of_others()
            if general and not users_only:
                yield from general_lessons(trial, gone, settings.seed, recommends=False)

        rest = self._relations(earlier, (_less_clicks(each, held) for each in others))
        timely = timely_signals(earlier, size, moments, settings.min_users)
        return Split(rest, gone, lessons, timely, is_period=bool(events["by_time"].all()))

    def _relation(self, segment: Segment) -> Relation:
        """Return a segment's relation. A pair of a click log has a count only above the floor."""
        relation = self.entities.relation(segment)
        if segment.name != "clicks":
            return relation
        policy, rows = (
            Policy.of(self.settings),
            {"events": self.log.events, "clicks": self.log.clicks},
        )
        proven = sql.run(
            "log_proven_pairs", rows, min_users=policy.min_users, min_clicks=policy.min_clicks
        )
        ends = (
            self.entities.find(["query"], proven["reader"]),
            self.entities.find(["page"], proven["writer"]),
        )
        is_proven = _values_at(relation, *ends, np.ones(proven.height)) > 0
        return replace(relation, counts=relation.counts * is_proven, counted="clicks")


def _end(events: pl.DataFrame) -> pl.Series:
    """Return the moment after the last event, or none if the events have no times."""
    return events.select(pl.max("time") + timedelta(seconds=1)).to_series().drop_nulls()


def _less_clicks(relation: Relation, held: pl.DataFrame) -> Relation:
    """Subtract the held-out events from a click log, which may have counted them too."""
    if relation.name != "clicks":
        return relation
    queries, pages, counts = (
        c.to_numpy() for c in held.select("query", "page", "count").drop_nulls()
    )
    left = relation.weights - _values_at(relation, queries, pages, counts)
    return replace(relation, weights=left).where(left > 1e-6)


def _values_at(
    relation: Relation, readers: Ints, writers: Ints, values: np.typing.ArrayLike
) -> Floats:
    """Return for each edge of the relation the sum of the values that are given for its pair."""
    ends = {"reader": relation.readers, "writer": relation.writers}
    given = pl.DataFrame({"reader": readers, "writer": writers, "value": values})
    sums = given.group_by(*ends).agg(pl.sum("value"))
    found = pl.DataFrame(ends).join(sums, on=list(ends), how="left", maintain_order="left")
    return found["value"].fill_null(0).cast(pl.Float32).to_numpy()
