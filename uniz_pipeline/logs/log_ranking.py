"""A log's ranker and every user's recommendations: fitted anew, or updated from the last."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import polars as pl

from uniz_pipeline import code_versions as code
from uniz_pipeline.graphs.graph_ranker import ranker_content
from uniz_pipeline.graphs.segments import edge_sources, load_segments
from uniz_pipeline.logs.kept_lists import audience_of_rising, if_still_good, unchanged_lists
from uniz_pipeline.logs.log_ranker import LogGraph
from uniz_pipeline.logs.log_relations import FROM_EVENTS
from uniz_pipeline.logs.user_lists import recommend_to
from uniz_pipeline.logs.window import load_log
from uniz_pipeline.project.log_settings import LogSettings
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.ranking.embedding import EarlierEmbedding
from uniz_pipeline.ranking.fit import fit_ranker, update_ranker
from uniz_pipeline.ranking.ranker import CANDIDATES, Ranker, stored_blends
from uniz_pipeline.ranking.relations import Entities
from uniz_pipeline.store.digests import fingerprint
from uniz_pipeline.store.versions import Content, Stored, scan
from uniz_pipeline.topics.segment import KEY, Floats
from uniz_pipeline.workers import Workers


@dataclass(frozen=True)
class _Parent:
    """The last version of a log's ranker, from which an update goes on."""

    stored: Stored
    ids: pl.DataFrame
    embedding: Floats
    history: pl.DataFrame
    lists: pl.DataFrame

    @classmethod
    def of(cls, last: Stored | None, fit: str) -> Self | None:
        """Return the last version, if it is of this full `fit` and can be read."""
        if not (last and last.info.get("ranker_run", {}).get("fit") == fit and last.is_whole()):
            return None
        try:
            ids, embedding = _ids(last.path("its_entities")), last.array("ranker_embedding")
            return cls(last, ids, embedding, *map(last.table, ("its_history", "recommendations")))
        except (ValueError, EOFError, pl.exceptions.PolarsError):
            return None

    def embedding_on(self, entities: Entities) -> EarlierEmbedding:
        now = self.ids.select(KEY).join(entities.table, on=KEY, how="left", maintain_order="left")
        # The rows beyond the entities are sessions, which have no id to be found by.
        vectors = self.embedding[: self.ids.height]
        return EarlierEmbedding(vectors, now["position"].fill_null(-1).to_numpy())


def rank_for_all(
    work: Workspace[LogSettings],
    last: Stored | None,
    vectors: Stored,
    history: Stored,
    window: Stored,
    segments: Sequence[Stored],
) -> Content:
    """Fit the ranker and rank for every user; or, after a nightly update, update the last one.

    Given the very inputs that the last one had, return that, so that a retry changes nothing.
    """
    settings, k = work.settings, work.settings.recommendations
    # The weights are fitted on held-out events, of which one night brings few that are new.
    fit = fingerprint([code.RANKER, vectors.info["fit"], vectors.info["privacy"], settings.seed, k])
    inputs = [each.entry.version for each in (vectors, history, window, *segments)]
    parent = _Parent.of(last, fit)
    before = parent.stored.info["ranker_run"] if parent else {"updates": -1}
    if parent and before["inputs"] == inputs:
        tables = {
            "recommendations": parent.lists,
            "ranker_weights": parent.stored.table("ranker_weights"),
        }
        links = {name: file for name, file in parent.stored.files().items() if name not in tables}
        return Content(tables, info=parent.stored.info, links=links, origin=before["origin"])

    graph = log_graph(settings, vectors, window, segments)
    entities, (training, splits) = graph.entities, graph.training(held_out=parent is None)
    del graph  # a large click log would otherwise stay in memory beside its relations
    if parent:
        blends, scores = stored_blends(parent.stored.info), parent.stored.info["ranker_scores"]
        ranker = update_ranker(
            training, blends, parent.embedding_on(entities), settings.seed, work.threads
        )
    else:
        ranker, scores = fit_ranker(training, splits, settings.seed, work.threads)
    del training, splits
    workers = work.cluster_for(sum(each.height for each in edge_sources(segments)))
    table = _lists(work, workers, ranker, entities, history.table("history"), parent)

    content = ranker_content(ranker, scores)
    origin = fingerprint([content.info["ranker"]["blends"], parent and parent.stored.entry.version])
    run = {"fit": fit, "inputs": inputs, "updates": before["updates"] + 1, "origin": origin}
    content.info["ranker_run"] = run
    content.info["depth"] = max(k, CANDIDATES)  # so that an answer starts as a new list does
    # For the next update to compare with its own. They are not published.
    links = {"its_history": history.path("history"), "its_entities": vectors.path("entity_topics")}
    tables = {"recommendations": table} | content.tables
    return replace(content, tables=tables, links=links, origin=origin)


def _lists(
    work: Workspace[LogSettings],
    workers: Workers | None,
    ranker: Ranker,
    entities: Entities,
    history: pl.DataFrame,
    parent: _Parent | None,
) -> pl.DataFrame:
    """Return every user's lists, of which some may be the `parent`'s."""
    users, k = history["user_id"].unique(maintain_order=True), work.settings.recommendations
    rank = partial(recommend_to, ranker, entities, history, threads=work.threads)
    if parent is None:
        return rank(users, k, workers=workers, progress=work.progress)
    shown, update = entities.shown(ranker.hidden), parent.stored.info["ranker_run"]["updates"]
    kept = unchanged_lists(parent.lists, parent.history, history, shown, update)
    audience = audience_of_rising(ranker, entities, parent.history, history)
    kept = kept.filter(~pl.col("user_id").is_in(audience.implode()))
    kept = if_still_good(kept, partial(rank, k=max(k, CANDIDATES)), work.say)
    others = users.filter(~users.is_in(kept["user_id"].unique().implode()))
    lists = pl.concat([kept, rank(others, k, workers=workers, progress=work.progress)])
    return users.to_frame().join(lists, on="user_id", maintain_order="left_right")


def _ids(entity_topics: Path) -> pl.DataFrame:
    return scan(entity_topics).select(*KEY, "position").sort("position").collect()


def log_graph(
    settings: LogSettings, vectors: Stored, window: Stored, segments: Sequence[Stored]
) -> LogGraph:
    others = load_segments(each for each in segments if each.info["name"] not in FROM_EVENTS)
    space = (
        Entities(_ids(vectors.path("entity_topics")), vectors.info["spans"]),
        vectors.array("counts"),
        vectors.array("hidden"),
    )
    return LogGraph(settings, load_log(window), others, *space)
