"""What a user does not have yet and may want, with the reason."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from uniz_pipeline.errors import NotFound, UniZError, suggest
from uniz_pipeline.queries.space import Row, Space, top_k

if TYPE_CHECKING:
    import polars as pl

    from uniz_pipeline.recommend.ranking import Reason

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


def recommend(
    space: Space, user: str | None, type: str, k: int = 10, queries: Sequence[str] = ()
) -> list[Row]:
    """The k best entities of a type for a user, for someone who typed `queries`, or for both."""
    if k < 1:
        raise UniZError(f"k must be at least 1, not {k}.")
    if "recommender" in space.info:
        return _from_log(space, user, type, k, [queries] if isinstance(queries, str) else queries)
    if queries or user is None:
        raise UniZError("On a graph, name an entity as TYPE:ID. For a text, use `infer`.")
    return _from_graph(space, user, type, k)


def _from_log(
    space: Space, user: str | None, target: str, k: int, queries: Sequence[str]
) -> list[Row]:
    import polars as pl  # other questions start sooner without Polars and SciPy

    from uniz_pipeline.recommend.model import TARGETS, Recommender
    from uniz_pipeline.recommend.profiles import KEY, profiles, with_terms
    from uniz_pipeline.recommend.ranking import reasons, top

    if target not in TARGETS:
        raise UniZError(f"A log recommends queries and pages. {suggest(target, TARGETS)}")
    model = Recommender.load(space.arrays, space.info["recommender"], space.info["spans"])
    if target not in model.targets:
        raise UniZError(f"This log has no {target} to recommend.")
    history, is_known = _history(space, user, queries)
    history = with_terms(history)
    found = space.ask(
        "SELECT entity_type, entity_id, position, name FROM entity_topics "
        "WHERE entity_id IN (SELECT unnest($ids::VARCHAR[]))",
        ids=history["entity_id"].to_list(),
    )
    schema = pl.Schema(dict.fromkeys(KEY, pl.String) | {"position": pl.Int64})
    entities = pl.DataFrame([[row[c] for c in schema] for row in found], schema, orient="row")
    tastes = model.tastes(profiles(history, pl.Series([""]), entities, len(model.hidden)))
    ranked = top(model, tastes, target, k)
    items = ranked["position"].to_numpy().astype(np.intp)
    rows = space.describe(items, ranked["score"].to_numpy())

    popular = "It is popular."
    if not tastes.starts.nnz:
        popular = "It is popular; the user's own history is too rare to go on."
        if not is_known:
            unknown = "the model knows none of these words" if queries else "the user is unknown"
            popular = f"It is popular; {unknown}."
    own, labels = {row["position"]: row for row in found}, space.labels
    return [
        row | {"why": _why(reason, target, own, labels) or popular}
        for row, reason in zip(rows, reasons(model, tastes, target, items), strict=True)
    ]


def _history(space: Space, user: str | None, queries: Sequence[str]) -> "tuple[pl.DataFrame, bool]":
    """The user's history with the queries added, and whether the log has the user."""
    import polars as pl

    from uniz_pipeline.recommend.profiles import HISTORY, KEY

    rows: list[Row] = []
    if user is not None:
        asked = "SELECT entity_type, entity_id, weight FROM history WHERE user_id = $user"
        rows = space.ask(asked, user=user) or space.ask(asked, user=user.removeprefix("user:"))
    is_known = bool(rows)
    if queries:
        from uniz_pipeline.readers.logs.queries import normalise_queries

        typed = normalise_queries(pl.Series(list(queries), dtype=pl.String)).drop_nulls()
        rows += [{"entity_type": "query", "entity_id": query, "weight": 1.0} for query in typed]
    history = pl.DataFrame([row | {"user_id": ""} for row in rows], HISTORY)
    return history.group_by("user_id", *KEY).agg(pl.col("weight").sum()), is_known


def _why(reason: "Reason", target: str, own: dict[int, Row], labels: dict[int, str]) -> str | None:
    if reason.part == "popularity":
        return None
    if reason.part == "topics":
        return _shared_topic(reason.source, labels)
    source = own[reason.source]
    if (reason.part, source["entity_type"]) == ("direct", target):
        return ALIKE[target].format(name=source["name"])
    return WHY[reason.part, source["entity_type"]].format(name=source["name"], did=DID[target])


def _shared_topic(topic: int, labels: dict[int, str]) -> str:
    return f"It shares topic {topic}" + (f" ({labels[topic]})." if labels.get(topic) else ".")


def _from_graph(space: Space, user: str, target: str, k: int) -> list[Row]:
    """By p(entity | user), the sum over topics of p(entity | z) p(z | user)."""
    span, entity = space.span(target), _find(space, user)
    own = space.counts[entity["position"]].astype(np.float64) + 1e-9
    per_count = own / own.sum() / (np.array(space.info["type_totals"][target]) + 1e-9)
    scores = space.counts[span] @ per_count.astype(np.float32)
    had = [entity["position"], *(edge["position"] for edge in space.edges_of(entity))]
    scores[[p - span.start for p in had if span.start <= p < span.stop]] = -np.inf
    best, labels = top_k(scores, k), space.labels
    topics = (space.counts[best + span.start] * per_count).argmax(axis=1).tolist()
    rows = space.describe(best + span.start, scores[best])
    return [row | {"why": _shared_topic(z, labels)} for row, z in zip(rows, topics, strict=True)]


def _find(space: Space, text: str) -> Row:
    types = space.info["spans"]
    if ":" in text and text.partition(":")[0] in types:
        return space.find(text)
    if "user" in types:
        return space.find(f"user:{text}")
    found = space.ask(
        "SELECT DISTINCT entity_type FROM entity_topics "
        "WHERE lower($text) IN (lower(entity_id), lower(name)) ORDER BY entity_type",
        text=text,
    )
    if not found:
        raise NotFound(f"No entity has the id or name {text}. Types are: {', '.join(types)}.")
    choices = [f"{row['entity_type']}:{text}" for row in found]
    if len(choices) > 1:
        raise UniZError(f"{text} could be {' or '.join(choices)}. Choose one.")
    return space.find(choices[0])
