"""The sparse pieces of the ranker, against dense arithmetic."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uniz_pipeline.ranking import bulk_evidence, steps
from uniz_pipeline.ranking.blend import Blend
from uniz_pipeline.ranking.embedding import REGULARISER, EarlierEmbedding, embed
from uniz_pipeline.ranking.evidence import Floor
from uniz_pipeline.ranking.fit import Training
from uniz_pipeline.ranking.graph import Relation, build_graph
from uniz_pipeline.ranking.nearest import nearest_items
from uniz_pipeline.ranking.question import Given, Question, given_entities
from uniz_pipeline.ranking.rows import Rows, elect, stable_order
from uniz_pipeline.ranking.signals import Signal, nearest_signal
from uniz_pipeline.ranking.step_kernel import compiled_step
from uniz_pipeline.ranking.weights import Examples, fit_blend

SIZE = 30


def sparse(random, height, share):
    """Few distinct values, so that there are ties."""
    values = random.integers(1, 4, (height, SIZE)) * (random.random((height, SIZE)) < share)
    return Rows.of(*values.nonzero(), values[values > 0], height).heaviest(SIZE)


def dense(rows):
    values = np.zeros((rows.height, SIZE))
    values[rows.row_of, rows.columns] = rows.values
    return values


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, SIZE + 5))
def test_a_step_keeps_the_largest_of_the_product_in_both_forms(seed, keep):
    random = np.random.default_rng(seed)
    walks, links, skipped = (
        sparse(random, 9, 0.2),
        sparse(random, SIZE, 0.3),
        sparse(random, 9, 0.1),
    )
    scales = random.choice(np.float32([0, 0.5, 1, 1]), SIZE)
    arguments = walks, steps.affordable(walks, links), links, keep, skipped, scales
    found = steps.reference_step(*arguments)
    assert all(map(np.array_equal, found, compiled_step(*arguments)))
    product = dense(walks) @ dense(links) * scales * (dense(skipped) == 0)
    assert np.array_equal(product[found.row_of, found.columns], found.values)
    assert np.array_equal(np.sort(dense(found))[:, -keep:], np.sort(product)[:, -keep:])


def test_a_hub_costs_no_more_than_the_limit_and_keeps_its_heaviest_edges(monkeypatch):
    monkeypatch.setattr(steps, "MAX_EDGES", 5)
    links = Rows.of([0] * SIZE, range(SIZE), np.arange(SIZE) + 1, SIZE).heaviest(SIZE)
    found = steps.step(Rows.single([0]), links, SIZE, Rows.total([], 1), np.ones(SIZE, np.float32))
    assert found.columns.tolist() == [29, 28, 27, 26, 25]


def test_rows_agree_with_their_dense_form():
    random = np.random.default_rng(0)
    a, b = sparse(random, 6, 0.4), sparse(random, 6, 0.4)
    assert np.array_equal(dense(Rows.total([a, b], 6)), dense(a) + dense(b))
    assert np.array_equal(dense(a.without(b)), dense(a) * (dense(b) == 0))
    assert np.array_equal(dense(a.take(np.array([4, 1, 4]))), dense(a)[[4, 1, 4]])
    assert np.array_equal(a.at(np.tile(b.columns[:3], (6, 1)))[0], dense(a)[0, b.columns[:3]])
    assert not a.at(np.full((6, 2), -1)).any()


def test_the_elected_have_the_most_votes_and_come_with_every_voter_s_values():
    random = np.random.default_rng(0)
    voters = [sparse(random, 6, 0.1), sparse(random, 6, 0.2), Rows.total([], 6)]
    positions, values = elect(voters, 6, 7)
    votes = sum(dense(voter.by_sum()) for voter in voters)
    best = np.argsort(-votes, kind="stable")[:, :7]
    assert np.array_equal(positions, np.where(np.take_along_axis(votes, best, 1) > 0, best, -1))
    assert all(map(np.array_equal, values, [voter.at(positions) for voter in voters]))


@pytest.mark.parametrize("largest", [5, 2**62])
def test_a_stable_order_is_the_same_however_it_is_found(largest):
    keys = np.random.default_rng(0).choice([0, 3, largest], 100)
    assert np.array_equal(stable_order(keys), np.argsort(keys, kind="stable"))


def relation(name, pairs, types=("a", "b"), **others):
    readers, writers = np.array(pairs, np.int32).T
    return Relation(name, *types, readers, writers, *np.ones((2, len(pairs))), **others)


def test_two_hops_through_words_are_the_cosine_of_tf_idf():
    graph = build_graph([relation("says", [(0, 3), (0, 4), (1, 3), (1, 5), (2, 5)], text=True)], 6)
    walks = graph.links("says").take(np.array([0]))
    found = steps.step(walks, graph.links("says reversed"), 3, Rows.total([], 1), graph.ones)
    shared, rare = np.log1p(3 / 2), np.log1p(3)
    cosine = shared**2 / np.hypot(shared, rare) / np.hypot(shared, shared)
    assert dense(found)[0, :3] == pytest.approx([1, cosine, 0])


def test_a_link_given_both_ways_is_one_edge_and_many_edge_types_are_merged():
    links = relation("knows", [(0, 1), (1, 0), (1, 2), (2, 2)], ("a", "a"))
    graph = build_graph([links, *(relation(f"e{n}", [(0, 3 + n)]) for n in range(50))], 53)
    assert list(graph.hops) == ["knows", "a to b", "a to b reversed"]
    assert np.diff(graph.links("knows").starts)[:3].tolist() == [1, 2, 1]
    assert len(graph.edges("a to b", np.array([0])).columns) == 50


@pytest.mark.parametrize("is_update", [False, True])
def test_the_embedding_starts_with_the_exact_leading_eigenvectors(is_update):
    random = np.random.default_rng(0)
    kinds = np.arange(240) % 4
    edges = random.random((120, 120)) < np.where(kinds[:120, None] == kinds[120:], 0.6, 0.02)
    readers, writers = edges.nonzero()
    with ThreadPoolExecutor(1) as pool:
        pairs, start = np.c_[readers, writers + 120], None
        if is_update:  # from a graph that lacked the first three readers, and so numbered otherwise
            before = embed([relation("e", pairs[readers >= 3] - 3)], 237, 0, pool)
            start = EarlierEmbedding(before, np.arange(3, 240))
        found = embed([relation("e", pairs)], 241, 0, pool, start)
    matrix = np.block([[np.zeros_like(edges), edges], [edges.T, np.zeros_like(edges)]])
    scales = (matrix.sum(axis=1) + REGULARISER) ** -0.5
    exact = np.linalg.eigh(scales[:, None] * matrix * scales)[1][:, -4:]

    def cosines(vectors):
        units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return units @ units.T

    assert cosines(found[:240, :4]) == pytest.approx(cosines(exact), abs=0.02)
    assert not found[240].any()  # it has no edge


def test_an_updated_embedding_places_a_new_group_that_has_no_known_neighbour():
    old = np.argwhere(np.random.default_rng(0).random((40, 40)) < 0.3) + np.array([0, 40])
    new = [(reader, writer) for reader in range(80, 90) for writer in range(90, 100)]
    with ThreadPoolExecutor(1) as pool:
        start = EarlierEmbedding(embed([relation("e", old)], 80, 0, pool), np.arange(80))
        found = embed([relation("e", np.r_[old, new])], 100, 0, pool, start)
    assert (found[80:90] @ found[80]).min() > 0.5
    assert np.abs(found[:80] @ found[80]).max() < 0.3


def test_weights_recover_a_planted_blend_and_noise_gets_next_to_none():
    random = np.random.default_rng(0)
    names = [Signal("walk", name) for name in ("good", "noise", "harmful")] + [Signal("popularity")]
    values = random.standard_normal((4, 4000, 20), np.float32)
    chosen = (2 * values[0] - values[2] - values[3] + random.gumbel(size=(4000, 20))).argmax(axis=1)
    examples = Examples(
        dict(zip(names, values, strict=True)),
        np.ones((4000, 20), bool),
        np.eye(20, dtype=np.float32)[chosen],
    )
    blend = fit_blend([examples])
    weights = blend.weights
    assert weights["walk: good"] / weights["popularity"] == pytest.approx(-2, rel=0.1)
    assert weights.get("walk: noise", 0) < 0.04
    assert "walk: harmful" not in weights
    assert blend.offset < 0
    assert (
        fit_blend([Examples({names[0]: values[0, :9]}, examples.is_real[:9], examples.truth[:9])])
        is None
    )


@pytest.mark.parametrize("interacts", [True, False])
def test_a_hidden_layer_is_kept_only_where_signals_interact(interacts):
    random = np.random.default_rng(0)
    first, second = values = random.standard_normal((2, 3000, 20), np.float32)
    truth = 3 * np.minimum(first, second) if interacts else first + second
    chosen = (truth + random.gumbel(size=truth.shape)).argmax(axis=1)
    signals = {Signal("walk", str(n)): each for n, each in enumerate(values)}
    examples = Examples(signals, np.ones(truth.shape, bool), np.eye(20, dtype=np.float32)[chosen])
    blend = fit_blend([examples], may_have_layer=True)
    assert (blend.layer is not None) == interacts
    logits = blend.logits(signals, truth.shape)
    assert (logits.argmax(axis=1) == truth.argmax(axis=1)).mean() > 0.9
    assert np.median(np.exp(logits).sum(axis=1)) == pytest.approx(1, abs=0.01)


def test_the_nearest_items_are_those_with_the_highest_shrunken_cosine():
    has = np.random.default_rng(0).random((60, 50)) < 0.2
    users, items = has.nonzero()
    ones = np.ones(len(users))
    graph = build_graph([Relation("has", "user", "item", users, items + 60, ones, ones)], 110)
    with ThreadPoolExecutor(1) as pool:
        nearest = nearest_items(graph, pool)
    exact = (has.T * has.sum(axis=1) ** -0.25) @ has
    exact /= np.sqrt(np.outer(*[has.sum(axis=0) + 3] * 2))
    np.fill_diagonal(exact, 0)
    found = nearest.take(np.arange(60, 110)).at(np.tile(np.arange(60, 110), (50, 1)))
    assert found[found > 0] == pytest.approx(exact[found > 0], rel=1e-5)
    assert np.sort(found)[:, -30:] == pytest.approx(np.sort(exact)[:, -30:], rel=1e-5)

    histories = Rows.of([0, 0, 2], [60, 61, 62], 1, 3)
    signal = nearest_signal(nearest, histories, np.tile(np.arange(60, 110), (3, 1)))
    assert signal == pytest.approx(np.stack([found[:2].max(axis=0), np.zeros(50), found[2]]))


@pytest.mark.parametrize("most_edges", [10**6, 30])
def test_an_item_is_ruled_out_only_if_it_shares_too_few_users_with_every_other(
    monkeypatch, most_edges
):
    for module in (steps, bulk_evidence):
        monkeypatch.setattr(module, "MAX_EDGES", most_edges)
    has = np.random.default_rng(0).random((60, 50)) < 0.1
    users, items = has.nonzero()
    edges = relation("has", np.column_stack([users, items + 60]), ("user", "item"))
    spans = {"user": (0, 60), "item": (60, 110)}
    ranker = Training([edges], np.zeros(110, bool), spans, None).unfitted()
    (tie,) = bulk_evidence.ties_among(ranker, Floor(3, 1, "user"), "item")
    shared = has.T.astype(int) @ has
    is_cut_short = shared.sum(axis=1) > most_edges
    np.fill_diagonal(shared, 0)
    expected = (shared.max(axis=1) >= 3) | is_cut_short
    assert 0 < expected.sum() < 50
    assert np.array_equal(tie.may_hold(np.arange(60, 110)), expected)


def chain():
    """User n, at position n, has the items at 10 + n and 11 + n. Only user 0 has a tag."""
    users, ones = np.repeat(np.arange(9), 2), np.ones(18)
    has = Relation("has", "user", "item", users, 10 + users + np.arange(18) % 2, ones, ones)
    tags = Relation(
        "tags", "item", "tag", np.array([10, 19]), np.array([20, 20]), ones[:2], ones[:2]
    )
    spans = {"user": (0, 10), "item": (10, 20), "tag": (20, 21)}
    with ThreadPoolExecutor(1) as pool:
        ranker = Training([has, tags], np.zeros(21, bool), spans, None).derived(0, pool)
    return ranker, given_entities(ranker.graph, "user", np.array([0, 4]), ranker.hidden, "item")


def test_a_signal_with_no_walk_of_its_own_still_has_its_candidates():
    ranker, users = chain()
    ranking = ranker.rank(
        Question("recommend", "user", "item"), users, Blend({"nearest: has": 1}, 0)
    )
    assert set(ranking.positions[1, :2]) == {13, 16}
    assert ranking.candidates.is_walked_to[1].sum() == 2


def test_an_asker_with_nothing_gets_the_popular_first_whatever_was_fitted():
    (ranker, _), question = chain(), Question("recommend", "user", "item")
    blend = Blend({"popularity: has reversed": -1}, 0)
    nobody = Given({}, Rows.total([], 1), Rows.total([], 1))
    (ranking,) = replace(ranker, blends={str(question): blend}).answers(
        question, nobody, 200, (), None
    )
    listed = ranking.positions[ranking.positions >= 0]
    users = ranker.graph.links("has reversed").lengths(listed).tolist()
    assert users == sorted(users, reverse=True) != sorted(users)


def test_an_asker_whom_no_weighted_walk_serves_gets_fixed_weights_alone_or_in_a_block():
    (ranker, users), question = chain(), Question("recommend", "user", "item")
    blend = Blend({"walk: has > tags > tags reversed": 1}, 0)
    ranker = replace(ranker, blends={str(question): blend})
    lists, scores = ranker.lists(question, users)
    assert lists[0, 0] == 19
    assert set(lists[1, :2]) == {13, 16}
    for n in range(2):
        (alone,) = ranker.answers(question, users.take(np.array([n])), 200, (), None)
        assert alone.positions[0].tolist() == lists[n].tolist()
        assert alone.scores[0] == pytest.approx(scores[n])
