"""The rankers that answer until the next run, where the stored one is missing or shows too much."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from uniz_pipeline.libraries.library_ranker import ALIASES, library_relations
from uniz_pipeline.logs.log_relations import FROM_EVENTS, may_be_walked, without_private
from uniz_pipeline.ranking.fit import Training
from uniz_pipeline.ranking.graph import Counted
from uniz_pipeline.ranking.ranker import Ranker
from uniz_pipeline.ranking.relations import Entities
from uniz_pipeline.ranking.rows import Mask
from uniz_pipeline.topics.segment import Segment

if TYPE_CHECKING:
    from uniz_pipeline.queries.space import Space

UNPROVEN: dict[str, Counted] = {"query_page": "people", "clicks": "clicks"}


def stand_in_ranker(space: "Space") -> Ranker:
    """Return a ranker of the published tables, with fixed weights and nothing but walks.

    A version has no stored one after an erasure, and in a store of format 1 or 2.
    """
    info = space.info
    ids = space.frame(
        "SELECT entity_type, entity_id, position FROM entity_topics ORDER BY position"
    )
    entities, edges = Entities(ids, info["spans"]), space.frame("FROM edges")
    segments = [
        Segment(name, reader, writer, edges.filter(edge_type=name), writer in info["text_types"])
        for name, (reader, writer) in info["segments"].items()
    ]
    relations, aliases = list(map(entities.relation, segments)), {}
    if "stop_words" in info:  # a library
        relations = library_relations(entities, segments, lambda name: space.frame(f"FROM {name}"))
        aliases = ALIASES
    if space.floor.person:  # the tables do not say how many people each pair of items has
        relations = [
            replace(each, counts=0 * each.counts, counted=UNPROVEN[each.name])
            if each.name in UNPROVEN
            else each
            for each in without_private(relations, space.hidden, int(space.floor.people))
        ]
    return Training(relations, space.hidden, info["spans"], space.counts, aliases).unfitted()


def restricted(ranker: Ranker, private: Mask, min_users: float) -> Ranker:
    """Return a log's ranker without the edges that a stricter privacy setting bars."""
    graph, kept = ranker.graph, []
    users = graph.degrees(graph.leaving("page", "user"), np.arange(len(private)))
    is_rare = users < min_users
    for hop in graph.hops.values():
        links = graph.links(hop.name)
        ends = (
            (hop.start, links.row_of),
            (hop.end, links.columns[links.starts[0] : links.starts[-1]]),
        )
        is_personal = hop.edge_type in FROM_EVENTS or hop.counted == "none"
        kept.append(may_be_walked(ends, private, is_rare, is_personal=is_personal))
    graph = graph.where(np.concatenate([np.empty(0, bool), *kept]))

    # All that is derived for a page that has just become too rare tells of its few users.
    fallen = np.flatnonzero(is_rare & (users > 0) & ~private)
    embedding, nearest = ranker.embedding, ranker.nearest
    if not len(fallen) or embedding is None or nearest is None:
        return replace(ranker, graph=graph)
    stays = ~np.isin(np.arange(graph.size), fallen)
    return replace(
        ranker,
        graph=graph,
        topics=None,  # those of its words and attributes tell as much
        timely={signal: values * stays[: len(private)] for signal, values in ranker.timely.items()},
        embedding=embedding * stays[:, None],
        nearest=nearest.where(stays[nearest.row_of] & stays[nearest.columns]),
    )
