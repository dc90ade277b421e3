"""A log's recommendations for one user, from what they have done, each with its reason."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from uniz_pipeline.errors import UniZError, suggest
from uniz_pipeline.logs.readers import normalise_queries
from uniz_pipeline.queries.paging import paged
from uniz_pipeline.queries.space import Row, Space
from uniz_pipeline.ranking.profiles import HISTORY, Sparse, profiles, with_terms
from uniz_pipeline.ranking.recommender import LINKS, SOURCES, TARGETS, Recommender
from uniz_pipeline.ranking.top_items import Reason, reasons, top

_FOUND = pl.Schema({"entity_type": pl.String, "entity_id": pl.String, "position": pl.Int64})
WHY = {
    ("users", "query"): 'Users who searched for "{name}" also {did} this.',
    ("users", "page"): "Users who visited {name} also {did} this.",
    ("users", "term"): 'Users who searched with the word "{name}" also {did} this.',
    ("direct", "query"): 'A search for "{name}" often leads here.',
    ("direct", "page"): "This search often leads to {name}.",
    ("direct", "term"): 'It matches the word "{name}".',
}
ALIKE = {
    "query": 'It leads to the same pages as "{name}".',
    "page": "The same searches lead here and to {name}.",
}
DID = {"query": "searched for", "page": "visited"}


def recommend_from_log(
    space: Space, user: str | None, target: str, k: int, queries: Sequence[str]
) -> list[Row]:
    """Return the k best queries or pages for a user, for someone who typed `queries`, or both."""
    if target not in TARGETS:
        raise UniZError(f"A log recommends queries and pages. {suggest(target, TARGETS)}")
    model = space.once(_recommender)
    if target not in model.targets:
        raise UniZError(f"This log has no {target} to recommend.")
    known, is_known = _profile(space, user, queries)
    factors = model.user_factors(known)

    def best(n: int) -> list[tuple[int, float]]:
        return top(model, factors, target, n).select("position", "score").rows()

    ranked = paged(best, lambda pair: pair[0], space.once(_stored_ranks), k)
    items = np.array([position for position, _ in ranked], np.intp)
    rows = space.describe(items, np.array([score for _, score in ranked], np.float32))

    popular = "It is popular."
    if not factors.starts.nnz:
        popular = "It is popular; the user's own history is too rare to go on."
        if not is_known:
            unknown = "the model knows none of these words" if queries else "the user is unknown"
            popular = f"It is popular; {unknown}."
    why = reasons(model, factors, target, items)
    starts = [reason.source for reason in why if reason.part in LINKS]
    own = dict(zip(starts, space.at(np.array(starts, np.intp)), strict=True))
    if is_known:  # a word may come from a query of the user's that is below the privacy floor
        own = {at: row for at, row in own.items() if row["entity_type"] != "term"}
    return [
        row | {"why": _why(reason, target, own, space) or popular}
        for row, reason in zip(rows, why, strict=True)
    ]


def _recommender(space: Space) -> Recommender:
    return Recommender.load(space.arrays, space.info["recommender"], space.info["spans"])


def _stored_ranks(space: Space) -> int:
    """Return the length of the stored lists, so that an answer can start as they do."""
    return int(space.ask("SELECT max(rank) AS k FROM recommendations")[0]["k"] or 1)


def _why(reason: Reason, target: str, own: dict[int, Row], space: Space) -> str | None:
    """Return the sentence that gives a reason, or None if the reason is only popularity."""
    if reason.part == "popularity":
        return None
    if reason.part == "topics":
        return space.shared_topic(reason.source)
    if (source := own.get(reason.source)) is None:
        return "It goes with words that the user has searched for."
    if (reason.part, source["entity_type"]) == ("direct", target):
        return ALIKE[target].format(name=source["name"])
    return WHY[reason.part, source["entity_type"]].format(name=source["name"], did=DID[target])


def _profile(space: Space, user: str | None, queries: Sequence[str]) -> tuple[Sparse, bool]:
    """Return the user's history with the queries added, and whether the log has the user."""
    asked = "SELECT entity_type, entity_id, weight FROM history WHERE user_id = $user"
    rows = space.ask(asked, user=user) if user else []
    if user and not rows and user.startswith("user:"):
        rows = space.ask(asked, user=user.removeprefix("user:"))
    weights = Counter({(row["entity_type"], row["entity_id"]): row["weight"] for row in rows})
    if queries:
        typed = normalise_queries(pl.Series(list(queries), dtype=pl.String)).drop_nulls()
        weights.update(("query", query) for query in typed)
    history = pl.DataFrame([("", *key, n) for key, n in weights.items()], HISTORY, orient="row")
    history = with_terms(history)
    entities = pl.from_dicts(space.with_ids(history["entity_id"].to_list(), SOURCES), _FOUND)
    return profiles(history, pl.Series([""]), entities, len(space.hidden)), bool(rows)
