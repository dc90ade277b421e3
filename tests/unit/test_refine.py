from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from planted import SHAPES, Kind, Shape, default_order, planted_graph

from uniz_pipeline.graphs.evaluation.labels import label_scores, top_topics
from uniz_pipeline.graphs.evaluation.quality import coherence
from uniz_pipeline.topics.ordered_pass import ordered_pass
from uniz_pipeline.topics.presets import SegmentSettings
from uniz_pipeline.topics.refine import refine as refining
from uniz_pipeline.topics.refine.final_fit import anneal, converge, read_out
from uniz_pipeline.topics.refine.joint_graph import joint_graph
from uniz_pipeline.topics.refine.joint_model import JointModel, posterior, starting_parameters
from uniz_pipeline.topics.refine.local_fit import random_start
from uniz_pipeline.topics.refine.matching import average, stability
from uniz_pipeline.topics.refine.model_search import Effort
from uniz_pipeline.topics.refine.number_of_topics import choose_topic_count
from uniz_pipeline.topics.refine.update import drift, update
from uniz_pipeline.topics.segment import Segment

SMALL = Shape({"term": Kind(200, 8, 0.7, text=True), "author": Kind(80, 2, 0.9)}, (1, 1, 1), 400)


def auto(segments, topics, **options):
    by_name = {segment.name: segment for segment in segments}
    models = ordered_pass(
        by_name, default_order(segments), lambda _: SegmentSettings(), topics=topics, seed=0
    )
    return refining.refine(segments, models, **options)


def accuracy(refined, labels):
    return label_scores(top_topics(refined.final.counts), labels)[0][2]


@pytest.mark.parametrize("focused", [None, "item"])
def test_an_update_follows_the_formula(focused):
    graph = joint_graph(planted_graph(SMALL, 0)[0])
    parameters = replace(starting_parameters(graph, 3), focused=focused)
    state = JointModel(graph, parameters, random_start(graph, 3, np.random.default_rng(0)))
    state.sweep(10)
    state.set_parameters(parameters)
    name, edges = next(iter(graph.edges.items()))  # the first edge of a sweep sees this state
    ends = []
    for side, entity_type in enumerate(edges.types):
        own = state.messages[name][side] if entity_type == focused else state.counts[name]
        others = state.evidence[entity_type][edges.ends[side][:1]]
        others -= parameters.weights_on(graph, entity_type)[name] * own[0]
        ends.append(posterior(others, state.base[entity_type], parameters, entity_type)[0])
    rarity, on_topic = state.totals[name].sum() / state.totals[name], parameters.on_topic[name]
    joint, size = on_topic * ends[0] * ends[1] * rarity, edges.weights[0]
    state.sweep()
    assert state.counts[name][0] == pytest.approx(
        size * joint / (1 - on_topic + joint.sum()), rel=2e-3
    )
    if focused:
        expected = size * np.log(1 - on_topic + on_topic * ends[1] * rarity)
        assert state.messages[name][0][0] == pytest.approx(expected, abs=2e-3)

    running = state.evidence
    state.set_parameters(parameters)
    for entity_type, summed in state.evidence.items():
        assert running[entity_type] == pytest.approx(summed, abs=1e-3)


def test_a_pair_is_held_out_in_both_directions():
    a, b = np.random.default_rng(0).integers(200, size=(2, 2000)).astype(str)
    edges = pl.DataFrame({"reader": np.r_[a, b], "writer": np.r_[b, a], "weight": 1.0}).unique()
    graph = joint_graph([Segment("friends", "user", "user", edges)]).split(0)
    held = set(zip(*graph.held_out["friends"].ends, strict=True))
    assert 0.07 < len(held) / edges.height < 0.13
    assert held == {(writer, reader) for reader, writer in held}


@pytest.mark.parametrize("shape", [name for name in SHAPES if name != "long texts"])
def test_all_segments_do_as_well_as_the_best_alone(shape):
    # The hub has an edge an item, and needs enough of them held out to be shown to be noise.
    segments, labels = planted_graph(SHAPES[shape].with_items(1200 if "hub" in shape else 600), 7)
    refined = auto(segments, 6)
    best_alone = max(accuracy(auto([s], 6, effort=Effort(1, 0)), labels) for s in segments)
    assert accuracy(refined, labels) >= max(best_alone - 1, 80)
    noise = {n for n, kind in SHAPES[shape].kinds.items() if kind.own_classes or not kind.on_topic}
    assert {name for name, weight in refined.fit.parameters.weights.items() if not weight} == noise


def test_weak_topics_survive_annealing():
    weak = Shape({"term": Kind(600, 30, 0.3, text=True)}, (1, 1, 1, 1), 800)
    segments, labels = planted_graph(weak, 0)
    graph = joint_graph(segments)
    fit = auto(segments, 4, effort=Effort(1, 0)).fit
    cold = replace(fit.parameters, focused="item", weights={"term": 0.2})
    plain, annealed = (f(graph, cold, fit.beliefs, 30) for f in (converge, anneal))
    assert annealed.score() >= 0.98 * plain.score() > 0
    assert label_scores(top_topics(read_out(annealed).counts), labels)[0][2] > 70


@pytest.fixture(scope="module")
def parent():
    """A model that has not seen the items from 350 on."""
    segments, _ = planted_graph(SMALL, 0)
    old = [replace(s, edges=s.edges.filter(pl.col("reader").cast(int) < 350)) for s in segments]
    return auto(old, 3)


@pytest.mark.parametrize("frozen", [[], ["term"], ["author", "term"]])
def test_an_update_places_new_items_under_the_old_numbers(parent, frozen):
    segments, labels = planted_graph(SMALL, 0)
    weights = parent.fit.parameters if len(frozen) < 2 else None
    counts = update(segments, parent.final.counts, weights, frozen).counts
    new = labels.filter(pl.col("entity_id").cast(int) >= 350)
    assert label_scores(top_topics(counts), new)[0][2] > 80
    assert max(drift(parent.final.counts, counts)) < 0.15


def test_the_result_does_not_depend_on_the_threads():
    segments, _ = planted_graph(SMALL, 0)
    one, two = (auto(segments, 3, threads=n).final.counts["item"].values for n in (1, 2))
    assert np.array_equal(one, two)


def test_the_result_does_not_depend_on_where_arrays_lie_in_memory():
    tiny = Shape({"term": Kind(20, 3, 0.9, text=True), "author": Kind(9, 1, 0.9)}, (1, 1), 40)
    segments, _ = planted_graph(tiny, 1)
    results = {auto(segments, 6).final.counts["item"].values.tobytes() for _ in range(6)}
    assert len(results) == 1


def test_a_segment_too_large_to_refine_still_counts(monkeypatch):
    segments, labels = planted_graph(SMALL, 0)
    monkeypatch.setattr(refining, "MAX_CELLS", 3 * (segments[1].edges.height + 3 * 700))
    refined = auto(segments, 3)
    assert refined.frozen == ["term"]
    assert refined.final.counts["term"].values.sum(axis=1).min() > 0
    assert accuracy(refined, labels) > 93


@pytest.mark.parametrize("topics", [3, 5, 11])
def test_the_planted_number_of_topics_is_found(topics):
    kinds = {"term": Kind(800, 12, 0.7, text=True), "author": Kind(300, 2, 0.9)}
    segments, _ = planted_graph(Shape(kinds, (1,) * topics, 2000).with_items(100 * topics), 0)
    assert choose_topic_count(segments, threads=2).topics == topics


def test_a_sample_keeps_all_of_an_item_s_edges():
    whole = joint_graph(planted_graph(SMALL, 0)[0])
    sample = whole.sample(1000, 0)
    assert 700 < sample.size < 1300

    def degrees(graph):
        ids = graph.ids["item"]
        return dict(zip(ids, graph.edges["term"].degrees("item", len(ids)), strict=True))

    assert degrees(sample).items() <= degrees(whole).items()


def test_topics_are_matched_whatever_their_numbers():
    rows = np.random.default_rng(0).dirichlet(np.ones(4), 500).astype(np.float32)
    ours, renumbered, unrelated = {"x": rows}, {"x": rows[:, [2, 0, 3, 1]]}, {"x": rows[::-1]}
    assert average(ours, [ours, renumbered])["x"] == pytest.approx(rows)
    assert stability([ours, renumbered]) == pytest.approx([1])
    assert stability([ours, unrelated])[0] < 0.2


def test_coherence_is_the_mean_npmi():
    edges = pl.DataFrame({"reader": list("1122334"), "writer": list("ababacd")})
    assert coherence([["a", "b"]], edges) == pytest.approx(np.log(0.5 / (0.75 * 0.5)) / np.log(2))
    assert coherence([["a", "d"]], edges) == -1
