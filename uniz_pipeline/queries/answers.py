"""From the ranker's order to a list of entities, each with its reason."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from uniz_pipeline.queries.reasons import FILLER, TOO_WEAK, Reasons
from uniz_pipeline.queries.space import Row, Space, check_k
from uniz_pipeline.ranking.evidence import Evidence, Witness
from uniz_pipeline.ranking.question import Given, Question
from uniz_pipeline.ranking.ranker import CANDIDATES, Ranking

DEEPEST = 1000  # candidates, for a list that is longer than usual
# A list of neighbours ends after this many candidates in a row with no evidence,
PATIENCE = 20
FAINT = 0.001  # and where the score is under this share of the first's.
BATCH = 128  # askers that are ranked together


@dataclass(frozen=True)
class Result:
    position: int
    score: float
    evidence: Evidence | None
    is_walked_to: bool  # if not, it is a candidate only because it is popular or passes a filter


@dataclass(frozen=True)
class Asking:
    """One question, about one entity, history or text."""

    space: Space
    question: Question
    given: Given
    type: str | None = None  # of the results, if other types are walked as the same one
    is_entity: bool = False  # whether the given groups are the edges of an entity
    nameable: Given | None = None  # the part of what is given that reasons may name, if not all
    note: str | None = None  # a clause that ends every reason

    @cached_property
    def witness(self) -> Witness:
        given, space = self.nameable or self.given, self.space
        return Witness(space.ranker, self.question, given, space.floor, self.is_entity)

    @property
    def fills(self) -> bool:
        return bool(self.given.only and self.given.only.fills)

    @property
    def depth(self) -> int:
        usual: int = self.space.info.get("depth", CANDIDATES)
        return max(usual, self.given.only.depth if self.given.only else 0)

    @property
    def types(self) -> tuple[str, ...]:
        return (self.type,) if self.type else ()

    def rankings(self, given: Given) -> list[Ranking]:
        """Put this question for each of the `given` askers."""
        ranker, person = self.space.ranker, self.space.floor.person
        return ranker.answers(self.question, given, self.depth, self.types, person)

    def rows(self, k: int, ranking: Ranking | None = None) -> list[Row]:
        """Return the first k results, each with its type, id, name, score and `why`."""
        results = self.results(k, ranking)
        positions = np.array([result.position for result in results], np.intp)
        reasons = Reasons(self.space, self.witness, [r.evidence for r in results], positions)
        return [
            reasons.entities[r.position]
            | {"score": round(r.score, 6), "why": self._why(r, reasons)}
            for r in results
        ]

    def results(self, k: int, ranking: Ranking | None = None) -> list[Result]:
        """Return the first k results, in an order that does not depend on k."""
        check_k(k)
        ranker, usual, types = self.space.ranker, self.depth, self.types
        ranking = ranking or self.rankings(self.given)[0]
        k = min(k, ranker.graph.size)
        found = list(islice(self._supported(ranking), k))
        if len(found) < k and k > usual:  # what only a deeper search finds comes last
            ranking = ranker.rank(self.question, self.given, ranking.blend, max(k, DEEPEST), types)
            deeper = self._supported(ranking)
            listed = {result.position for result in found}
            found += islice((r for r in deeper if r.position not in listed), k - len(found))
        return found

    def _supported(self, ranking: Ranking) -> Iterator[Result]:
        """Yield the candidates in order. Neighbours need evidence, unless a filter chose them."""
        first, missed = 0.0, 0
        for rank in np.flatnonzero(ranking.positions[0] >= 0).tolist():
            position, score = int(ranking.positions[0, rank]), float(ranking.scores[0, rank])
            is_walked_to = bool(ranking.candidates.is_walked_to[0, ranking.order[0, rank]])
            is_checked = is_walked_to or self.question.wants_neighbours
            evidence = self.witness.evidence(ranking, rank) if is_checked else None
            if self.question.wants_neighbours and not self.fills:
                missed = 0 if evidence else missed + 1
                if missed > PATIENCE or score < FAINT * first:
                    return
                if evidence is None:
                    continue
            first = first or score
            yield Result(position, score, evidence, is_walked_to)

    def _why(self, result: Result, reasons: Reasons) -> str:
        if result.evidence:
            why = reasons.of(result.evidence, result.position)
        elif self.question.wants_neighbours:
            why = TOO_WEAK if result.is_walked_to else FILLER
        else:
            why = (reasons.diffuse if result.is_walked_to else reasons.popular)(result.position)
        return f"{why.removesuffix('.')}; {self.note}." if self.note else why


def answer_all(askings: Sequence[Asking], k: int) -> list[list[Row]]:
    """Return the rows of each. All have one type and filter. Alike ones are ranked together."""
    alike, answers = defaultdict(list), {}
    for n, each in enumerate(askings):
        alike[each.question, *each.given.groups].append(n)
    for numbers in alike.values():
        for first in range(0, len(numbers), BATCH):
            batch = numbers[first : first + BATCH]
            given = Given.stacked([askings[n].given for n in batch])
            for n, ranking in zip(batch, askings[batch[0]].rankings(given), strict=True):
                answers[n] = askings[n].rows(k, ranking)
    return [answers[n] for n in range(len(askings))]
