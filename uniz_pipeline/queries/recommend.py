"""Recommendations from a graph or a log: entities that a user has no edge to yet, and why."""

from collections.abc import Sequence

import numpy as np

from uniz_pipeline.errors import NotFound, UniZError
from uniz_pipeline.queries.answers import Asking
from uniz_pipeline.queries.space import Row, Space, check_k
from uniz_pipeline.ranking.question import Question, given_entities


def recommend(
    space: Space,
    user: str | None,
    type: str | None,
    k: int = 10,
    queries: Sequence[str] = (),
    after: Sequence[str] = (),
    repeats: bool = False,
) -> list[Row]:
    """Return the k best entities of a type for a user, `after` some pages, or for typed `queries`.

    With `repeats`, what the user already has is ranked too.
    """
    check_k(k)
    queries, after = ([each] if isinstance(each, str) else each for each in (queries, after))
    if space.floor.person:  # a log
        # Other questions need no Polars, which would add half to a command's time.
        from uniz_pipeline.queries.visitors import recommend_from_log

        type = type or ("page" if "page" in space.info["spans"] else "query")
        return recommend_from_log(space, user, type, k, queries, after, repeats)
    if queries or after or user is None:
        raise UniZError(
            "On a graph, name an entity as TYPE:ID. For a text use `infer`, and for what goes "
            "with one item, `similar`."
        )
    if type is None:
        raise UniZError(f"Say which `type` to recommend: {', '.join(space.info['spans'])}.")
    space.span(type)
    entity, graph = _find(space, user), space.ranker.graph
    question = Question("recommend", graph.walked_as(entity["entity_type"]), graph.walked_as(type))
    own, new_to = np.array([entity["position"]]), None if repeats else question.target
    given = given_entities(graph, question.source, own, space.ranker.hidden, new_to)
    return Asking(space, question, given, type, is_entity=True).rows(k)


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
