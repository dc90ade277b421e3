"""The recommender: p(item | user) as a mixture of topics, popularity and short walks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from uniz_pipeline.ranking.profiles import Sparse, heaviest, revalued, row_of

Doubles = NDArray[np.float64]
TARGETS = ("query", "page")
SOURCES = ("query", "page", "term")
LINKS = ("users", "direct")  # a walk passes through a user, or goes straight by a click or a word
TOPICS, POPULARITY = "topics", "popularity"
WALKS = {f"{link} from {source}": (link, source) for link in LINKS for source in SOURCES}
PARTS = (TOPICS, POPULARITY, *WALKS)

MAX_PROFILE = 500
FOLD_IN_ROUNDS = 2  # more would fit the history, and predict the rest worse
ITEM_SMOOTHING = 1.0  # counts, spread over all topics
USER_SMOOTHING = 4.0
TERM_WEIGHT = 0.3  # low, because a term mostly repeats the evidence of the query that it is in


@dataclass(frozen=True)
class UserFactors:
    """What the recommender derives from the profiles of some users, with a row for each."""

    known: Sparse  # the whole profiles, whose items are never recommended
    starts: Sparse  # where their walks start; within each type, a row sums to 1
    topics: Doubles  # p(z | user)


@dataclass(frozen=True)
class ItemTopics:
    """The topic model of the items, which gives p(item | z). Rows are by position."""

    counts: NDArray[np.float32]
    popularity: NDArray[np.float32]  # p(item) within its type
    base: Doubles  # p(z)
    sizes: Mapping[str, Doubles]  # by target type: the sum of p(item) p(z | item)

    def posteriors(self, items: NDArray[np.integer] | slice) -> Doubles:
        """Return p(z | item), smoothed towards p(z)."""
        counts = self.counts[items] + ITEM_SMOOTHING * self.base
        return np.asarray(counts / counts.sum(axis=1, keepdims=True))

    def emissions(self, target: str, items: NDArray[np.integer] | slice) -> Doubles:
        """Return p(item | z), from p(z | item) and the item's popularity by Bayes' rule."""
        joint = self.posteriors(items) * self.popularity[items, None]
        return np.asarray(joint / self.sizes[target])

    def fold_in(self, profiles: Sparse) -> Doubles:
        """Estimate p(z | user) by EM, with the items' topics held fixed."""
        lifts = (self.posteriors(profiles.indices) / self.base).astype(np.float32)
        rows, entries = row_of(profiles), np.arange(profiles.nnz, dtype=np.int32)
        topics = np.tile(self.base, (profiles.shape[0], 1))
        for _ in range(FOLD_IN_ROUNDS):
            shares = profiles.data / np.einsum("ek,ek->e", topics.astype(np.float32)[rows], lifts)
            sums = csr_array((shares, entries, profiles.indptr), (len(topics), len(rows))) @ lifts
            topics = topics * sums + USER_SMOOTHING * self.base
            topics /= topics.sum(axis=1, keepdims=True)
        return topics


@dataclass(frozen=True)
class Recommender:
    """A fitted recommender. Its items are queries and pages, by position in the topic space."""

    topics: ItemTopics
    spans: Mapping[str, slice]  # every type of SOURCES; empty if the log has none
    hidden: NDArray[np.bool_]
    links: Mapping[tuple[str, str], Sparse]  # by link and target: p(item | any position)
    weights: Mapping[str, Mapping[str, float]]  # by target, then by each of PARTS
    heads: Mapping[str, NDArray[np.int32]]  # by target: the items scored for every user

    @property
    def targets(self) -> list[str]:
        return list(self.weights)

    @cached_property
    def head_emissions(self) -> dict[str, Doubles]:
        return {target: self.topics.emissions(target, self.heads[target]) for target in self.heads}

    def source_of(self, items: NDArray[np.integer]) -> NDArray[np.intp]:
        """Return each item's type, as its place in SOURCES."""
        within = [(items >= self.spans[s].start) & (items < self.spans[s].stop) for s in SOURCES]
        return np.asarray(np.argmax(within, axis=0))

    def user_factors(self, profiles: Sparse) -> UserFactors:
        """Fold users in, without the private items, which an answer could otherwise betray."""
        used = revalued(profiles, profiles.data * ~self.hidden[profiles.indices])
        used = heaviest(used, MAX_PROFILE)
        sources = self.source_of(used.indices)
        groups = row_of(used) * len(SOURCES) + sources
        starts = revalued(used, used.data / np.bincount(groups, used.data)[groups])
        used.data[sources == SOURCES.index("term")] *= TERM_WEIGHT
        return UserFactors(profiles, starts, self.topics.fold_in(used))

    def weighted_starts(self, starts: Sparse, link: str, weights: Mapping[str, float]) -> Sparse:
        by_source = np.array([weights.get(f"{link} from {source}", 0.0) for source in SOURCES])
        return revalued(starts, starts.data * by_source[self.source_of(starts.indices)])

    def walks(self, starts: Sparse, target: str, weights: Mapping[str, float]) -> Sparse:
        """Return the walks' part of the score, with a column for each item of the target type."""
        total = csr_array((starts.shape[0], self.spans[target].stop - self.spans[target].start))
        for link in LINKS:
            weighted = self.weighted_starts(starts, link, weights).astype(np.float32)
            total += weighted @ self.links[link, target]
        return total

    def scores(self, factors: UserFactors, target: str) -> Doubles:
        """Return every item's score for a few users. `top` finds the best without this."""
        weights, span = self.weights[target], self.spans[target]
        scores = weights[TOPICS] * factors.topics @ self.topics.emissions(target, span).T
        scores += weights[POPULARITY] * self.topics.popularity[span]
        return np.asarray(scores + self.walks(factors.starts, target, weights).toarray())

    def stored(self) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
        """Return the arrays and the info that `load` needs beside those of the topic space."""
        arrays: dict[str, NDArray[Any]] = {"popularity": self.topics.popularity}
        arrays |= {f"head_{target}": head for target, head in self.heads.items()}
        for (link, target), links in self.links.items():
            arrays |= {f"links_{link}_{target}_{part}": getattr(links, part) for part in _CSR}
        sizes = {target: sizes.tolist() for target, sizes in self.topics.sizes.items()}
        return arrays, {"weights": self.weights, "base": self.topics.base.tolist(), "sizes": sizes}

    @classmethod
    def load(
        cls,
        arrays: Mapping[str, NDArray[Any]],
        info: Mapping[str, Any],
        spans: Mapping[str, Sequence[int]],
    ) -> Self:
        slices, counts = source_spans(spans), arrays["counts"]
        sizes = {target: np.array(sizes) for target, sizes in info["sizes"].items()}
        links = {
            (link, target): csr_array(
                tuple(arrays[f"links_{link}_{target}_{part}"] for part in _CSR),
                (len(counts), slices[target].stop - slices[target].start),
            )
            for link in LINKS
            for target in sizes
        }
        topics = ItemTopics(counts, arrays["popularity"], np.array(info["base"]), sizes)
        heads = {target: arrays[f"head_{target}"] for target in sizes}
        return cls(topics, slices, arrays["hidden"], links, info["weights"], heads)


_CSR = ("data", "indices", "indptr")


def source_spans(spans: Mapping[str, Sequence[int]]) -> dict[str, slice]:
    return {source: slice(*spans.get(source, (0, 0))) for source in SOURCES}
