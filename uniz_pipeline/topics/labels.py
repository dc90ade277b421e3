"""Labels that say what a topic is: phrases of its texts, or else its entities' names."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from uniz_pipeline.topics.segment import Floats, Indices, positions, proportions
from uniz_pipeline.topics.terms import spelled, words_in_order
from uniz_pipeline.topics.words import split_words, stem

PARTS = 3
PART_LENGTH = 40
TRIED = 30  # words or names, of which some are only other forms of one before
# A word becomes the pair that holds this share of its uses in the topic, and that the triple.
PHRASE_SHARES = 0.2, 0.6


def name_labels(names: pl.Series, counts: Floats, members: Floats) -> list[str]:
    """Label each column of `members` by the entities that are frequent in it and rare elsewhere."""
    shares = proportions(counts)
    return [_joined(names.gather(_best((counts @ own) * (shares @ own)))) for own in members.T]


def text_labels(
    texts: pl.Series, topics: Floats, terms: pl.Series, counts: Floats, members: Floats
) -> list[str]:
    """Label each column of `members` by the words that are frequent in it and rare elsewhere.

    `topics` is p(z) for each text. Only the `terms`, which have these `counts`, and their compounds
    may be used. A word that mostly comes in one phrase gives way to that phrase.
    """
    words = words_in_order(texts)
    known = words.select("word").unique().drop_nulls().sort("word")
    ends = (known["word"].str.split("-").list.get(end) for end in (0, -1))
    first, last = (positions(end, terms) for end in ends)
    known, own_terms = known.filter(usable := (first >= 0) & (last >= 0)), last[usable]
    phrases, has = _phrases(words["text"], positions(words["word"], known["word"]), len(texts))
    longer, totals = _longer_phrases(phrases), has.sum(axis=1)[: known.height]
    # A text speaks mostly for its main topic.
    uses, counts = np.asfortranarray(has @ proportions(topics**2)), counts[own_terms]
    shares = proportions(counts)

    def label(own: Floats) -> str:
        here = uses @ own

        def extended(row: int) -> str:
            for needed in PHRASE_SHARES:
                best = max(longer[row], key=lambda other: here[other], default=None)
                if best is None or here[best] < needed * here[row]:
                    break
                row = best
            return spelled(known["word"].gather(list(phrases[row])))

        in_texts = here[: known.height] ** 2 / (totals + 1)
        best = _best(in_texts * (shares @ own) * np.log1p(counts @ own))
        return _joined(map(extended, best), share_no_word=True)

    return [label(own) for own in members.T]


def _phrases(texts: pl.Series, words: Indices, height: int) -> tuple[list[tuple[int, ...]], Any]:
    """Return all words, then the phrases that several texts have, and which texts have which."""
    sequence = pl.DataFrame({"text": texts, "word": words}).with_columns(
        pl.col("word").replace(-1, None)
    )
    phrases: list[tuple[int, ...]] = []
    cells = []
    for length in range(1, len(PHRASE_SHARES) + 2):
        parts = {str(n): pl.col("word").shift(-n) for n in range(length)}
        found = sequence.select("text", **parts).drop_nulls().unique().group_by(*parts).agg("text")
        found = found.filter(pl.col("text").list.len() >= min(length, 2)).sort(*parts)
        cells.append(
            found.with_row_index("row", len(phrases)).select("row", "text").explode("text")
        )
        phrases += found.select(*parts).rows()
    rows, columns = pl.concat(cells).drop_nulls()
    return phrases, csr_array(
        (np.ones(len(rows), np.float32), (rows, columns)), (len(phrases), height)
    )


def _longer_phrases(phrases: Sequence[tuple[int, ...]]) -> list[list[int]]:
    """Return for each phrase those that are it and one more word."""
    rows = {phrase: row for row, phrase in enumerate(phrases)}
    longer: list[list[int]] = [[] for _ in phrases]
    for phrase, row in rows.items():
        for part in {phrase[1:], phrase[:-1]} & rows.keys():
            longer[rows[part]].append(row)
    return longer


def _best(relevance: NDArray[np.floating]) -> NDArray[np.intp]:
    able = np.flatnonzero(relevance > 0)
    if len(able) > TRIED:
        able = able[relevance[able] >= np.partition(relevance[able], -TRIED)[-TRIED]]
    return able[np.argsort(-relevance[able], kind="stable")[:TRIED]]


def _joined(parts: Iterable[str], *, share_no_word: bool = False) -> str:
    """Join the first few parts, without other forms of one, such as query and queries."""

    def distinct() -> Iterator[str]:
        seen = set[str]()
        for part in parts:
            stems = set(map(stem, split_words(part))) if share_no_word else {stem(part)}
            if seen.isdisjoint(stems):
                seen |= stems
                yield part if len(part) <= PART_LENGTH else part[:PART_LENGTH] + "…"

    return ", ".join(part for _, part in zip(range(PARTS), distinct(), strict=False))
