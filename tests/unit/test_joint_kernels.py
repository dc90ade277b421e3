"""The joint model's kernels, against the plain form of the same."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
import pytest

from uniz_pipeline.topics.edge_source import EdgeSource
from uniz_pipeline.topics.joint import reference
from uniz_pipeline.topics.joint.fit import _seed_anchors
from uniz_pipeline.topics.joint.graph import JointGraph
from uniz_pipeline.topics.joint.model import JointModel
from uniz_pipeline.topics.joint.shards import OneShard
from uniz_pipeline.topics.segment import Counts


def model_of(writer_type, topics, focused, spread):
    """A model of 250 random edges, too few to hold any out, started from random topics."""
    random = np.random.default_rng(0)
    a, b = random.integers(40, size=(2, 250)).astype(str)
    edges = pl.DataFrame({"reader": a, "writer": b, "weight": random.choice([1.0, 3.0], 250)})
    edges = edges.filter(pl.col("reader") != pl.col("writer")).unique(
        ["reader", "writer"], maintain_order=True
    )
    graph = JointGraph.of([EdgeSource("likes", ("a", writer_type), edges)], {}, 0)
    shards = OneShard(graph, 1)
    model = JointModel(graph, shards, partial(_seed_anchors, graph, [], 0), lambda _: None)
    rows = (20 * random.dirichlet(np.full(topics, spread), len(ids)) for ids in graph.ids.values())
    model.start(
        {t: Counts(ids, own) for (t, ids), own in zip(graph.ids.items(), rows, strict=True)}
    )
    model.restore(replace(model.parameters, focused=focused, temperature=0.7))
    return model, shards._shard


def swept_in_numpy(model, shard, memory):
    """Return the evidence that the next sweep should give, and the edges' memory after it."""
    beliefs, layout = shard.tables.beliefs[:, : model.topics].astype(float), shard.layout
    is_focused = model.graph.end_types[0] == model.parameters.focused
    sides = (1, 0) if is_focused[1] else (0, 1)
    sizes = layout.sizes[:, None]
    ends = [
        reference.End(
            beliefs[layout.ends[n]],
            is_focused[n],
            sizes * model._own_weights[0, n],
            1 / model.rarity[0, n, : model.topics],
        )
        for n in sides
    ]
    *told, memory = reference.sweep(*ends, model.parameters.on_topic[0], memory)
    evidence = np.zeros(beliefs.shape)
    for side, part in zip(sides, told, strict=True):
        np.add.at(evidence, layout.ends[side], sizes * part)
    return evidence, memory


@pytest.mark.parametrize("topics", [3, 16])
@pytest.mark.parametrize(
    ("writer_type", "focused"), [("b", -1), ("b", 0), ("b", 1), ("a", -1), ("a", 0)]
)
def test_a_sweep_follows_the_reference(writer_type, focused, topics):
    model, shard = model_of(writer_type, topics, focused, 1.0)
    memory = np.zeros((len(shard.layout.sizes), topics))
    for _ in range(3):
        evidence, memory = swept_in_numpy(model, shard, memory)
        model.sweep()
        types = np.repeat(np.arange(len(model.graph.ids)), np.diff(model.graph.bounds))
        factors = np.where(types == focused, 0.7, 1)[:, None]
        expected = factors * evidence + model.priors[types]
        assert shard.tables.beliefs[:, :topics] == pytest.approx(expected, rel=0.01, abs=0.05)


def test_an_edge_remembers_the_largest_of_its_topics_in_each_of_16_lanes():
    model, shard = model_of("b", 96, -1, 0.03)
    _, memory = swept_in_numpy(model, shard, np.zeros((len(shard.layout.sizes), 96)))
    model.sweep()
    lanes = memory.reshape(-1, 6, 16)
    largest = lanes * (lanes == lanes.max(axis=1, keepdims=True))
    evidence, _ = swept_in_numpy(model, shard, largest.reshape(-1, 96))
    model.sweep()
    priors = np.repeat(model.priors, np.diff(model.graph.bounds), axis=0)
    assert shard.tables.beliefs[:, :96] - priors == pytest.approx(evidence, rel=0.03, abs=0.02)
    assert shard.memory.nbytes == 32 * len(shard.layout.sizes)


def test_merging_adds_topics_and_splitting_shares_them_out():
    model, shard = model_of("b", 3, -1, 1.0)
    before = shard.tables.beliefs[:, :3].copy()
    model.keep()
    model.restore(model.parameters, 6)
    halves = shard.tables.beliefs[:, :6].reshape(-1, 2, 3) / before[:, None]
    assert (halves.min(), halves.mean(), halves.max()) == pytest.approx((0.2, 0.5, 0.8), abs=0.02)
    model.restore(model.parameters)
    model.merge(np.int32([0, 1, 0]), model.parameters)
    assert shard.tables.beliefs[:, 0] == pytest.approx(before[:, 0] + before[:, 2], rel=1e-5)
