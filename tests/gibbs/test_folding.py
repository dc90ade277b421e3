"""Equation 4 with its old topics folded into R and W, against the same with them apart."""

import numpy as np
import pytest

from uniz_pipeline.topics.gibbs import chain, fit_segment
from uniz_pipeline.topics.gibbs.arguments import GibbsModel, check_edges
from uniz_pipeline.topics.gibbs.slots import lay_out


@pytest.fixture(scope="module")
def fit(plant):
    """Two groups, and priors that only hint at the planted topics."""
    graph, random = plant(140_000, (4000, 800)), np.random.default_rng(0)
    A, B = (np.eye(4)[graph.labels(s)] + 3 * random.random((graph.shape[s], 4)) for s in (0, 1))
    return lambda **more: fit_segment(
        *graph.edges, 4, reader_prior=A, writer_prior=B, model="mixture",
        mixture_weights=(0.3, 0.5), iterations=120, average=80, **more,
    )  # fmt: skip


def test_folding_keeps_the_mean_counts_and_the_curve(fit, monkeypatch):
    folded = fit()
    monkeypatch.setattr(chain, "MIN_FOLDED_WEIGHT", np.inf)
    apart = fit()
    assert np.abs(folded.writer_counts - apart.writer_counts).sum() / 140_000 < 0.02
    assert np.array(folded.curve) == pytest.approx(np.array(apart.curve), abs=0.005)


def test_folding_gives_the_same_bits_on_two_threads(fit):
    assert np.array_equal(fit(threads=1).writer_counts, fit(threads=2).writer_counts)


def test_old_topics_leave_w_when_a_topic_gets_small(plant, monkeypatch):
    graph, random = plant(8000, (200, 120)), np.random.default_rng(0)
    assignment = chain.Assignment(lay_out(check_edges(*graph.edges), groups=2), 4, random)
    model = GibbsModel(4, 0.1, 0.1, None, random.random((120, 4)), "mixture")
    sampler = chain.Chain(assignment, model, 120, random)
    sampler.sweep()
    assert sampler.state.W.sum() == pytest.approx(2 * 8000, rel=0.01)
    monkeypatch.setattr(chain, "MIN_FOLDED_TOPIC_SUM", np.inf)
    sampler.sweep()
    counts = np.vstack([counts for _, counts in assignment.tallies(assignment.slots.writers)])
    np.testing.assert_allclose(sampler.state.W, counts, atol=1e-3)
