"""Cluster the co-citation network (section 4.3), and find each cluster's keywords (section 5)."""

import polars as pl

from uniz_pipeline.project.library_settings import Library
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.store.versions import Content, Stored
from uniz_pipeline.topics.terms import tokenise
from uniz_pipeline.topics.words import stem

KEYWORDS = 5


def cluster_network(work: Workspace[Library], network: Stored, works: Stored) -> Content:
    """Cluster the co-citation network at each inflation, and name each cluster by keywords."""
    from uniz_pipeline.libraries.clustered_network import CocitationNetwork  # slow to import

    library, terms = work.settings, title_terms(works.table("works"))
    guide = terms if library.preset == "auto" else None
    graph = CocitationNetwork(network.table("cocitations"), guide)
    parts: dict[str, list[pl.DataFrame]] = {"clusters": [], "cluster_keywords": []}
    dropped = 0.0
    for inflation in library.inflations:
        found = graph.clusters(inflation, work.threads, library.cluster_memory)
        if found.note:
            work.say(f"{found.note} The setting is `cluster_memory`.")
        dropped = max(dropped, found.dropped)
        keywords = cluster_keywords(found.table, terms)
        for of_name, table in zip(parts.values(), (found.table, keywords), strict=True):
            first, is_default = pl.lit(inflation).alias("inflation"), inflation == library.inflation
            of_name.append(table.select(first, pl.all(), is_default=is_default))
    tables = {name: pl.concat(of_name) for name, of_name in parts.items()}
    # `dropped` enters the version, since the default budget differs from machine to machine.
    return Content(tables, info={"dropped_mass": dropped}, origin=dropped)


def title_terms(works: pl.DataFrame) -> pl.DataFrame:
    """Return each `term` of each work's title, with the `stem` under which its forms count."""
    terms = works.select("work_id", term=tokenise(works["title"])).explode("term").drop_nulls()
    stems = {term: stem(term) for term in terms["term"].unique()}
    return terms.with_columns(stem=pl.col("term").replace_strict(stems, return_dtype=pl.String))


def cluster_keywords(clusters: pl.DataFrame, terms: pl.DataFrame) -> pl.DataFrame:
    """Return each cluster's size and five keywords, or fewer if its titles have fewer terms.

    A term scores the number of the cluster's titles that hold it, times its inverse frequency
    in all titles, and is shown in its commonest form. The paper's plain count would name most
    clusters after the field.
    """
    terms = clusters.join(terms, on="work_id")
    spread = pl.col("work_id").n_unique()
    rarity = terms.group_by("stem").agg(rarity=(1 + len(clusters) / spread).log())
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
