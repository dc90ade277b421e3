"""Tables in memory answer as their files do, and a longer answer starts as a shorter one."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uniz_pipeline import UniZError, open_project, sql
from uniz_pipeline.errors import NotFound
from uniz_pipeline.queries.explain import explain
from uniz_pipeline.queries.lookups import HeldLookup
from uniz_pipeline.queries.neighbours import similar
from uniz_pipeline.queries.recommend import recommend
from uniz_pipeline.queries.space import Cached, Space, top_k


def both_ways(root, question, arguments):
    """The answers, or the errors, from the files; those from memory must be the same."""
    answers = []
    for in_memory in (False, True):
        project = open_project(root, in_memory=in_memory)
        space = project.space(*project.names())
        answers.append([outcome(question, space, *each) for each in arguments])
    assert answers[0] == answers[1]
    return answers[0]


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
def test_the_best_of_many_are_those_of_a_full_sort(k):
    scores = np.random.default_rng(k).integers(30_000, size=100_000).astype(np.float32)
    assert top_k(scores, k).tolist() == np.argsort(-scores, kind="stable")[:k].tolist()


def test_ids_come_before_names_and_case_comes_last():
    names = {"a": "b", "b": "Twin", "c": "Twin", "d": "twin", "e": "İzmir"}
    table = pl.DataFrame({"entity_id": list(names), "name": list(names.values())})
    table = table.with_columns(entity_type=pl.lit("x"), edges=1, position=pl.int_range(5))
    con = sql.connect()
    con.from_arrow(table.to_arrow()).create("entity_topics")
    arrays = dict.fromkeys(("counts", "vectors", "hidden"), np.zeros(5))
    space = Space(con, arrays, {"spans": {"x": [0, 5]}})
    texts = ("b", "twin", "IZMIR", "A", "Twin", "TWIN", "z", "")
    found = [outcome(space.find, f"x:{text}") for text in texts]
    assert [row["entity_id"] for row in found[:4]] == ["b", "d", "e", "a"]
    assert [error for error, _ in found[4:]] == [UniZError, UniZError, NotFound, NotFound]


@pytest.mark.parametrize(
    "question",
    [
        similar,
        explain,
        lambda space, entity: space.edges_of(space.find(entity)),
        lambda space, entity: recommend(space, entity, "item"),
        lambda space, entity: space.types_called(entity.partition(":")[2].upper()),
    ],
)
def test_a_graph_answers_alike(built_shop, question):
    asked = entities(built_shop, "shop")[::23]
    assert all(both_ways(built_shop, question, asked))


def test_a_log_answers_alike(built_site):
    users = [user for (user,) in entities(built_site, "site", "entity_type = 'user'")[:1]]
    typed = (
        open_project(built_site)
        .space("site")
        .ask("SELECT entity_id FROM entity_topics WHERE entity_type = 'query' LIMIT 2")
    )
    asked = [
        (user, target, 30, queries)
        for user in (*users, "nobody", None)
        for target, queries in (("page", []), ("query", [row["entity_id"] for row in typed]))
    ]
    assert all(isinstance(rows, list) for rows in both_ways(built_site, recommend, asked))
    both_ways(built_site, explain, [(user,) for user in users])


def test_private_rows_stay_out_of_memory(built_site):
    def listed(space, entity):
        rows = space.edges_of(space.find(entity)) + [
            row
            for type in space.info["spans"]
            for by in ("ranker", "topics")
            for row in similar(space, entity, type, 10_000, by)
        ]
        return {(f"{row['entity_type']}:{row['entity_id']}",) for row in rows}

    private = entities(built_site, "site", "NOT shown")
    assert {error for error, _ in both_ways(built_site, Space.find, private)} == {NotFound}
    users = [("user:u0",), ("user:u1",)]  # the first typed all that is private
    assert set().union(*both_ways(built_site, listed, users)).isdisjoint(private)
    space = open_project(built_site, in_memory=True).space("site")
    with pytest.raises(KeyError):
        space.at(np.flatnonzero(space.hidden))


@given(st.lists(st.integers(-3, 5)), st.sets(st.integers(-3, 5)))
def test_a_held_lookup_finds_just_the_rows_of_its_keys(keys, wanted):
    """-1 and -2 have the same hash."""
    rows = [(key, n) for n, key in enumerate(keys)]
    table = pl.DataFrame(rows, {"key": pl.Int64, "n": pl.Int64}, orient="row").to_arrow()
    assert sorted(HeldLookup(table).find(wanted)) == sorted(row for row in rows if row[0] in wanted)


def test_threads_share_one_load():
    kept, loads = Cached(), []

    def load(_):
        loads.append(sum(range(1_000_000)))
        return "value"

    with ThreadPoolExecutor(20) as pool:
        assert set(pool.map(lambda _: kept.once(load), range(200))) == {"value"}
    assert len(loads) == 1


def test_threads_share_a_space(built_shop):
    space = open_project(built_shop).space("shop")
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(lambda _: recommend(space, "u0", "item"), range(20)))
    assert answers == answers[:1] * 20


def test_a_command_loads_no_heavy_package(built_shop):
    script = (
        "import sys; from uniz_pipeline import open_project\n"
        "assert open_project(sys.argv[1]).similar('shop', 'user:u0')\n"
        "assert open_project(sys.argv[1]).recommend('shop', 'u0', 'item')\n"
        "print({'dagster', 'numba', 'pandas', 'polars', 'pyarrow', 'scipy'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, str(built_shop)]
    assert subprocess.check_output(command, text=True).strip() == "set()"
