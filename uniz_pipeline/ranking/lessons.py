"""What the weights are fitted on: askers whose right answers are edges that were held out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from uniz_pipeline.ranking.graph import RankerGraph, Relation, build_graph
from uniz_pipeline.ranking.question import (
    Given,
    Question,
    given_entities,
    given_words,
    main_text_type,
    text_hops,
)
from uniz_pipeline.ranking.ranker import CANDIDATES, Ranker, Timely
from uniz_pipeline.ranking.rows import Ints, Rows
from uniz_pipeline.ranking.steps import step
from uniz_pipeline.ranking.weights import MIN_ASKERS

HELD_OUT = 0.1  # of each edge type
ASKERS = 3000  # for a question that held-out edges answer directly
FEWER_ASKERS = 300  # for one whose answers are a step further, and so are many for each asker
# Pairs of types, those with the most held-out edges first. The others get fixed weights.
MAX_PAIRS = 25
TYPED_WORDS = 4  # of a text, which stand in for what someone would type


@dataclass(frozen=True)
class Lesson:
    """Some askers, and their right answers to one or more questions about the same type."""

    given: Given
    truths: dict[Question, Rows]
    scored: Question | None = None  # one on which some of the askers measure the ranker

    @property
    def target(self) -> str:
        return next(iter(self.truths)).target

    def take(self, askers: Ints) -> "Lesson":
        truths = {question: truth.take(askers) for question, truth in self.truths.items()}
        return Lesson(self.given.take(askers), truths, self.scored)


@dataclass(frozen=True)
class Split:
    """The edges that the lessons may use, and those that they are to find."""

    rest: Sequence[Relation]
    held: Sequence[Relation]
    lessons: Callable[[Ranker], Iterable[Lesson]]  # given a ranker of the remaining edges
    timely: Timely = field(default_factory=dict)  # at the times of the lessons
    # Whether it holds out all of a log after some time. The topics were trained on that too, and
    # so much cannot be taken out of them again: the lessons would overrate them.
    is_period: bool = False


def random_split(relations: Sequence[Relation], seed: int) -> Split:
    """Hold out a share of each edge type. A link given in both directions goes as one."""
    rest, held = [], []
    for n, relation in enumerate(relations):
        ends = np.sort(np.stack([relation.readers, relation.writers]).astype(np.int64), axis=0)
        pairs, pair_of = np.unique(ends[0] << 32 | ends[1], return_inverse=True)
        chosen = (np.random.default_rng([seed, 6, n]).random(len(pairs)) < HELD_OUT)[pair_of]
        rest.append(relation.where(~chosen))
        held.append(relation.where(chosen))
    return Split(rest, held, lambda ranker: general_lessons(ranker, held, seed))


def general_lessons(
    ranker: Ranker, held_out: Sequence[Relation], seed: int, *, recommends: bool = True
) -> Iterator[Lesson]:
    """Yield the lessons of `similar` and `infer`, and maybe `recommend`, for each pair of types."""
    graph, random = ranker.graph, np.random.default_rng([seed, 7])
    held = build_graph(held_out, graph.size, graph.aliases)
    types = sorted({graph.walked_as(each) for each in ranker.spans})
    askers = {source: _askers(ranker, held, source) for source in types}

    def evidence(pair: tuple[str, str]) -> tuple[bool, int]:
        is_direct = bool(held.leaving(*pair)) or pair[0] == pair[1]
        return not is_direct, -min(len(askers[each]) for each in pair)

    texts = text_hops(graph)
    for source, target in sorted(product(types, types), key=evidence)[:MAX_PAIRS]:
        direct = held.checkable(source, target)
        able = askers[source]
        able = able[held.degrees(direct, able) > 0] if direct else able
        is_main = any(not hop.text and not hop.is_reversed for hop in direct)
        chosen = random.permutation(able)[: ASKERS if is_main else FEWER_ASKERS]
        if len(chosen) < MIN_ASKERS:
            continue
        given = given_entities(graph, source, chosen, ranker.hidden, new_to=target)
        truth = _answers(ranker, held, source, target, chosen).without(given.skipped)
        # What is alike is what goes with it more often than its popularity explains.
        degrees = graph.degrees(graph.leaving(target), truth.columns)
        alike = truth.times(1 / np.sqrt(np.maximum(degrees, 1)))
        truths = {Question("similar", source, target): alike}
        choosing = Question("recommend", source, target)
        truths |= {choosing: truth} if recommends else {}
        yield Lesson(given, truths, choosing if recommends and is_main else None)

        if texts and source == main_text_type(graph):
            some = np.arange(min(len(chosen), FEWER_ASKERS))
            yield _text_lesson(graph, given.take(some), alike.take(some), source, target, random)


def _text_lesson(
    graph: RankerGraph,
    texts: Given,
    alike: Rows,
    source: str,
    target: str,
    random: np.random.Generator,
) -> Lesson:
    """Ask with a few words of each text. That text is a right answer, as are those like it."""
    words = Rows.total(
        [texts.groups[h.name].rows for h in text_hops(graph) if h.start == source], texts.height
    )
    words = words._replace(values=random.random(len(words.values), np.float32)).heaviest(
        TYPED_WORDS
    )
    typed = given_words(graph, words._replace(values=np.ones_like(words.values)))
    if source == target:
        alike = Rows.total([alike.by_sum(), texts.own], texts.height)
    else:
        typed = replace(typed, own=texts.own, skipped=texts.skipped)
    return Lesson(typed, {Question("infer", "text", target): alike})


def _askers(ranker: Ranker, held: RankerGraph, source: str) -> Ints:
    """Return the entities that may be shown, and have both held-out edges and others."""
    every = np.flatnonzero(~ranker.barred(source))
    both = [graph.degrees(graph.leaving(source), every) > 0 for graph in (ranker.graph, held)]
    return np.asarray(every[both[0] & both[1]])


def _answers(ranker: Ranker, held: RankerGraph, source: str, target: str, askers: Ints) -> Rows:
    """Return the targets at the ends of the askers' held-out edges, or else those next to them.

    So the authors who are right for an author are those of that author's held-out papers.
    """
    graph, own = ranker.graph, Rows.single(askers)
    hops, parts = held.checkable(source, target) or held.checkable(source), []
    for hop in hops:
        ends = held.links(hop.name).take(askers, CANDIDATES)
        ends = ends._replace(values=np.ones_like(ends.values))
        if hop.end == target:
            parts.append(ends)
            continue
        if hop.text and source == target and hop.is_reversed:
            alike = _texts_alike(graph, hop.end, ends, graph.links(hop.name).take(askers))
            ends = Rows.total([ends.by_sum(), alike.by_sum()], len(askers))
        for onward in graph.checkable(hop.end, target):
            # A held-out edge to a hub says little about any one of the hub's neighbours.
            weighted = ends.times(1 / np.maximum(graph.degrees([onward], ends.columns), 1))
            found = step(weighted, graph.links(onward.name), CANDIDATES, own, graph.ones)
            # The step has divided by the root of each end's degree, unless it is through words.
            degrees = graph.links(onward.back).lengths(found.columns)
            parts.append(found if onward.text else found.times(np.sqrt(degrees)))
    answers = Rows.total(parts, len(askers))
    return answers.where(~ranker.hidden[answers.columns])


def _texts_alike(graph: RankerGraph, of_type: str, texts: Rows, skipped: Rows) -> Rows:
    """Return other texts that have something other than words in common with these.

    Their words count as well as those of the same text, which would be only the rest of a phrase.
    """
    alike, skipped = [], Rows.total([texts, skipped], texts.height)
    for hop in (hop for hop in graph.checkable(of_type) if not hop.text):
        middles = step(texts, graph.links(hop.name), CANDIDATES, texts, graph.ones)
        middles = middles.times(1 / graph.links(hop.back).lengths(middles.columns))
        alike.append(step(middles, graph.links(hop.back), CANDIDATES, skipped, graph.ones))
    return Rows.total(alike, texts.height)
