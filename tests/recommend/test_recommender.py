from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array, random_array

from uniz_pipeline.logs.evaluation.splits import Sample, as_clicks
from uniz_pipeline.ranking import links
from uniz_pipeline.ranking.mixing import mixture_weights, popularity
from uniz_pipeline.ranking.profiles import heaviest
from uniz_pipeline.ranking.recommender import Recommender
from uniz_pipeline.ranking.top_items import top
from uniz_pipeline.ranking.walk_graph import log_graph, validation_split


@pytest.fixture(scope="module")
def trained(log, train):
    entities, model = train(log)
    graph = log_graph(entities, log.segments())
    return (
        entities,
        model,
        graph,
        model.user_factors(graph.profiles()[slice(*entities.spans["user"])]),
    )


def test_two_steps_keeps_the_largest_of_the_exact_product(monkeypatch):
    monkeypatch.setattr(links, "NEIGHBOURS", 4)
    first = random_array((30, 20), density=0.3, rng=0, format="csr")
    second = random_array((20, 12), density=0.4, rng=1, format="csr")
    scales = np.linspace(0.5, 2, 12)
    exact = (first @ second).toarray() ** 2 * scales
    exact[np.arange(12) + 5, np.arange(12)] = 0
    exact[exact < np.sort(exact)[:, [-4]]] = 0
    exact /= np.maximum(exact.sum(axis=1, keepdims=True), 1e-30)
    assert links.two_steps(first, second, 5, scales, 2).toarray() == pytest.approx(exact, abs=1e-5)


def test_pages_with_the_same_queries_are_alike():
    clicks = np.zeros((6, 6), np.float32)  # three pages, two queries and a term
    clicks[3, [0, 1]] = clicks[4, 2] = 1
    words = csr_array(([1.0], ([4], [5])), (6, 6))
    walks = links.direct(csr_array(clicks + clicks.T), words, np.ones(6, np.float32), slice(0, 3))
    expected = [[0, 1, 0], [1, 0, 0], [0, 0, 0], [0.5, 0.5, 0], [0, 0, 1], [0, 0, 1]]
    assert walks.toarray().tolist() == expected


def test_a_costly_product_follows_the_heaviest_edges(monkeypatch):
    monkeypatch.setattr(links, "MAX_STEPS", 1)
    one_user = csr_array(np.arange(1, 101, dtype=np.float32)[None])
    reached = np.unique(links.by_users(one_user, slice(0, 100)).indices)
    assert reached.tolist() == list(range(100 - len(reached), 100))
    assert 0 < len(reached) <= links.MIN_NEIGHBOURS


def test_heaviest_cuts_only_long_rows():
    rows = csr_array(np.array([[1.0, 5, 3, 4], [0, 2, 0, 1]]))
    assert heaviest(rows, 2).toarray().tolist() == [[0, 5, 0, 4], [0, 2, 0, 1]]


def test_mixture_weights_allow_for_what_each_part_wastes():
    chances, prior = np.repeat(np.eye(2), [300, 100], axis=0), np.full(2, 1e-6)
    assert mixture_weights(chances, np.ones((400, 2)), prior) == pytest.approx([0.75, 0.25])
    assert mixture_weights(chances, np.tile([3, 1], (400, 1)), prior) == pytest.approx([0.5, 0.5])


def test_popularity_trusts_a_click_log_that_agrees_with_the_users():
    random = np.random.default_rng(0)
    truth = random.dirichlet(np.ones(300))
    users = random.multinomial(600, truth)
    errors = [
        np.abs(popularity(users, clicks) - truth).sum()
        for clicks in (1e6 * truth, np.zeros(300), 1e6 * truth[::-1])
    ]
    assert errors[0] < errors[1] / 2
    assert errors[2] < errors[1] * 1.1


@pytest.mark.parametrize("target", ["query", "page"])
def test_top_is_the_exact_ranking_of_what_is_new_and_shown(trained, target):
    _, model, _, factors = trained
    span, scores = model.spans[target], model.scores(factors, target)
    scores[factors.known[:, span].toarray() > 0] = scores[:, model.hidden[span]] = 0
    found = top(model, factors, target, 5)
    assert found["score"].to_numpy() == pytest.approx(-np.sort(-scores)[:, :5].ravel(), rel=1e-5)
    listed = scores[found["row"], found["position"].to_numpy() - span.start]
    assert found["score"].to_numpy() == pytest.approx(listed, rel=1e-5)


@pytest.mark.parametrize("step", [1, 4])
def test_one_user_is_ranked_as_in_a_block(trained, step):
    _, model, _, factors = trained
    model = replace(model, heads={"page": model.heads["page"][::step]})
    block = top(model, factors, "page", 5)
    for row in range(15):
        alone = top(model, model.user_factors(factors.known[[row]]), "page", 5)
        assert alone.drop("row").equals(block.filter(row=row).drop("row"))


@pytest.mark.parametrize("step", [1, 4])
def test_what_was_hidden_after_the_fit_is_not_ranked(trained, step):
    _, model, _, factors = trained
    model = replace(model, heads={"page": model.heads["page"][::step]})
    hidden = model.hidden.copy()
    hidden[top(model, factors, "page", 1)["position"]] = True
    found = top(replace(model, hidden=hidden), factors, "page", 5)["position"]
    assert len(found)
    assert not hidden[found].any()


def test_walks_reach_items_beyond_the_head(trained):
    _, model, _, factors = trained
    narrow = replace(model, heads={"page": model.heads["page"][::4]})
    exact, found = (top(m, factors, "page", 3) for m in (model, narrow))
    both = exact.join(found, on=["row", "position"])
    assert both.height > 0.9 * exact.height
    assert both["score"].to_numpy() == pytest.approx(both["score_right"].to_numpy(), rel=1e-5)


def test_validation_pairs_leave_with_their_events(trained, events):
    entities, _, graph, _ = trained
    held, rest = validation_split(entities, graph, events, seed=0)
    assert held.nnz > 50
    assert held.multiply(rest.used).nnz == 0
    gone = graph.query_page.sum() - rest.query_page.sum()
    assert gone >= held.sum() / 2
    assert graph.used.sum() - rest.used.sum() == pytest.approx(2 * gone, abs=0.1)


def test_training_repeats_and_survives_storage(trained, log, train):
    entities, model, _, factors = trained
    arrays, info = train(log)[1].stored()
    arrays |= {"counts": entities.counts, "hidden": entities.hidden}
    again = Recommender.load(arrays, info, entities.spans)
    assert top(again, factors, "page", 5).equals(top(model, factors, "page", 5))


@pytest.mark.parametrize(
    ("lacking", "targets"),
    [("query", ["page"]), ("page", ["query"]), ("user_id", ["query", "page"])],
)
def test_a_log_may_lack_a_column(events, train, lacking, targets):
    rows = events.with_columns(pl.lit(None, pl.String).alias(lacking))
    log = Sample(rows, rows.clear())
    if lacking == "user_id":
        log = Sample(rows.clear(), as_clicks(rows))
    entities, model = train(log)
    assert model.targets == targets
    start = entities.find(targets[0], pl.Series(["comet orbit", "sky/5"])).max()
    factors = model.user_factors(csr_array(([1.0], ([0], [start])), (1, len(entities.ids))))
    best = entities.ids[top(model, factors, targets[-1], 3)["position"]]
    assert best.str.contains("sky|comet|orbit|galaxy|nebula|pulsar").to_list() == [True] * 3
