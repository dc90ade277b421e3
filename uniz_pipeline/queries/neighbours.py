"""The neighbours of an entity, and those of a text."""

from collections import Counter
from dataclasses import replace

import numpy as np

from uniz_pipeline.errors import UniZError, suggest
from uniz_pipeline.queries.answers import Asking
from uniz_pipeline.queries.filters import NO_CONDITIONS, Conditions
from uniz_pipeline.queries.ids import Texts, listed
from uniz_pipeline.queries.merging import MAX_ASKED, MERGED, merged, with_share
from uniz_pipeline.queries.space import Row, Space, check_k
from uniz_pipeline.queries.work_names import as_entity
from uniz_pipeline.ranking.question import (
    Filter,
    Question,
    given_entities,
    given_words,
    main_text_type,
)
from uniz_pipeline.ranking.rows import Rows

MEASURES = ("ranker", "topics")


def similar(
    space: Space,
    entity: Texts,
    type: str | None = None,
    k: int = 10,
    by: str = "ranker",
    conditions: Conditions = NO_CONDITIONS,
) -> list[Row]:
    """Return the neighbours of one entity, or of several together.

    Their type is by default that of the first entity, or another if one alone has none of its own.
    """
    if by not in MEASURES:
        raise UniZError(f"Neighbours are not found by `{by}`. {suggest(by, MEASURES)}")
    if not 0 < len(texts := listed(entity)) <= MAX_ASKED:
        raise UniZError(f"Ask about 1 to {MAX_ASKED} entities at a time.")
    if type == "method" and space.is_library:
        raise UniZError("`similar` lists no methods. `related --type method` does.")
    found = [space.find(as_entity(space, text)) for text in texts]
    asked = {_key(each): each for each in found}
    first, *others = asked.values()
    if not others:
        return _neighbours(space, first, type, k, by, conditions)
    check_k(k)
    if by == "ranker" or conditions:
        type = type or first["entity_type"]
    subjects = [asked[key] for key in sorted(asked)]
    lists = [_neighbours(space, each, type, MERGED, by, conditions) for each in subjects]
    rows = merged([each["name"] for each in subjects], lists, _key)
    return [with_share(row) for row in rows if _key(row) not in asked][:k]


def _key(entity: Row) -> tuple[str, str]:
    return entity["entity_type"], entity["entity_id"]


def _neighbours(
    space: Space, found: Row, type: str | None, k: int, by: str, conditions: Conditions
) -> list[Row]:
    space.span(type)
    only = None
    if conditions:  # they are about one type, so no other is tried
        type = type or found["entity_type"]
        only = conditions.on(space, type)
    if by == "topics":
        return _by_topics(space, found["position"], type, k, only)
    graph, own = space.ranker.graph, found["entity_type"]
    source = graph.walked_as(own)
    given = given_entities(graph, source, np.array([found["position"]]), space.ranker.hidden)
    given = replace(given, only=only)
    for target in [type] if type else dict.fromkeys([own, *space.info["spans"]]):
        question = Question("similar", source, graph.walked_as(target))
        if rows := Asking(space, question, given, target, is_entity=True).rows(k):
            return rows
    return []


def _by_topics(
    space: Space, position: int, type: str | None, k: int, only: Filter | None
) -> list[Row]:
    """Rank by the paper's cosine, marked down where an entity has few edges."""
    span, own = space.span(type), space.vectors[position]
    scores = space.vectors[span] @ own
    if only:
        scores[~only.passes[span]] = -np.inf
    best, scores = space.best(scores, span, k, [position])
    topics = (space.vectors[best] * own).argmax(axis=1).tolist()
    pairs = zip(space.describe(best, scores), topics, strict=True)
    return [row | {"why": space.shared_topic(topic)} for row, topic in pairs]


def compare(space: Space, first: str, second: str) -> list[Row]:
    """Return one row, with the similarity and the shared topics of two entities."""
    return space.compare(as_entity(space, first), as_entity(space, second))


def infer(space: Space, text: str, type: str | None = None, k: int = 10) -> list[Row]:
    """Return one row, with a text's topics and its neighbours: by default, other texts."""
    terms = space.terms_of(text)
    if not terms:
        raise UniZError("The model knows none of these words.")
    space.span(type)
    topics, graph = space.fold_in(terms), space.ranker.graph
    counts = Counter(term["position"] for term in terms)
    given = given_words(graph, Rows.of([0] * len(counts), list(counts), list(counts.values()), 1))
    target = type or main_text_type(graph)
    target = next(
        (t for t, walked in graph.aliases.items() if walked == target and not type), target
    )
    question = Question("infer", "text", graph.walked_as(target))
    return [
        {
            "text": text,
            "known_terms": list(dict.fromkeys(term["entity_id"] for term in terms)),
            "top_topic": int(topics.argmax()),
            "topics": topics.tolist(),
            "main_topics": space.listed(topics),
            "neighbours": Asking(space, question, given, target).rows(k),
        }
    ]
