"""Each user's best items, found without scoring every item, and the main reason for each."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from uniz_pipeline.ranking.profiles import row_of
from uniz_pipeline.ranking.recommender import (
    LINKS,
    POPULARITY,
    TOPICS,
    Recommender,
    UserFactors,
)

RANKED = pl.Schema({"row": pl.Int32, "position": pl.Int32, "rank": pl.Int32, "score": pl.Float32})
BLOCK = 128  # users; their scores then stay in the processor's cache
RESCORED = 3  # items beyond the head that get a full score, for each one asked for


def top(model: Recommender, factors: UserFactors, target: str, k: int) -> pl.DataFrame:
    """Return each user's k best new items, in the columns of RANKED.

    The candidates are the head, which is the items that are likeliest in some topic, and the items
    that the user's walks reach.
    """
    weights, span, head = model.weights[target], model.spans[target], model.heads[target]
    if not len(head):
        return pl.DataFrame(schema=RANKED)
    column = np.full(span.stop - span.start, -1, np.int32)
    column[head - span.start] = np.arange(len(head))
    known = factors.known[:, span].astype(bool)
    walks = model.walks(factors.starts, target, weights)
    walks = walks - walks.multiply(known)
    # A stricter privacy setting may hide more now than when the model was fitted.
    walks.data[model.hidden[span][walks.indices]] = 0
    topics = weights[TOPICS] * factors.topics

    # Score the head in full. A user's k-th best score there is the bar for the other items.
    scores = topics @ model.head_emissions[target].T
    scores += weights[POPULARITY] * model.topics.popularity[head]
    rows, columns = row_of(walks), column[walks.indices]
    inside = columns >= 0
    scores[rows[inside], columns[inside]] += walks.data[inside]
    had = column[known.indices]
    scores[row_of(known)[had >= 0], had[had >= 0]] = 0
    scores[:, model.hidden[head]] = 0
    # Rounded, so that one user alone is ranked exactly as in a block.
    rounded = scores.astype(np.float32)
    least = np.partition(rounded, -min(k, len(head)), axis=1)[:, -min(k, len(head))]
    best_rows, best = np.nonzero((rounded >= least[:, None]) & (rounded > 0))

    # Beyond the head, score only the items that walks alone bring halfway to that bar.
    beyond = np.flatnonzero(~inside & (walks.data > least[rows] / 2))
    far = _first(rows[beyond], walks.indices[beyond] + span.start, walks.data[beyond], RESCORED * k)
    far_rows, items = far["row"].to_numpy(), far["position"].to_numpy()
    far_scores = np.einsum("ek,ek->e", topics[far_rows], model.topics.emissions(target, items))
    far_scores += far["score"].to_numpy() + weights[POPULARITY] * model.topics.popularity[items]
    return _first(
        np.concatenate([best_rows, far_rows]),
        np.concatenate([head[best], items]),
        np.concatenate([rounded[best_rows, best], far_scores]),
        k,
    )


def _first(
    rows: NDArray[np.integer], items: NDArray[np.integer], scores: NDArray[np.floating], k: int
) -> pl.DataFrame:
    """Return the k items with the highest scores in each row. Ties go to the lower position."""
    scores = scores.astype(np.float32)
    order = np.lexsort((items, -scores, rows))
    ranks = np.arange(1, len(order) + 1) - np.searchsorted(rows[order], rows[order])
    kept = order[ranks <= k]
    columns = [rows[kept], items[kept], ranks[ranks <= k], scores[kept]]
    return pl.DataFrame(dict(zip(RANKED, columns, strict=True))).cast(RANKED)


@dataclass(frozen=True)
class Reason:
    part: str  # TOPICS, POPULARITY or one of LINKS
    source: int = -1  # the topic, or the position from which the walk started


def reasons(
    model: Recommender, factors: UserFactors, target: str, items: NDArray[np.integer]
) -> list[Reason]:
    """Return why one user is offered each item: the largest part of its score, and its source."""
    if not factors.starts.nnz or not len(items):
        return [Reason(POPULARITY)] * len(items)
    weights, span = model.weights[target], model.spans[target]
    by_topic = weights[TOPICS] * factors.topics[0] * model.topics.emissions(target, items)
    # For each part of the mixture: its sources, and what each of them adds to each item's score.
    terms = {
        TOPICS: (np.arange(by_topic.shape[1]), by_topic.T),
        POPULARITY: (np.array([-1]), weights[POPULARITY] * model.topics.popularity[None, items]),
    }
    for link in LINKS:
        starts = model.weighted_starts(factors.starts, link, weights)
        if starts.nnz:
            steps = model.links[link, target][starts.indices][:, items - span.start].toarray()
            terms[link] = starts.indices, starts.data[:, None] * steps
    found = []
    for item, largest in enumerate(np.argmax([t.sum(axis=0) for _, t in terms.values()], axis=0)):
        part, (sources, scores) = list(terms.items())[largest]
        found.append(Reason(part, int(sources[scores[:, item].argmax()])))
    return found
