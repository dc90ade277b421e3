"""A log's question for each user or visitor, from what they have had, seen or typed."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from uniz_pipeline.errors import UniZError, suggest
from uniz_pipeline.logs.histories import HISTORY, given_items, with_terms
from uniz_pipeline.project.log_settings import ITEMS
from uniz_pipeline.queries.answers import Asking
from uniz_pipeline.queries.filters import Conditions
from uniz_pipeline.queries.ids import normalised, stored_ids
from uniz_pipeline.queries.lookups import Lookup
from uniz_pipeline.queries.space import Space, ways_to_spell
from uniz_pipeline.ranking.question import Form, Given, Question
from uniz_pipeline.ranking.rows import Rows

# Up to store format 2, a history has no `age`.
_WITH_AGE = "(FROM history UNION ALL BY NAME SELECT NULL::INTEGER AS age WHERE false)"
BY_USER = Lookup(_WITH_AGE, "VARCHAR", ("user_id", "entity_type", "entity_id", "weight", "age"))
# Rows of `HISTORY` without the asker. One frame of them would take as long as the whole question.
History = list[tuple[Any, ...]]


def visitors(
    space: Space,
    users: Sequence[str | None],
    target: str,
    queries: Sequence[str],
    after: Sequence[str],
    repeats: bool,
    conditions: Conditions,
) -> list[Asking]:
    """Return the question for each user, who has also just seen `after` and typed `queries`."""
    if target not in ITEMS:
        raise UniZError(f"A log recommends queries and pages. {suggest(target, ITEMS)}")
    if target not in space.info["spans"]:
        raise UniZError(f"This log has no {target} to recommend.")
    only, seen = conditions.on(space, target), stored_ids(space, "page", after)
    counts = Counter(filter(None, normalised(space, "query", queries)))
    typed = [("query", query, float(times), None, True) for query, times in counts.items()]
    known = _stored_histories(space, users)
    histories = _with_terms([_followed_by(stored, seen) + typed for _, stored in known])
    ids = {row[1] for history in histories for row in history}
    shown, askings = space.positions(ids | {user for user, _ in known if user}), []
    for (user, stored), history in zip(known, histories, strict=True):
        given = replace(_given(history, shown, user, repeats=repeats), only=only)
        form: Form = "repeats" if repeats else "recommend" if stored else "after"
        if conditions.ask_for_seen(given):
            given, form = replace(given, skipped=Rows.total([], 1)), "repeats"
        has_typed = any(name.startswith("typed") for name in given.groups)
        question = Question("query" if has_typed else form, "user", target)
        note = None if given.groups else _why_nothing(bool(stored), bool(queries), bool(after))
        askings.append(Asking(space, question, given, nameable=_nameable(space, given), note=note))
    return askings


def _given(
    history: History, shown: Mapping[tuple[str, str], int], user: str | None, *, repeats: bool
) -> Given:
    rows = [(0, shown[row[:2]], row[0], *row[2:]) for row in history if row[:2] in shown]
    kinds = "int64", "int64", "object", "float64", "float64", "bool"
    columns = [np.array([row[n] for row in rows], kind) for n, kind in enumerate(kinds)]
    own = np.array([shown.get(("user", user or ""), -1)])
    return given_items(*columns, users=own, repeats=repeats)


def _nameable(space: Space, given: Given) -> Given:
    """Leave out the words that only the user's private queries have. No reason may name them."""
    groups, graph = dict(given.groups), space.ranker.graph
    if (words := groups.pop("term", None)) and "query" in groups and words.hop in graph.hops:
        public = graph.links(words.hop).take(groups["query"].rows.columns).columns
        groups["term"] = replace(words, rows=words.rows.where(np.isin(words.rows.columns, public)))
    return replace(given, groups=groups)


def _why_nothing(is_known: bool, has_typed: bool, has_seen: bool) -> str:
    if is_known:
        return "the user's own history is too rare to go on"
    if has_typed:
        return "the model knows none of these words"
    return "the model knows none of these pages" if has_seen else "the user is unknown"


def _stored_histories(
    space: Space, users: Sequence[str | None]
) -> list[tuple[str | None, History]]:
    """Return each user's id, which may have been given as user:ID, and their history."""
    written = [(user, user.removeprefix("user:")) if user else () for user in users]
    ways = [[each for text in both for each in ways_to_spell(text)] for both in written]
    found = defaultdict(list)
    for user, *row in space.look_up(BY_USER, {each for own in ways for each in own}):
        found[user].append((*row, False))
    ids = (next((each for each in own if each in found), None) for own in ways)
    return [(user, found.get(user, [])) for user in ids]


def _followed_by(history: History, pages: Sequence[str | None]) -> History:
    """Add pages, oldest first, as the newest events of a history."""
    if not pages:
        return history
    items = {
        (type, id): (weight, None if age is None else age + len(pages))
        for type, id, weight, age, _ in history
    }
    for n, page in enumerate(pages, 1):
        if page:
            items["page", page] = items.get(("page", page), (0.0,))[0] + 1, len(pages) - n
    return [(*item, *numbers, False) for item, numbers in items.items()]


def _with_terms(histories: list[History]) -> list[History]:
    """Add the terms of each history's queries to it."""
    queries = [(n, *row) for n, own in enumerate(histories) for row in own if row[0] == "query"]
    if queries:
        everything = with_terms(pl.DataFrame(queries, HISTORY, orient="row"))
        for asker, *row in everything.filter(entity_type="term").iter_rows():
            histories[asker].append(tuple(row))
    return histories
