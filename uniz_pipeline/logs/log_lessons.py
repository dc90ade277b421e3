"""A log's lessons for the ranker: users' held-out events, to be foreseen from their others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from uniz_pipeline.logs.held_out_events import TIME, USER, some_users
from uniz_pipeline.logs.histories import as_history, given_history, with_terms
from uniz_pipeline.logs.log_segments import Log
from uniz_pipeline.project.log_settings import ITEMS
from uniz_pipeline.ranking.lessons import Lesson
from uniz_pipeline.ranking.question import Form, Given, Question
from uniz_pipeline.ranking.relations import Entities
from uniz_pipeline.ranking.rows import Mask, Rows

SEEN = 3  # at most; the events of a visit from which the rest of it is foreseen
VISITORS = 1000  # the askers of each question but `recommend`


@dataclass(frozen=True)
class LogLessons:
    """The lessons of a log's questions."""

    had: pl.DataFrame  # the askers' events that are not held out
    held: pl.DataFrame
    entities: Entities
    hidden: Mask
    half_life: float | None
    moments: pl.Series  # at which `popularity now` is known; the last is the end of the log
    seed: int

    def of_users(self) -> Iterator[Lesson]:
        yield from self._lessons("recommend", self.had, self.held)

    def of_others(self) -> Iterator[Lesson]:
        """Yield the lessons of repeats, of visitors, and of typed queries."""
        random = np.random.default_rng([self.seed, 8])
        had, held = self.had, self.held.filter(some_users(self.held["user"], VISITORS, random))
        # A random pair is held out whole, and so is never a repeat.
        yield from self._lessons("repeats", had, held.filter("by_time"))
        yield from self._lessons("after", *_visits(had, held, random))
        query = pl.col("query")
        typed = held.drop_nulls("query").filter(query == query.first().over("user"))
        had = had.filter(USER % 2 == 0)  # many of those who type a query have no history
        yield from self._lessons("query", had, typed, typed, ["page"])
        yield from self._lessons("query", had, held, typed, ["query"])

    def _lessons(
        self,
        form: Form,
        had: pl.DataFrame,
        chosen: pl.DataFrame,
        typed: pl.DataFrame | None = None,
        targets: Sequence[str] = ITEMS,
    ) -> Iterator[Lesson]:
        """Yield a lesson for each item type, from what users `had` to what they have `chosen`."""
        chosen = chosen.join(had if typed is None else typed, on="user", how="semi")
        cuts = chosen.group_by("user").agg(TIME.filter("by_time").min()).sort("user")
        if cuts.is_empty():
            return
        users = cuts["user"].to_numpy()
        given = self._given(cuts["user"], had, typed, repeats=form == "repeats")
        if len(self.moments):
            later = self.moments.search_sorted(cuts["time"].fill_null(self.moments[-1]), "right")
            given = replace(given, periods=np.maximum(later.to_numpy().astype(np.intp) - 1, 0))
        for target in (target for target in targets if target in self.entities.spans):
            pairs = chosen.select("user", target).drop_nulls().unique()
            askers = np.searchsorted(users, pairs["user"].to_numpy())
            truth = Rows.of(askers, pairs[target].to_numpy(), 1.0, len(users))
            truth = truth.where(~self.hidden[truth.columns]).without(given.skipped)
            question = Question(form, "user", target)
            lesson = Lesson(given, {question: truth}, question if form == "recommend" else None)
            yield lesson.take(np.flatnonzero(np.diff(truth.starts)))

    def _given(
        self, users: pl.Series, had: pl.DataFrame, typed: pl.DataFrame | None, *, repeats: bool
    ) -> Given:
        """Go from events to what is given by way of ids, just as a question does."""
        ids = self.entities.table["entity_id"]
        named = {item: ids.gather(had[item]) for item in ITEMS}
        rows = had.select(
            "time", "count", day=TIME.dt.date(), user_id=ids.gather(had["user"]), **named
        )
        history = as_history(Log(rows).history(self.half_life), ids.gather(users))
        if typed is not None:
            typed = typed.select("user", "query").unique()
            queries = pl.DataFrame(
                {"user_id": ids.gather(typed["user"]), "entity_id": ids.gather(typed["query"])}
            )
            queries = queries.with_columns(entity_type=pl.lit("query"), weight=1.0)
            history = pl.concat(
                [history, as_history(queries, ids.gather(users)).with_columns(typed=True)]
            )
        shown = self.entities.shown(self.hidden)
        return given_history(with_terms(history), shown, users.to_numpy(), repeats=repeats)


def _visits(
    had: pl.DataFrame, held: pl.DataFrame, random: np.random.Generator
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return what visitors have just seen, and what they then chose.

    That is the start and the rest of a held-out visit, which is a session or else a day. A user
    with no such visit stands in with their history, or with its last few events.
    """
    visit = pl.struct("session", pl.when(pl.col("session").is_null()).then(TIME.dt.date()))
    place, length, seen = (
        pl.int_range(pl.len()).over("user"),
        pl.len().over("user"),
        1 + USER % SEEN,
    )
    visits = held.filter("by_time", visit == visit.first().over("user")).filter(length > 1)
    visits = (
        visits.with_columns(tie=random.random(visits.height))
        .sort("user", "time", "tie")
        .drop("tie")
    )
    is_seen, is_other = (
        place < pl.min_horizontal(seen, length - 1),
        ~USER.is_in(visits["user"].implode()),
    )
    last = had.filter(is_other).filter((USER % 2 == 0) | (length - place <= seen))
    return pl.concat([visits.filter(is_seen), last]), pl.concat(
        [visits.filter(~is_seen), held.filter(is_other)]
    )
