"""The assets of a log: its days, the window that trains its model, and what it publishes.

Their metadata names no user, query or page. Dagster's history may be anywhere, and neither an
erasure nor a blocklist can reach it.
"""

from collections.abc import Iterator
from functools import partial

import dagster as dg

from uniz_pipeline import code_versions as code
from uniz_pipeline.assets.metadata import ROW_COUNT, DayPlot, Materialized, materialized
from uniz_pipeline.assets.raw_days import raw_asset
from uniz_pipeline.assets.section import EXPERIMENTS, SectionAssets
from uniz_pipeline.assets.topic_assets import (
    EDGES_OF,
    evaluation_result,
    experiment_result,
    input_asset,
    ranker_result,
    segment_result,
    training_version,
)
from uniz_pipeline.graphs.inputs import load_names
from uniz_pipeline.graphs.models import entity_count
from uniz_pipeline.graphs.publishing import SPACE_TABLES, space_content
from uniz_pipeline.graphs.segments import check_not_empty
from uniz_pipeline.graphs.summaries import joint_summary, space_summary
from uniz_pipeline.logs.catalogue import catalogue_input, catalogue_segment
from uniz_pipeline.logs.days import oldest_kept
from uniz_pipeline.logs.evaluation.figures import FIGURES, figure_plot
from uniz_pipeline.logs.evaluation.reports import log_metrics, run_experiments
from uniz_pipeline.logs.forgetting import expire, prune_earlier
from uniz_pipeline.logs.log_ranking import rank_for_all
from uniz_pipeline.logs.nightly_scores import check_no_sharp_fall, lines, scored_history
from uniz_pipeline.logs.privacy import Policy
from uniz_pipeline.logs.rare_items import sheltered
from uniz_pipeline.logs.refitting import TRAINING
from uniz_pipeline.logs.results import (
    LOG_TABLES,
    check_anything_shown,
    published_log,
)
from uniz_pipeline.logs.updating import next_model
from uniz_pipeline.logs.window import (
    RawDays,
    cut_window,
    load_log,
    page_names,
    shown_items,
    user_histories,
)
from uniz_pipeline.project.log_settings import LOG_EDGES, Catalogue, LogSettings, Privacy
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.queries.neighbour_table import neighbour_tables
from uniz_pipeline.store.manifest import SPACE
from uniz_pipeline.store.versions import Stored
from uniz_pipeline.topics.segment import KEY

Work = Workspace[LogSettings]


def log_assets(section: SectionAssets[LogSettings]) -> None:
    log = section.settings
    names = ["names"] * bool(log.page_names) + ["catalogue"] * bool(log.catalogue)
    section.groups = {
        "raw": [f"raw_{kind}" for kind in log.sources],
        "segments": [f"segment_{name}" for name in sorted(log.segments)],
        "terms": ["segment_query_term"] if "query_term" in log.segments else [],
        "names": names,
        "seed_names": names if log.seeded_topics else [],
        "listed": ["catalogue", *(f"segment_{n}" for n in log.catalogue.segments)]
        if log.catalogue
        else [],
    }

    @dg.failure_hook(name=f"{section.label}_expire_old_days")
    def expire_old_days(context: dg.HookContext) -> None:
        """Apply `retention_days` to the results that a failed run leaves in place."""
        expire(section.project.warehouse, section.name, oldest_kept(log))

    if log.retention_days:
        section.hooks.add(expire_old_days)
    for kind in log.sources:
        raw_asset(section, kind)
    if log.page_names:
        input_asset(section, page_names(log.page_names))
    if log.catalogue:
        _catalogue_assets(section, log.catalogue)
    _row_assets(section)
    _result_assets(section)
    _evaluation_assets(section)


def _catalogue_assets(section: SectionAssets[LogSettings], source: Catalogue) -> None:
    input_asset(section, catalogue_input(source))
    for name, writer in source.segments.items():

        @section.asset(
            f"segment_{name}",
            code_version=code.TOKENISER,
            checks=["not_empty"],
            description=EDGES_OF.format("page", writer),
        )
        def segment(
            work: Work, catalogue: Stored, name: str = name, writer: str = writer
        ) -> Materialized:
            built = catalogue_segment(name, writer, catalogue.table)
            return segment_result(built, check_not_empty(built))


def _row_assets(section: SectionAssets[LogSettings]) -> None:
    """Add the assets that follow from the rows alone."""
    log = section.settings

    @section.asset(
        code_version=2,
        uses={"window_days", "blocklist", "robots", "actions"},
        checks=["not_empty", "few_robots"],
    )
    def window(work: Work, raw: list[Stored]) -> Materialized:
        """The rows that train the model: those of the window, less robots and the blocklist."""
        content, findings = cut_window(work, RawDays(raw))
        rows = {ROW_COUNT: content.info["events"] + content.info["clicks"]}
        robots = content.tables["robots"].height
        return materialized(content, *findings, robots=robots, **content.info, **rows)

    @section.asset(checks=["lists_hold_up"])
    def nightly_scores(work: Work, last: Stored | None, window: Stored) -> Materialized:
        """The lists that were served, and popularity, scored on the events that came next."""
        content = scored_history(work, last, window)
        (scores,) = content.tables.values()
        shown: dict[str, object] = {"newest": scores.tail(20).cast({"day": str})}
        if scores.height:
            shown["plot"] = DayPlot("The lists that were served", "nDCG", lines(scores))
        return materialized(content, check_no_sharp_fall(scores), **shown)

    for name in (name for name in log.segments if name in LOG_EDGES):

        @section.asset(
            f"segment_{name}",
            code_version=code.TOKENISER,
            uses={"half_life_days"},
            checks=["not_empty"],
            description=EDGES_OF.format(*LOG_EDGES[name]),
        )
        def segment(work: Work, window: Stored, name: str = name) -> Materialized:
            built = load_log(window).segment(name, log.half_life_days)
            return segment_result(built, check_not_empty(built))

    @section.asset(
        code_version=3,
        uses=set(Privacy.model_fields),
        checks=["catalogue_matches"] * bool(log.catalogue),
    )
    def shown(
        work: Work, raw: list[Stored], window: Stored, terms: list[Stored], listed: list[Stored]
    ) -> Materialized:
        """What enough people produced for it to be shown, and what the catalogue lists."""
        content, findings = shown_items(work, RawDays(raw), window, terms, listed)
        return materialized(content, *findings)

    @section.asset(
        code_version=2, uses={"half_life_days"}, inputs={"raw": section.groups["raw"][:1]}
    )
    def history(work: Work, raw: list[Stored], window: Stored) -> Materialized:
        """Every user's queries and pages, over the whole log."""
        return materialized(user_histories(work, RawDays(raw), window))


def _result_assets(section: SectionAssets[LogSettings]) -> None:
    """Add the model, what is made of it, and the asset that publishes it all."""
    seeded = list(section.settings.seeded_topics)

    @section.asset(
        code_version=training_version(section),
        uses={*TRAINING, "max_worsening"},
        checks=["topics_not_collapsed", "not_far_worse", *(["seeds_found"] if seeded else [])],
        kind="numba",
    )
    def refined(
        work: Work,
        context: dg.AssetExecutionContext,
        last: Stored | None,
        raw: list[Stored],
        window: Stored,
        segments: list[Stored],
        seed_names: list[Stored],
    ) -> Materialized:
        """The last model updated with the new edges, or a full fit under its topic numbers."""
        refit = context.resources.uniz_run.refit
        content, findings, fit = next_model(
            work, last, RawDays(raw), window, segments, seed_names, refit
        )
        shown = {ROW_COUNT: entity_count(content)}
        shown |= joint_summary(fit) if fit else {}
        return materialized(content, *findings, **content.origin, **shown)

    @section.asset(code_version=f"2.{code.DESCRIPTION}", checks=["topics_predict"], kind="numpy")
    def vectors(
        work: Work, refined: Stored, shown: Stored, segments: list[Stored], names: list[Stored]
    ) -> Materialized:
        """Every entity's topics, and which entities may be shown."""
        items, policy = shown.table("shown"), Policy.as_written(shown.info["privacy"])
        shelter = partial(sheltered, shown=items, min_users=policy.min_users)
        space, predicts = space_content(
            refined, segments, load_names(names), shown=items, shelter=shelter
        )
        space.links |= {table: shown.path(table) for table in ("clicked", "listed")}
        space.info |= shown.info
        space.info |= {"drift": refined.info["drift"], "fit": refined.info["run"]["fit"]}
        return materialized(space, predicts, **space_summary(space, with_names=False))

    @section.asset(
        code_version=code.RANKER,
        uses={"recommendations", "seed", "half_life_days", *Privacy.model_fields},
        checks=["not_empty"],
        kind="numba",
    )
    def ranker(
        work: Work,
        last: Stored | None,
        vectors: Stored,
        history: Stored,
        window: Stored,
        segments: list[Stored],
    ) -> Materialized:
        """The walks, the embedding and each question's weights, and every user's top items."""
        content = rank_for_all(work, last, vectors, history, window, segments)
        table = content.tables["recommendations"]
        return ranker_result(
            content,
            check_anything_shown(work, vectors),
            users_with_recommendations=table["user_id"].n_unique(),
            distinct_items=table.n_unique(KEY),
        )

    @section.asset(code_version=code.RANKER, kind="numba")
    def neighbour_lists(work: Work, vectors: Stored, ranker: Stored) -> Materialized:
        """The related pages of every page and the related searches of every query, with reasons."""
        return materialized(neighbour_tables(vectors, ranker, work.threads, work.progress))

    has_names = bool(section.settings.topic_names)

    @section.asset(
        code_version=2, uses={"seeded_topics", "topic_names"}, checks=["names_apply"] * has_names
    )
    def topic_space(
        work: Work,
        vectors: Stored,
        history: Stored,
        ranker: Stored,
        neighbour_lists: Stored,
        window: Stored,
        raw: list[Stored],
        nightly_scores: Stored,  # so that the last lists are scored before they are replaced
    ) -> Iterator[Materialized]:
        """Publishes the topic space, the lists and the trends as one consistent set."""
        content, apply = published_log(
            work.settings, vectors, history, ranker, neighbour_lists, window, RawDays(raw)
        )
        yield materialized(
            content, *[apply] * has_names, trending=content.tables["trending"].drop("label")
        )
        prune_earlier(work.warehouse, work.section, oldest_kept(work.settings))

    section.tables(SPACE, [*SPACE_TABLES, *LOG_TABLES])


def _evaluation_assets(section: SectionAssets[LogSettings]) -> None:
    @section.asset(code_version=code.METRICS, kind="numpy")
    def evaluation(work: Work, last: Stored | None, topic_space: Stored) -> Materialized:
        """Measures of the published topics, and the ranker's recall and nDCG on held-out events."""
        return evaluation_result(log_metrics(last, topic_space))

    section.tables("evaluation", ["metrics"])

    @section.asset(
        EXPERIMENTS,
        code_version=f"{code.SAMPLER}.{code.METRICS}",
        uses={"experiments", *TRAINING, *Privacy.model_fields},
        kind="numba",
    )
    def experiments(
        work: Work, topic_space: Stored, window: Stored, seed_names: list[Stored]
    ) -> Materialized:
        """UniZ beside LDA on two splits of the log, and the paper's Figures 6, 7 and 8."""
        content = run_experiments(work, topic_space, window, load_names(seed_names))
        plots = {figure: figure_plot(figure, content.tables[figure]) for figure in FIGURES}
        return experiment_result(work, content, plots)
