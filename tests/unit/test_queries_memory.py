"""What is kept in memory answers as a scan does, and a longer answer starts as a shorter one."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uniz_pipeline import UniZError, open_project, sql
from uniz_pipeline.errors import NotFound
from uniz_pipeline.queries import memory
from uniz_pipeline.queries.explain import explain
from uniz_pipeline.queries.histories import profile
from uniz_pipeline.queries.lookup import lower
from uniz_pipeline.queries.paging import paged
from uniz_pipeline.queries.recommend import recommend
from uniz_pipeline.queries.space import Space, top_k
from uniz_pipeline.ranking.recommender import Recommender
from uniz_pipeline.ranking.top_items import top, top_of_one


@pytest.fixture
def both_ways(monkeypatch):
    """The answers, or the errors, from scans; those from memory must be the same."""

    def both_ways(open_space, question, arguments):
        answers = []
        for scans in (sys.maxsize, 0):
            monkeypatch.setattr(memory, "SCANS", scans)
            space = open_space()
            answers.append([outcome(question, space, *each) for each in arguments])
        assert answers[0] == answers[1]
        return answers[0]

    return both_ways


def outcome(question, *arguments):
    try:
        return question(*arguments)
    except UniZError as error:
        return type(error), str(error)


def entities(root, name, where="true"):
    query = f"SELECT entity_type || ':' || entity_id AS e FROM {name}.entity_topics WHERE {where}"
    return [(row["e"],) for row in open_project(root).sql(f"{query} ORDER BY position")]


@given(st.lists(st.sampled_from([0, 1, 2, 3.5, -np.inf, np.nan]), max_size=60), st.integers(1, 70))
def test_ties_fall_by_position(values, k):
    scores = np.repeat(np.array(values, np.float32), 20)
    ordered = sorted(np.flatnonzero(np.isfinite(scores)), key=lambda n: -scores[n])
    assert top_k(scores, k).tolist() == ordered[:k]


@pytest.mark.parametrize("k", [1, 10, 1000])
def test_a_sampled_floor_loses_nothing(k):
    scores = np.random.default_rng(k).integers(30_000, size=100_000).astype(np.float32)
    assert top_k(scores, k).tolist() == np.argsort(-scores, kind="stable")[:k].tolist()


def test_a_deeper_search_does_not_change_earlier_pages():
    def best(n):
        return list(range(n, 0, -1))

    whole = paged(best, int, 20, 1000)
    assert sorted(whole) == list(range(1, 1001))
    assert all(paged(best, int, 20, k) == whole[:k] for k in (1, 20, 21, 999))


def test_lower_case_is_that_of_a_scan():
    text = "".join(map(chr, range(1, 0x2000))) + " \u039f\u03a3"
    assert sql.connect().execute("SELECT lower(?)", [text]).fetchone() == (lower(text),)


def test_ids_come_before_names_and_case_comes_last(both_ways):
    names = {"a": "b", "b": "Twin", "c": "Twin", "d": "twin", "e": "İzmir"}
    table = pl.DataFrame({"entity_id": list(names), "name": list(names.values())})
    table = table.with_columns(entity_type=pl.lit("x"), edges=1, position=pl.int_range(5))
    con = sql.connect()
    con.from_arrow(table.to_arrow()).create("entity_topics")
    arrays = dict.fromkeys(("counts", "vectors", "hidden"), np.zeros(5))
    texts = [(f"x:{text}",) for text in ("b", "twin", "IZMIR", "A", "Twin", "TWIN", "z", "")]
    found = both_ways(lambda: Space(con, arrays, {"spans": {"x": [0, 5]}}), Space.find, texts)
    assert [row["entity_id"] for row in found[:4]] == ["b", "d", "e", "a"]
    assert [error for error, _ in found[4:]] == [UniZError, UniZError, NotFound, NotFound]


@pytest.mark.parametrize(
    "question",
    [
        Space.similar,
        explain,
        lambda space, entity: space.edges_of(space.find(entity)),
        lambda space, entity: recommend(space, entity, "item"),
        lambda space, entity: space.types_called(entity.partition(":")[2].upper()),
    ],
)
def test_a_graph_answers_alike(both_ways, built_shop, question):
    asked = entities(built_shop, "shop")[::9]
    assert all(both_ways(lambda: open_project(built_shop).space("shop"), question, asked))


def test_a_log_answers_alike(both_ways, built_site):
    def site():
        return open_project(built_site).space("site")

    users = [user for (user,) in entities(built_site, "site", "entity_type = 'user'")[:4]]
    typed = site().ask("SELECT entity_id FROM entity_topics WHERE entity_type = 'query' LIMIT 2")
    asked = [
        (user, target, 30, queries)
        for user in (*users, "nobody", None)
        for target, queries in (("page", []), ("query", [row["entity_id"] for row in typed]))
    ]
    assert all(isinstance(rows, list) for rows in both_ways(site, recommend, asked))
    both_ways(site, explain, [(user,) for user in users])


def test_private_rows_stay_out_of_memory(both_ways, built_site):
    def site():
        return open_project(built_site).space("site")

    def listed(space, entity):
        rows = space.edges_of(space.find(entity)) + space.similar(entity, k=10_000)
        return {(f"{row['entity_type']}:{row['entity_id']}",) for row in rows}

    private = entities(built_site, "site", "NOT shown")
    assert {error for error, _ in both_ways(site, Space.find, private)} == {NotFound}
    users = entities(built_site, "site", "entity_type = 'user'")
    assert set().union(*both_ways(site, listed, users)).isdisjoint(private)
    space = site()
    with pytest.raises(KeyError):
        space.at(np.flatnonzero(space.hidden))


@pytest.mark.parametrize("head", [3, None])
def test_one_user_is_ranked_as_in_a_block(built_site, head):
    space = open_project(built_site).space("site")
    model = Recommender.load(space.arrays, space.info["recommender"], space.info["spans"])
    model = replace(model, heads={target: items[:head] for target, items in model.heads.items()})
    for (user,) in entities(built_site, "site", "entity_type = 'user'")[:15]:
        tastes = model.tastes(profile(space, user, [])[0])
        for target in model.targets:
            block = top(model, tastes, target, 5).select("position", "score").rows()
            assert top_of_one(model, tastes, target, 5) == block


def test_threads_share_one_load():
    kept, loads = memory.Memory(), []

    def load():
        loads.append(sum(range(1_000_000)))
        return "value"

    with ThreadPoolExecutor(20) as pool:
        assert set(pool.map(lambda _: kept.always("a", load), range(200))) == {"value"}
        found = set(pool.map(lambda _: kept.if_repeated("b", load), range(200)))
    assert (found, len(loads)) == ({None, "value"}, 2)


def test_threads_share_a_space(built_shop):
    space = open_project(built_shop).space("shop")
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(lambda _: recommend(space, "u0", "item"), range(60)))
    assert answers == answers[:1] * 60


def test_a_command_loads_no_table_and_no_heavy_package(built_shop):
    script = (
        "import sys; from uniz_pipeline import open_project\n"
        "from uniz_pipeline.queries import space\n"
        "space.Directory = space.Adjacency = None\n"
        "assert open_project(sys.argv[1]).similar('shop', 'user:u0')\n"
        "assert open_project(sys.argv[1]).recommend('shop', 'u0', 'item')\n"
        "print({'pandas', 'polars', 'pyarrow', 'scipy'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, str(built_shop)]
    assert subprocess.check_output(command, text=True).strip() == "set()"
