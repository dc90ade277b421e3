"""The assets of a library: its papers and works, their clusters and index, and its topic space."""

import polars as pl

from uniz_pipeline import code_versions as code
from uniz_pipeline.assets.metadata import Materialized, materialized
from uniz_pipeline.assets.section import EXPERIMENTS, SectionAssets
from uniz_pipeline.assets.sources import SourceFiles
from uniz_pipeline.assets.topic_assets import (
    EDGES_OF,
    evaluation_result,
    experiment_result,
    ranker_result,
    segment_result,
    training_assets,
)
from uniz_pipeline.graphs.graph_ranker import ranker_content
from uniz_pipeline.graphs.guards import keep_rejects
from uniz_pipeline.graphs.inputs import load_names
from uniz_pipeline.graphs.models import load_counts
from uniz_pipeline.graphs.publishing import SPACE_TABLES, named, publish, space_content
from uniz_pipeline.graphs.segments import load_segments
from uniz_pipeline.graphs.summaries import space_summary
from uniz_pipeline.libraries.cluster_reports import library_metrics, sheet_pattern, write_sheet
from uniz_pipeline.libraries.cluster_studies import figure_2, table_1
from uniz_pipeline.libraries.cocitation import cocitation_tables
from uniz_pipeline.libraries.distinct_papers import keep_distinct
from uniz_pipeline.libraries.library_ranker import library_training
from uniz_pipeline.libraries.library_segments import (
    FROM_WORKS,
    library_names,
    library_segment,
    paper_texts,
)
from uniz_pipeline.libraries.methods.method_tables import method_tables
from uniz_pipeline.libraries.paper_health import paper_health
from uniz_pipeline.libraries.parsed_papers import has_ocr, parse_documents
from uniz_pipeline.libraries.search.indexing import build_index
from uniz_pipeline.libraries.work_clusters import cluster_network
from uniz_pipeline.libraries.works.work_tables import work_tables
from uniz_pipeline.project.library_settings import LIBRARY_EDGES, Library
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.ranking.fit import fit_ranker
from uniz_pipeline.sources.location import Location
from uniz_pipeline.store.manifest import SPACE
from uniz_pipeline.store.versions import Content, Stored, first_table

Work = Workspace[Library]
PUBLISHED = {  # by the asset that makes them
    "distinct_papers": (),
    "matched_works": ("papers", "algorithms", "works", "paper_references", "work_aliases"),
    "cocitation_network": ("citations", "cocitations"),
    "markov_clusters": ("clusters", "cluster_keywords"),
    "checked_papers": ("paper_health",),
    "named_methods": (
        "methods",
        "method_names",
        "method_mentions",
        "method_listings",
        "unnamed_works",
    ),
}


def library_assets(section: SectionAssets[Library]) -> None:
    section.groups = {
        "segments": [f"segment_{name}" for name in sorted(LIBRARY_EDGES)],
        "seed_names": ["names"] if section.settings.seeded_topics else [],
    }
    _paper_assets(section)
    _network_assets(section)
    _space_assets(section)
    _evaluation_assets(section)


def _paper_assets(section: SectionAssets[Library]) -> None:
    library = section.settings

    @section.asset(
        code_version=code.PAPER_PARSER,
        uses={"seconds_per_file"},
        files=SourceFiles(lambda: [Location(tuple(library.documents))], library.upstream, has_ocr),
        checks=["few_rejects", "not_shrunk"],
        kind="python",
    )
    def documents(work: Work, last: Stored | None) -> Materialized:
        """Each file's title, sentences, references and pseudo-code. Only new files are parsed."""
        content, findings = parse_documents(work, last)
        rejects = content.tables["rejects"]
        if findings[0].blocks:
            keep_rejects(work, "documents", last, rejects)
        return materialized(content, *findings, rejected=rejects.height)

    @section.asset(
        code_version=5,
        files=SourceFiles.of([Location(tuple(library.metadata))], library.upstream)
        if library.metadata
        else None,
        checks=["corrections_apply"],
    )
    def distinct_papers(work: Work, documents: Stored, last: Stored | None) -> Materialized:
        """Each paper once, with its record and your corrections, its algorithms and its marks."""
        return materialized(*keep_distinct(work, documents, last))

    @section.asset(code_version=4, uses={"matches"}, checks=["matches_apply"])
    def matched_works(work: Work, distinct_papers: Stored, last: Stored | None) -> Materialized:
        """References matched across papers: one row a work, however it was spelled."""
        content, finding = work_tables(library.matches, distinct_papers, last)
        most_cited = content.tables["works"].sort("cited_by", "work_id", descending=[True, False])
        return materialized(
            content, finding, most_cited=most_cited.head(20).select("title", "cited_by")
        )

    @section.asset(code_version=3, checks=["papers_read_well"])
    def checked_papers(
        work: Work, documents: Stored, distinct_papers: Stored, matched_works: Stored
    ) -> Materialized:
        """What was read badly, with the correction to make."""
        table, finding = paper_health(work.section, documents, distinct_papers, matched_works)
        return materialized(Content({"paper_health": table}), finding)


def _network_assets(section: SectionAssets[Library]) -> None:
    @section.asset(uses={"keywords", "preset"})
    def cocitation_network(
        work: Work, distinct_papers: Stored, matched_works: Stored
    ) -> Materialized:
        """Each citation with its sentence, and the pairs of works that papers cite together."""
        content = cocitation_tables(work.settings, distinct_papers, matched_works)
        of_algorithms = int(content.tables["citations"]["cites_algorithm"].sum())
        return materialized(content, citations_of_algorithms=of_algorithms)

    @section.asset(
        code_version=f"{code.TOKENISER}.2",
        uses={"inflation", "cluster_memory", "preset"},
        kind="numba",
    )
    def markov_clusters(
        work: Work, cocitation_network: Stored, matched_works: Stored
    ) -> Materialized:
        """Markov clusters of the co-citation network at each inflation, with five keywords each."""
        content = cluster_network(work, cocitation_network, matched_works)
        named = content.tables["cluster_keywords"].filter("is_default")
        largest = named.head(20).select("size", pl.col("keywords").list.join(", "))
        return materialized(content, clusters=named.height, largest=largest, **content.info)

    @section.asset(code_version=4, kind="python")
    def named_methods(work: Work, distinct_papers: Stored, matched_works: Stored) -> Materialized:
        """The methods that papers name, each with the work that proposed it."""
        tables = method_tables(first_table([matched_works, distinct_papers]))
        most_named = tables["methods"].head(20).select("name", "long_form", "papers")
        return materialized(Content(tables), most_named=most_named)

    @section.asset(code_version=f"{code.TOKENISER}.2", kind="python")
    def search_index(
        work: Work,
        distinct_papers: Stored,
        matched_works: Stored,
        cocitation_network: Stored,
        markov_clusters: Stored,
        named_methods: Stored,
    ) -> Materialized:
        """A tantivy index each of algorithms, papers and methods, with the papers' neighbours."""
        network, clusters = cocitation_network, markov_clusters
        return materialized(
            build_index(work, distinct_papers, matched_works, network, clusters, named_methods)
        )


def _space_assets(section: SectionAssets[Library]) -> None:
    library = section.settings

    @section.asset()
    def names(work: Work, distinct_papers: Stored, matched_works: Stored) -> Materialized:
        """The titles and captions under which entities are shown."""
        rows = library_names(matched_works.table("works"), distinct_papers.table("algorithms"))
        return materialized(Content({"rows": rows}))

    for name, types in LIBRARY_EDGES.items():
        # With no check: a library with no pseudo-code, or that never cites itself, is usual.
        @section.asset(
            f"segment_{name}",
            code_version=code.TOKENISER,
            inputs={"source": "matched_works" if name in FROM_WORKS else "distinct_papers"},
            description=EDGES_OF.format(*types),
        )
        def segment(work: Work, source: Stored, name: str = name) -> Materialized:
            return segment_result(library_segment(name, source.table))

    training_assets(section, library.ordered_segments({}))
    tables = [table for of_asset in PUBLISHED.values() for table in of_asset]

    @section.asset(
        code_version=code.RANKER,
        uses={"seed", "preset"},
        inputs={"parts": list(PUBLISHED)[:3]},
        kind="numba",
    )
    def ranker(
        work: Work, refined: Stored, segments: list[Stored], parts: list[Stored]
    ) -> Materialized:
        """The walks and the embedding, and each question's weights from held-out citations."""
        training = library_training(
            work.settings, load_counts(refined).counts, load_segments(segments).values(), parts
        )
        return ranker_result(
            ranker_content(*fit_ranker(*training, work.settings.seed, work.threads))
        )

    @section.asset(
        code_version=code.DESCRIPTION,
        uses={"seeded_topics", "topic_names"},
        inputs={"parts": list(PUBLISHED)},
        checks=["topics_predict", *["names_apply"] * bool(library.topic_names)],
    )
    def topic_space(
        work: Work,
        refined: Stored,
        ranker: Stored,
        segments: list[Stored],
        names: Stored,
        parts: list[Stored],
        search_index: Stored,
    ) -> Materialized:
        """Publishes the library's tables, index and topic space as one consistent set."""
        space, predicts = space_content(
            refined, segments, load_names([names]), paper_texts(parts[0].table)
        )
        space, apply = named(space, library)
        space.links |= {table: part.path(table) for part in parts for table in PUBLISHED[part.name]}
        space.links |= search_index.files() | {"entries": parts[0].path("entries")}
        space.info |= search_index.info
        return materialized(
            publish(space, ranker, tables),
            predicts,
            *[apply] * bool(library.topic_names),
            **space_summary(space),
        )

    section.tables(SPACE, [*SPACE_TABLES, *tables])


def _evaluation_assets(section: SectionAssets[Library]) -> None:
    groups = section.settings.groups
    locations = [Location((sheet_pattern(section.name),)), *(groups.locations if groups else ())]

    @section.asset(
        code_version=code.METRICS,
        uses={"groups"},
        files=SourceFiles.of(locations, groups.upstream if groups else ()),
        kind="numpy",
    )
    def evaluation(work: Work, topic_space: Stored) -> Materialized:
        """Measures of the topics, and of the clusters against `groups` and a filled-in sheet."""
        return evaluation_result(Content({"metrics": library_metrics(work, topic_space)}))

    section.tables("evaluation", ["metrics"])

    @section.asset(EXPERIMENTS, uses={"sheet_sizes", "seed"})
    def study(work: Work, topic_space: Stored) -> Materialized:
        """The paper's Table 1 and Figure 2, and a sheet of clusters for its precision study."""
        clusters, note = topic_space.table("clusters"), write_sheet(work, topic_space)
        content = Content({"table_1": table_1(clusters)}, info={"note": note})
        return experiment_result(work, content, {"figure_2": figure_2(clusters)})
