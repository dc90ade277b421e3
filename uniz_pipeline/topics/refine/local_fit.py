"""From one start to the nearest optimum, and the moves that lead to another."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.topics.refine.joint_graph import JointGraph
from uniz_pipeline.topics.refine.state import Beliefs, Parameters, State
from uniz_pipeline.topics.refine.validation import Gain, Validation

SWEEPS = 5  # between two looks at the held-out edges
ROUNDS = 16
TOLERANCE = 0.002  # of the score, over two rounds


@dataclass(frozen=True)
class Fit:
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
    """Nearly uniform, so that the strongest structure, or an anchor, shapes the topics."""
    start = {t: 1 + random.random((len(ids), topics), np.float32) for t, ids in graph.ids.items()}
    return {t: rows / rows.sum(axis=1, keepdims=True) for t, rows in start.items()}


def settle(
    graph: JointGraph,
    parameters: Parameters,
    start: Beliefs,
    *,
    warm_up: int = 0,
    rounds: int = ROUNDS,
    tune: bool = True,
) -> Fit:
    """Sweep and tune by turns, until the held-out edges are predicted no better."""
    state = State(graph, parameters, start)
    state.sweep(warm_up)  # topics must have formed before parameters can be judged by them
    curve: list[tuple[int, float]] = []
    for done in range(1, rounds + 1):
        state.sweep(SWEEPS)
        validation = Validation(state)
        parameters, score = (
            validation.tune(parameters) if tune else (parameters, validation.score(parameters))
        )
        state.adopt(parameters)
        curve.append((warm_up + done * SWEEPS, score))
        if done > 2 and score - curve[-3][1] <= TOLERANCE * abs(score):
            break
    gains, coupling = validation.by_segment(parameters), validation.coupling(parameters)
    return Fit(state.beliefs(), parameters, score, gains, coupling, curve)


def split(beliefs: Beliefs, random: np.random.Generator) -> Beliefs:
    """Every topic in two, at random."""
    halves = {t: 0.2 + 0.6 * random.random(rows.shape, np.float32) for t, rows in beliefs.items()}
    return {t: np.hstack([rows * halves[t], rows * (1 - halves[t])]) for t, rows in beliefs.items()}


def merge(fit: Fit, topics: int) -> Beliefs:
    """Join, again and again, the two topics that held-out edges tell apart least."""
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
    """Ward's cost for each pair of topics, by the Hellinger distance between their rows."""
    sizes = coupling.sum(axis=1) + 1e-12
    profiles = np.sqrt(coupling / sizes[:, None])
    cost = (1 - profiles @ profiles.T) * np.outer(sizes, sizes) / np.add.outer(sizes, sizes)
    np.fill_diagonal(cost, np.inf)
    return np.asarray(cost)


def handed_over(halves: Fit, half: int) -> Beliefs:
    """The halves of a split joined up again, except that one goes to the nearest other topic."""
    topics = halves.topics // 2
    costs = merging_costs(halves.coupling)[half]
    costs[half % topics :: topics] = np.inf
    owners = np.arange(halves.topics) % topics
    owners[half] = costs.argmin() % topics
    members = np.eye(topics, dtype=np.float32)[owners]
    return {entity_type: rows @ members for entity_type, rows in halves.beliefs.items()}


def misfits(halves: Fit) -> list[int]:
    """The halves of a split, those first that are least at home with their other half."""
    topics = halves.topics // 2
    costs, each = merging_costs(halves.coupling), np.arange(halves.topics)
    home = costs[each, (each + topics) % halves.topics].copy()
    costs[each, (each + topics) % halves.topics] = np.inf
    return list(np.argsort(costs.min(axis=1) / (home + 1e-12)).tolist())
