"""`where`, `among` and `exclude`, lists for many users, and completions."""

import shutil

import pytest
from logs import change
from projects import answer, command, edit
from shop_log import RANGES, THINGS, built

from uniz_pipeline import UniZError, open_project
from uniz_pipeline.queries.reasons import FILLER

ASKERS = [
    {"user": "u0"},
    {"user": "u1", "after": ["vintage-jug"]},
    {"after": ["regency-plate"]},
    {"queries": ["regency teapot"]},
    {"user": "a stranger"},
    {},
]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return built(tmp_path_factory)


@pytest.fixture(scope="module")
def store(root):
    return open_project(root, in_memory=True)


def ids(rows):
    return [row["entity_id"] for row in rows]


def of_range(*ranges):
    return {f"{each}-{thing}" for each in ranges for thing in THINGS}


@pytest.mark.parametrize("asker", ASKERS, ids=str)
def test_a_filter_keeps_the_order_scores_and_reasons_of_the_whole_list(store, asker):
    whole = store.recommend("shop", k=100, **asker)
    wanted = [row for row in whole if row["entity_id"] in of_range("woodland", "polkadot")]
    assert len(wanted) == 20
    for only in (
        {"where": {"range_name": ["woodland", "polkadot"]}},
        {"among": ids(wanted)},
        {"exclude": sorted(set(ids(whole)) - set(ids(wanted)))},
    ):
        found = store.recommend("shop", k=100, **asker, **only)
        scores = [row["score"] for row in found]
        assert scores == pytest.approx([row["score"] for row in wanted], abs=2e-6)
        assert {r["entity_id"]: r["why"] for r in found} == {
            r["entity_id"]: r["why"] for r in wanted
        }


@pytest.mark.parametrize("asker", ASKERS, ids=str)
def test_a_narrow_filter_fills_its_list_from_beyond_the_candidates(root, asker):
    store = open_project(root)
    store.space("shop").info["depth"] = 5
    assert of_range("woodland").isdisjoint(ids(store.recommend("shop", "u0", k=5)))
    assert set(ids(store.recommend("shop", where="range_name=woodland", **asker))) == of_range(
        "woodland"
    )
    among = sorted(of_range(*RANGES))
    assert sorted(ids(store.recommend("shop", among=among, k=100, **asker))) == among


def test_values_are_alternatives_and_attributes_all_hold(store):
    def having(where):
        return set(ids(store.recommend("shop", where=where, k=100)))

    assert having(["range_name=regency"]) == of_range("regency") | {"new-cup"}  # nobody has it yet
    both = ["Range Name=REGENCY", "range_name=vintage", "rooms=hall"]
    assert having(both) == of_range("regency", "vintage")
    assert having({"range_name": ["vintage", "no such"]}) == of_range("vintage")
    assert having({"rooms": "attic"}) == having({"rooms": []}) == set()


def test_among_ranks_what_was_seen_and_exclusions_win(store):
    among = ["page:regency-jug", "regency-tray", "vintage-lamp", "unknown", "unlisted-zzsecret"]
    found = store.recommend("shop", "fan", among=among, exclude="vintage-lamp")
    assert sorted(ids(found)) == ["regency-jug", "regency-tray"]
    assert any(row["why"].startswith("The user has had it before") for row in found)
    assert store.recommend("shop", "shy", among=["unlisted-zzsecret"]) == []
    assert store.recommend("shop", "fan", among=[]) == []
    typed = store.recommend("shop", type="query", queries="regency jug", among=["Regency  JUG"])
    assert ids(typed) == ["regency jug"]


@pytest.mark.parametrize("by", ["ranker", "topics"])
def test_neighbours_are_filtered_too(store, by):
    def near(**only):
        return store.similar("shop", "page:regency-jug", "page", 100, by, **only)

    assert set(ids(near(where={"range_name": "woodland"}))) == of_range("woodland")
    first, *others = ids(near())
    assert ids(near(exclude=[first]))[: len(others)] == others
    assert ids(near(among=["rare-gift", first, "regency-jug"])) == [first, "rare-gift"]


def test_a_neighbour_that_only_a_filter_brings_says_so(store):
    whole = {
        row["entity_id"]: row["why"] for row in store.similar("shop", "page:regency-jug", k=100)
    }
    found = store.similar("shop", "page:regency-jug", among=["regency-tray", "rare-gift"])
    assert [row["why"] for row in found] == [whole["regency-tray"], FILLER]


@pytest.mark.parametrize(
    ("only", "words"),
    [
        ({"where": "room=hall"}, "Did you mean `rooms`"),
        ({"where": "user=shy"}, "no attribute `user`. Choose from: r"),
        ({"where": "hall"}, "ATTRIBUTE=VALUE"),
        ({"where": "rooms=hall", "type": "query"}, "only pages have"),
        ({"among": range(1001)}, "at most 1,000"),
        ({"user": "u0", "users": ["u1"]}, "not both"),
    ],
)
def test_a_bad_condition_is_explained(store, only, words):
    with pytest.raises(UniZError, match=words):
        store.recommend("shop", **only)


def test_the_blocklist_holds_at_once_whatever_is_asked(root, tmp_path):
    copy = shutil.copytree(root, tmp_path / "copy")
    store = open_project(copy, in_memory=True)

    def listed():
        asked = [{"among": ["vintage-jug"]}, {"where": "range_name=vintage"}]
        return [
            "vintage-jug" in ids(rows)
            for rows in (
                *(store.recommend("shop", "odd", repeats=True, **only) for only in asked),
                *(store.similar("shop", "page:vintage-tray", **only) for only in asked),
                store.complete("shop", "vintage j", "page"),
                store.complete("shop", "vintage-jug"),
            )
        ]

    assert all(listed())
    change(copy, blocklist={"pages": ["vintage-jug"]})
    assert not any(listed())
    change(copy, min_users=1000)  # which hides every query
    assert store.complete("shop", "vintage", "query") == []


@pytest.mark.parametrize(
    "only", [{}, {"where": "rooms=hall", "after": "niche"}, {"among": ["regency-jug", "niche"]}]
)
def test_many_users_get_what_each_would(store, only):
    users = [*(f"u{n}" for n in range(12)), "fan", "nobody", "user:shy", "bold"]
    assert store.recommend("shop", users=users, k=3, **only) == [
        {"user": user, "rank": rank} | row | {"score": pytest.approx(row["score"], abs=2e-6)}
        for user in users
        for rank, row in enumerate(store.recommend("shop", user, k=3, **only), 1)
    ]


def test_on_a_graph_an_attribute_is_a_neighbour(built_shop):
    graph, odd = open_project(built_shop), {f"i{n}" for n in range(1, 40, 2)}
    for where in ("shelf=s1", "shelf=bread shelf"):
        assert set(ids(graph.recommend("shop", "u0", "item", 99, where=where))) == odd
        assert set(ids(graph.similar("shop", "item:i0", k=99, where=where))) == odd
    bought = sorted(row["writer"] for row in graph.sql("FROM shop.edges WHERE reader = 'u0'"))
    assert sorted(ids(graph.recommend("shop", "u0", "item", among=bought))) == bought
    assert graph.recommend("shop", "u0", "item", where="user=u0") == []
    both = graph.recommend("shop", type="item", k=2, users=["u0", "u1"])
    assert ids(both) == ids(
        graph.recommend("shop", "u0", "item", 2) + graph.recommend("shop", "u1", "item", 2)
    )
    with pytest.raises(UniZError, match="Did you mean `shelf`"):
        graph.similar("shop", "item:i0", where="shelv=s1")


def test_the_commands_take_the_same(root, store):
    only = ["--where", "rooms=hall", "--among", "vintage-jug", "--among", "regency-jug"]
    only += ["--among", "niche", "--exclude", "vintage-jug"]
    assert ids(answer(root, "recommend", "shop", "u1", *only)) == ["regency-jug"]
    assert ids(answer(root, "similar", "shop", "page:regency-tray", *only)) == ["regency-jug"]
    assert answer(root, "complete", "shop", "reg", "--type", "query") == store.complete(
        "shop", "reg", "query"
    )
    assert "`rooms`" in command(root, "recommend", "shop", "--where", "room=hall", ok=False)


@pytest.mark.parametrize("type", ["query", "page"])
def test_completions_have_the_most_users_first(store, type):
    counts = store.sql(
        f"SELECT writer, count(*) AS n FROM shop.edges WHERE edge_type = 'user_{type}' GROUP BY ALL"
    )
    users = {row["writer"]: row["n"] for row in counts}
    found = ids(store.complete("shop", "Paisl", type, 100))
    assert sorted(found) == sorted(each for each in users if each.startswith("paisley"))
    assert [users[each] for each in found] == sorted((users[each] for each in found), reverse=True)


def test_a_name_that_starts_with_the_prefix_comes_first(store):
    assert ids(store.complete("shop", "b", "page", 100))[0] == "new-cup"  # Blue, before each Bowl
    assert ids(store.complete("shop", "teac reg", "page")) == ["regency-teacup", "new-cup"]
    assert store.complete("shop", "%") == store.complete("shop", " ") == []


def test_completions_have_no_user_and_nothing_private(store, built_shop):
    for prefix in ("u1", "fan", "zzprivate", "gift for", "unlisted-zzsecret", "s0"):
        for type in (None, "query", "page", "term"):
            assert store.complete("shop", prefix, type) == []
    graph = open_project(built_shop)
    assert graph.complete("shop", "u1") == []
    assert ids(graph.complete("shop", "brea")) == ["s1"]
    for project, type in (
        (store, "user"),
        (store, "session"),
        (graph, "user"),
        *((graph, type) for type in ("Customer_ID", "appUser", "CustomerNo", "user_key", "uid")),
        *((graph, type) for type in ("reviewer", "email", "ip_address", "Kunde")),
        *((graph, type) for type in ("user_login", "user1", "customerRef", "screen_name")),
    ):
        with pytest.raises(UniZError, match="never list"):
            project.complete("shop", "u", type)


def test_a_catalogues_attribute_is_completed_whatever_it_is_called(root, tmp_path):
    copy = shutil.copytree(root, tmp_path / "copy")
    products = copy / "products.csv"
    products.write_text(products.read_text().replace("rooms", "device"))
    edit(copy, lambda log: log["catalogue"].update(attributes=["device"]), "logs")
    command(copy, "run")
    assert ids(open_project(copy).complete("shop", "ha", "device")) == ["hall"]
