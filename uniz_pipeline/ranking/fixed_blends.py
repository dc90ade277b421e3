"""The weights that are not fitted: for a tiny graph, and for what held-out edges cannot teach."""

from collections.abc import Sequence

from uniz_pipeline.ranking.blend import Blend, Weights
from uniz_pipeline.ranking.graph import RankerGraph
from uniz_pipeline.ranking.question import Given, Question
from uniz_pipeline.ranking.signals import (
    POPULAR_NOW,
    TOPICS,
    Signal,
    Walk,
    coverage_name,
    embedding_names,
    walks_to,
)

LEAST_USABLE = 1 / 3  # of the weight of all walks


def fixed_blend(graph: RankerGraph, question: Question, given: Given) -> Blend:
    """Return the blend of a question that could not be fitted. Shorter walks weigh more."""
    weights = {
        signal: 2 * 4.0 ** -len(walk.hops)
        for walk in walks_to(graph, given, question.target)
        for signal in walk.signals
    }
    weights |= {embedding_names(name)[0]: 0.5 for name in given.groups}
    weights |= {coverage_name(name): 4.0 for name in given.groups}
    if not question.wants_neighbours:
        audience = graph.audience(question.source, question.target)
        weights |= {Signal("popularity", hop.name): 0.2 for hop in audience}
        weights |= {TOPICS: 0.5, POPULAR_NOW: 0.2}
    return Blend({str(signal): weight for signal, weight in weights.items()}, -7.0)


def least_weights(graph: RankerGraph, question: Question, given: Given) -> Weights:
    """Return the weights of what must count even if held-out edges say nothing about it.

    Typed words find a new page that has them. An entity's own edges come first among another
    type: an author's papers are the nearest to that author.
    """
    weights: dict[Signal, float] = {}
    for walk in walks_to(graph, given, question.target):
        is_to_texts = len(walk.hops) == 1 and walk.hops[0].text
        if question.form == "query" and walk.group == "typed term" and is_to_texts:
            weights |= {coverage_name(walk.group): 2.0, walk.signals[1]: 0.2}
        is_own_edge = not walk.hops and question.form == "similar"
        if is_own_edge and graph.hops[walk.group].counted != "none":
            weight = 0.5 if question.source == question.target else 5.0
            weights |= dict.fromkeys(walk.signals, weight)
    return {str(signal): weight for signal, weight in weights.items()}


def suits(blend: Blend, walks: Sequence[Walk], given: Given, person: str | None) -> bool:
    """Return whether one entity has the edges that a fitted blend mostly rests on.

    A new product has only its words, which count for little beside the users of the others.
    `person` is the type of a log's users, on whose choices all of its blends were fitted.
    """
    usable, every = 0.0, 0.0
    for walk in (walk for walk in walks if walk.hops):
        weight = sum(blend.weights.get(str(signal), 0) for signal in walk.signals)
        usable += weight * bool(len(given.groups[walk.group].rows.columns))
        every += weight
    people = [group.rows for group in given.groups.values() if group.type == person]
    return usable >= LEAST_USABLE * every and all(len(rows.columns) for rows in people)
