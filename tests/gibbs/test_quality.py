"""The approximations, held to the reference's likelihood, and planted topics recovered."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice

import numpy as np
import pytest

from uniz_pipeline.topics.factorise import fit_nmf, fit_plsa
from uniz_pipeline.topics.gibbs import fit_segment, reference, start
from uniz_pipeline.topics.gibbs.arguments import GibbsModel, check_edges
from uniz_pipeline.topics.gibbs.chain import Assignment, Chain
from uniz_pipeline.topics.gibbs.slots import lay_out

MODEL = GibbsModel(4, 0.1, 0.1)
SWEEPS = 60
REFERENCE_SWEEPS = 20  # it is slow, and has converged by then
SEEDS = range(5)
# In nats an edge. A random assignment is more than 2 below the reference.
TOLERANCE = 0.02
WEIGHTED_TOLERANCE = 0.03


@pytest.fixture(scope="module")
def graph(plant):
    return plant(8000, (200, 120))


@pytest.fixture(scope="module")
def reference_counts(graph):
    *_, topics = islice(
        reference.sweeps(*graph.edges, graph.shape, MODEL, seed=0), REFERENCE_SWEEPS
    )
    R = reference.count(graph.readers, topics, graph.shape[0], 4)
    assert graph.accuracy(R, side=0) == 1
    return R, reference.count(graph.writers, topics, graph.shape[1], 4)


def joint(R, W):
    return reference.log_joint(R, W, MODEL) / R.sum()


def predictive(graph, R, W):
    """Mean log p(writer | reader), which compares across scales of weight."""
    theta, phi = R / R.sum(axis=1, keepdims=True), W / W.sum(axis=0)
    return np.log((theta[graph.readers] * phi[graph.writers]).sum(axis=1)).mean()


def median_over_seeds(score, readers, writers, **settings):
    fits = (fit_segment(readers, writers, 4, seed=seed, **settings) for seed in SEEDS)
    return np.median([score(fit.reader_counts, fit.writer_counts) for fit in fits])


@pytest.mark.parametrize("in_flight", [1, None, 64])
def test_batches_hold_to_the_reference(graph, reference_counts, in_flight):
    likelihood = median_over_seeds(joint, *graph.edges, iterations=SWEEPS, in_flight=in_flight)
    assert likelihood == pytest.approx(joint(*reference_counts), abs=TOLERANCE)


@pytest.mark.parametrize("groups", [2, 4])
def test_blocks_on_threads_hold_to_the_reference(graph, reference_counts, groups):
    def run(seed, pool):
        random = np.random.default_rng(seed)
        assignment = Assignment(lay_out(check_edges(*graph.edges), groups=groups), 4, random)
        chain = Chain(assignment, MODEL, graph.shape[1], random)
        for _ in range(SWEEPS):
            chain.sweep(pool.map)
        R, W = (np.zeros((rows, 4)) for rows in graph.shape)
        assignment.add_to(R, W)
        return joint(R, W)

    with ThreadPoolExecutor(2) as pool:
        likelihood = np.median([run(seed, pool) for seed in SEEDS])
    assert likelihood == pytest.approx(joint(*reference_counts), abs=TOLERANCE)


@pytest.mark.parametrize("scale", [0.7, 1, 2.5, 1000, 1e7])
def test_weights_hold_to_the_reference(graph, reference_counts, scale):
    pairs, counts = np.unique(graph.edges, axis=1, return_counts=True)
    likelihood = median_over_seeds(
        lambda R, W: predictive(graph, R, W), *pairs, weights=counts * scale
    )
    assert likelihood == pytest.approx(predictive(graph, *reference_counts), abs=WEIGHTED_TOLERANCE)


def test_batches_do_no_harm_with_few_readers_of_many_edges(plant):
    graph = plant(16_000, (20, 400))
    batched, exact = (median_over_seeds(joint, *graph.edges, in_flight=n) for n in (None, 1))
    assert batched == pytest.approx(exact, abs=TOLERANCE)


def test_small_graphs_are_not_batched(plant):
    edges = plant(900, (40, 40)).edges
    default, exact = (fit_segment(*edges, 4, in_flight=n) for n in (None, 1))
    assert np.array_equal(default.reader_counts, exact.reader_counts)


@pytest.mark.parametrize("fit", [fit_segment, fit_plsa, fit_nmf])
def test_planted_topics_are_recovered(graph, fit):
    result = fit(*graph.edges, topics=4)
    assert graph.accuracy(result.reader_counts, side=0) > 0.98
    assert graph.accuracy(result.writer_counts, side=1) > 0.98


@pytest.mark.parametrize("model", ["dual", "mixture"])
@pytest.mark.parametrize("weight", [1, 5000])
def test_a_prior_on_writers_numbers_the_readers_topics(graph, model, weight):
    fit = fit_segment(
        *graph.edges, 4,
        weights=np.full(len(graph.readers), weight),
        writer_prior=10 * np.eye(4)[graph.labels(1)], model=model,
    )  # fmt: skip
    assert np.array_equal(fit.reader_counts.argmax(axis=1), graph.labels(0))


def test_a_heavy_edge_splits_between_topics_and_keeps_moving():
    prior = np.array([[3e7, 1e7, 0]])
    shares = [
        fit_segment(
            [0], [0], 3, weights=[1e6], reader_prior=prior, iterations=sweeps, average=average
        ).reader_counts[0] / 1e6
        for sweeps, average in [(1000, 1000), *((n, 0) for n in range(100, 110))]
    ]  # fmt: skip
    assert shares[0] == pytest.approx([0.75, 0.25, 0], abs=0.03)
    assert len({share[0] for share in shares[1:]}) > 2


@pytest.mark.parametrize("model", ["dual", "mixture"])
@pytest.mark.parametrize("weight", [1, 1000])
def test_curve_ends_at_the_likelihood_of_the_planted_graph(graph, model, weight):
    fit = fit_segment(
        *graph.edges, 4,
        weights=np.full(len(graph.readers), weight), model=model, mixture_weights=(0.2, 0.2),
        reader_prior=np.eye(4)[graph.labels(0)], writer_prior=np.eye(4)[graph.labels(1)],
    )  # fmt: skip
    planted = 0.925 * np.log(0.925 / 30) + 0.075 * np.log(0.025 / 30)
    assert fit.curve[-1][1] == pytest.approx(planted, abs=0.1)


def test_heavy_plays_fit_as_well_as_plsa(shared_data):
    plays = np.loadtxt(shared_data / "lastfm" / "user_artists.dat", skiprows=1, dtype=int)
    readers, writers, weights = plays.T

    def likelihood(fit):
        R, W = fit.reader_counts, fit.writer_counts
        p = (R[readers] / R[readers].sum(axis=1, keepdims=True) * (W / W.sum(axis=0))[writers]).sum(
            1
        )
        return np.average(np.log(p), weights=weights)

    gibbs, plsa = (fit(readers, writers, 16, weights=weights) for fit in (fit_segment, fit_plsa))
    assert likelihood(gibbs) > likelihood(plsa) - 0.05


def test_a_pilot_finds_the_topics_before_the_first_sweep(plant, monkeypatch):
    graph = plant(200_000, (8000, 120))
    without = fit_segment(*graph.edges, 4, iterations=1)
    monkeypatch.setattr(start, "PILOT_SLOTS_A_TOPIC", 2000)
    piloted, again = (fit_segment(*graph.edges, 4, iterations=1, threads=n) for n in (1, 2))
    assert graph.accuracy(without.reader_counts, side=0) < 0.9
    assert graph.accuracy(piloted.reader_counts, side=0) > 0.98
    assert np.array_equal(piloted.reader_counts, again.reader_counts)


@pytest.mark.parametrize("beta", [0.1, 0.001])
def test_leaning_to_writers_is_no_worse_than_a_uniform_start(graph, beta, monkeypatch):
    score = partial(predictive, graph)
    leaning = median_over_seeds(score, *graph.edges, beta=beta)
    monkeypatch.setattr(start, "_start_from_writers", lambda *_: None)
    assert leaning > median_over_seeds(score, *graph.edges, beta=beta) - TOLERANCE
