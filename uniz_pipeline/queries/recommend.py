"""Recommendations from a graph or a log: entities that a user has no edge to yet, and why."""

from collections.abc import Sequence

import numpy as np

from uniz_pipeline.errors import NotFound, UniZError
from uniz_pipeline.queries.space import Row, Space, check_k


def recommend(
    space: Space, user: str | None, type: str, k: int = 10, queries: Sequence[str] = ()
) -> list[Row]:
    """Return the k best entities of a type for a user, for typed `queries`, or for both."""
    check_k(k)
    if "recommender" in space.info:
        # Other questions need neither Polars nor SciPy, which would double a command's time.
        from uniz_pipeline.queries.log_recommendations import recommend_from_log

        typed = [queries] if isinstance(queries, str) else queries
        return recommend_from_log(space, user, type, k, typed)
    if queries or user is None:
        raise UniZError("On a graph, name an entity as TYPE:ID. For a text, use `infer`.")
    return _from_graph(space, user, type, k)


def _from_graph(space: Space, user: str, target: str, k: int) -> list[Row]:
    """Rank by p(entity | user), the sum over topics of p(entity | z) p(z | user)."""
    span, entity = space.span(target), _find(space, user)
    own = space.counts[entity["position"]].astype(np.float64) + 1e-9
    per_count = own / own.sum() / (np.array(space.info["type_totals"][target]) + 1e-9)
    scores = space.counts[span] @ per_count.astype(np.float32)
    had = [row["position"] for row in (entity, *space.edges_of(entity))]
    best, scores = space.best(scores, span, k, had)
    topics = (space.counts[best] * per_count).argmax(axis=1).tolist()
    pairs = zip(space.describe(best, scores), topics, strict=True)
    return [row | {"why": space.shared_topic(topic)} for row, topic in pairs]


def _find(space: Space, text: str) -> Row:
    """Return the entity that is meant, for which a user need not give the type."""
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
