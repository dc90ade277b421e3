"""From a library's papers and works to its co-citations, clusters and search index."""

import polars as pl

from uniz_pipeline.libraries.cocitation import cocitations
from uniz_pipeline.libraries.extraction.sentences import cites_algorithm
from uniz_pipeline.libraries.search import index
from uniz_pipeline.libraries.work_clusters import cluster_keywords, work_clusters
from uniz_pipeline.project.library_settings import Library
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.store.warehouse import Content, Stored
from uniz_pipeline.topics.segment import positions
from uniz_pipeline.topics.stopwords import english_words


def cocitation_tables(library: Library, papers: Stored, works: Stored) -> Content:
    """Return each citation with its sentence, and the pairs of works that are cited together."""
    references = works.table("paper_references")
    citations = papers.table("marks").join(
        references.drop("raw"), on=["paper_id", "reference"], maintain_order="left"
    )
    citations = citations.with_columns(cites_algorithm=cites_algorithm(library.keywords))
    links = references.join(papers.table("papers").filter("is_record"), on="paper_id", how="semi")
    pairs = cocitations(citations, links, papers.table("stated"), library.preset)
    return Content({"cocitations": pairs, "citations": citations})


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
    # The default budget is a share of the machine's memory, so the settings do not decide this.
    return Content(tables, info={"dropped_mass": dropped}, origin=dropped)


def build_index(
    work: Workspace[Library], papers: Stored, works: Stored, network: Stored, clusters: Stored
) -> Content:
    """Index the algorithms and the papers, and note each paper's neighbours."""
    table, algorithms = papers.table("papers"), papers.table("algorithms")
    documents = {
        "algorithm": index.algorithm_documents(algorithms, table),
        "paper": index.paper_documents(table, papers.table("texts")),
    }
    stop_words = sorted(english_words())
    weights = pl.concat(
        index.write_index(work.scratch / kind, rows, stop_words).with_columns(kind=pl.lit(kind))
        for kind, rows in documents.items()
    )
    arrays = index.paper_links(
        table,
        network.table("cocitations"),
        works.table("paper_references"),
        clusters.table("clusters").filter("is_default"),
    )
    arrays["algorithm_papers"] = positions(algorithms["paper_id"], table["paper_id"])
    folders = {f"{kind}_index": work.scratch / kind for kind in documents}
    return Content({"term_weights": weights}, arrays, {"stop_words": stop_words}, folders)
