"""A log's ranker and every user's recommendations: fitted anew, or updated from the last."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from uniz_pipeline import code_versions as code
from uniz_pipeline.graphs.graph_ranker import ranker_content
from uniz_pipeline.graphs.segments import edge_sources, load_segments
from uniz_pipeline.logs.kept_lists import kept_lists
from uniz_pipeline.logs.log_ranker import LogGraph
from uniz_pipeline.logs.log_relations import FROM_EVENTS
from uniz_pipeline.logs.user_lists import recommend_to
from uniz_pipeline.logs.window import load_log
from uniz_pipeline.project.log_settings import LogSettings
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.ranking.embedding import Start
from uniz_pipeline.ranking.fit import fit_ranker, update_ranker
from uniz_pipeline.ranking.ranker import CANDIDATES, Ranker, stored_blends
from uniz_pipeline.ranking.relations import Entities
from uniz_pipeline.store.digests import fingerprint
from uniz_pipeline.store.warehouse import Content, Stored, scan
from uniz_pipeline.topics.segment import KEY
from uniz_pipeline.workers import Workers


def rank_for_all(
    work: Workspace[LogSettings],
    last: Stored | None,
    vectors: Stored,
    history: Stored,
    window: Stored,
    segments: Sequence[Stored],
) -> Content:
    """Fit the ranker and rank for every user, or after a nightly update go on from the last one."""
    settings, k = work.settings, work.settings.recommendations
    # The weights are fitted on held-out events, of which one night brings few that are new.
    fitted_on = fingerprint(
        [code.RANKER, vectors.info["fit"], vectors.info["privacy"], settings.seed, k]
    )
    ranked_on = [each.entry.version for each in (vectors, history, window, *segments)]
    parent = last if last and last.info.get("fitted_on") == fitted_on and last.is_whole() else None
    if parent and parent.info["ranked_on"] == ranked_on:  # so that a retry changes nothing
        tables = {name: parent.table(name) for name in ("recommendations", "ranker_weights")}
        links = {name: file for name, file in parent.files().items() if name not in tables}
        return Content(tables, info=parent.info, links=links, origin=parent.info["ranked_from"])

    graph = log_graph(settings, vectors, window, segments)
    entities, (training, splits) = graph.entities, graph.training(held_out=parent is None)
    del graph  # a large click log would otherwise stay in memory beside its relations
    if parent:
        blends, start = stored_blends(parent.info), _embedding_start(parent, entities)
        ranker = update_ranker(training, blends, start, settings.seed, work.threads)
        scores = parent.info["ranker_scores"]
    else:
        ranker, scores = fit_ranker(training, splits, settings.seed, work.threads)
    del training, splits
    workers = work.cluster_for(sum(each.height for each in edge_sources(segments)))
    table = _lists(work, workers, ranker, entities, history.table("history"), parent)

    content = ranker_content(ranker, scores)
    origin = fingerprint([content.info["ranker"]["blends"], parent and parent.entry.version])
    content.info |= {"fitted_on": fitted_on, "ranked_on": ranked_on, "ranked_from": origin}
    content.info["depth"] = max(k, CANDIDATES)  # so that an answer starts as a new list does
    # For the next update to compare with its own.
    links = {"history": history.path("history"), "entity_topics": vectors.path("entity_topics")}
    tables = {"recommendations": table} | content.tables
    return replace(content, tables=tables, links=links, origin=origin)


def _embedding_start(parent: Stored, entities: Entities) -> Start:
    old = _ids(parent).select(KEY).join(entities.table, on=KEY, how="left", maintain_order="left")
    return Start(parent.array("ranker_embedding"), old["position"].fill_null(-1).to_numpy())


def _lists(
    work: Workspace[LogSettings],
    workers: Workers | None,
    ranker: Ranker,
    entities: Entities,
    history: pl.DataFrame,
    parent: Stored | None,
) -> pl.DataFrame:
    """Return every user's lists, of which some may be the `parent`'s."""
    users, k = history["user_id"].unique(maintain_order=True), work.settings.recommendations
    rank = partial(recommend_to, ranker, entities, history, threads=work.threads)
    if parent is None:
        return rank(users, k, workers=workers, progress=work.progress)
    shown = entities.table.filter(~ranker.hidden[: entities.table.height])
    stored, before = parent.table("recommendations"), parent.table("history")
    kept = kept_lists(stored, before, history, shown, partial(rank, k=max(k, CANDIDATES)), work.say)
    others = users.filter(~users.is_in(kept["user_id"].unique().implode()))
    lists = pl.concat([kept, rank(others, k, workers=workers, progress=work.progress)])
    return users.to_frame().join(lists, on="user_id", maintain_order="left_right")


def _ids(stored: Stored) -> pl.DataFrame:
    return scan(stored.path("entity_topics")).select(*KEY, "position").sort("position").collect()


def log_graph(
    settings: LogSettings, vectors: Stored, window: Stored, segments: Sequence[Stored]
) -> LogGraph:
    others = load_segments(each for each in segments if each.info["name"] not in FROM_EVENTS)
    space = (
        Entities(_ids(vectors), vectors.info["spans"]),
        vectors.array("counts"),
        vectors.array("hidden"),
    )
    return LogGraph(settings, load_log(window), others, *space)
