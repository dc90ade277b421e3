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
    is_rare = graph.degrees(graph.leaving("page", "user"), np.arange(len(private))) < min_users
    for hop in graph.hops.values():
        links = graph.links(hop.name)
        ends = (
            (hop.start, links.row_of),
            (hop.end, links.columns[links.starts[0] : links.starts[-1]]),
        )
        is_personal = hop.edge_type in FROM_EVENTS or hop.counted == "none"
        kept.append(may_be_walked(ends, private, is_rare, is_personal=is_personal))
    graph = graph.where(np.concatenate([np.empty(0, bool), *kept]))

    # The embedding and the nearest of a page that is now too rare were made from its few users.
    embedding, nearest, pages = ranker.embedding, ranker.nearest, ranker.spans.get("page", (0, 0))
    is_barred = np.zeros(graph.size, bool)
    is_barred[slice(*pages)] = (is_rare & ~private)[slice(*pages)]
    if embedding is not None and nearest and is_barred.any():
        embedding = embedding * ~is_barred[:, None]
        nearest = nearest.where(~is_barred[nearest.row_of] & ~is_barred[nearest.columns])
    return replace(ranker, graph=graph, embedding=embedding, nearest=nearest)
