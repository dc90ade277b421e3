"""What callers rely on: exact counts, the same result every time, and progress."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uniz_pipeline.topics.factorise import fit_nmf, fit_plsa
from uniz_pipeline.topics.gibbs import fit, fit_segment
from uniz_pipeline.topics.gibbs.arguments import check_edges
from uniz_pipeline.topics.gibbs.slots import lay_out

each_fit = pytest.mark.parametrize("fit", [fit_segment, fit_plsa, fit_nmf])
weights = st.one_of(st.integers(1, 20), st.floats(1e-6, 1e3), st.integers(10**5, 10**12))
edge_lists = st.lists(st.tuples(st.integers(0, 6), st.integers(0, 8), weights), min_size=1)


def same(first, second):
    return (
        np.array_equal(first.reader_counts, second.reader_counts)
        and np.array_equal(first.writer_counts, second.writer_counts)
        and first.curve == second.curve
    )


def assert_counts_add_up(result, readers, writers, weights, shape):
    R, W = result.reader_counts, result.writer_counts
    assert min(R.min(), W.min()) >= 0
    np.testing.assert_allclose(R.sum(axis=1), np.bincount(readers, weights, shape[0]), rtol=1e-6)
    np.testing.assert_allclose(W.sum(axis=1), np.bincount(writers, weights, shape[1]), rtol=1e-6)
    np.testing.assert_allclose(R.sum(axis=0), W.sum(axis=0), rtol=1e-6)
    assert np.isfinite(result.curve).all()


@pytest.fixture(scope="module")
def large(plant):
    """Enough slots for four groups."""
    graph = plant(450_000, (5000, 2000))
    settings = {
        "weights": np.random.default_rng(0).random(450_000) * 5,
        "writer_prior": np.eye(4)[graph.labels(1)],
        "iterations": 3,
    }
    assert lay_out(check_edges(*graph.edges, settings["weights"])).groups == 4
    return lambda **more: fit_segment(*graph.edges, 4, **settings | more)


@given(
    edges=edge_lists,
    topics=st.sampled_from([1, 3, 4, 37]),
    model=st.sampled_from(["dual", "mixture"]),
    prior=st.sampled_from([None, 0.0, 0.3, 1e9]),
    average=st.integers(0, 40),
    in_flight=st.none() | st.integers(1, 100),
)
def test_sampled_counts_add_up(edges, topics, model, prior, average, in_flight):
    readers, writers, weights = zip(*edges, strict=True)
    A, B = (None if prior is None else np.full((rows, topics), prior) for rows in (7, 9))
    result = fit_segment(
        readers, writers, topics, weights=weights, shape=(7, 9), iterations=30,
        reader_prior=A, writer_prior=B, model=model, average=average, in_flight=in_flight,
    )  # fmt: skip
    assert_counts_add_up(result, readers, writers, weights, (7, 9))


@pytest.mark.parametrize("fit", [fit_plsa, fit_nmf])
@given(edges=edge_lists, topics=st.integers(1, 12))
def test_factorised_counts_add_up(fit, edges, topics):
    readers, writers, weights = zip(*edges, strict=True)
    result = fit(readers, writers, topics, weights=weights, shape=(7, 9), iterations=10)
    assert_counts_add_up(result, readers, writers, weights, (7, 9))


@given(edges=edge_lists, groups=st.integers(1, 5), in_flight=st.integers(1, 40))
def test_slots_hold_every_edge_and_blocks_keep_to_their_groups(edges, groups, in_flight):
    readers, writers, weights = zip(*edges, strict=True)
    slots = lay_out(check_edges(readers, writers, weights), in_flight, groups)
    expected, found = np.zeros((2, 7, 9))
    np.add.at(expected, (readers, writers), weights)
    for block in np.ndindex(groups, groups):
        span, ends = slice(*slots.blocks[block]), []
        for side, group in zip((slots.readers, slots.writers), block, strict=True):
            assert set(side.rows[span]) <= set(range(*side.group_starts[group : group + 2]))
            ends.append(side.entities[side.rows[span]])
        np.add.at(found, tuple(ends), slots.weights[span])
    np.testing.assert_allclose(found, expected, rtol=1e-6)
    assert len(slots.weights) <= 8 * len(edges)


def test_a_count_of_a_million_takes_few_slots_and_loses_no_unit():
    weights = np.r_[np.ones(200_000), 1e6 + 1, 1e9 + 1]
    readers = np.arange(len(weights)) % 50
    assert len(lay_out(check_edges(readers, readers, weights)).weights) == 200_000 + 2 * 256
    result = fit_segment(readers, readers, 4, weights=weights, iterations=30)
    assert np.array_equal(result.reader_counts.sum(axis=1), np.bincount(readers, weights))


def test_large_results_are_float32_and_still_add_up(plant, monkeypatch):
    monkeypatch.setattr(fit, "MAX_FLOAT64_CELLS", 0)
    graph, weights = plant(5000, (8, 8)), np.tile([0.1, 3e7], 2500)
    result = fit_segment(*graph.edges, 4, weights=weights, iterations=10, average=5)
    assert result.reader_counts.dtype == np.float32
    assert_counts_add_up(result, *graph.edges, weights, graph.shape)


def test_small_counts_are_exactly_repeated_edges_in_any_order(plant):
    graph = plant(20_000, (100, 60))
    pairs, counts = np.unique(graph.edges, axis=1, return_counts=True)
    assert counts.max() > 16
    assert same(fit_segment(*graph.edges, 4), fit_segment(*pairs, 4, weights=counts))


def test_average_is_the_mean_of_the_last_samples(plant):
    edges = plant(2000, (40, 40)).edges
    samples = [fit_segment(*edges, 4, iterations=n).writer_counts for n in (8, 9, 10)]
    averaged = fit_segment(*edges, 4, iterations=10, average=3).writer_counts
    np.testing.assert_allclose(averaged, np.mean(samples, axis=0))


def test_any_thread_count_gives_the_same_bits(large):
    alone = large(threads=1)
    assert all(same(alone, large(threads=threads)) for threads in (2, 3, 64, None))


def test_several_threads_may_call_at_once(large):
    with ThreadPoolExecutor(3) as callers:
        together = list(callers.map(lambda seed: large(seed=seed, threads=2), range(3)))
    assert all(same(result, large(seed=seed)) for seed, result in enumerate(together))


def test_an_interrupt_between_sweeps_leaves_no_thread(large):
    def interrupt(sweep, likelihood):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        large(threads=2, callback=interrupt)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("gibbs")]


@each_fit
def test_the_seed_alone_decides_the_result(plant, fit):
    edges = plant(2000, (40, 40)).edges
    first, again, other = (fit(*edges, 4, iterations=5, seed=seed) for seed in (1, 1, 2))
    assert same(first, again)
    assert not np.allclose(first.reader_counts, other.reader_counts)


@pytest.mark.parametrize("fit", [fit_segment, fit_plsa])
@pytest.mark.parametrize(("iterations", "sweeps"), [(3, [1, 2, 3]), (100, range(5, 101, 5))])
def test_callback_gets_each_point_of_a_rising_curve(plant, fit, iterations, sweeps):
    points = []
    edges = plant(8000, (200, 120)).edges
    result = fit(*edges, 4, iterations=iterations, callback=lambda *point: points.append(point))
    assert points == result.curve
    assert [sweep for sweep, _ in points] == list(sweeps)
    assert points[0][1] < points[-1][1] < 0
