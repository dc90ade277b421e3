"""Both samplers against answers that are known exactly."""

from itertools import islice, product

import numpy as np
import pytest

from uniz_pipeline.topics.gibbs import fit_segment, reference
from uniz_pipeline.topics.gibbs.arguments import GibbsModel, check_edges
from uniz_pipeline.topics.gibbs.chain import Assignment, Chain
from uniz_pipeline.topics.gibbs.kernel import sample_block
from uniz_pipeline.topics.gibbs.slots import lay_out

# One pair repeats, and the last writer has no edge.
READERS, WRITERS, SHAPE = np.array([0, 0, 0, 1]), np.array([0, 0, 1, 1]), (2, 3)
A = np.array([[2.0, 0.0], [0.5, 1.0]])
B = np.array([[0.0, 1.5], [1.0, 0.0], [4.0, 0.5]])
MODELS = {
    "equation 3": GibbsModel(2, 0.5, 0.3),
    "equation 5": GibbsModel(2, 0.5, 0.3, A, B),
    "equation 5, writers only": GibbsModel(2, 0.5, 0.3, None, B),
}
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


def joint(readers, writers, topics, model):
    """p(writers, topics) as Polya urns give it, an edge at a time."""
    theta = np.full((SHAPE[0], model.topics), model.alpha)
    phi = np.full((SHAPE[1], model.topics), model.beta)
    theta += 0 if model.reader_prior is None else model.reader_prior
    phi += 0 if model.writer_prior is None else model.writer_prior
    p = 1.0
    for a, b, z in zip(readers, writers, topics, strict=True):
        p *= theta[a, z] / theta[a].sum() * phi[b, z] / phi[:, z].sum()
        theta[a, z] += 1
        phi[b, z] += 1
    return p


def distance_from_posterior(samples, readers, writers, model):
    """Total variation, over every way of giving the edges topics."""
    states = list(product(range(model.topics), repeat=len(readers)))
    exact = np.array([joint(readers, writers, state, model) for state in states])
    seen = np.ravel_multi_index(np.array(samples).T, (model.topics,) * len(readers))
    shares = np.bincount(seen, minlength=len(states)) / len(seen)
    return np.abs(shares - exact / exact.sum()).sum() / 2


def ends(slots):
    return (side.entities[side.rows] for side in (slots.readers, slots.writers))


@each_model
def test_reference_samples_the_posterior(model):
    samples = list(islice(reference.sweeps(READERS, WRITERS, SHAPE, model, seed=0), 10_000))
    assert distance_from_posterior(samples, READERS, WRITERS, model) < 0.025


@each_model
def test_kernel_with_one_edge_in_flight_samples_the_posterior(model):
    random = np.random.default_rng(0)
    slots = lay_out(check_edges(READERS, WRITERS, shape=SHAPE), in_flight=1)
    assignment = Assignment(slots, model.topics, random)
    chain = Chain(assignment, model, SHAPE[1], random)
    samples = []
    for _ in range(40_000):
        chain.sweep()
        samples.append(assignment.topics.copy())
    assert distance_from_posterior(samples, *ends(slots), model) < 0.012


@each_model
def test_log_joint_is_the_probability_of_the_urns(model):
    topics = np.array([0, 1, 1, 0])
    R, W = reference.count(READERS, topics, 2, 2), reference.count(WRITERS, topics, 3, 2)
    expected = np.log(joint(READERS, WRITERS, topics, model))
    assert reference.log_joint(R, W, model) == pytest.approx(expected)


def test_default_call_on_a_tiny_graph_averages_to_the_posterior_mean():
    states = np.array(list(product(range(2), repeat=4)))
    p = np.array([joint(READERS, WRITERS, state, MODELS["equation 5"]) for state in states])
    counts = [reference.count(READERS, state, 2, 2) for state in states]
    fit = fit_segment(
        READERS, WRITERS, 2,
        alpha=0.5, beta=0.3, reader_prior=A, writer_prior=B, iterations=8000, average=8000,
    )  # fmt: skip
    assert fit.reader_counts == pytest.approx(np.average(counts, axis=0, weights=p), abs=0.05)


def reference_conditional(others, model, shape):
    readers, writers, topics = np.array(others).T
    R = reference.count(readers, topics, shape[0], model.topics)
    W = reference.count(writers, topics, shape[1], model.topics)
    return reference.conditional(R, W, 0, 0, model)


def kernel_conditional(others, model, shape, draws=40_000):
    """How often the kernel gives each topic to the edge (0, 0), the others being held still."""
    topic_of = {(0, 0): 0} | {(a, b): z for a, b, z in others}
    random = np.random.default_rng(0)
    slots = lay_out(check_edges(*np.array(list(topic_of)).T, shape=shape), in_flight=1)
    pairs = list(zip(*ends(slots), strict=True))
    assignment = Assignment(slots, model.topics, random)
    assignment.topics[:] = [topic_of[pair] for pair in pairs]
    chain, slot = Chain(assignment, model, shape[1], random), pairs.index((0, 0))
    sums = np.pad(chain.topic_sums, (0, 16))
    seen = np.zeros(model.topics)
    for key in random.bit_generator.random_raw(draws):
        sample_block(
            chain.state, chain.reader_mixture, chain.writer_mixture,
            sums, chain.scratch[0], slot, slot + 1, key, 0,
        )  # fmt: skip
        seen[assignment.topics[slot]] += 1
    return seen / draws


# The other edges, as (reader, writer, topic).
BUSY = [(0, 1, 0), (0, 2, 0), (0, 3, 1), (1, 0, 1), (1, 1, 0)]
LONE_READER = [(1, 0, 1), (1, 1, 0), (1, 2, 1)]
EMPTY_TOPIC = [(0, 1, 0), (1, 0, 0)]
OLD_A = np.array([[0.0, 3.0], [1.0, 1.0]])
OLD_B = np.array([[3.0, 0.0], [1.0, 0.0], [0.0, 2.0], [0.0, 0.0], [1.0, 3.0]])
# With alpha = beta = 1, the old fractions are (1/5, 4/5) for reader 0, (4/10, 1/10) for writer 0.
EQUATION_4 = {
    "both sides": (
        BUSY, OLD_A, OLD_B, (2, 0.5),
        [(2 / 3 + 2 * 1 / 5) * (0 / 3 + 0.5 * 4 / 10), (1 / 3 + 2 * 4 / 5) * (1 / 2 + 0.5 / 10)],
    ),
    "reader with no other edge": (
        LONE_READER, OLD_A, OLD_B, (2, 3),
        [(0 + 2 * 1 / 5) * (0 / 1 + 3 * 4 / 10), (0 + 2 * 4 / 5) * (1 / 2 + 3 / 10)],
    ),
    "topic with no other edge": (
        EMPTY_TOPIC, OLD_A, OLD_B, (2, 3),
        [(1 / 1 + 2 * 1 / 5) * (1 / 2 + 3 * 4 / 10), (0 / 1 + 2 * 4 / 5) * (0 + 3 / 10)],
    ),
    "no reader prior": (
        BUSY, None, OLD_B, (2, 0.5),
        [(2 + 1) / (3 + 2) * (0 / 3 + 0.5 * 4 / 10), (1 + 1) / (3 + 2) * (1 / 2 + 0.5 / 10)],
    ),
    "no writer prior": (
        BUSY, OLD_A, None, (2, 0.5),
        [(2 / 3 + 2 * 1 / 5) * (0 + 1) / (3 + 5), (1 / 3 + 2 * 4 / 5) * (1 + 1) / (2 + 5)],
    ),
    "weight 0 and no other edge, as a limit": (
        LONE_READER, OLD_A, None, (0, 0),
        [1 / 5 * (0 + 1) / (1 + 5), 4 / 5 * (1 + 1) / (2 + 5)],
    ),
}  # fmt: skip


@pytest.mark.parametrize("case", EQUATION_4.values(), ids=EQUATION_4)
@pytest.mark.parametrize(
    ("conditional", "tolerance"), [(reference_conditional, 1e-8), (kernel_conditional, 0.008)]
)
def test_equation_4_gives_the_worked_values(conditional, tolerance, case):
    others, reader_prior, writer_prior, weights, p = case
    model = GibbsModel(2, 1.0, 1.0, reader_prior, writer_prior, "mixture", weights)
    assert conditional(others, model, (2, 5)) == pytest.approx(np.divide(p, sum(p)), abs=tolerance)


@pytest.mark.parametrize(
    ("topics", "kind"), [(3, "dual"), (16, "dual"), (37, "dual"), (37, "mixture"), (203, "dual")]
)
def test_kernel_draws_every_topic_of_every_vector_at_its_rate(topics, kind):
    random = np.random.default_rng(1)
    others = [(a, b, random.integers(topics)) for a, b in product(range(3), range(4)) if a or b]
    model = GibbsModel(
        topics, 0.1, 0.2, random.random((3, topics)), random.random((6, topics)), kind
    )
    p = reference_conditional(others, model, (3, 6))
    error = kernel_conditional(others, model, (3, 6), draws=40_000) - p
    assert np.abs(error / np.sqrt(p * (1 - p) / 40_000)).max() < 4.5  # standard errors
