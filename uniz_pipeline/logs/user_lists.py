"""Users' recommendations, ranked on this machine's threads or by a cluster's workers."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from uniz_pipeline.logs.histories import as_history, given_history, with_terms
from uniz_pipeline.project.log_settings import ITEMS
from uniz_pipeline.ranking.fit import BLOCK, blocks, thread_pool
from uniz_pipeline.ranking.question import Given, Question
from uniz_pipeline.ranking.ranker import CANDIDATES, Ranker
from uniz_pipeline.ranking.relations import Entities
from uniz_pipeline.topics.segment import KEY
from uniz_pipeline.workers import Workers, packed, unpacked

RANKED = pl.Schema({"asker": pl.Int64, "position": pl.Int32, "rank": pl.Int32, "score": pl.Float64})
TASK = 16 * BLOCK  # users that a worker ranks at a time


def given_users(
    ranker: Ranker, entities: Entities, history: pl.DataFrame, users: pl.Series
) -> Given:
    """Return what these users start from, by their rows of a stored history."""
    shown = entities.shown(ranker.hidden)
    own = entities.find(["user"], users)
    return given_history(with_terms(as_history(history, users)), shown, own, repeats=False)


def recommend_to(
    ranker: Ranker,
    entities: Entities,
    history: pl.DataFrame,
    users: pl.Series,
    k: int,
    threads: int,
    workers: Workers | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> pl.DataFrame:
    """Return the top k queries and pages of each of these users."""
    everyone, parts = given_users(ranker, entities, history, users), [RANKED.to_frame()]
    size = TASK if workers else BLOCK
    order = ranker.alike_together(entities.find(["user"], users))
    firsts = range(0, len(users), size)
    tasks = (order[first : first + size] for first in firsts)
    with thread_pool(threads) as pool:
        if workers:
            sent = (packed(everyone.take(askers), workers.folder) for askers in tasks)
            lists = workers.map(partial(_on_worker, packed(ranker, workers.folder), k), sent)
        else:
            lists = pool.map(lambda askers: _best(ranker, everyone.take(askers), k), tasks)
        for first, ranked in zip(firsts, lists, strict=True):
            parts.append(ranked.with_columns(asker=order[first + ranked["asker"].to_numpy()]))
            progress(f"{min(first + size, len(users)):,} of {len(users):,} users")
    ranked = pl.concat(parts).sort("asker", maintain_order=True)
    items = entities.table.select(pl.col(KEY).gather(ranked["position"]))
    return pl.DataFrame([users.gather(ranked["asker"]), *items, ranked["rank"], ranked["score"]])


def _on_worker(ranker: bytes, k: int, given: bytes) -> pl.DataFrame:
    with threadpool_limits(1, "blas"):
        return _best(unpacked(ranker), unpacked(given), k)


def _best(ranker: Ranker, users: Given, k: int) -> pl.DataFrame:
    """Return the lists of these users, who are numbered from 0."""
    questions = [Question("recommend", "user", item) for item in ITEMS if item in ranker.spans]
    lists = [RANKED.to_frame()]
    for askers in blocks(users.height):
        given = users.take(askers)
        for question in questions:
            positions, scores = ranker.lists(question, given, max(k, CANDIDATES))
            row, place = np.nonzero(positions[:, :k] >= 0)
            found = {"asker": askers[row], "position": positions[row, place], "rank": place + 1}
            lists.append(pl.DataFrame(found | {"score": scores[row, place]}).cast(RANKED))
    return pl.concat(lists)
