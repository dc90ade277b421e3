"""Recommendations from a graph or a log: entities that a user has no edge to yet, and why."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from uniz_pipeline.errors import NotFound, UniZError
from uniz_pipeline.queries.answers import Asking, answer_all
from uniz_pipeline.queries.filters import NO_CONDITIONS, Conditions
from uniz_pipeline.queries.ids import Texts, listed
from uniz_pipeline.queries.space import Row, Space, check_k
from uniz_pipeline.ranking.question import Filter, Question, given_entities


def recommend(
    space: Space,
    user: str | None,
    type: str | None,
    k: int = 10,
    queries: Texts = (),
    after: Texts = (),
    repeats: bool = False,
    conditions: Conditions = NO_CONDITIONS,
) -> list[Row]:
    """Return the k best entities of a type for a user, `after` some pages, or for typed `queries`.

    With `repeats`, what the user already has is ranked too.
    """
    users = [None if user is None else str(user)]
    return _lists(space, users, type, k, listed(queries), listed(after), repeats, conditions)[0]


def recommend_to_each(
    space: Space,
    users: Texts,
    type: str | None,
    k: int = 10,
    queries: Texts = (),
    after: Texts = (),
    repeats: bool = False,
    conditions: Conditions = NO_CONDITIONS,
) -> list[Row]:
    """Return each user's `recommend` in turn, in rows that also have `user` and `rank`."""
    users = list(dict.fromkeys(listed(users)))
    lists = _lists(space, users, type, k, listed(queries), listed(after), repeats, conditions)
    return [
        {"user": user, "rank": rank} | row
        for user, rows in zip(users, lists, strict=True)
        for rank, row in enumerate(rows, 1)
    ]


def _lists(
    space: Space,
    users: Sequence[str | None],
    type: str | None,
    k: int,
    queries: Sequence[str],
    after: Sequence[str],
    repeats: bool,
    conditions: Conditions,
) -> list[list[Row]]:
    check_k(k)
    if space.floor.person:  # a log
        # Other questions need no Polars, which would add half to a command's time.
        from uniz_pipeline.queries.visitors import visitors

        type = type or ("page" if "page" in space.info["spans"] else "query")
        return answer_all(visitors(space, users, type, queries, after, repeats, conditions), k)
    if queries or after or None in users:
        raise UniZError(
            "On a graph, name an entity as TYPE:ID. For a text use `infer`, and for what goes "
            "with one item, `similar`."
        )
    if type is None:
        raise UniZError(f"Say which `type` to recommend: {', '.join(space.info['spans'])}.")
    space.span(type)
    only, askings = conditions.on(space, type), []
    for entity in (_find(space, str(user)) for user in users):
        asking = _asking(space, entity, type, only, repeats=repeats)
        if conditions.ask_for_seen(asking.given):
            asking = _asking(space, entity, type, only, repeats=True)
        askings.append(asking)
    return answer_all(askings, k)


def _asking(space: Space, entity: Row, type: str, only: Filter | None, *, repeats: bool) -> Asking:
    graph = space.ranker.graph
    question = Question("recommend", graph.walked_as(entity["entity_type"]), graph.walked_as(type))
    own, new_to = np.array([entity["position"]]), None if repeats else question.target
    given = given_entities(graph, question.source, own, space.ranker.hidden, new_to)
    return Asking(space, question, replace(given, only=only), type, is_entity=True)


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
