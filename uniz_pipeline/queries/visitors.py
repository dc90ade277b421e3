"""A log's recommendations for one user or visitor, from what they have had, seen or typed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from uniz_pipeline.errors import UniZError, suggest
from uniz_pipeline.logs.histories import HISTORY, given_history, with_terms
from uniz_pipeline.logs.readers import normalise_pages, normalise_queries
from uniz_pipeline.project.log_settings import ITEMS
from uniz_pipeline.queries.answers import Asking
from uniz_pipeline.queries.space import Row, Space
from uniz_pipeline.ranking.question import Form, Given, Question
from uniz_pipeline.spellings import stored_spelling
from uniz_pipeline.topics.segment import KEY

_FOUND = pl.Schema({"entity_type": pl.String, "entity_id": pl.String, "position": pl.Int64})


def recommend_from_log(
    space: Space,
    user: str | None,
    target: str,
    k: int,
    queries: Sequence[str],
    after: Sequence[str],
    repeats: bool,
) -> list[Row]:
    """Return the k best queries or pages for a user, `after` some pages, or for typed `queries`."""
    if target not in ITEMS:
        raise UniZError(f"A log recommends queries and pages. {suggest(target, ITEMS)}")
    if target not in space.info["spans"]:
        raise UniZError(f"This log has no {target} to recommend.")
    user, stored = _stored_history(space, user)
    history = pl.concat([_followed_by(stored, _page_ids(space, after)), _typed(queries)])
    everything = with_terms(history)
    ids = [*everything["entity_id"], *filter(None, [user])]
    shown = pl.from_dicts(space.with_ids(ids, ("user", *ITEMS, "term")), _FOUND)
    own = shown.filter(entity_type="user", entity_id=user or "")["position"].to_list() or [-1]

    given = given_history(everything, shown, np.array(own), repeats=repeats)
    form: Form = "repeats" if repeats else "recommend" if stored.height else "after"
    has_typed = any(name.startswith("typed") for name in given.groups)
    question = Question("query" if has_typed else form, "user", target)
    rows = Asking(space, question, given, nameable=_nameable(space, given)).rows(k)
    if given.groups:
        return rows
    cause = _why_nothing(bool(stored.height), bool(queries), bool(after))
    return [row | {"why": f"{row['why'].removesuffix('.')}; {cause}."} for row in rows]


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


def _stored_history(space: Space, user: str | None) -> tuple[str | None, pl.DataFrame]:
    """Return the user's id, which may have been given as user:ID, and their history."""
    written = [user, user.removeprefix("user:")] if user else []
    for spelling in dict.fromkeys([*written, *map(stored_spelling, written)]):
        if rows := space.ask("FROM history WHERE user_id = $user", user=spelling):
            return spelling, pl.from_dicts(
                [row | {"asker": 0, "typed": False} for row in rows], HISTORY
            )
    return None, HISTORY.to_frame()


def _page_ids(space: Space, pages: Sequence[str]) -> list[str]:
    """Return the pages' ids, which may have been given as page:ID."""
    marked = [page for page in pages if page.startswith("page:")]
    own = {row["entity_id"] for row in space.with_ids(marked, ["page"])} if marked else set()
    return [page if page in own else page.removeprefix("page:") for page in pages]


def _followed_by(history: pl.DataFrame, pages: Sequence[str]) -> pl.DataFrame:
    """Add pages, oldest first, as the newest events of a history."""
    if not pages:
        return history
    seen = normalise_pages(pl.Series(list(pages), dtype=pl.String))
    rows = [(0, "page", page, 1.0, age, False) for age, page in enumerate(seen.reverse()) if page]
    both = [
        history.with_columns(pl.col("age") + len(pages)),
        pl.DataFrame(rows, HISTORY, orient="row"),
    ]
    return (
        pl.concat(both)
        .group_by("asker", *KEY, "typed", maintain_order=True)
        .agg(pl.sum("weight"), pl.min("age"))
        .select(HISTORY.names())
    )


def _typed(queries: Sequence[str]) -> pl.DataFrame:
    if not queries:
        return HISTORY.to_frame()
    typed = normalise_queries(pl.Series(list(queries), dtype=pl.String)).drop_nulls()
    rows = [(0, "query", query, times, None, True) for query, times in Counter(typed).items()]
    return pl.DataFrame(rows, HISTORY, orient="row")
