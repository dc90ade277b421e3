"""The search for a good optimum: several starts, then split and merge, judged on held-out edges."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import numpy as np

from uniz_pipeline.topics.refine.joint_graph import JointGraph
from uniz_pipeline.topics.refine.local_fit import (
    Fit,
    handed_over,
    merge,
    misfits,
    random_start,
    settle,
    split,
)
from uniz_pipeline.topics.refine.matching import SAME_OPTIMUM, match
from uniz_pipeline.topics.refine.state import Beliefs, starting_parameters

T = TypeVar("T")
U = TypeVar("U")
WARM_UP = 35
AS_GOOD = 0.01  # of the score
ENOUGH_HELD_OUT = 100  # to say that a segment is noise
SIGNIFICANT = 2.0  # standard errors


@dataclass(frozen=True)
class Effort:
    """The ingredients of refinement. benchmarks/defaults.py turns each off to see what it adds."""

    random_starts: int
    split_rounds: int  # of two tries each
    moves: int = 2  # of half a topic to another, tried after each split
    finalists: int = 3
    try_focus: bool = True
    drop_noise: bool = True
    ordered_start: bool = True
    average: bool = True
    anneal: bool = True
    side_by_side: int = 2  # fits in memory at once


def effort_for(graph: JointGraph, topics: int) -> Effort:
    """Less for a larger graph, which keeps the cost within a few times that of the ordered pass."""
    cost = (graph.size + sum(map(len, graph.ids.values()))) * (topics + 24)
    if cost <= 2e7:
        return Effort(3, 3)
    return (
        Effort(1, 1, moves=0, finalists=1)
        if cost <= 1e8
        else Effort(0, 0, finalists=1, average=False, anneal=False, side_by_side=1)
    )


@dataclass
class Search:
    graph: JointGraph
    topics: int
    effort: Effort
    seed: int
    threads: int
    say: Callable[[str], None]
    tried: list[tuple[str, Fit]] = field(default_factory=list)
    rivals: list[Beliefs] = field(default_factory=list)  # where each start led

    def run(self, ordered: Beliefs | None) -> Fit:
        drafts = self._drafts(ordered)
        first = max(drafts, key=lambda name: drafts[name].score)
        fits = {first: self.choose_focus(drafts.pop(first))}
        parameters = fits[first].parameters
        settled = self.each(lambda d: settle(self.graph, parameters, d.beliefs), drafts.values())
        fits |= dict(zip(drafts, settled, strict=True))
        self.rivals = [fit.beliefs for fit in fits.values()]
        best = self._drop_noise(self._best(fits))
        for number in range(0 if self.graph.anchors else self.effort.split_rounds):
            streams = [100 + 2 * number, 101 + 2 * number]
            tries = self.each(partial(self._split_and_merge, best), streams)
            found = self._best({name: fit for of_try in tries for name, fit in of_try.items()})
            gain = found.score - best.score
            best = found if gain > 0 else best
            if gain < 0.002 * abs(best.score) and number:
                break
        return self._drop_noise(best)

    def finalists(self, best: Fit) -> list[list[Fit]]:
        """The fits that held-out edges can hardly tell from the best, grouped by optimum."""
        near = [f for _, f in self.tried if f.score >= best.score - AS_GOOD * abs(best.score)]
        groups = [[best]]
        for fit in sorted((f for f in near if f is not best), key=lambda f: -f.score):
            same = (g for g in groups if match(g[0].beliefs, fit.beliefs)[1].min() > SAME_OPTIMUM)
            if group := next(same, None):
                group.append(fit)
            else:
                groups.append([fit])
        return groups[: self.effort.finalists]

    def draft(self, stream: int, start: Beliefs | None = None) -> Fit:
        """A short fit with every entity mixed, which moves most freely. Weights vary by stream."""
        parameters = starting_parameters(self.graph, self.topics, (0.25, 0.5, 0.0)[stream % 3])
        warm_up = WARM_UP if start is None else WARM_UP // 3
        start = start or random_start(self.graph, self.topics, self._random(stream))
        return settle(self.graph, parameters, start, warm_up=warm_up, rounds=1, tune=False)

    def choose_focus(self, draft: Fit) -> Fit:
        """Mixed entities throughout, or one of the types that join the segments focused."""
        types = [None, *(self.graph.joining_types()[:2] if self.effort.try_focus else ())]
        plain = starting_parameters(self.graph, self.topics)
        fits = self.each(
            lambda t: settle(self.graph, replace(plain, focused=t), draft.beliefs), types
        )
        names = [f"each {t} has one topic" if t else "every entity mixes topics" for t in types]
        return self._best(dict(zip(names, fits, strict=True)))

    def _drafts(self, ordered: Beliefs | None) -> dict[str, Fit]:
        count = max(self.effort.random_starts, ordered is None)
        starts: dict[str, tuple[int, Beliefs | None]] = (
            {"the ordered pass": (0, ordered)} if ordered else {}
        )
        starts |= {f"random start {n + 1}": (n, None) for n in range(count)}
        return dict(zip(starts, self.each(lambda s: self.draft(*s), starts.values()), strict=True))

    def _split_and_merge(self, fit: Fit, stream: int) -> dict[str, Fit]:
        # Mixed, since focused entities are too sure of their topic to move as a group.
        halves = split(fit.beliefs, self._random(stream))
        loose = replace(
            starting_parameters(self.graph, 2 * self.topics), on_topic=fit.parameters.on_topic
        )
        parameters = loose if stream % 2 else fit.parameters
        wide = settle(self.graph, parameters, halves, warm_up=WARM_UP, rounds=1, tune=False)
        starts = {"merge": merge(wide, self.topics)}
        # Merging tends to undo the split, so also try what it would not: moving a half.
        for half in misfits(wide)[: self.effort.moves]:
            starts[f"move half {half}"] = handed_over(wide, half)
        return {
            f"split {stream - 99}, {name}": settle(self.graph, fit.parameters, start)
            for name, start in starts.items()
        }

    def _drop_noise(self, fit: Fit) -> Fit:
        """Take the weight from segments whose held-out edges the topics do not predict."""
        helps = {
            n: g.mean > SIGNIFICANT * g.error
            for n, g in fit.gains.items()
            if g.edges >= ENOUGH_HELD_OUT
        }
        noise = [name for name in helps if not helps[name] and fit.parameters.weights[name]]
        if not (noise and any(helps.values()) and self.effort.drop_noise):
            return fit
        weights = fit.parameters.weights | dict.fromkeys(noise, 0.0)
        without = settle(self.graph, replace(fit.parameters, weights=weights), fit.beliefs)
        return self._best({f"without {', '.join(noise)}": without})

    def _best(self, fits: dict[str, Fit]) -> Fit:
        for name, fit in fits.items():
            self.tried.append((name, fit))
            self.say(f"{name}: {fit.score:.4f} nats an edge on held-out edges")
        return max(fits.values(), key=lambda fit: fit.score)

    def each(self, work: Callable[[T], U], items: Iterable[T]) -> Sequence[U]:
        pool = ThreadPoolExecutor(min(self.threads, self.effort.side_by_side))
        try:
            return list(pool.map(work, items))
        finally:
            pool.shutdown(cancel_futures=True)

    def _random(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, stream])
