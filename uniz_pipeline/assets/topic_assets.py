"""The assets that every kind of section has: raw tables, and the training of a graph or library."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import dagster as dg
import polars as pl

from uniz_pipeline import code_versions as code
from uniz_pipeline.assets.metadata import ROW_COUNT, Materialized, materialized
from uniz_pipeline.assets.section import SectionAssets
from uniz_pipeline.assets.sources import SourceFiles
from uniz_pipeline.errors import UniZError
from uniz_pipeline.findings import Finding
from uniz_pipeline.graphs.evaluation.plots import Plot
from uniz_pipeline.graphs.guards import keep_rejects
from uniz_pipeline.graphs.inputs import InputFiles
from uniz_pipeline.graphs.models import (
    check_collapse,
    entity_count,
    load_model,
    matrix_model,
    model_content,
    with_curve,
)
from uniz_pipeline.graphs.segments import (
    edge_sources,
    load_segment,
    noted_densities,
    segment_content,
)
from uniz_pipeline.graphs.succession import next_graph_model
from uniz_pipeline.graphs.summaries import (
    curve_summary,
    joint_summary,
    metrics_table,
    model_summary,
    top_ids,
)
from uniz_pipeline.graphs.training import Trainer, count_topics
from uniz_pipeline.project.graph_settings import Graph, Sampling, Section
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.store.digests import fingerprint
from uniz_pipeline.store.versions import Content, Stored
from uniz_pipeline.topics.order import MATRIX, OrderedSegment
from uniz_pipeline.topics.ordered_pass import check_overlap
from uniz_pipeline.topics.overlap import check_joined
from uniz_pipeline.topics.presets import plan_fit
from uniz_pipeline.topics.segment import Segment, topic_count

Work = Workspace[Section]
SAMPLING = dict.fromkeys(["seed", "preset", *Sampling.model_fields], True)
OF_EDGES: dict[str, Any] = {"edges": {"__all__": {*Sampling.model_fields, "method", "priors"}}}
EDGES_OF = "The edges from {} (reader) to {} (writer), one row a pair."


def input_asset(section: SectionAssets[Any], files: InputFiles) -> None:
    @section.asset(
        files.name,
        code_version=code.TABLE_READER,
        uses=files.settings | {"max_rejected": True},
        files=SourceFiles.of(files.locations, [key for s in files.sources for key in s.upstream]),
        checks=["few_rejects", "not_shrunk"],
        description=files.description,
        is_portable=True,
    )
    def raw(work: Work, last: Stored | None) -> Materialized:
        content, (few_rejects, not_shrunk) = files.read(work, last)
        rejects = content.tables["rejects"]
        if few_rejects.blocks and not not_shrunk.blocks:
            keep_rejects(work, files.name, last, rejects)
        return materialized(content, few_rejects, not_shrunk, rejected_rows=rejects.height)


def segment_result(segment: Segment, *findings: Finding) -> Materialized:
    return materialized(
        segment_content(segment),
        *findings,
        readers=segment.edges["reader"].n_unique(),
        writers=segment.edges["writer"].n_unique(),
        total_weight=float(segment.weights.sum()),
        density=segment.density,
    )


def training_version(section: SectionAssets[Any]) -> str:
    """Return training's code version. How a segment is cut into shards changes Gibbs's draws."""
    dask = section.project.settings.dask
    if not section.settings.has_ordered_pass:
        return str(code.JOINT_MODEL)
    return f"{code.JOINT_MODEL}.{code.SAMPLER}" + (f".{dask.shard_edges}" if dask else "")


def training_assets(section: SectionAssets[Any], places: Sequence[OrderedSegment]) -> None:
    """Add `refined`; and for an ordered pass, `topic_count` and a model for each place."""
    settings: Section = section.settings
    places = places if settings.has_ordered_pass else []
    if places:
        (_matrix_asset if places[0].name == MATRIX else _topic_count_asset)(section)
    for place in (place for place in places if place.name != MATRIX):
        _model_asset(section, place)
    checks_ids = isinstance(settings, Graph) and not places  # otherwise the models do
    checks = ["priors_overlap"] * checks_ids + ["seeds_found"] * bool(settings.seeded_topics)
    version, uses = (
        training_version(section),
        SAMPLING | dict.fromkeys(["topics", "seeded_topics", "order"], True),
    )

    @section.asset(
        code_version=version,
        uses=uses,
        inputs={"models": [f"model_{place.name}" for place in places]},
        checks=["topics_not_collapsed", *checks],
        kind="numba",
    )
    def refined(
        work: Work,
        context: dg.AssetExecutionContext,
        last: Stored | None,
        models: list[Stored],
        segments: list[Stored],
        seed_names: list[Stored],
    ) -> Materialized:
        """Every entity's topic counts, under the numbers that the topics had before."""
        if models:
            _require_topics(work, topic_count(load_model(models[0]).counts))
        sources = edge_sources(segments)
        overlap = [check_joined(sources)] if checks_ids else []
        if any(finding.blocks for finding in overlap):
            return materialized(Content(), *overlap)
        settings = work.settings.model_dump_json(include=uses | (OF_EDGES if places else {}))
        content, findings, trained = next_graph_model(
            work,
            last,
            fingerprint([version, settings]),
            sources,
            models,
            seed_names,
            versions=[each.entry.version for each in (*segments, *models, *seed_names)],
            refit=context.resources.uniz_run.refit,
        )
        shown: dict[str, Any] = {ROW_COUNT: entity_count(content)}
        if trained is None:
            return materialized(content, *findings, *overlap, **shown)
        shown |= {"top_entities": top_ids(trained.final.counts), **(content.origin or {})}
        if trained.order:
            shown["order"] = " > ".join(trained.order)
            if trained.order != [place.name for place in places]:
                work.say("the models were fitted again in order of density; `uniz check` notes it")
        if trained.fit:
            shown |= joint_summary(trained.fit)
            if trained.fit.curve:
                work.say(f"{trained.fit.topics} topics: {trained.fit.why_this_many}")
            content = content if places else with_curve(content, trained.fit.curve)
        return materialized(content, *findings, *overlap, **shown)


def _require_topics(work: Work, found: int) -> None:
    """Refuse to ignore `topics`, as a run would that leaves out the assets upstream."""
    if (wanted := work.settings.fixed_topics) not in (None, found):
        raise UniZError(f"Its inputs have {found} topics, not {wanted}. Materialize them too.")


def _topic_count_asset(section: SectionAssets[Any]) -> None:
    segments = [] if section.settings.fixed_topics else section.groups["segments"]

    @section.asset(
        "topic_count",
        code_version=code.JOINT_MODEL,
        uses={"topics", "seed", "seeded_topics"} if segments else {"topics"},
        inputs={"segments": segments},
        kind="numba",
    )
    def number(work: Work, segments: list[Stored]) -> Materialized:
        """The number of topics: the one that is given, or else the one that the data supports."""
        if given := work.settings.fixed_topics:
            return materialized(with_curve(Content(info={"topics": given}), []), topics=given)
        fit = count_topics(work.settings, edge_sources(segments), Trainer.of(work))
        work.say(f"{fit.topics} topics: {fit.why_this_many}")
        content = with_curve(Content(info={"topics": fit.topics}), fit.curve)
        return materialized(content, topics=fit.topics, **curve_summary(fit))


def _matrix_asset(section: SectionAssets[Any]) -> None:
    @section.asset(uses={"topics"}, checks=["topics_not_collapsed"], kind="numpy")
    def model_matrix(work: Work, outside_matrix: Stored) -> Materialized:
        """The outside matrix as a first model, whose columns are the topics."""
        model = matrix_model(outside_matrix.table("rows"), work.settings.fixed_topics)
        content, collapse = model_content(model, work.scratch), check_collapse(model.counts)
        return materialized(content, collapse, top_entities=top_ids(model.counts))


def _model_asset(section: SectionAssets[Any], place: OrderedSegment) -> None:
    with_priors = f"with {', '.join(place.priors)} as priors" if place.priors else "with no prior"
    checks = ["topics_not_collapsed", *(["priors_overlap"] if place.priors else [])]
    # A library's segments are often tiny, as `cites` is, and the user has no columns to correct.
    checks = checks if isinstance(section.settings, Graph) else []

    @section.asset(
        f"model_{place.name}",
        code_version=training_version(section),
        uses=SAMPLING | {"edges": {place.name: {*Sampling.model_fields, "method", "priors"}}},
        inputs={
            "segment": f"segment_{place.name}",
            "priors": [f"model_{prior}" for prior in place.priors],
            "count": [] if place.priors else ["topic_count"],
        },
        checks=checks,
        kind="numba",
        description=f"Topic counts of the {place.name} segment, fitted {with_priors}.",
    )
    def model(
        work: Work, segment: Stored, priors: list[Stored], count: list[Stored]
    ) -> Materialized:
        edges = load_segment(segment)
        upstream = {n: load_model(p).counts for n, p in zip(place.priors, priors, strict=True)}
        overlap = [check_overlap(edges, upstream)] if upstream and checks else []
        if not noted_densities(work.warehouse, work.section):
            # This order is only the file's, so `refined` is the one to judge, in the true order.
            overlap = [replace(finding, blocks=False) for finding in overlap]
        if any(finding.blocks for finding in overlap):
            return materialized(Content(), *overlap)
        topics = count[0].info["topics"] if count else 0
        _require_topics(work, topics or topic_count(next(iter(upstream.values()))))
        plan = plan_fit(edges, upstream, work.settings.segment_settings(place.name), topics)
        sampler = work.sampler(edges.edges.height)
        fit = plan.fit(work.settings.seed, work.threads, work.progress, sampler)
        shown = {"place_in_order": place.reason} | model_summary(plan, fit)
        findings = [check_collapse(fit.counts), *overlap] if checks else []
        return materialized(model_content(fit, work.scratch), *findings, **shown)


def ranker_result(content: Content, *findings: Finding, **shown: Any) -> Materialized:
    weights = content.tables["ranker_weights"]
    fitted = weights["question"].unique(maintain_order=True).to_frame()
    return materialized(content, *findings, fitted=fitted, weights=weights, **shown)


def experiment_result(
    work: Work, content: Content, plots: Mapping[str, Plot | None]
) -> Materialized:
    """Publish every table of an experiment, and save its plots in reports/."""
    drawn = {name: plot for name, plot in plots.items() if plot}
    for name, plot in drawn.items():
        work.save_report(f"{name}.png", plot.png())
    content.views = {name: name for name in content.tables}
    content.origin = str(datetime.now(UTC).date())  # its metrics say when they were measured
    tables = {
        f"{name}_table" if name in drawn else name: table
        for name, table in content.tables.items()
        if name != "metrics"
    }
    rounded = {
        name: table.with_columns(pl.col(pl.Float64).round(2)) for name, table in tables.items()
    }
    return materialized(content, **rounded, **drawn, **content.info)


def evaluation_result(content: Content, *findings: Finding, **shown: Any) -> Materialized:
    metrics = content.tables["metrics"]
    content.views = {"metrics": "metrics"}
    content.origin = [str(metrics["measured_on"].max()), content.info]
    return materialized(content, *findings, metrics=metrics_table(metrics), **shown)
