"""Ranking a library's methods, and the cited works that have none, for a name or a description."""

from collections.abc import Callable, Iterator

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
FAME = 0.5  # times the logarithm of the papers that cite the work


def method_scores(
    space: Space, index: MethodIndex, analyze: Callable[[str], list[str]], text: str, depth: int
) -> Scores:
    """Put the methods of just that name first, then those of near names or of its words."""

    def terms() -> Iterator[str]:
        for word in text.split():
            whole = analyze(word)  # no paper may write LayerDrop, where some write of layers
            yield from (
                whole if all(map(index.knows, whole)) else analyze(" ".join(split_parts(word)))
            )

    scores = index.matches(list(terms()), name_key(text.upper()), depth)
    for row in near_methods(space, text):
        scores[row["position"]] += NEAR * row["likeness"] ** 8
    scores += (scores > 0) * space.kept(SEARCHED, lambda: _fame(space))
    top = scores.max(initial=0)
    for rank, row in enumerate(named_methods(space, text), 1):
        scores[row["position"]] = top + 1 / rank
    return scores


def _fame(space: Space) -> Scores:
    """Return each one's fame. Of the methods of one work, the most named has the most."""
    (row,) = space.ask(
        "SELECT list(ln(1 + cited_by) + 0.1 * ln(1 + ifnull(papers, 0)) ORDER BY position) AS fame "
        f"FROM {SEARCHED}"
    )
    return FAME * np.array(row["fame"] or [], np.float32)
