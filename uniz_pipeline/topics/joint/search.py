"""The search for the topics, and for their number, that best predict held-out edges.

It anneals a first fit. Each round then splits every topic, anneals the parts, and merges them again
where that loses least. With `topics: auto` they are merged only as far as it pays, so the number of
topics grows out of the same rounds.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import takewhile

import numpy as np
from scipy.optimize import linear_sum_assignment

from uniz_pipeline.topics.joint import constants
from uniz_pipeline.topics.joint.held_out import Gain
from uniz_pipeline.topics.joint.matching import agreement
from uniz_pipeline.topics.joint.merging import merges
from uniz_pipeline.topics.joint.model import JointModel
from uniz_pipeline.topics.joint.parameters import MIXED, Doubles, Parameters, least_smoothing
from uniz_pipeline.topics.joint.vectors import row_width
from uniz_pipeline.topics.segment import Floats, Indices

AGREEMENT_EDGES = 2000  # on whose ends two fits are compared


@dataclass(frozen=True)
class Fit:
    """What is noted of one fit. Only the best one's beliefs are kept, by the model."""

    name: str
    topics: int
    parameters: Parameters
    score: float  # on the held-out edges
    own_score: float  # on the others, each left out in turn
    edge_gains: Doubles  # each held-out edge's part of the score
    gains: list[Gain]  # by segment
    sample: Floats  # the topics of some entities


@dataclass
class Search:
    """One search, with a record of all that it has tried."""

    model: JointModel
    counts: range  # the numbers of topics that it may end with
    fixed: int  # how many of the first topics have anchors
    say: Callable[[str], None]
    tried: list[Fit] = field(default_factory=list)
    curve: dict[int, float] = field(default_factory=dict)  # the best score of each number
    parent: Fit | None = None  # the last model, settled on today's edges
    stability: float | None = None  # how well the last round agreed with the fit before it

    def from_nothing(self) -> Fit:
        """Search from a random start."""
        topics = min(max(constants.FIRST_TOPICS, self.counts[0]), self.counts[-1])
        self.model.start()
        self._anneal(Parameters.first(self.model.graph), topics)
        self.model.keep()
        best = self.from_kept()
        if best.topics == self.counts[0] or any(gain.is_significant for gain in best.gains):
            return best
        self.counts = self.counts[:1]  # the number was chosen by chance
        return self.from_nothing()

    def from_kept(self) -> Fit:
        """Search from the model's kept beliefs."""
        return self._improve(self._choose_focus(Parameters.first(self.model.graph)))

    def settle_parent(self, parameters: Parameters) -> Fit:
        """Settle the last model, whose beliefs are the kept ones, on today's edges."""
        self.model.restore(parameters)
        self.parent = self._settle("the last model")
        self.model.keep()
        return self.parent

    def from_parent(self, parameters: Parameters) -> Fit:
        """Search on from the settled parent."""
        return self._improve(self._choose_focus(parameters, self.parent))

    def _improve(self, best: Fit) -> Fit:
        """Take rounds until they stop paying."""
        idle = 0
        for number in range(1, constants.MAX_ROUNDS + 1):
            if self.fixed == self.counts[-1] or self.counts[-1] == 1 or not len(best.edge_gains):
                break
            trial = self._round(best, f"round {number}")
            self.stability, gain = agreement(best.sample, trial.sample), _gain(trial, best)
            is_focused = best.parameters.focused != MIXED
            pays = gain > (constants.MIN_FOCUSED_GAIN if is_focused else constants.MIN_ROUND_GAIN)
            if self._replaces(trial, best, gain):
                self.model.keep()
                has_grown, best = trial.topics > 1.5 * best.topics, trial
                if has_grown and is_focused:  # more topics favour mixing
                    best = self._choose_focus(best.parameters)
            idle = 0 if pays else idle + row_width(2 * best.topics)
            if best is self.parent or idle >= constants.SPARE_TOPICS:
                break
        return best

    def _replaces(self, new: Fit, old: Fit, gain: float) -> bool:
        """Return whether a fit that gains so much is kept. A parent's topics need a clear gain."""
        if old is not self.parent:
            return gain > 0
        is_sure = (
            self.model.graph.is_small or Gain.of(new.edge_gains - old.edge_gains).is_significant
        )
        return is_sure and gain > constants.MIN_ROUND_GAIN

    def _round(self, best: Fit, name: str) -> Fit:
        model = self.model
        self._anneal(best.parameters, row_width(2 * best.topics))
        held_out = model.held_out()
        parameters, _ = held_out.tuned(model.parameters)
        path = takewhile(
            lambda step: step[0].max() >= self.counts[0] - 1,
            merges(held_out, parameters, self.fixed),
        )
        steps = {int(owners.max()) + 1: (owners, score) for owners, score in path}
        model.merge(self._best_step(steps), best.parameters)
        return self._settle(name)

    def _best_step(self, steps: dict[int, tuple[Indices, float]]) -> Indices:
        allowed = sorted(topics for topics in steps if topics in self.counts)
        for topics in allowed:
            self.curve[topics] = max(steps[topics][1], self.curve.get(topics, -np.inf))
        return steps[max(allowed, key=lambda topics: _worth(steps[topics][1], topics))][0]

    def _choose_focus(self, parameters: Parameters, best: Fit | None = None) -> Fit:
        """Settle the kept beliefs with no type focused and with each main one; keep the best.

        If they have been settled already, `best` is their fit.
        """
        model, graph = self.model, self.model.graph
        kinds = [MIXED, *graph.joining_types()[: constants.FOCUS_CANDIDATES]]
        for focused in [kind for kind in kinds if not best or kind != best.parameters.focused]:
            # Each goes on from the best so far, so that one table of beliefs is enough.
            model.restore(replace(parameters, focused=focused))
            name = "every entity mixes topics"
            fit = self._settle(
                name if focused == MIXED else f"each {graph.types[focused]} has one topic"
            )
            if best is None or self._replaces(fit, best, _gain_by_focus(fit, best)):
                model.keep()
                best = fit
        assert best is not None
        return best

    def _anneal(self, parameters: Parameters, topics: int) -> None:
        """Split the kept topics into so many, and sweep while the smoothing falls.

        Every type is mixed meanwhile, since focused entities are too sure of their topic to move.
        """
        model, mixed = self.model, replace(parameters, focused=MIXED)
        model.restore(mixed, topics)
        for heat in np.geomspace(
            constants.HEAT / max(topics, constants.FIRST_TOPICS) ** 0.5,
            constants.COOL,
            sweeps_for(topics, int(model.graph.heights.sum())),
        ):
            smoothing = np.maximum(heat * model.mean_degrees**0.5, least_smoothing(model.graph))
            model.parameters = replace(mixed, smoothing=smoothing)
            model.sweep()
        if self.fixed:
            self._follow_seeds()

    def _follow_seeds(self) -> None:
        """Give each seeded number to the topic in which its seeds' neighbours are.

        A seed with few edges cannot hold them, and would be left alone in another topic.
        """
        model = self.model
        seeded = linear_sum_assignment(model.anchors_votes(), maximize=True)[1]
        if (seeded != np.arange(self.fixed)).any():
            order = np.r_[seeded, np.setdiff1d(np.arange(model.topics), seeded)]
            model.merge(np.argsort(order).astype(np.int32), model.parameters)
            model.sweep(constants.TUNING_SWEEPS)

    def _settle(self, name: str) -> Fit:
        """Sweep and tune the parameters by turns."""
        model = self.model
        for _ in range(settling_sweeps(model.topics) // constants.TUNING_SWEEPS):
            model.sweep(constants.TUNING_SWEEPS)
            held_out = model.held_out()
            model.parameters, gains = held_out.tuned(model.parameters)
        score = model.own_score if model.graph.is_small else float(gains @ held_out.weights)
        sample = (
            held_out.thinned(AGREEMENT_EDGES).posteriors(model.parameters).reshape(-1, model.topics)
        )
        fit = Fit(
            name,
            model.topics,
            model.parameters,
            score,
            model.own_score,
            gains * held_out.weights,
            held_out.by_segment(gains),
            sample,
        )
        self.tried.append(fit)
        self.curve[fit.topics] = max(score, self.curve.get(fit.topics, score))
        self.say(f"{name}: {fit.topics} topics, {score:.4f} nats an edge on held-out edges")
        return fit


def _gain(new: Fit, old: Fit) -> float:
    """Return how much more a fit is worth than another, as a share of that one's worth."""
    after, before = (_worth(fit.score, fit.topics) for fit in (new, old))
    return (after - before) / max(abs(before), 1e-3)


def _gain_by_focus(new: Fit, old: Fit) -> float:
    towards_focus = (old.parameters.focused == MIXED) - (new.parameters.focused == MIXED)
    return _gain(new, old) + constants.FOCUS_BONUS * towards_focus


def _worth(score: float, topics: int) -> float:
    """Return a score less the price of its topics, which is DOUBLING_GAIN for each doubling."""
    price = (1 + constants.DOUBLING_GAIN) ** np.log2(topics)
    return float(score / price if score > 0 else score * price)


def sweeps_for(topics: int, edges: int = 0) -> int:
    """Return how many sweeps annealing takes."""
    least, most = constants.SWEEP_LIMITS
    least += round(constants.SWEEPS_A_DECADE * np.log10(max(edges / constants.LARGE_GRAPH, 1)))
    return int(np.clip(constants.SWEEPS / topics**0.5, least, most))


def settling_sweeps(topics: int) -> int:
    steps = round(sweeps_for(topics) * constants.SETTLING_SHARE / constants.TUNING_SWEEPS)
    return max(steps, 2) * constants.TUNING_SWEEPS
