"""Cluster the co-citation network (section 4.3), and find each cluster's keywords (section 5)."""

from typing import NamedTuple

import polars as pl

from uniz_pipeline.project.library_settings import Library
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.store.versions import Content, Stored
from uniz_pipeline.topics.terms import tokenise
from uniz_pipeline.topics.words import stem

KEYWORDS = 5


class WorkClusters(NamedTuple):
    table: pl.DataFrame
    dropped: float  # the largest share of the flow that the memory budget took in one round
    note: str | None  # a warning for the user, if the budget took any


def cluster_network(work: Workspace[Library], network: Stored, works: Stored) -> Content:
    """Cluster the co-citation network at each inflation, and name each cluster by keywords."""
    library, pairs = work.settings, network.table("cocitations")
    parts: dict[str, list[pl.DataFrame]] = {"clusters": [], "cluster_keywords": []}
    dropped = 0.0
    for inflation in library.inflations:
        found = work_clusters(pairs, inflation, work.threads, library.cluster_memory)
        if found.note:
            work.say(f"{found.note} The setting is `cluster_memory`.")
        dropped = max(dropped, found.dropped)
        keywords = cluster_keywords(found.table, works.table("works"))
        for of_name, table in zip(parts.values(), (found.table, keywords), strict=True):
            first, is_default = pl.lit(inflation).alias("inflation"), inflation == library.inflation
            of_name.append(table.select(first, pl.all(), is_default=is_default))
    tables = {name: pl.concat(of_name) for name, of_name in parts.items()}
    # `dropped` enters the version, since the default budget differs from machine to machine.
    return Content(tables, info={"dropped_mass": dropped}, origin=dropped)


def work_clusters(
    cocitations: pl.DataFrame,
    inflation: float,
    threads: int | None = None,
    memory: int | None = None,
) -> WorkClusters:
    """Return the cluster_id of each work_id in the network. Cluster 0 is the largest."""
    from scipy import sparse

    from uniz_pipeline.clustering import markov_clustering

    ends = cocitations["work_a"], cocitations["work_b"]
    works = pl.concat(ends).cast(pl.String).unique().sort()
    numbers = tuple(end.cast(pl.Enum(works)).to_physical().to_numpy() for end in ends)
    weights = cocitations["weight"].cast(pl.Float64).to_numpy()
    matrix = sparse.coo_array((weights, numbers), shape=(len(works), len(works)))
    found = markov_clustering(matrix, inflation, threads=threads, memory=memory)
    table = pl.DataFrame({"cluster_id": pl.Series(found.labels, dtype=pl.Int32), "work_id": works})
    return WorkClusters(table.sort("cluster_id", "work_id"), found.dropped, found.note)


def cluster_keywords(clusters: pl.DataFrame, works: pl.DataFrame) -> pl.DataFrame:
    """Return each cluster's size and five keywords, or fewer if its titles have fewer terms.

    A term scores the number of the cluster's titles that hold it, times its inverse frequency
    in all titles. The paper's plain count would name most clusters after the field.
    """
    titles = clusters.join(works.select("work_id", "title"), on="work_id")
    terms = (
        titles.select("cluster_id", "work_id", term=tokenise(titles["title"]))
        .explode("term")
        .drop_nulls()
    )
    # The forms of a word count together, and the commonest is shown.
    stems = {term: stem(term) for term in terms["term"].unique()}
    terms = terms.with_columns(stem=pl.col("term").replace_strict(stems, return_dtype=pl.String))
    spread = pl.col("work_id").n_unique()
    rarity = terms.group_by("stem").agg(rarity=(1 + len(titles) / spread).log())
    best = (
        terms.group_by("cluster_id", "stem")
        .agg(pl.col("term").mode().min(), titles=spread)
        .join(rarity, on="stem")
        # A term in one title describes that work only, however rare it is.
        .sort(pl.col("titles") == 1, -pl.col("rarity") * pl.col("titles"), "term")
        .group_by("cluster_id")
        .agg(keywords=pl.col("term").head(KEYWORDS))
    )
    return (
        clusters.group_by("cluster_id")
        .agg(size=pl.len().cast(pl.Int32))
        .join(best, on="cluster_id", how="left")
        .with_columns(pl.col("keywords").fill_null([]))
        .sort("cluster_id")
    )
