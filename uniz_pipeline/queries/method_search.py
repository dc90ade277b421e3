"""Ranking a library's methods, and the cited works that have none, for a name or a description."""

from collections.abc import Callable

import numpy as np

from uniz_pipeline.libraries.methods.names import name_key, split_parts
from uniz_pipeline.libraries.search.bm25 import Scores
from uniz_pipeline.libraries.search.method_index import MethodIndex
from uniz_pipeline.queries.method_names import named_methods, near_methods
from uniz_pipeline.queries.space import Space

SEARCHED = (
    "(FROM methods UNION ALL BY NAME FROM unnamed_works) AS searched JOIN works USING (work_id)"
)
NEAR = 6.0  # what a name that is spelled almost so is worth, beside the index's WEIGHTS
FAME = 0.05  # a score grows by this share for each unit of fame


def method_scores(
    space: Space, index: MethodIndex, analyze: Callable[[str], list[str]], text: str, depth: int
) -> Scores:
    """Put the methods of just that name first, then those of near names or of its words."""
    terms = [term for word in text.split() for term in _terms(index, analyze, word)]
    scores = index.matches(terms, name_key(text.upper()), depth)
    for row in near_methods(space, text):
        scores[row["position"]] += NEAR * row["likeness"] ** 8
    scores *= 1 + FAME * space.kept(SEARCHED, lambda: _fame(space))
    top = scores.max(initial=0)
    for rank, row in enumerate(named_methods(space, text), 1):
        scores[row["position"]] = top + 1 / rank
    return scores


def _terms(index: MethodIndex, analyze: Callable[[str], list[str]], word: str) -> list[str]:
    """Return a word's terms. One that no paper has, such as LayerDrop, may be made of others."""
    whole, parts = analyze(word), split_parts(word)
    if all(map(index.knows, whole)) or min(map(len, parts), default=0) < 3:
        return whole
    return analyze(" ".join(parts))


def _fame(space: Space) -> Scores:
    """Return the logarithm of each one's citing papers, and a little more for a much named one."""
    (row,) = space.ask(
        "SELECT list(ln(1 + cited_by) + 0.1 * ln(1 + ifnull(papers, 0)) ORDER BY position) AS fame "
        f"FROM {SEARCHED}"
    )
    return np.array(row["fame"] or [], np.float32)
