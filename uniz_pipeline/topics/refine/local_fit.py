"""The fit from one start to a local optimum, and the splits and merges that escape from one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.topics.refine import constants
from uniz_pipeline.topics.refine.joint_graph import JointGraph
from uniz_pipeline.topics.refine.joint_model import Beliefs, JointModel, Parameters
from uniz_pipeline.topics.refine.validation import Gain, Validation


@dataclass(frozen=True)
class LocalOptimum:
    """The result of one fit. `coupling` is how often held-out edges join each pair of topics."""

    beliefs: Beliefs
    parameters: Parameters
    score: float
    gains: dict[str, Gain]
    coupling: NDArray[np.float64]
    curve: list[tuple[int, float]]  # sweeps, score

    @property
    def topics(self) -> int:
        return len(self.coupling)


def random_start(graph: JointGraph, topics: int, random: np.random.Generator) -> Beliefs:
    """Return nearly uniform shares, so that the strongest structure or an anchor shapes topics."""
    start = {t: 1 + random.random((len(ids), topics), np.float32) for t, ids in graph.ids.items()}
    return {t: rows / rows.sum(axis=1, keepdims=True) for t, rows in start.items()}


def local_fit(
    graph: JointGraph,
    parameters: Parameters,
    start: Beliefs,
    *,
    warm_up: int = 0,
    rounds: int = constants.MAX_TUNING_ROUNDS,
    tune: bool = True,
) -> LocalOptimum:
    """Sweep and tune the parameters by turns, until the held-out score stops rising."""
    model = JointModel(graph, parameters, start)
    model.sweep(warm_up)  # topics must have formed before parameters can be judged by them
    curve: list[tuple[int, float]] = []
    for done in range(1, rounds + 1):
        model.sweep(constants.SWEEPS)
        validation = Validation(model)
        parameters, score = (
            validation.tune(parameters) if tune else (parameters, validation.score(parameters))
        )
        model.set_parameters(parameters)
        curve.append((warm_up + done * constants.SWEEPS, score))
        if done > 2 and score - curve[-3][1] <= constants.TOLERANCE * abs(score):
            break
    gains, coupling = validation.by_segment(parameters), validation.coupling(parameters)
    return LocalOptimum(model.beliefs(), parameters, score, gains, coupling, curve)


def split(beliefs: Beliefs, random: np.random.Generator) -> Beliefs:
    """Split every topic in two at random. The halves of topic z are z and z + topics."""
    halves = {t: 0.2 + 0.6 * random.random(rows.shape, np.float32) for t, rows in beliefs.items()}
    return {t: np.hstack([rows * halves[t], rows * (1 - halves[t])]) for t, rows in beliefs.items()}


def merge(fit: LocalOptimum, topics: int) -> Beliefs:
    """Merge the two topics that held-out edges tell apart least, until `topics` are left."""
    members = np.eye(fit.topics, dtype=np.float32)
    table = fit.coupling + 1e-12
    while len(table) > topics:
        cost = merging_costs(table)
        kept, gone = sorted(np.unravel_index(cost.argmin(), cost.shape))
        members[:, kept] += members[:, gone]
        table[kept] += table[gone]
        table[:, kept] += table[:, gone]
        members = np.delete(members, gone, axis=1)
        table = np.delete(np.delete(table, gone, axis=0), gone, axis=1)
    return {entity_type: rows @ members for entity_type, rows in fit.beliefs.items()}


def merging_costs(coupling: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return Ward's cost of merging each pair of topics, by the Hellinger distance."""
    sizes = coupling.sum(axis=1) + 1e-12
    profiles = np.sqrt(coupling / sizes[:, None])
    cost = (1 - profiles @ profiles.T) * np.outer(sizes, sizes) / np.add.outer(sizes, sizes)
    np.fill_diagonal(cost, np.inf)
    return np.asarray(cost)


def move_half(halves: LocalOptimum, half: int) -> Beliefs:
    """Undo a split, except that one half joins the nearest other topic instead of its own."""
    topics = halves.topics // 2
    costs = merging_costs(halves.coupling)[half]
    costs[half % topics :: topics] = np.inf
    owners = np.arange(halves.topics) % topics
    owners[half] = costs.argmin() % topics
    members = np.eye(topics, dtype=np.float32)[owners]
    return {entity_type: rows @ members for entity_type, rows in halves.beliefs.items()}


def misplaced_halves(halves: LocalOptimum) -> list[int]:
    """Sort the halves of a split by how much nearer they are to another topic than their own."""
    topics = halves.topics // 2
    costs, each = merging_costs(halves.coupling), np.arange(halves.topics)
    home = costs[each, (each + topics) % halves.topics].copy()
    costs[each, (each + topics) % halves.topics] = np.inf
    return list(np.argsort(costs.min(axis=1) / (home + 1e-12)).tolist())
