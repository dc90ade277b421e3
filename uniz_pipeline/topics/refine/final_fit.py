"""From the best fit to every entity's topics, by a last fit on all the edges."""

from dataclasses import replace

import numpy as np
import scipy.sparse

from uniz_pipeline.topics.refine.cvb0 import add_rows
from uniz_pipeline.topics.refine.joint_graph import JointGraph
from uniz_pipeline.topics.refine.local_fit import SWEEPS
from uniz_pipeline.topics.refine.matching import SAME_OPTIMUM, match
from uniz_pipeline.topics.refine.state import Beliefs, Parameters, State, believe, shares_of
from uniz_pipeline.topics.segment import Counts, Floats, Learnt, TopicCounts

MAX_ROUNDS = 30
SETTLED = 5e-4  # the share of belief that moves in a round
EVENNESS = 0.9
MELTED = 0.01  # of the score
FAINT = 1e-4  # the weight of a dropped segment, so that an entity with no other still has topics


def converge(
    graph: JointGraph,
    parameters: Parameters,
    start: Beliefs,
    rounds: int,
    validated: Beliefs | None = None,
) -> State:
    """Topics stay about as even in size as in the `validated` fit, which is `start` by default."""
    state = State(graph, parameters, start)
    before, least = (
        start,
        {t: EVENNESS * _topics_in_use(shares_of(rows)) for t, rows in (validated or start).items()},
    )
    for _ in range(rounds):
        state.sweep(SWEEPS)
        bases = state.base
        state.adopt(parameters)
        # No held-out edges are left to notice one topic swallowing the others.
        state.base |= {t: bases[t] for t in bases if _topics_in_use(state.base[t]) < least[t]}
        now = state.beliefs()
        moved = sum(float(np.abs(now[t] - before[t]).sum(dtype=np.float64)) / 2 for t in now)
        before = now
        if moved < SETTLED * sum(map(len, now.values())):
            break
    return state


def _topics_in_use(base: Floats) -> float:
    return float(np.exp(-(base * np.log(base)).sum()))


def anneal(graph: JointGraph, parameters: Parameters, start: Beliefs, rounds: int) -> State:
    """Converge at half the evidence first, which frees cliques that only confirm each other."""
    if parameters.focused is not None:
        before = converge(graph, parameters, start, 1)
        score, plain = before.score(), before.beliefs()
        del before
        halved = parameters.weights | {name: parameters.weights[name] / 2 for name in graph.edges}
        soft = converge(graph, replace(parameters, weights=halved), start, rounds).beliefs()
        annealed = converge(graph, parameters, soft, rounds, start)
        # Weak topics dissolve at half weight, and a large one may split.
        same = match(plain, annealed.beliefs())[1].min() > SAME_OPTIMUM
        if same and annealed.score() >= score - MELTED * abs(score):
            return annealed
    return converge(graph, parameters, start, rounds)


def read_out(state: State) -> Learnt:
    """Each entity's counts, and what each segment and anchor says of it, by its weight."""
    graph, parameters = state.graph, state.parameters
    focused = parameters.focused
    beliefs = state.beliefs()[focused] if focused else None
    counts: TopicCounts = {}
    sources: dict[str, TopicCounts] = {}
    for entity_type, ids in graph.ids.items():
        weights = parameters.weights_on(graph, entity_type)
        total = np.zeros((len(ids), state.topics), np.float32)
        for name, evidence in state.sources(entity_type).items():
            if name in graph.anchors:
                said = evidence
            elif entity_type == focused:
                alone = believe(weights[name] * evidence, state.base[focused], parameters, focused)
                said = alone * graph.edges[name].degrees(entity_type, len(ids))[:, None]
            else:
                said = _counted(state, name, entity_type, beliefs)
            said = said * np.maximum(weights[name], FAINT)
            sources.setdefault(name, {})[entity_type] = Counts(ids, said).without_zeros()
            total += said
        if beliefs is not None and entity_type == focused:
            total = beliefs * total.sum(axis=1, keepdims=True)
        counts[entity_type] = Counts(ids, total)
    return Learnt(counts, sources)


def _counted(state: State, name: str, entity_type: str, focused: Floats | None) -> Floats:
    """A mixed entity's edges, each in full: one to a focused entity has that entity's topic."""
    edges, size = state.graph.edges[name], len(state.graph.ids[entity_type])
    total = np.zeros((size, state.topics), np.float32)
    for side in (0, 1):
        if edges.types[side] != entity_type:
            continue
        own, other = edges.ends[side], edges.ends[1 - side]
        if focused is not None and edges.types[1 - side] == state.parameters.focused:
            links = scipy.sparse.csr_array((edges.weights, (own, other)), (size, len(focused)))
            total += links @ focused
        else:
            counts = state.counts[name]
            add_rows(total, own, counts * (edges.weights / (counts.sum(axis=1) + 1e-30))[:, None])
    return total
