"""The assets of a graph: raw tables, segments, models, the topic space and its evaluation."""

from itertools import starmap

import polars as pl

from uniz_pipeline import code_versions as code
from uniz_pipeline.assets.metadata import Materialized, materialized
from uniz_pipeline.assets.section import EXPERIMENTS, SectionAssets
from uniz_pipeline.assets.topic_assets import (
    EDGES_OF,
    SAMPLING,
    evaluation_result,
    experiment_result,
    input_asset,
    ranker_result,
    segment_result,
    training_assets,
)
from uniz_pipeline.graphs.evaluation.labels import label_scores
from uniz_pipeline.graphs.evaluation.metrics import dated, summarise
from uniz_pipeline.graphs.evaluation.quality import quality_scores
from uniz_pipeline.graphs.evaluation.variants import run_study
from uniz_pipeline.graphs.graph_ranker import graph_training, ranker_content, ranker_metrics
from uniz_pipeline.graphs.inputs import graph_inputs, load_names
from uniz_pipeline.graphs.models import load_counts
from uniz_pipeline.graphs.publishing import (
    SPACE_TABLES,
    check_dangling,
    named,
    publish,
    space_content,
)
from uniz_pipeline.graphs.segments import (
    build_segment,
    check_not_empty,
    edge_sources,
    noted_densities,
    raw_name,
    raw_rows,
    texts_of,
)
from uniz_pipeline.graphs.summaries import space_summary
from uniz_pipeline.project.graph_settings import Edges, Graph
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.ranking.fit import fit_ranker
from uniz_pipeline.store.manifest import SPACE
from uniz_pipeline.store.versions import Content, Stored, scan

Work = Workspace[Graph]
SEGMENTING = {"reader", "writer", "optional", "text", "stop_words", "extra_stop_words", "min_count"}


def graph_assets(section: SectionAssets[Graph]) -> None:
    graph = section.settings
    inputs = {files.name: files for files in graph_inputs(graph)}
    names = [name for name in ("names", "bibliography") if name in inputs]
    section.groups = {
        "segments": [f"segment_{name}" for name in sorted(graph.edges)],
        "names": names,
        "seed_names": names if graph.seeded_topics else [],
    }
    labels = ["labels"] if "labels" in inputs else []
    for files in inputs.values():
        input_asset(section, files)
    for name, edges in graph.edges.items():
        _segment_asset(section, name, edges)
    densities = noted_densities(section.project.warehouse, section.name)
    training_assets(section, graph.ordered_by_density(densities))

    @section.asset(code_version=code.RANKER, uses={"seed"}, kind="numba", is_portable=True)
    def ranker(work: Work, refined: Stored, segments: list[Stored]) -> Materialized:
        """The walks and the embedding, and each question's weights from held-out edges."""
        seed, edges = work.settings.seed, (each.load() for each in edge_sources(segments))
        training = graph_training(load_counts(refined).counts, edges, seed)
        return ranker_result(ranker_content(*fit_ranker(*training, seed, work.threads)))

    texts = {name: edges for name, edges in sorted(graph.edges.items()) if edges.text}

    @section.asset(
        code_version=code.DESCRIPTION,
        uses={"seeded_topics", "topic_names"},
        inputs={"raw": list(starmap(raw_name, texts.items()))},
        checks=["topics_predict", "no_dangling_ids", *["names_apply"] * bool(graph.topic_names)],
        is_portable=True,
    )
    def topic_space(
        work: Work,
        refined: Stored,
        ranker: Stored,
        segments: list[Stored],
        names: list[Stored],
        raw: list[Stored],
    ) -> Materialized:
        """Every entity's topics, in one space. Readers see a new version only once this has run."""
        known, sources = load_names(names), zip(texts.items(), raw, strict=True)
        read = [texts_of(raw_rows(name, e, of.table), e.reader) for (name, e), of in sources]
        space, predicts = space_content(refined, segments, known, pl.concat(read) if read else None)
        space, apply = named(space, graph)
        of_named_types = space.tables["entity_topics"].join(known, on="entity_type", how="semi")
        dangling = check_dangling(of_named_types, known, "in the edges but not in the names file")
        return materialized(
            publish(space, ranker),
            predicts,
            dangling,
            *[apply] * bool(graph.topic_names),
            **space_summary(space),
        )

    section.tables(SPACE, SPACE_TABLES)

    @section.asset(
        code_version=code.METRICS,
        inputs={"labels": labels},
        checks=["no_dangling_ids"] if labels else [],
        kind="numpy",
        is_portable=True,
    )
    def evaluation(work: Work, topic_space: Stored, labels: list[Stored]) -> Materialized:
        """Measures of the topics and the ranker, with AC and NMI for each type that has labels."""
        scores, findings = quality_scores(topic_space), []
        for known in (each.table("rows") for each in labels):
            entities = scan(topic_space.path("entity_topics")).drop("topics").collect()
            scores += label_scores(entities, known)
            where = "labelled but in no edge, and so not scored"
            findings.append(check_dangling(known, entities, where))
        metrics = dated(pl.concat([summarise("UniZ", [scores]), ranker_metrics(topic_space)]))
        return evaluation_result(Content({"metrics": metrics}), *findings)

    section.tables("evaluation", ["metrics"])
    if labels:

        @section.asset(
            EXPERIMENTS,
            code_version=f"{code.SAMPLER}.{code.METRICS}",
            uses=SAMPLING
            | dict.fromkeys(["topics", "order", "experiments"], True)
            | {"edges": {"__all__": {"priors", "method"}}},
            kind="numba",
        )
        def study(
            work: Work, segments: list[Stored], labels: Stored, names: list[Stored]
        ) -> Materialized:
            """The paper's Tables 2 and 3 and its study of orders, as measured on this graph."""
            return experiment_result(work, run_study(work, segments, labels, load_names(names)), {})


def _segment_asset(section: SectionAssets[Graph], name: str, edges: Edges) -> None:
    @section.asset(
        f"segment_{name}",
        code_version=code.TOKENISER,
        uses={"edges": {name: SEGMENTING}},
        inputs={"raw": raw_name(name, edges)},
        checks=["not_empty"],
        description=EDGES_OF.format(edges.reader, edges.writer),
        is_portable=True,
    )
    def segment(work: Work, raw: Stored) -> Materialized:
        built = build_segment(name, edges, raw.table)
        return segment_result(built, check_not_empty(built))
