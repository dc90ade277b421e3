"""Score methods and cited works for a name that no method has, or for words that describe one."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise, product

import numpy as np
from tantivy import Query

from uniz_pipeline.libraries.search.bm25 import Bm25Index, Scores, any_of
from uniz_pipeline.libraries.works.titles import content_words, words

# What a match is worth. `head` and `body` are shared among the words, by their rarity. A name is
# short, so it counts for more that all its words match than that one does often, as BM25 has it.
WEIGHTS = {
    "head": 9.0,  # a word is in the names or the title
    "body": 4.0,  # or else in a citing sentence
    "bm25": 0.1,  # for each word, so that it decides where there are many
    "head phrase": 1.0,
    "body phrase": 3.0,
    "initials": 6.0,
    "abstract": 4.0,  # of its paper; nothing else describes a method that no paper cites
    "abstract phrase": 3.0,
}
FIELDS = ("head", "body")
ACRONYM = range(3, 8)  # letters
_VERSION = re.compile(r"v?\d+$")


def initials(title: str) -> str:
    """Return the acronym of each run of a title's words: `ttur`, of two time-scale update rule."""
    runs = set()
    for spelling in (title, title.replace("-", "")):
        letters = "".join(word[0] for word in content_words(words(spelling))[:30])
        runs |= {letters[at : at + n] for n in ACRONYM for at in range(len(letters) - n + 1)}
    return " ".join(sorted(runs))


class MethodIndex(Bm25Index):
    """The index of methods, whose body has positions, and which has each title's `initials`."""

    def knows(self, term: str) -> bool:
        return any(self._searcher.doc_freq(field, term) for field in FIELDS)

    def matches(self, terms: Sequence[str], key: str, depth: int) -> Scores:
        """Score documents for the terms of a name, and for its key as an acronym."""
        if not self.size:  # no term has a rarity then
            return np.zeros(0, np.float32)
        rarity = {term: self._rarity(term) for term in terms}
        total = sum(rarity.values())
        shares = {term: each / total for term, each in rarity.items()}
        acronym = self._fixed("initials", [_VERSION.sub("", key)], WEIGHTS["initials"])
        # An abstract repeats its title, so the better of the two scores counts, and not their sum.
        either = [any_of([acronym, *self._parts(FIELDS, terms, shares)])]
        with suppress(ValueError):  # an older index has no such field
            either.append(any_of(self._parts(["abstract"], terms, shares)))
        return self.scores([Query.disjunction_max_query(either)], depth)[0]

    def _parts(
        self, fields: Sequence[str], terms: Sequence[str], shares: Mapping[str, float]
    ) -> list[Query]:
        """Return a query for each term in its best field, and for each two terms in a row."""
        parts = []
        for term, share in shares.items():
            best = [self._fixed(field, [term], share * WEIGHTS[field]) for field in fields]
            parts.append(Query.disjunction_max_query(best))
            for field in fields:
                bm25 = Query.term_query(self._schema, field, term, "freq")
                parts.append(Query.boost_query(bm25, WEIGHTS["bm25"]))
        for pair, field in product(pairwise(terms), fields):
            parts.append(self._fixed(field, pair, WEIGHTS[f"{field} phrase"] / (len(terms) - 1)))
        return parts

    def _rarity(self, term: str) -> float:
        return math.log(1 + self.size / (1 + self._searcher.doc_freq("head", term)))

    def _fixed(self, field: str, terms: Sequence[str], score: float) -> Query:
        """Return a query for a term or a phrase, whose matches all have one score."""
        if len(terms) == 1:
            return Query.const_score_query(Query.term_query(self._schema, field, terms[0]), score)
        return Query.const_score_query(Query.phrase_query(self._schema, field, list(terms)), score)
