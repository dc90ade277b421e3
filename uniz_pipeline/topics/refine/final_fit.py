"""The last fit, on all the edges, which turns the search's best fit into every entity's topics."""

from dataclasses import replace

import numpy as np
import scipy.sparse

from uniz_pipeline.topics.gibbs.kernel_tables import add_rows
from uniz_pipeline.topics.refine import constants
from uniz_pipeline.topics.refine.joint_graph import JointGraph
from uniz_pipeline.topics.refine.joint_model import (
    Beliefs,
    JointModel,
    Parameters,
    posterior,
    topic_prior,
)
from uniz_pipeline.topics.refine.matching import is_same_optimum
from uniz_pipeline.topics.segment import Counts, FinalCounts, Floats, TopicCounts


def converge(
    graph: JointGraph,
    parameters: Parameters,
    start: Beliefs,
    rounds: int,
    validated: Beliefs | None = None,
) -> JointModel:
    """Sweep with fixed parameters until the topics stop moving, for at most `rounds` rounds.

    Topics stay about as even in size as in the `validated` fit, which is `start` by default.
    """
    model = JointModel(graph, parameters, start)
    before = start
    even = {t: _perplexity(topic_prior(rows)) for t, rows in (validated or start).items()}
    for _ in range(rounds):
        model.sweep(constants.SWEEPS)
        bases = model.base
        model.set_parameters(parameters)
        # No held-out edges are left to notice one topic swallowing the others.
        for t, base in bases.items():
            if _perplexity(model.base[t]) < constants.MIN_EVENNESS * even[t]:
                model.base[t] = base
        now = model.beliefs()
        moved = sum(float(np.abs(now[t] - before[t]).sum(dtype=np.float64)) / 2 for t in now)
        before = now
        if moved < constants.CONVERGED * sum(map(len, now.values())):
            break
    return model


def _perplexity(base: Floats) -> float:
    return float(np.exp(-(base * np.log(base)).sum()))


def anneal(graph: JointGraph, parameters: Parameters, start: Beliefs, rounds: int) -> JointModel:
    """Converge at half weight first, which frees cliques that only confirm each other's topic."""
    if parameters.focused is not None:
        before = converge(graph, parameters, start, 1)
        score, plain = before.score(), before.beliefs()
        del before
        halved = parameters.weights | {name: parameters.weights[name] / 2 for name in graph.edges}
        soft = converge(graph, replace(parameters, weights=halved), start, rounds).beliefs()
        annealed = converge(graph, parameters, soft, rounds, start)
        # Weak topics dissolve at half weight, and a large one may split.
        same = is_same_optimum(plain, annealed.beliefs())
        if same and annealed.score() >= score - constants.MAX_ANNEALING_LOSS * abs(score):
            return annealed
    return converge(graph, parameters, start, rounds)


def read_out(model: JointModel) -> FinalCounts:
    """Return each entity's topic counts, and the weighted part of them from each source."""
    graph, parameters = model.graph, model.parameters
    focused = parameters.focused
    beliefs = model.beliefs()[focused] if focused else None
    counts: TopicCounts = {}
    sources: dict[str, TopicCounts] = {}
    for entity_type, ids in graph.ids.items():
        weights = parameters.weights_on(graph, entity_type)
        total = np.zeros((len(ids), model.topics), np.float32)
        for name, evidence in model.sources(entity_type).items():
            if name in graph.anchors:
                given = evidence
            elif entity_type == focused:
                weighted = weights[name] * evidence
                alone = posterior(weighted, model.base[focused], parameters, focused)
                given = alone * graph.edges[name].degrees(entity_type, len(ids))[:, None]
            else:
                given = _edge_counts(model, name, entity_type, beliefs)
            given = given * np.maximum(weights[name], constants.MIN_WEIGHT)
            sources.setdefault(name, {})[entity_type] = Counts(ids, given).without_zeros()
            total += given
        if beliefs is not None and entity_type == focused:
            total = beliefs * total.sum(axis=1, keepdims=True)
        counts[entity_type] = Counts(ids, total)
    return FinalCounts(counts, sources)


def _edge_counts(model: JointModel, name: str, entity_type: str, focused: Floats | None) -> Floats:
    """Count a segment's edges by topic. An edge to a focused entity has that entity's topic."""
    edges, size = model.graph.edges[name], len(model.graph.ids[entity_type])
    total = np.zeros((size, model.topics), np.float32)
    for side in (0, 1):
        if edges.types[side] != entity_type:
            continue
        own, other = edges.ends[side], edges.ends[1 - side]
        if focused is not None and edges.types[1 - side] == model.parameters.focused:
            links = scipy.sparse.csr_array((edges.weights, (own, other)), (size, len(focused)))
            total += links @ focused
        else:
            counts = model.counts[name]
            add_rows(total, own, counts * (edges.weights / (counts.sum(axis=1) + 1e-30))[:, None])
    return total
