"""The names of one type's entities, indexed by their words."""

import re
import unicodedata
from bisect import bisect_left

import numpy as np
import polars as pl

from uniz_pipeline.queries.space import Space
from uniz_pipeline.ranking.rows import Ints, Mask
from uniz_pipeline.topics.words import WORD, searchable, split_words

_ACCENTS = re.compile(r"[\u0300-\u036f]")
_LAST = chr(0x10FFFF)


def words_of(text: str) -> list[str]:
    """Return a typed text's words, as the index has them."""
    return split_words(_folded(text))


def _folded(text: str) -> str:
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", searchable(text)))
    return unicodedata.normalize("NFC", bare)


class _Sorted:
    """Texts in order, each of which belongs to one of `size` entities."""

    def __init__(self, texts: pl.DataFrame, size: int) -> None:
        texts = texts.drop_nulls().sort("text")
        self._texts, self._owners = texts["text"].rechunk().to_arrow(), texts["owner"].to_numpy()
        self._size = size

    def starting(self, prefix: str) -> Mask:
        """Mark the entities that have a text which starts so."""
        first = bisect_left(self._texts, prefix, key=str)
        end = bisect_left(self._texts, prefix + _LAST, first, key=str)
        found = np.zeros(self._size, bool)
        found[self._owners[first:end]] = True
        return found


class NameIndex:
    """The shown entities of a type, most popular first. Every mask is in that order."""

    def __init__(self, space: Space, entity_type: str) -> None:
        span, graph = space.span(entity_type), space.ranker.graph
        table = space.frame(
            "SELECT position, name, edges FROM entity_topics "
            f"WHERE position >= {span.start} AND position < {span.stop}"
        )
        # In a log, a page is not popular for its words and attributes.
        audience = graph.audience(space.floor.person, entity_type) if space.floor.person else []
        table = table.with_columns(users=graph.degrees(audience, table["position"].to_numpy()))
        table = table.sort("users", "edges", "position", descending=[True, True, False])
        self.positions: Ints = table["position"].to_numpy()

        names = table["name"]
        beyond_ascii = (names.str.len_bytes() != names.str.len_chars()).arg_true()
        folded = pl.Series(map(_folded, names.gather(beyond_ascii)), dtype=pl.String)
        words = names.str.to_lowercase().scatter(beyond_ascii, folded).str.extract_all(WORD)
        owned, text = words.to_frame("text").with_row_index("owner"), pl.col("text")
        # With a space after each word, a whole word is a prefix too.
        self._words = _Sorted(owned.explode("text").with_columns(text + " "), table.height)
        self._names = _Sorted(owned.with_columns(text.list.join(" ") + "  "), table.height)

    def with_prefixes(self, words: list[str]) -> Mask:
        """Mark the names in which each of these starts a word."""
        found = np.full(len(self.positions), bool(words))
        for word in set(words):
            if found.any():
                found &= self._words.starting(word)
        return found

    def with_words(self, words: list[str]) -> Mask:
        """Mark the names that have each of these as a whole word."""
        return self.with_prefixes([f"{word} " for word in words])

    def starting(self, words: list[str]) -> Mask:
        """Mark the names that start with these words, of which the last may be unfinished."""
        return self._names.starting(" ".join(words)) & bool(words)

    def equal(self, words: list[str]) -> Mask:
        """Mark the names that are just these words."""
        return self._names.starting(" ".join(words) + "  ") & bool(words)
