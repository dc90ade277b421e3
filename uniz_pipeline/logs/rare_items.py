"""Keeping what a few people did out of the entities that only the catalogue makes public."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from uniz_pipeline.project.log_settings import LOG_EDGES
from uniz_pipeline.topics.segment import (
    EDGES,
    Counts,
    FinalCounts,
    Segment,
    TopicCounts,
    positions,
    proportions,
)

PERSONAL = ("user_page", "query_page")


def without_rare_pages(
    edges: Mapping[str, pl.DataFrame], min_users: int
) -> dict[str, pl.DataFrame]:
    """Return each segment's edges, without the users and queries of a page that has too few."""
    users = edges.get("user_page", EDGES.to_frame()).group_by("writer").len()
    common = users.filter(pl.col("len") >= min_users)
    return {
        name: own.join(common, on="writer", how="semi") if name in PERSONAL else own
        for name, own in edges.items()
    }


def sheltered(
    final: FinalCounts, segments: Sequence[Segment], shown: pl.DataFrame, min_users: int
) -> tuple[FinalCounts, list[Segment]]:
    """Return the counts and the segments from which a log's topic space may be built."""
    edges = without_rare_pages({each.name: each.edges for each in segments}, min_users)
    public = [replace(each, edges=edges[each.name], recency=None) for each in segments]
    unproven = shown.filter(~pl.col("proven"))
    return _by_catalogue(final, segments, unproven) if unproven.height else final, public


def _by_catalogue(
    final: FinalCounts, segments: Sequence[Segment], unproven: pl.DataFrame
) -> FinalCounts:
    """Replace topics that would tell of someone's history with those of catalogue neighbours."""
    catalogue = [each for each in segments if each.name not in LOG_EDGES and each.edges.height]
    tainted = _tainted([each for each in segments if each.name in LOG_EDGES], catalogue, unproven)

    def cleared(counts: TopicCounts) -> TopicCounts:
        return {
            t: Counts(
                own.ids, own.values * ~own.ids.is_in(tainted[t].implode()).to_numpy()[:, None]
            )
            if t in tainted
            else own
            for t, own in counts.items()
        }

    counts = cleared(final.counts)
    sources = {name: cleared(parts) for name, parts in final.sources.items()}
    for own, other in (("reader", "writer"), ("writer", "reader")):  # pages first
        for segment in catalogue:
            types = {"reader": segment.reader_type, "writer": segment.writer_type}
            ours, theirs = counts[types[own]], counts[types[other]]
            edges = segment.edges.filter(pl.col(own).is_in(tainted[types[own]].implode()))
            given = theirs.on(edges[other])
            added = np.zeros_like(ours.values)
            shares = proportions(given) * given.any(axis=1, keepdims=True)
            np.add.at(added, positions(edges[own], ours.ids), shares)
            counts[types[own]] = Counts(ours.ids, ours.values + added)
            parts = sources.setdefault(segment.name, {})
            before = parts[types[own]].on(ours.ids) if types[own] in parts else 0
            parts[types[own]] = Counts(ours.ids, added + before)
    kept = {
        name: {t: c.without_zeros() for t, c in parts.items()} for name, parts in sources.items()
    }
    return FinalCounts(counts, kept)


def _tainted(
    of_log: Sequence[Segment], catalogue: Sequence[Segment], unproven: pl.DataFrame
) -> dict[str, pl.Series]:
    """Return by type the `unproven` that the log has, and those that only such pages list."""

    def in_log(entity_type: str) -> pl.Expr:
        ends = (each.edges["writer"].unique() for each in of_log if each.writer_type == entity_type)
        return pl.col("entity_id").is_in(pl.concat([pl.Series(dtype=pl.String), *ends]).implode())

    tainted = {"page": unproven.filter(in_log("page"), entity_type="page")["entity_id"]}
    for each in catalogue:
        sound = each.edges.filter(~pl.col("reader").is_in(tainted["page"].implode()))["writer"]
        is_tainted = in_log(each.writer_type) | ~pl.col("entity_id").is_in(sound.implode())
        own = unproven.filter(is_tainted, entity_type=each.writer_type)
        tainted[each.writer_type] = own["entity_id"]
    return tainted
