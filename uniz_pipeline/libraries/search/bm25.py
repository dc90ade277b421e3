"""Rank a library's papers or algorithms by BM25, and by the default ranking that builds on it."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tantivy
from numpy.typing import NDArray

Scores = NDArray[np.float32]  # one for each document; 0 is no match

DEPTH = 1000  # the fewest hits that a query fetches
BODY_WEIGHT = 0.3  # of a match in a document's body, where one in its head has 1
PHRASE_WEIGHT = 0.3  # of two neighbouring words of the query that are neighbours in the head
FEEDBACK_DOCUMENTS, FEEDBACK_TERMS, FEEDBACK_WEIGHT = 20, 30, 0.3
LINK_SOURCES, LINK_WEIGHT = 100, 0.25  # so many of the best papers boost those linked to them


@dataclass(frozen=True)
class PaperLinks:
    """The papers closest to each paper by citation, and the paper that each document is from."""

    neighbours: NDArray[np.int32]
    strengths: NDArray[np.float32]
    paper_of: NDArray[np.int32]


def any_of(parts: Sequence[tantivy.Query]) -> tantivy.Query:
    """Return the query whose score is the sum of those of its parts."""
    return tantivy.Query.boolean_query([(tantivy.Occur.Should, part) for part in parts])


class Bm25Index:
    """A read-only tantivy index of one kind of document: papers or algorithms."""

    def __init__(self, folder: Path) -> None:
        # Even to read, tantivy writes a lock file beside the index. So it is shown a folder of
        # links, and the store may be read-only or another account's. The files stay mapped.
        with TemporaryDirectory(prefix="uniz-index-", ignore_cleanup_errors=True) as links:
            for file in folder.iterdir():
                if file.suffix != ".lock":
                    Path(links, file.name).symlink_to(file)
            index = tantivy.Index.open(links)
            index.config_reader("manual")  # it never changes, so needs no thread to watch it
            self._schema, self._searcher = index.schema, index.searcher()
        self.size = self._searcher.num_docs

    def bm25(
        self,
        terms: Mapping[str, float],
        phrases: Sequence[tuple[str, str]] = (),
        depth: int = DEPTH,
    ) -> tuple[Scores, list[tantivy.DocAddress]]:
        """Score documents for weighted terms. Nothing is parsed, so any text is a valid query."""
        query = tantivy.Query
        parts = [
            query.boost_query(query.term_query(self._schema, field, term, "freq"), weight * share)
            for term, weight in terms.items()
            for field, share in (("head", 1.0), ("body", BODY_WEIGHT))
        ]
        parts += [
            query.boost_query(query.phrase_query(self._schema, "head", list(p)), PHRASE_WEIGHT)
            for p in phrases
        ]
        return self.scores(parts, depth)

    def scores(
        self, parts: Sequence[tantivy.Query], depth: int
    ) -> tuple[Scores, list[tantivy.DocAddress]]:
        """Return the sum of some queries' scores, and the best documents in order."""
        scores = np.zeros(self.size, np.float32)
        if not parts or not self.size:
            return scores, []
        limit = min(max(depth, DEPTH), self.size)
        hits = self._searcher.search(any_of(parts), limit, count=False).hits
        addresses = [address for _, address in hits]
        scores[self._positions(addresses)] = [score for score, _ in hits]
        return scores, addresses

    def default(self, words: Sequence[str], links: PaperLinks, depth: int = DEPTH) -> Scores:
        """Score by BM25 with phrases, add relevance feedback, and boost linked papers."""
        terms = {term: math.sqrt(count) for term, count in Counter(words).items()}
        first, addresses = self.bm25(terms, list(dict.fromkeys(pairwise(words))), depth)
        if not addresses:
            return first
        first /= first.max()
        best = addresses[:FEEDBACK_DOCUMENTS]
        wider, _ = self.bm25(self._feedback_terms(best, first[self._positions(best)]), (), depth)
        scores = first + FEEDBACK_WEIGHT * wider / max(wider.max(), 1e-9)
        linked = _link_scores(scores / scores.max(), links)
        return np.asarray(scores + LINK_WEIGHT * linked, np.float32)

    def _feedback_terms(self, best: list[tantivy.DocAddress], scores: Scores) -> dict[str, float]:
        """Weigh the terms that are among the top terms of two or more of the best results."""
        weights: dict[str, list[float]] = {}
        for address, score in zip(best, scores.tolist(), strict=True):
            for rank, term in enumerate(self._searcher.doc(address)["telling"][0].decode().split()):
                weights.setdefault(term, []).append(score**2 / (1 + rank / 10))
        shared = Counter({term: sum(each) for term, each in weights.items() if len(each) > 1})
        return dict(shared.most_common(FEEDBACK_TERMS))

    def _positions(self, addresses: list[tantivy.DocAddress]) -> NDArray[np.intp]:
        return np.array(self._searcher.fast_field_values("position", addresses), np.intp)


def _link_scores(scores: Scores, links: PaperLinks) -> Scores:
    """Return, from 0 to 1, how close each document's paper is to those of the best results."""
    of_paper = np.zeros(len(links.neighbours), np.float32)
    np.maximum.at(of_paper, links.paper_of, scores)
    matched = np.flatnonzero(of_paper)
    best = matched[np.argsort(-of_paper[matched], kind="stable")[:LINK_SOURCES]]
    strengths = links.strengths[best]
    # A paper with many neighbours gives less to each.
    shares = (
        strengths / np.sqrt(strengths.sum(axis=1, keepdims=True) + 1) * of_paper[best, None] ** 2
    )
    gained = np.bincount(links.neighbours[best].ravel(), shares.ravel(), len(of_paper))
    return np.asarray(np.tanh(gained)[links.paper_of], np.float32)
