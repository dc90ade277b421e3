"""What a user does not have yet and may want, with the reason."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from uniz_pipeline.errors import NotFound, UniZError, suggest
from uniz_pipeline.queries.paging import paged
from uniz_pipeline.queries.space import Row, Space

if TYPE_CHECKING:
    from uniz_pipeline.ranking.top_items import Reason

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
    # Other questions start sooner without Polars and SciPy.
    from uniz_pipeline.queries.histories import profile
    from uniz_pipeline.ranking.recommender import LINKS, TARGETS, Recommender
    from uniz_pipeline.ranking.top_items import reasons, top_of_one

    if target not in TARGETS:
        raise UniZError(f"A log recommends queries and pages. {suggest(target, TARGETS)}")
    model = space.memory.always(
        "recommender",
        lambda: Recommender.load(space.arrays, space.info["recommender"], space.info["spans"]),
    )
    if target not in model.targets:
        raise UniZError(f"This log has no {target} to recommend.")
    known, is_known = profile(space, user, queries)
    tastes = model.tastes(known)
    stored = space.memory.always("stored ranks", lambda: _stored_ranks(space))
    ranked = paged(lambda n: top_of_one(model, tastes, target, n), lambda pair: pair[0], stored, k)
    items = np.array([position for position, _ in ranked], np.intp)
    rows = space.describe(items, np.array([score for _, score in ranked], np.float32))

    popular = "It is popular."
    if not tastes.starts.nnz:
        popular = "It is popular; the user's own history is too rare to go on."
        if not is_known:
            unknown = "the model knows none of these words" if queries else "the user is unknown"
            popular = f"It is popular; {unknown}."
    why = reasons(model, tastes, target, items)
    starts = [reason.source for reason in why if reason.part in LINKS]
    own = dict(zip(starts, space.at(np.array(starts, np.intp)), strict=True))
    if is_known:  # a word may come from a query of the user's that is below the privacy floor
        own = {at: row for at, row in own.items() if row["entity_type"] != "term"}
    return [
        row | {"why": _why(reason, target, own, space.labels) or popular}
        for row, reason in zip(rows, why, strict=True)
    ]


def _stored_ranks(space: Space) -> int:
    """How many recommendations the table has for a user; an answer starts with the same ones."""
    return int(space.ask("SELECT max(rank) AS k FROM recommendations")[0]["k"] or 1)


def _why(reason: "Reason", target: str, own: dict[int, Row], labels: dict[int, str]) -> str | None:
    if reason.part == "popularity":
        return None
    if reason.part == "topics":
        return _shared_topic(reason.source, labels)
    if (source := own.get(reason.source)) is None:
        return "It goes with words that the user has searched for."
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
    best, scores = space.best(
        scores, span, k, np.append(space.linked_to(entity), entity["position"])
    )
    topics = (space.counts[best] * per_count).argmax(axis=1).tolist()
    pairs = zip(space.describe(best, scores), topics, strict=True)
    return [row | {"why": _shared_topic(topic, space.labels)} for row, topic in pairs]


def _find(space: Space, text: str) -> Row:
    types = space.info["spans"]
    if ":" in text and text.partition(":")[0] in types:
        return space.find(text)
    if "user" in types:
        return space.find(f"user:{text}")
    found = space.types_called(text)
    if not found:
        raise NotFound(f"No entity has the id or name {text}. Types are: {', '.join(types)}.")
    choices = [f"{entity_type}:{text}" for entity_type in found]
    if len(choices) > 1:
        raise UniZError(f"{text} could be {' or '.join(choices)}. Choose one.")
    return space.find(choices[0])
