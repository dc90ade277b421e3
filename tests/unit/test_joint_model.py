from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from planted import SHAPES, Kind, Shape, planted_graph

from uniz_pipeline import UniZError, machine
from uniz_pipeline.graphs.evaluation.labels import label_scores, top_topics
from uniz_pipeline.graphs.evaluation.quality import coherence
from uniz_pipeline.topics.edge_source import EdgeSource
from uniz_pipeline.topics.joint import graph, layout
from uniz_pipeline.topics.joint.fit import LastSearch, Start, fit_joint, on_this_machine
from uniz_pipeline.topics.joint.matching import agreement, drift, renumber
from uniz_pipeline.topics.joint.search import sweeps_for
from uniz_pipeline.topics.overlap import check_joined
from uniz_pipeline.topics.seeds import Seed
from uniz_pipeline.topics.segment import Counts, FinalCounts, Segment

SMALL = Shape({"term": Kind(200, 8, 0.7, text=True), "author": Kind(80, 2, 0.9)}, (1, 1, 1), 400)


def fitted(segments, topics, threads=1, **options):
    return fit_joint(
        list(map(EdgeSource.of, segments)), topics, on_this_machine(threads), **options
    )


def accuracy(fit, labels):
    return label_scores(top_topics(fit.final.counts), labels)[0][2]


def equal_topics(topics, items=100):
    kinds = {"term": Kind(40 * topics, 12, 0.7, text=True), "author": Kind(15 * topics, 2, 0.9)}
    return planted_graph(Shape(kinds, (1,) * topics, items * topics), 0)


def test_a_pair_is_held_out_in_both_directions():
    a, b = np.random.default_rng(0).integers(200, size=(2, 2000)).astype(str)
    edges = pl.DataFrame({"reader": np.r_[a, b], "writer": np.r_[b, a], "weight": 1.0}).unique()
    friends = graph.JointGraph.of([EdgeSource("friends", ("user", "user"), edges)], {}, 0)
    ((_, ends, _, is_held),) = friends.read(0, 1)
    held = set(zip(*ends[:, is_held], strict=True))
    assert 0.07 < len(held) / edges.height < 0.13
    assert held == {(writer, reader) for reader, writer in held}


@pytest.mark.parametrize("shape", list(SHAPES))
def test_all_segments_do_as_well_as_the_best_alone(shape):
    # The hub has an edge an item, and needs enough of them held out to be shown to be noise.
    segments, labels = planted_graph(SHAPES[shape].with_items(1200 if "hub" in shape else 600), 7)
    fit = fitted(segments, 6)
    best_alone = max(accuracy(fitted([s], 6), labels) for s in segments)
    assert accuracy(fit, labels) >= max(best_alone - (2 if best_alone > 96 else 1), 80)
    noise = {n for n, kind in SHAPES[shape].kinds.items() if kind.own_classes or not kind.on_topic}
    assert set(fit.parameters["noise"]) == noise


def test_many_unequal_topics_are_found_nearly_as_well_as_their_neighbours_vote():
    kinds = {"term": Kind(800, 12, 0.45, text=True), "buyer": Kind(1600, 8, 0.4)}
    segments, labels = planted_graph(Shape(kinds, tuple(1 / (np.arange(40) + 5)), 8000), 0)
    edges = pl.concat(s.edges for s in segments).with_columns(value=pl.col("writer").cast(int) % 40)
    votes = edges.group_by("reader", "value").agg(pl.sum("weight")).sort("weight", "value")
    voted = labels.join(votes.unique("reader", keep="last"), left_on="entity_id", right_on="reader")
    right = 100 * (voted["value"].cast(int) == voted["value_right"]).mean()
    assert accuracy(fitted(segments, 40), labels) > right - 5 > 85


@pytest.mark.parametrize("topics", [2, 3, 5, 11, 30])
def test_the_planted_number_of_topics_is_found(topics):
    fit = fitted(equal_topics(topics)[0], None)
    assert fit.topics == topics
    assert dict(fit.curve)[topics] >= fit.score


def test_the_number_of_topics_can_pass_100():
    assert 110 <= fitted(equal_topics(120, items=60)[0], None, threads=2).topics <= 125


def test_noise_gets_the_fewest_topics():
    segments, _ = planted_graph(Shape({"a": Kind(300, 5, 0), "b": Kind(100, 2, 0)}, (1, 1), 600), 2)
    assert fitted(segments, None).topics == 2


def test_seeds_hold_their_topics_through_splits_and_merges():
    segments, _ = equal_topics(30)
    seeds = [Seed(number, "term", str(term)) for number, term in enumerate([7, 21, 3])]
    terms = fitted(segments, None, seeds=seeds).final.counts["term"]
    planted = terms.ids.cast(int).to_numpy() % 30
    found = [
        np.bincount(terms.values[planted == own].argmax(axis=1)).argmax() for own in (7, 21, 3)
    ]
    assert found == [0, 1, 2]


@pytest.fixture(scope="module")
def parent():
    """A model that has not seen the items from 350 on."""
    segments, _ = planted_graph(SMALL, 0)
    return fitted(
        [replace(s, edges=s.edges.filter(pl.col("reader").cast(int) < 350)) for s in segments], 3
    )


@pytest.mark.parametrize("is_update", [True, False])
def test_new_items_are_placed_under_the_old_numbers(parent, is_update):
    segments, labels = planted_graph(SMALL, 0)
    fit = fitted(segments, 3, start=Start(parent.final.counts, parent.parameters, is_update))
    assert accuracy(fit, labels.filter(pl.col("entity_id").cast(int) >= 350)) > 90
    assert max(drift(parent.final.counts, fit.final.counts)) < 0.05


def test_a_parent_gives_way_when_the_topics_have_really_changed(parent):
    segments, labels = planted_graph(replace(SMALL, sizes=(1,) * 7, items=700), 5)
    fit = fitted(segments, None, start=Start(parent.final.counts, parent.parameters))
    assert fit.topics == 7
    assert accuracy(fit, labels) > 93


def test_as_many_other_edges_between_the_same_entities_are_searched():
    def grouped(groups):
        users = np.repeat(np.arange(960), 12)
        items = np.random.default_rng(0).integers(480 // groups, size=len(users)) * groups
        edges = pl.DataFrame({"reader": users, "writer": items + users % groups}).cast(str)
        edges = edges.unique(maintain_order=True).with_columns(weight=1.0)
        return [Segment("likes", "user", "item", edges)]

    first = fitted(grouped(3), None)
    second = fitted(grouped(12), None, start=Start(first.final.counts, first.parameters))
    assert (first.topics, second.topics) == (3, 12)


def test_sketches_tell_how_many_pairs_have_changed():
    def sketch(first):
        ids = pl.int_range(first, first + 20_000, eager=True).cast(str)
        return EdgeSource("e", ("a", "b"), pl.DataFrame({"reader": ids, "writer": ids})).sketch()

    assert ((sketch(0) - sketch(1000)) ** 2).sum() == pytest.approx(2000, rel=0.35)


def test_a_chain_of_refits_stays_where_it_is(parent):
    segments, fit = planted_graph(SMALL, 0)[0], parent
    for _ in range(12):
        fit = fitted(segments, 3, start=Start(fit.final.counts, fit.parameters))
    assert fit.parameters["focused"] == "item"
    assert max(fit.parameters["smoothing"].values()) < 10
    assert max(drift(parent.final.counts, fit.final.counts)) < 0.05


def test_a_parent_that_was_mixed_becomes_focused_if_that_is_clearly_better():
    segments, _ = planted_graph(SHAPES["unequal topics"], 0)
    first = fitted(segments, 6)
    last = LastSearch(*first.parameters["searched"])._replace(scores=[0, 0])
    for sketch, expected in ((last.sketch, None), (0, "item")):  # tried once the edges change
        mixed = first.parameters | {"focused": None, "searched": last._replace(sketch=sketch)}
        fit = fitted(segments, 6, start=Start(first.final.counts, mixed))
        assert fit.parameters["focused"] == expected


@pytest.mark.parametrize(
    ("scores", "is_searched"), [([9, 0], False), ([0, 9], False), ([9, 9], True)]
)
def test_a_parent_with_the_same_edges_is_searched_only_if_both_its_scores_fall(
    parent, scores, is_searched
):
    whole = planted_graph(SMALL, 0)[0]
    same = [replace(s, edges=s.edges.filter(pl.col("reader").cast(int) < 350)) for s in whole]
    last = LastSearch(*parent.parameters["searched"])._replace(scores=scores)
    start = Start(parent.final.counts, parent.parameters | {"searched": last})
    fit = fitted(same, 3, start=start)
    assert (len(fit.tried) > 1) == is_searched == (fit.parameters != start.parameters)


def test_a_large_graph_anneals_longer():
    sizes = (1000, 3_000_000, 30_000_000, 10**9)
    assert [sweeps_for(200, edges) for edges in sizes] == [17, 17, 32, 58]


def test_terms_are_never_focused_though_they_join_segments():
    segments = planted_graph(SMALL, 0)[0]
    text = next(each for each in segments if each.text)
    fit = fitted([*segments, replace(text, name="query_term", reader_type="query")], 3)
    assert {each.name for each in fit.tried if each.name.startswith("each")} == {
        "each item has one topic"
    }


@pytest.mark.parametrize("usual", [1e308, 1e-300, np.inf])
def test_extreme_weights_give_finite_topics(usual):
    segments, labels = planted_graph(SMALL, 0)
    weight = pl.when(pl.int_range(pl.len()) < 3).then(1e308).otherwise(usual)
    assert (
        accuracy(
            fitted([replace(s, edges=s.edges.with_columns(weight=weight)) for s in segments], 3),
            labels,
        )
        > 90
    )


def test_a_graph_of_loops_is_refused():
    loops = pl.DataFrame({"reader": ["a", "b"], "writer": ["a", "b"], "weight": 1.0})
    with pytest.raises(UniZError, match="joins an entity to itself"):
        fitted([Segment("likes", "user", "user", loops)], 2)


def test_sources_add_up_to_an_entity_s_counts(parent):
    for entity_type, counts in parent.final.counts.items():
        parts = [
            of[entity_type].on(counts.ids)
            for of in parent.final.sources.values()
            if entity_type in of
        ]
        assert sum(parts).sum(axis=1) == pytest.approx(counts.values.sum(axis=1), rel=1e-4)


def test_the_result_depends_on_neither_threads_nor_batches(monkeypatch):
    segments, _ = planted_graph(SMALL, 0)
    results = [fitted(segments, 20).final.counts["item"].values.tobytes()]
    monkeypatch.setattr(layout, "EDGES_A_THREAD", 100)
    monkeypatch.setattr(graph, "BATCH", 1000)
    results += [fitted(segments, 20, n).final.counts["item"].values.tobytes() for n in (1, 2, 5)]
    assert len(set(results)) == 1


def test_a_fit_that_would_not_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr(machine, "memory", lambda: 10**6)
    with pytest.raises(UniZError, match=r"Training needs about 13\.8 MB"):
        fitted(planted_graph(SMALL, 0)[0], 1000)


def test_segments_must_be_joined_by_ids():
    def source(name, readers, optional=False):
        edges = pl.DataFrame({"reader": list(map(str, readers)), "writer": "x", "weight": 1.0})
        return EdgeSource.of(Segment(name, "item", name, edges, optional=optional))

    a, b = source("a", range(100)), source("b", range(200, 260))
    assert check_joined([a, b]).blocks
    assert check_joined([a, b, source("bridge", [0, *range(200, 210)])]).passed
    for other in source("b", range(200, 260), optional=True), source("b", range(99, 160)):
        finding = check_joined([a, other])
        assert (finding.passed, finding.blocks) == (False, False)


@pytest.mark.parametrize(
    ("now", "expected"), [([2, 0, 3, 1], [0, 1, 2, 3]), ([3, 2, 0], [0, 3, 2])]
)
def test_topics_get_their_old_numbers(now, expected):
    rows = np.random.default_rng(0).dirichlet(np.ones(4), 500).astype(np.float32)
    ids = pl.Series(range(500)).cast(str)
    final = FinalCounts({"x": Counts(ids, rows[:, now])}, {"s": {"x": Counts(ids, rows[:, now])}})
    renumber(final, {"x": Counts(ids, rows)})
    assert np.array_equal(final.counts["x"].values, rows[:, expected])
    assert np.array_equal(final.sources["s"]["x"].values, rows[:, expected])
    assert agreement(rows, rows[:, now]) == pytest.approx(1)
    assert agreement(rows, rows[::-1]) < 0.2


def test_coherence_is_the_mean_npmi():
    edges = pl.DataFrame({"reader": list("1122334"), "writer": list("ababacd")})
    assert coherence([["a", "b"]], edges.lazy()) == pytest.approx(
        np.log(0.5 / (0.75 * 0.5)) / np.log(2)
    )
    assert coherence([["a", "d"]], edges.lazy()) == -1
