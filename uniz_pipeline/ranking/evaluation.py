"""Recall and nDCG of ranked lists, and the two plain baselines that the ranker is set beside."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

from uniz_pipeline.ranking.lessons import Lesson
from uniz_pipeline.ranking.ranker import Ranker
from uniz_pipeline.ranking.rows import Ints, Mask

ModelScore = tuple[str, str, str, float]  # model, task, metric, value
CUTOFFS = (10, 20)
DEPTH = max(CUTOFFS)
UNIZ, ITEM_TO_ITEM, POPULAR = "UniZ", "Item to item", "Most popular"
BLOCK_CELLS = 2_000_000  # of a baseline's scores, at a time


def list_scores(hits: Mask, wanted: Ints) -> dict[str, float]:
    """Return recall and nDCG as means over askers, each with `wanted` right answers.

    `hits` says whether each of an asker's first DEPTH results is right.
    """
    hits, wanted = hits[wanted > 0], wanted[wanted > 0]
    gains, scores = 1 / np.log2(np.arange(DEPTH) + 2), {}
    for k in CUTOFFS:
        ideal = np.cumsum(gains)[np.minimum(wanted, k) - 1]
        scores[f"recall@{k}"] = float((hits[:, :k].sum(axis=1) / wanted).mean())
        scores[f"nDCG@{k}"] = float((hits[:, :k] @ gains[:k] / ideal).mean())
    return scores


def best_columns(scores: NDArray[np.floating[Any]]) -> Ints:
    """Return the DEPTH columns with the highest finite scores in each row, filled up with -1."""
    depth, lists = min(DEPTH, scores.shape[1]), np.full((len(scores), DEPTH), -1)
    for row, own in enumerate(scores):
        # Most scores are 0, and so many ties would make the partition slow.
        above = own[own > 0]
        least = np.partition(above if len(above) >= depth else own, -depth)[-depth]
        best = np.concatenate([np.flatnonzero(own > least), np.flatnonzero(own == least)[:depth]])
        best = best[np.argsort(-own[best], kind="stable")[:depth]]
        lists[row, :depth] = np.where(np.isfinite(own[best]), best, -1)
    return lists


def to_depth(lists: Ints) -> Ints:
    """Cut lists to DEPTH, or fill them up with -1."""
    lists = lists[:, :DEPTH]
    return np.pad(lists, ((0, 0), (0, DEPTH - lists.shape[1])), constant_values=-1)


def item_to_item(known: Any) -> Callable[[Ints], NDArray[np.float64]]:
    """Score each item by the sum of its cosines with an asker's items. `known` is a csr_array."""
    has = csr_array((np.ones(known.nnz), known.indices, known.indptr), known.shape)
    scaled = has @ diags_array(np.maximum(has.sum(axis=0), 1) ** -0.5)
    others = scaled.T.tocsr()
    return lambda askers: ((has[askers] @ others) @ scaled).toarray()


def measure(ranker: Ranker, lesson: Lesson) -> list[ModelScore]:
    """Score the ranker's lists for a lesson's askers, and those of the baselines."""
    question, given, graph = lesson.scored, lesson.given, ranker.graph
    assert question is not None
    truth, direct = lesson.truths[question], graph.leaving(question.source, question.target)
    if not (direct and len(truth.columns)):
        return []
    items = np.flatnonzero(~ranker.barred(question.target))
    edges = (graph.links(hop.name).take(np.arange(graph.size)) for hop in direct)
    first, *others = (csr_array((e.values, e.columns, e.starts), (graph.size,) * 2) for e in edges)
    alike = item_to_item(sum(others, first)[:, items])
    popular = graph.degrees(graph.audience(question.source, question.target), items).astype(
        np.float64
    )
    lists = {
        UNIZ: [to_depth(ranker.lists(question, given)[0])],
        ITEM_TO_ITEM: [],
        POPULAR: [],
    }
    block = max(BLOCK_CELLS // len(items), 1)
    for askers in np.split(np.arange(given.height), range(block, given.height, block)):
        skipped = given.skipped.take(askers)
        skipped = skipped.where(np.isin(skipped.columns, items))
        baselines = alike(given.own.columns[askers]), np.tile(popular, (len(askers), 1))
        for model, scores in zip((ITEM_TO_ITEM, POPULAR), baselines, strict=True):
            scores[skipped.row_of, np.searchsorted(items, skipped.columns)] = -np.inf
            lists[model].append(np.append(items, -1)[best_columns(scores)])
    hits = {model: truth.at(np.concatenate(best)) > 0 for model, best in lists.items()}
    return [
        (model, str(question), metric, value)
        for model, found in hits.items()
        for metric, value in list_scores(found, np.diff(truth.starts)).items()
    ]
