"""The topics of a section merged into a few broad areas, as its `topic_tree` says."""

from uniz_pipeline.errors import UniZError
from uniz_pipeline.queries.space import Row, Space, check_k
from uniz_pipeline.topics.top_entities import TOP, ranked
from uniz_pipeline.topics.tree import level, members


def top_entities(space: Space, k: int, areas: int | None) -> list[Row]:
    """Return the rows of `topics` up to rank k; or the same for the topics merged into `areas`."""
    if areas is None or areas >= space.info["topics"]:
        return space.topics(k)
    if areas < 1:
        raise UniZError(f"level must be at least 1, not {areas}.")
    if not space.info.get("has_tree"):
        raise UniZError("An older UniZ built these topics, with no tree. `uniz run` adds it.")
    check_k(k)
    tree = space.ask("SELECT parent, label FROM topic_tree ORDER BY topic")
    parents = [node["parent"] for node in tree]
    nodes, rows = level(parents, areas), []
    merged = members(parents)[:, nodes]
    for entity_type in space.info["spans"]:
        span = space.span(entity_type)
        top = ranked(space.counts[span], space.hidden[span], min(k, TOP), merged)
        columns = (each.tolist() for each in (top.topic, top.rank, top.score, top.share))
        for entity, column, rank, score, share in zip(
            space.at(top.position + span.start), *columns, strict=True
        ):
            area = {"topic": nodes[column], "label": tree[nodes[column]]["label"]}
            rows.append(
                area
                | {"entity_type": entity_type, "rank": rank}
                | entity
                | {"score": score, "share": share}
            )
    return sorted(rows, key=lambda row: (row["topic"], row["entity_type"], row["rank"]))
