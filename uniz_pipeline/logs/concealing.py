"""Applying a stricter privacy policy to a log's published tables, without building them again."""

import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import polars as pl
from numpy.typing import NDArray

from uniz_pipeline import sql
from uniz_pipeline.logs.neighbour_grounds import still_shown
from uniz_pipeline.logs.privacy import HASHED, LISTED, Policy, click_evidence
from uniz_pipeline.logs.rare_items import without_rare_pages
from uniz_pipeline.logs.readers import normalise_pages, normalise_queries
from uniz_pipeline.store.versions import scan
from uniz_pipeline.topics.describe import Wording, describe
from uniz_pipeline.topics.segment import EDGES, KEY
from uniz_pipeline.topics.topic_space import named_tables, shown_degrees


def concealed(
    con: duckdb.DuckDBPyConnection,
    files: Mapping[str, Path],
    info: Mapping[str, Any],
    arrays: Mapping[str, NDArray[Any]],
    policy: Policy,
) -> tuple[dict[str, str], NDArray[np.bool_]]:
    """Return a query on `con` for each table that changes, and which entities are now hidden."""

    def read(table: str, *columns: str) -> pl.DataFrame:
        return scan(files[table]).select(columns or pl.all()).collect()

    def kept(frame: pl.DataFrame) -> str:
        """Copy a frame into a table and return its name. Other cursors cannot see a frame."""
        name = f"memory.main.concealed_{uuid.uuid4().hex}"
        con.from_arrow(frame.to_arrow()).query("frame", f"CREATE TABLE {name} AS FROM frame")
        return name

    edges = {name: read(f"edges_{name}", *EDGES) for name in info["segments"]}
    entities = read("entity_topics", *KEY, "name", "position")
    clicked = read("clicked") if "clicked" in files else _clicked(edges)
    query_term = edges.get("query_term", EDGES.to_frame())
    unsafe = _personal(entities if info["privacy"] is None else entities.clear())
    query_term = query_term.join(unsafe, left_on="reader", right_on="entity_id", how="anti")
    listed = read("listed") if "listed" in files else LISTED.to_frame()
    shown = policy.shown(_events(edges), clicked, query_term, listed)
    shown = shown.join(unsafe, on=KEY, how="anti")
    hidden = arrays["hidden"].copy()
    items = entities.filter(pl.col("entity_type") != "user")
    hidden[items.join(shown, on=KEY, how="anti")["position"]] = True
    entities = entities.with_columns(shown=pl.Series(~hidden[entities["position"]]))
    private = entities.filter(~pl.col("shown")).select(KEY)

    min_users = max(policy.min_users, Policy.as_written(info["privacy"]).min_users)
    counted = without_rare_pages(edges, min_users)
    degrees = pl.concat(
        shown_degrees(counted[name].lazy(), types, private)
        for name, types in info["segments"].items()
    )
    degrees = degrees.group_by(KEY).agg(pl.col("edges").cast(pl.Int64).sum())
    marks = entities.join(degrees, on=KEY, how="left").select("position", "shown", "edges")
    described = describe(
        entities, arrays["counts"], hidden, info["spans"], Wording(info["text_types"], is_log=True)
    )
    # Up to store format 2, only seeded topics had names.
    names = dict(info.get("topic_names") or enumerate(info.get("labels", ())))
    described = named_tables(described, names, info["topics"])
    if "topic_tree" not in files:
        described["topics"] = _as_stored(read("topics"), private, described["topic_tree"])
    topics = described["topics"]
    labels = topics.select("topic", "label").unique()
    stored = {name: f"({sql.scan([path])})" for name, path in files.items()}
    related = {}
    if "neighbours" in files:  # an older UniZ stored none
        barred = kept(pl.DataFrame({"position": np.flatnonzero(hidden)}))
        has_risen = policy.has_risen_from(Policy.as_written(info["privacy"]))
        related["neighbours"] = still_shown(stored, barred, min_users, has_risen)
    return related | {
        "entity_topics": f"""
            SELECT stored.* REPLACE (marks.shown AS shown, coalesce(marks.edges, 0) AS edges)
            FROM {stored["entity_topics"]} AS stored JOIN {kept(marks)} AS marks USING (position)
            ORDER BY position""",
        **{name: f"FROM {kept(table)}" for name, table in described.items() if name in files},
        "trending": f"""
            SELECT stored.* REPLACE (labels.label AS label)
            FROM {stored["trending"]} AS stored LEFT JOIN {kept(labels)} AS labels USING (topic)
            ORDER BY change DESC NULLS LAST, topic""",
        "recommendations": f"""
            SELECT * REPLACE (
                (row_number() OVER (PARTITION BY user_id, entity_type ORDER BY rank))::INT AS rank
            )
            FROM {stored["recommendations"]}
            ANTI JOIN {kept(private)} USING (entity_type, entity_id)
            ORDER BY user_id, entity_type DESC, rank""",
    }, hidden


def written_concealed(
    files: Mapping[str, Path],
    info: Mapping[str, Any],
    arrays: Mapping[str, NDArray[Any]],
    policy: Policy,
    folder: Path,
) -> tuple[dict[str, Path], NDArray[np.bool_]]:
    """Do as `concealed`, but write the tables that change into a folder, and return their files."""
    with sql.over({}) as con:
        changed, hidden = concealed(con, files, info, arrays, policy)
        written = {name: folder / f"concealed_{name}.parquet" for name in changed}
        for name, query in changed.items():
            con.sql(query).write_parquet(str(written[name]))
    return written, hidden


def _as_stored(topics: pl.DataFrame, private: pl.DataFrame, tree: pl.DataFrame) -> pl.DataFrame:
    """Return the `topics` of an older store without the private entities.

    Its labels are made of the names that it lists, so a topic that loses one gets a new label.
    """
    lost = topics.join(private, on=KEY, how="semi")["topic"]
    relabelled = pl.when(pl.col("topic").is_in(lost.implode())).then(
        pl.lit(tree["label"]).gather("topic")
    )
    return topics.join(private, on=KEY, how="anti", maintain_order="left").with_columns(
        label=relabelled.otherwise("label"),
        rank=pl.col("rank").rank("ordinal").over("topic", "entity_type").cast(pl.Int32),
    )


def _events(edges: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Turn edges back into one event for each user and item, which is all that the floor counts."""
    parts = (
        edges.get(f"user_{item}", EDGES.to_frame()).select(user_id="reader", **{item: "writer"})
        for item in ("query", "page")
    )
    return pl.concat(parts, how="diagonal")


def _personal(entities: pl.DataFrame) -> pl.DataFrame:
    """Return the queries and pages with personal details, which store format 1 did not remove."""
    found = []
    for entity_type, normalise in (("query", normalise_queries), ("page", normalise_pages)):
        own = entities.filter(entity_type=entity_type).select(KEY)
        found.append(own.filter(own["entity_id"].ne_missing(normalise(own["entity_id"]))))
    return pl.concat(found)


def _clicked(edges: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Derive `click_evidence` from a click log's edges, since store format 1 did not keep it."""
    clicks = edges.get("clicks", EDGES.to_frame())
    rows = clicks.select(query="reader", page="writer", count="weight")
    return click_evidence(rows, HASHED.to_frame(), "")
