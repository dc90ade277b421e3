"""The explanation of an entity's topics, by the segments and the edges that gave them to it."""

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.queries.space import Row, Space, top_k
from uniz_pipeline.queries.work_names import as_entity


def explain(space: Space, entity: str, k: int = 10) -> list[Row]:
    """Return one row, with the entity's topics, each source's part in them, and k of its edges."""
    found = space.find(as_entity(space, entity))
    own = {"type": found["entity_type"], "id": found["entity_id"]}
    sources = space.ask(
        "SELECT source, weight / sum(weight) OVER () AS share, topics FROM topic_sources "
        "WHERE entity_type = $type AND entity_id = $id ORDER BY weight DESC, source",
        **own,
    )
    edges = space.edges_of(found)
    counts = space.counts[found["position"]].astype(np.float64)
    topics = counts / max(counts.sum(), 1e-30)

    for source in sources:
        of_source = [edge for edge in edges if edge["edge_type"] == source["source"]]
        for edge in of_source:  # a source's share, spread over its edges
            edge["share"] = source["share"] * np.log1p(edge["weight"]) / len(of_source)
        source["share"], source["edges"] = round(source["share"], 6), len(of_source)
        source["main_topics"] = space.listed(np.array(source.pop("topics")))
    answer = {key: found[key] for key in ("entity_type", "entity_id", "name")}
    strongest = _strongest(space, [edge for edge in edges if "share" in edge], topics, k)
    return [answer | {"main_topics": space.listed(topics), "sources": sources, "edges": strongest}]


def _strongest(space: Space, edges: list[Row], topics: NDArray[np.float64], k: int) -> list[Row]:
    """Return the k edges that best support the topics, each with the topic its ends share most."""
    if not edges:
        return []
    theirs = space.counts[[edge["position"] for edge in edges]]
    common = theirs / np.maximum(theirs.sum(axis=1, keepdims=True), 1e-30) * topics
    support = common.sum(axis=1) * [edge["share"] for edge in edges]
    support /= max(support.sum(), 1e-30)
    keys = ("edge_type", "entity_type", "entity_id", "name", "weight")
    return [
        {key: edges[n][key] for key in keys}
        | {"topic": int(common[n].argmax()), "support": round(float(support[n]), 6)}
        for n in top_k(support, k)
    ]
