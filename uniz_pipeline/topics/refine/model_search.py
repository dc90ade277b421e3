"""The search for a good optimum, which tries several starts and then splits and merges topics."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import numpy as np

from uniz_pipeline.topics.refine import constants
from uniz_pipeline.topics.refine.joint_graph import JointGraph
from uniz_pipeline.topics.refine.joint_model import Beliefs, starting_parameters
from uniz_pipeline.topics.refine.local_fit import (
    LocalOptimum,
    local_fit,
    merge,
    misplaced_halves,
    move_half,
    random_start,
    split,
)
from uniz_pipeline.topics.refine.matching import is_same_optimum

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Effort:
    """How hard refinement searches. benchmarks/defaults.py measures what each part adds."""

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
    """Search a larger graph less, to cost at most a few times as much as the ordered pass."""
    cost = (graph.size + sum(map(len, graph.ids.values()))) * (topics + constants.EDGE_COST)
    if cost <= constants.FULL_SEARCH_COST:
        return Effort(3, 3)
    if cost <= constants.SHORT_SEARCH_COST:
        return Effort(1, 1, moves=0, finalists=1)
    return Effort(0, 0, finalists=1, average=False, anneal=False, side_by_side=1)


@dataclass
class ModelSearch:
    """One search for the model that best predicts held-out edges, with every fit it has tried."""

    graph: JointGraph
    topics: int
    effort: Effort
    seed: int
    threads: int
    say: Callable[[str], None]
    tried: list[tuple[str, LocalOptimum]] = field(default_factory=list)
    optima: list[Beliefs] = field(default_factory=list)  # where each start led

    def run(self, ordered: Beliefs | None) -> LocalOptimum:
        """Return the best fit. `ordered` is the result of the ordered pass, if that is a start."""
        drafts = self._drafts(ordered)
        first = max(drafts, key=lambda name: drafts[name].score)
        fits = {first: self.choose_focus(drafts.pop(first))}
        parameters = fits[first].parameters
        settled = self.each(lambda d: local_fit(self.graph, parameters, d.beliefs), drafts.values())
        fits |= dict(zip(drafts, settled, strict=True))
        self.optima = [fit.beliefs for fit in fits.values()]
        best = self._drop_noise(self._best(fits))
        for number in range(0 if self.graph.anchors else self.effort.split_rounds):
            streams = [100 + 2 * number, 101 + 2 * number]  # apart from the starts' streams
            tries = self.each(partial(self._split_and_merge, best), streams)
            found = self._best({name: fit for of_try in tries for name, fit in of_try.items()})
            gain = found.score - best.score
            best = found if gain > 0 else best
            if gain < constants.TOLERANCE * abs(best.score) and number:
                break
        return self._drop_noise(best)

    def finalists(self, best: LocalOptimum) -> list[list[LocalOptimum]]:
        """Return the fits that score nearly as well as the best, grouped by optimum."""
        least = best.score - constants.FINALIST_MARGIN * abs(best.score)
        near = [fit for _, fit in self.tried if fit.score >= least]
        groups = [[best]]
        for fit in sorted((f for f in near if f is not best), key=lambda f: -f.score):
            same = (group for group in groups if is_same_optimum(group[0].beliefs, fit.beliefs))
            if group := next(same, None):
                group.append(fit)
            else:
                groups.append([fit])
        return groups[: self.effort.finalists]

    def draft(self, stream: int, start: Beliefs | None = None) -> LocalOptimum:
        """Make a short fit in which every entity mixes topics, since those move most freely."""
        parameters = starting_parameters(self.graph, self.topics, stream)
        warm_up = constants.WARM_UP if start is None else constants.WARM_UP // 3
        start = start or random_start(self.graph, self.topics, self._random(stream))
        return local_fit(self.graph, parameters, start, warm_up=warm_up, rounds=1, tune=False)

    def choose_focus(self, draft: LocalOptimum) -> LocalOptimum:
        """Fit with no focused type and with each main joining type focused, and return the best."""
        types = [None, *(self.graph.joining_types()[:2] if self.effort.try_focus else ())]
        plain = starting_parameters(self.graph, self.topics)
        fits = self.each(
            lambda t: local_fit(self.graph, replace(plain, focused=t), draft.beliefs), types
        )
        names = [f"each {t} has one topic" if t else "every entity mixes topics" for t in types]
        return self._best(dict(zip(names, fits, strict=True)))

    def _drafts(self, ordered: Beliefs | None) -> dict[str, LocalOptimum]:
        count = max(self.effort.random_starts, ordered is None)
        starts: dict[str, tuple[int, Beliefs | None]] = (
            {"the ordered pass": (0, ordered)} if ordered else {}
        )
        starts |= {f"random start {n + 1}": (n, None) for n in range(count)}
        return dict(zip(starts, self.each(lambda s: self.draft(*s), starts.values()), strict=True))

    def _split_and_merge(self, fit: LocalOptimum, stream: int) -> dict[str, LocalOptimum]:
        # Mixed, since focused entities are too sure of their topic to move as a group.
        halves = split(fit.beliefs, self._random(stream))
        loose = replace(
            starting_parameters(self.graph, 2 * self.topics), on_topic=fit.parameters.on_topic
        )
        parameters = loose if stream % 2 else fit.parameters
        wide = local_fit(
            self.graph, parameters, halves, warm_up=constants.WARM_UP, rounds=1, tune=False
        )
        starts = {"merge": merge(wide, self.topics)}
        # Merging tends to undo the split, so also try what it would not: moving a half.
        for half in misplaced_halves(wide)[: self.effort.moves]:
            starts[f"move half {half}"] = move_half(wide, half)
        return {
            f"split {stream - 99}, {name}": local_fit(self.graph, fit.parameters, start)
            for name, start in starts.items()
        }

    def _drop_noise(self, fit: LocalOptimum) -> LocalOptimum:
        """Set the weight to 0 for segments whose held-out edges the topics do not predict."""
        helps = {
            n: g.mean > constants.SIGNIFICANT * g.error
            for n, g in fit.gains.items()
            if g.edges >= constants.MIN_HELD_OUT
        }
        noise = [name for name in helps if not helps[name] and fit.parameters.weights[name]]
        if not (noise and any(helps.values()) and self.effort.drop_noise):
            return fit
        weights = fit.parameters.weights | dict.fromkeys(noise, 0.0)
        without = local_fit(self.graph, replace(fit.parameters, weights=weights), fit.beliefs)
        return self._best({f"without {', '.join(noise)}": without})

    def _best(self, fits: dict[str, LocalOptimum]) -> LocalOptimum:
        for name, fit in fits.items():
            self.tried.append((name, fit))
            self.say(f"{name}: {fit.score:.4f} nats an edge on held-out edges")
        return max(fits.values(), key=lambda fit: fit.score)

    def each(self, work: Callable[[T], U], items: Iterable[T]) -> Sequence[U]:
        with ThreadPoolExecutor(min(self.threads, self.effort.side_by_side)) as pool:
            return list(pool.map(work, items))

    def _random(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, stream])
