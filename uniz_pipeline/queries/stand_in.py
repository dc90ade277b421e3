"""A ranker made from a section's published tables, for a version that has no stored one.

That is so after an erasure, and in a store of format 1 or 2, until the next run.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from uniz_pipeline.libraries.library_ranker import ALIASES, library_relations
from uniz_pipeline.logs.log_relations import without_rare_pages
from uniz_pipeline.ranking.fit import Training
from uniz_pipeline.ranking.graph import Counted
from uniz_pipeline.ranking.ranker import Ranker
from uniz_pipeline.ranking.relations import Entities
from uniz_pipeline.topics.segment import Segment

if TYPE_CHECKING:
    from uniz_pipeline.queries.space import Space

UNPROVEN: dict[str, Counted] = {"query_page": "people", "clicks": "clicks"}


def stand_in_ranker(space: "Space") -> Ranker:
    """Return a ranker with fixed weights, and with no embedding and no order."""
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
            for each in without_rare_pages(relations, space.hidden, int(space.floor.people))
        ]
    return Training(relations, space.hidden, info["spans"], space.counts, aliases).unfitted()
