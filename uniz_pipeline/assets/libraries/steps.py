"""All the steps of one library: its graph, its search index, and the step that publishes them."""

from functools import partial

import polars as pl

from uniz_pipeline.assets.libraries.documents import document_steps
from uniz_pipeline.assets.libraries.network import network_steps, study_steps
from uniz_pipeline.assets.models import model_step
from uniz_pipeline.assets.refinement import refined_step, topic_count_step
from uniz_pipeline.assets.segments import segment_result
from uniz_pipeline.assets.space import PUBLIC, SPACE_CHECKS, edge_views, space_result
from uniz_pipeline.assets.step import Context, Result, Step
from uniz_pipeline.libraries import library_segments as graph
from uniz_pipeline.libraries.search import index
from uniz_pipeline.project.library_settings import Library
from uniz_pipeline.store.manifest import SPACE
from uniz_pipeline.topics.presets import Wishes
from uniz_pipeline.topics.segment import positions
from uniz_pipeline.topics.stopwords import english_words

PUBLISHED = {  # table -> asset
    "papers": "papers",
    "algorithms": "algorithms",
    "works": "works",
    "paper_references": "works",
    "citations": "citations",
    "cocitations": "cocitations",
}
CLUSTERED = ("clusters", "cluster_keywords")


def library_steps(section: str, library: Library) -> list[Step]:
    step = partial(Step, section)
    segments = [
        step(
            f"segment_{name}",
            f"The edges from {reader} (reader) to {writer} (writer), one row a pair.",
            partial(_segment, name),
            inputs=[graph.SOURCES.get(name, "papers")],
        )
        for name, (reader, writer) in graph.TYPES.items()
    ]
    of_segments = [segment.name for segment in segments]
    wishes = Wishes(library.preset, library.fixed())
    models = [model_step(section, library, place, wishes) for place in graph.places()]
    final = [model.name for model in models]
    if library.refines:
        models.append(refined_step(section, library, final, of_segments, ["names"]))
        final = [models[-1].name]
    return [
        *document_steps(section, library),
        *network_steps(section, library),
        step(
            "search_index",
            "A tantivy index of the algorithms and one of the papers, with the papers' neighbours.",
            partial(_index, library),
            settings=library.inflation,
            inputs=["papers", "algorithms", "works", "cocitations", "clusters"],
            kind="python",
        ),
        step(
            "names",
            "The titles and captions under which entities are shown.",
            _names,
            inputs=["works", "algorithms"],
        ),
        *segments,
        *([] if library.fixed_topics else [topic_count_step(section, library, of_segments)]),
        *models,
        step(
            SPACE,
            "Publishes the library's tables, index and topic space as one consistent set.",
            partial(_publish, library, final),
            settings=[final, library.inflation],
            inputs=[
                *final,
                *of_segments,
                *dict.fromkeys(PUBLISHED.values()),
                "names",
                "clusters",
                "search_index",
            ],
            views={name: name for name in (*PUBLIC, *PUBLISHED, *CLUSTERED)},
            checks=SPACE_CHECKS,
        ),
        *study_steps(section, library),
    ]


def _segment(name: str, context: Context) -> Result:
    (source,) = context.inputs.values()
    result = segment_result(graph.segment(name, source.table), optional=True)
    result.checks.clear()  # a library with no pseudo-code, or that never cites itself, is usual
    return result


def _names(context: Context) -> Result:
    works, algorithms = (context.inputs[name].table(name) for name in ("works", "algorithms"))
    return Result({"rows": graph.names(works, algorithms)})


def _index(library: Library, context: Context) -> Result:
    tables = {
        name: context.inputs[asset].table(name)
        for name, asset in PUBLISHED.items()
        if asset in context.inputs
    }
    papers, algorithms, stop_words = tables["papers"], tables["algorithms"], sorted(english_words())
    documents = {
        "algorithm": index.algorithm_documents(algorithms, papers),
        "paper": index.paper_documents(papers, context.inputs["papers"].table("texts")),
    }
    folders = {f"{kind}_index": context.scratch / kind for kind in documents}
    weights = [
        index.write_index(folders[f"{kind}_index"], rows, stop_words).with_columns(
            kind=pl.lit(kind)
        )
        for kind, rows in documents.items()
    ]
    clusters = context.inputs[f"clusters/{library.inflation}"].table("clusters")
    arrays = index.paper_links(papers, tables["cocitations"], tables["paper_references"], clusters)
    return Result(
        {"term_weights": pl.concat(weights)},
        arrays | {"algorithm_papers": positions(algorithms["paper_id"], papers["paper_id"])},
        {"stop_words": stop_words},
        folders,
        metadata={f"{kind}s": rows.height for kind, rows in documents.items()},
    )


def _publish(library: Library, models: list[str], context: Context) -> Result:
    result = space_result(models, context)
    if result.tables:
        search = context.inputs["search_index"]
        for name in CLUSTERED:
            table = pl.concat(
                context.inputs[f"clusters/{i}"].table(name) for i in library.inflations
            )
            result.tables[name] = table.with_columns(
                is_default=pl.col("inflation") == library.inflation
            )
        result.links |= {
            name: context.inputs[asset].path(name) for name, asset in PUBLISHED.items()
        }
        result.links |= search.files()
        result.info |= search.info
        result.views = edge_views(result.info)
    return result
