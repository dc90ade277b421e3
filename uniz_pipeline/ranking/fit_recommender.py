"""The training of a recommender from a log's topic space and segments."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline import sql
from uniz_pipeline.ranking import links
from uniz_pipeline.ranking.mixing import mixture_weights, popularity
from uniz_pipeline.ranking.profiles import Sparse, revalued, row_of
from uniz_pipeline.ranking.recommender import (
    ITEM_SMOOTHING,
    PARTS,
    POPULARITY,
    SOURCES,
    TARGETS,
    TOPICS,
    WALKS,
    Doubles,
    ItemTopics,
    Recommender,
    UserFactors,
    source_spans,
)
from uniz_pipeline.ranking.top_items import BLOCK
from uniz_pipeline.ranking.walk_graph import SpaceEntities, WalkGraph, validation_split
from uniz_pipeline.topics.segment import Floats

HEAD = 6000  # items of each type that are scored for every user; walks reach the others
CHUNK = 50_000  # rows of counts at a time
# Pseudo-counts of each part of the mixture, which decide its weights if a log has few pairs.
PRIOR = {TOPICS: 6.0, POPULARITY: 0.5} | dict.fromkeys(WALKS, 2.0)


def fit_recommender(
    entities: SpaceEntities, graph: WalkGraph, events: sql.Rows, seed: int = 0
) -> Recommender:
    """Fit the walks and the weights. `events` are the B-Log rows that made the graph."""
    spans = source_spans(entities.spans)
    targets = [target for target in TARGETS if spans[target].stop > spans[target].start]
    weights = _weights(entities, graph, events, targets, seed)
    model = _unweighted(entities, graph, targets)
    return replace(model, weights=weights, heads={t: _head(model, t) for t in targets})


def _unweighted(entities: SpaceEntities, graph: WalkGraph, targets: Sequence[str]) -> Recommender:
    """Return a recommender that has its topics and walks, but no mixture weights or heads yet."""
    spans, hidden = source_spans(entities.spans), entities.hidden
    topics = _topics(entities.counts, graph, {target: spans[target] for target in targets})
    profiles = graph.profiles()
    profiles = revalued(profiles, profiles.data * ~hidden[profiles.indices])
    clicks = graph.clicks + graph.query_page
    clicks = revalued(
        clicks, np.log2(1 + clicks.data) * ~(hidden[row_of(clicks)] | hidden[clicks.indices])
    )
    clicks, words = clicks + clicks.T.tocsr(), graph.words
    words = revalued(words, words.data * ~(hidden[row_of(words)] | hidden[words.indices]))
    walks = {}
    for target in targets:
        walks["users", target] = links.by_users(profiles, spans[target])
        walks["direct", target] = links.direct(clicks, words, topics.popularity, spans[target])
    return Recommender(topics, spans, hidden, walks, {}, {})


def _topics(counts: Floats, graph: WalkGraph, spans: Mapping[str, slice]) -> ItemTopics:
    users = np.bincount(graph.used.indices, minlength=len(counts))
    clicks = graph.clicks.sum(axis=0, dtype=np.float64) + graph.clicks.sum(axis=1, dtype=np.float64)
    popular = np.zeros(len(counts), np.float32)
    base = counts.sum(axis=0, dtype=np.float64) + 1e-9
    topics = ItemTopics(counts, popular, 0.98 * base / base.sum() + 0.02 / len(base), {})
    sizes = {}
    for target, span in spans.items():
        popular[span] = popularity(users[span], clicks[span])
        sizes[target] = np.sum([popular[c] @ topics.posteriors(c) for c in _chunks(span)], axis=0)
    return replace(topics, sizes=sizes)


def _chunks(span: slice) -> list[slice]:
    return [slice(n, min(n + CHUNK, span.stop)) for n in range(span.start, span.stop, CHUNK)]


def _head(model: Recommender, target: str) -> NDArray[np.int32]:
    """Return the items that may be shown and are the most likely in some topic."""
    span = model.spans[target]
    peaks = np.concatenate([model.topics.emissions(target, c).max(axis=1) for c in _chunks(span)])
    shown = np.flatnonzero(~model.hidden[span])
    best = shown[np.argsort(-peaks[shown], kind="stable")[:HEAD]]
    return np.asarray(np.sort(best) + span.start, np.int32)


def _weights(
    entities: SpaceEntities, graph: WalkGraph, events: sql.Rows, targets: Sequence[str], seed: int
) -> dict[str, dict[str, float]]:
    """Return the mixture weights that best predict some held-out pairs of a user and an item."""
    held, rest = validation_split(entities, graph, events, seed)
    model, profiles = _unweighted(entities, rest, targets), rest.profiles()
    # The share of an item's topic counts that each pair stands for.
    damped = revalued(graph.clicks, np.log2(1 + graph.clicks.data))
    totals = np.bincount(graph.used.indices, np.log2(1 + graph.used.data), len(entities.ids))
    totals = totals + damped.sum(axis=0) + damped.sum(axis=1)
    shares = np.log2(1 + held.data) / totals[held.indices]
    # The weights rank only what may be shown, and what the remaining rows still know.
    known = rest.used.sum(axis=0) + rest.clicks.sum(axis=0) + rest.clicks.sum(axis=1) > 0
    shares *= (known & ~entities.hidden)[held.indices]
    weights = {}
    for target in targets:
        pairs = revalued(held, shares * (model.source_of(held.indices) == SOURCES.index(target)))
        users = np.flatnonzero(np.diff(pairs.indptr))
        # A walk that leads nowhere, such as by clicks in a log with none, gets no weight.
        live = np.array([part not in WALKS or _leads_on(model, part, target) for part in PARTS])
        prior = np.array([PRIOR[part] for part in PARTS]) * live
        likelihoods, masses = [np.empty((0, len(PARTS)))], [np.empty((0, len(PARTS)))]
        for start in range(0, len(users), BLOCK):
            block = users[start : start + BLOCK]
            factors = model.user_factors(profiles[block])
            likelihood, mass = _likelihoods(model, factors, pairs[block], target)
            likelihoods.append(likelihood)
            masses.append(mass)
        # Heavy users count for less than their pairs, since every user gets one list.
        sizes = np.diff(pairs.indptr)[users]
        repeats = np.repeat(sizes**-0.5, sizes)
        best = mixture_weights(np.concatenate(likelihoods), np.concatenate(masses), prior, repeats)
        weights[target] = dict(zip(PARTS, best.tolist(), strict=True))
    return weights


def _leads_on(model: Recommender, part: str, target: str) -> bool:
    link, source = WALKS[part]
    starts, span = model.links[link, target].indptr, model.spans[source]
    return bool(starts[span.stop] > starts[span.start])


def _likelihoods(
    model: Recommender, factors: UserFactors, held: Sparse, target: str
) -> tuple[Doubles, Doubles]:
    """Return each part's probability of each held-out pair, and of all items new to its user."""
    span, topics = model.spans[target], model.topics
    rows, items = row_of(held), held.indices
    known = factors.known[:, span].astype(bool)
    had = np.unique(known.indices)

    # The topic space has seen these pairs. Take out the counts that each one put in.
    counts, theirs = topics.counts[items].astype(np.float64), factors.topics[rows]
    own = topics.posteriors(items) * theirs / topics.base
    own *= (held.data * counts.sum(axis=1) / own.sum(axis=1))[:, None]
    posteriors = np.maximum(counts - own, 0) + ITEM_SMOOTHING * topics.base
    posteriors /= posteriors.sum(axis=1, keepdims=True)
    popular = topics.popularity[items]
    likelihoods = [popular * (theirs * posteriors / topics.sizes[target]).sum(axis=1), popular]
    taken = known[:, had] @ topics.emissions(target, had + span.start)
    masses = [1 - (factors.topics * taken).sum(axis=1), 1 - known @ topics.popularity[span]]
    for part in WALKS:
        walks = model.walks(factors.starts, target, {part: 1.0})
        walks.sort_indices()
        likelihoods.append(walks[rows, items - span.start])
        masses.append(walks.sum(axis=1) - walks.multiply(known).sum(axis=1))
    return np.column_stack(likelihoods), np.maximum(np.column_stack(masses)[rows], 1e-9)
