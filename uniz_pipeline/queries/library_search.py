"""Searching a library's algorithms, papers and methods."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline import sql
from uniz_pipeline.errors import UniZError, suggest
from uniz_pipeline.libraries.search.bm25 import Bm25Index, PaperLinks, Scores
from uniz_pipeline.libraries.search.method_index import MethodIndex
from uniz_pipeline.queries.method_search import SEARCHED, method_scores
from uniz_pipeline.queries.space import Row, Space, top_k
from uniz_pipeline.topics.words import searchable, stemmer

KINDS = ("algorithm", "paper", "method")
RANKINGS = ("default", "bm25", "tfidf", "expansion")
MAX_QUERY = 10_000  # characters
HITS = {
    "algorithm": "SELECT a.position, algorithm_id, paper_id, title, label, caption, file, page, "
    "papers.year, url FROM algorithms AS a JOIN papers USING (paper_id)",
    "paper": "SELECT position, NULL AS algorithm_id, paper_id, title, NULL AS caption, file, "
    "year, url FROM papers",
    "method": "SELECT position, method_id, name, long_form, work_id, works.paper_id, title, year, "
    f"ifnull(mentions, 0) AS mentions, ifnull(papers, 0) AS papers FROM {SEARCHED}",
}


class LibrarySearch:
    """The search indexes of one library, with the rankings that can be asked of them."""

    def __init__(self, space: Space, folders: Mapping[str, Path]) -> None:
        self.space = space
        stored = {kind: folders.get(f"{kind}_index") for kind in KINDS}  # older ones lack methods
        self.indexes = {
            kind: (MethodIndex if kind == "method" else Bm25Index)(folder)
            for kind, folder in stored.items()
            if folder
        }
        self._stemmer = stemmer(space.info["stop_words"])

    def words(self, text: str) -> list[str]:
        return self._stemmer.analyze(searchable(text))

    def search(
        self,
        text: str,
        kind: str = "algorithm",
        k: int = 10,
        ranking: str = "default",
        allowed: NDArray[np.bool_] | None = None,
    ) -> list[Row]:
        """Return the k best documents. `allowed` is a mask of the positions that may be listed."""
        for value, choices in ((kind, KINDS), (ranking, RANKINGS)):
            if value not in choices:
                raise UniZError(f"Search knows no `{value}`. {suggest(value, choices)}")
        if len(text) > MAX_QUERY:
            raise UniZError(f"A query has at most {MAX_QUERY:,} characters.")
        if kind not in self.indexes:
            return []
        # A filter may pass only the weakest matches, so then all are scored.
        index = self.indexes[kind]
        depth = k if allowed is None else index.size
        if isinstance(index, MethodIndex) and ranking == "default":
            scores = method_scores(self.space, index, self.words, text, depth)
        else:
            scores = self._scores(self.words(text), kind, ranking, depth)
        return self.hits(kind, scores if allowed is None else scores * allowed, k)

    def hits(self, kind: str, scores: Scores, k: int) -> list[Row]:
        best = [position for position in top_k(scores, k).tolist() if scores[position] > 0]
        found = self.space.ask(f"FROM ({HITS[kind]}) WHERE position IN $best::BIGINT[]", best=best)
        documents = {row.pop("position"): row for row in found}
        return [documents[at] | {"score": round(float(scores[at]), 6)} for at in best]

    def _scores(self, words: list[str], kind: str, ranking: str, depth: int) -> Scores:
        index, arrays = self.indexes[kind], self.space.arrays
        if ranking == "default":
            paper_of = arrays["algorithm_papers"]
            if kind == "paper":
                paper_of = np.arange(index.size, dtype=np.int32)
            links = PaperLinks(arrays["neighbours"], arrays["strengths"], paper_of)
            return index.default(words, links, depth)
        if ranking == "tfidf":
            scores = np.zeros(index.size, np.float32)
            for row in self.space.ask(sql.source("search_tf_idf"), terms=words, kind=kind):
                scores[row["position"]] = row["score"]
            return scores
        if ranking == "expansion":  # section 6.2: all keywords of each cluster that has a word
            clusters = self.space.ask("SELECT keywords FROM cluster_keywords WHERE is_default")
            keywords = (self.words(" ".join(row["keywords"])) for row in clusters)
            added = {word for each in keywords if not set(each).isdisjoint(words) for word in each}
            words = words + sorted(added.difference(words))
        return index.bm25(Counter(words), depth=depth)[0]
