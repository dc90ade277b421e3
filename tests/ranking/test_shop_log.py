"""What a shop gets from a log with a catalogue, actions and sessions."""

import re
import shutil

import polars as pl
import projects
import pytest
from fastapi.testclient import TestClient
from logs import QUICK, change
from shop_log import CATALOGUE, built, events, write
from stores import holding

from uniz_pipeline import UniZError, open_project
from uniz_pipeline.logs.erasure import erase_users
from uniz_pipeline.queries.space import cosine
from uniz_pipeline.store.warehouse import Warehouse
from uniz_pipeline.web.app import create_app


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return built(tmp_path_factory)


@pytest.fixture(scope="module")
def shop(root):
    return open_project(root)


@pytest.fixture
def copy(root, tmp_path):
    return shutil.copytree(root, tmp_path / "copy")


def ids(rows):
    return [row["entity_id"] for row in rows]


def weights(project, user):
    query = (
        f"SELECT writer, weight FROM shop.edges WHERE edge_type = 'user_page' AND reader = '{user}'"
    )
    return dict(row.values() for row in project.sql(query))


def test_a_visitor_gets_what_comes_next_and_the_order_of_their_pages_matters(shop):
    def first(*seen):
        return shop.recommend("shop", after=[f"regency-{thing}" for thing in seen], k=1)[0]

    assert first("plate")["entity_id"] == "regency-bowl"
    assert first("plate", "apron")["entity_id"] == "regency-clock"
    assert first("apron", "plate")["entity_id"] == "regency-bowl"
    assert first("plate")["name"] == "Regency Bowl"


def test_the_command_and_the_api_take_the_same_arguments(root, shop):
    rows = shop.recommend("shop", "u1", after=["regency-jug", "regency-tray"], repeats=True)
    arguments = ["u1", "--after", "regency-jug", "--after", "regency-tray", "--repeats"]
    assert projects.answer(root, "recommend", "shop", *arguments) == rows
    client = TestClient(create_app(root), "http://localhost")
    path = "/api/shop/recommend?user=u1&after=regency-jug&after=regency-tray&repeats=true"
    assert client.get(path).json()["items"] == rows
    assert client.get("/api/shop/similar?entity=page:new-cup&by=topics").json()[
        "items"
    ] == shop.similar("shop", "page:new-cup", by="topics")
    for entity in ("page:new-cup", "page:rare-gift", "range_name:regency", "term:blue", "user:fan"):
        assert client.get(f"/in/shop/entity?id={entity}").is_success


def test_a_page_that_nobody_has_touched_has_neighbours_and_can_be_recommended(shop):
    rows = shop.similar("shop", "page:new-cup", k=5)
    assert rows[0]["entity_id"] == "regency-teacup"
    assert all(each.startswith("regency") for each in ids(rows))
    assert ids(shop.recommend("shop", after=["new-cup"], k=1))[0].startswith("regency")
    assert ids(shop.recommend("shop", queries=["blue teacup"], k=1)) == ["new-cup"]
    assert "new-cup" in ids(shop.recommend("shop", "u0", k=15))
    assert set(ids(shop.similar("shop", "page:regency-jug", "rooms"))) == {"kitchen", "hall"}


def test_the_catalogue_is_public_but_what_one_user_did_with_it_is_not(shop):
    shown = {row["entity_id"]: row["shown"] for row in shop.sql("FROM shop.entity_topics")}
    assert [shown[each] for each in ("rare-gift", "gift", "unlisted-zzsecret")] == [
        True,
        True,
        False,
    ]
    # Only `shy` had the gift, so nothing may lead from it to the rest of that history.
    assert shop.similar("shop", "page:rare-gift", "page") == []
    assert all("It is popular" in row["why"] for row in shop.recommend("shop", after=["rare-gift"]))
    space = shop.space("shop")
    assert ids(space.edges_of(space.find("page:rare-gift"))) == ["gift"]
    assert shop.explain("shop", "page:rare-gift")[0]["main_topics"] == []
    # One user typed the word, and where they went from there is theirs.
    first, *others = shop.recommend("shop", queries=["gift"])
    assert first["entity_id"] == "rare-gift"
    assert all("It is popular" in row["why"] for row in others)
    secret, unknown = (shop.recommend("shop", after=[p]) for p in ("unlisted-zzsecret", "nothing"))
    assert secret == unknown
    assert secret[0]["why"].endswith("; the model knows none of these pages.")


def test_nothing_about_a_rare_page_or_word_tells_what_its_few_users_like(copy):
    path = copy / "products.csv"
    path.write_text(path.read_text().replace("rare-gift,Gift,,", "rare-gift,Gift,paisley,"))
    projects.build(copy)
    project = open_project(copy)
    space = project.space("shop")
    gift, word, paisley = (
        space.vectors[space.find(each)["position"]]
        for each in ("page:rare-gift", "term:gift", "range_name:paisley")
    )
    # `shy` also bought a woodland lamp, and `bold` went from the word to a polkadot bowl.
    assert cosine(gift, paisley) == pytest.approx(1) == cosine(word, paisley)
    assert space.find("page:rare-gift")["edges"] == 2
    sources = project.explain("shop", "page:rare-gift")[0]["sources"]
    assert [each["source"] for each in sources] == ["page_range_name"]
    assert not any(
        v[:, space.find("page:rare-gift")["position"]] for v in space.ranker.timely.values()
    )


def test_a_blocklist_that_matches_nothing_changes_no_answer(shop, copy):
    change(copy, blocklist={"queries": ["zzz"]})
    assert open_project(copy).recommend("shop", "u0", k=30) == shop.recommend("shop", "u0", k=30)


def test_a_purchase_outweighs_a_view_and_a_return_takes_it_back(shop):
    assert weights(shop, "fan") == {"regency-jug": 1, "paisley-jug": 5}
    assert weights(shop, "sorry") == {"regency-jug": 1, "paisley-jug": 5}
    for user in ("fan", "sorry"):
        assert ids(shop.recommend("shop", user, k=1))[0].startswith("paisley")
    table = {row["action"]: (row["weight"], row["source"]) for row in shop.sql("FROM shop.actions")}
    assert (table["impression"], table["ask_seller"]) == ((0, "usual"), (5, "learnt"))


def test_given_weights_replace_the_usual_ones(copy):
    change(copy, actions={"View": 7, "purchase": 0.5, "impression": 1})
    projects.build(copy, until="topic_space")
    assert weights(open_project(copy), "fan") == {"regency-jug": 7, "paisley-jug": 0.5}
    assert "vintage-jug" in weights(open_project(copy), "sorry")


def test_a_return_takes_back_a_purchase_although_another_action_weighs_more(copy):
    change(copy, actions={"ask_seller": 8})
    projects.build(copy, until="topic_space")
    assert weights(open_project(copy), "sorry")["regency-jug"] == 1


def test_a_click_logs_reasons_pass_the_floor_and_outlast_a_new_blocklist(tmp_path):
    rows = ["q,url,n", "comet,a,40", "comet,b,31", "comet,c,9", "orbit,c,50", "orbit,a,20"]
    (tmp_path / "clicks.csv").write_text("\n".join(rows))
    clicks = {"files": "clicks.csv", "columns": {"query": "q", "page": "url", "count": "n"}}
    projects.write_settings(tmp_path, {"logs": {"site": {"clicks": clicks, "topics": 2} | QUICK}})
    projects.build(tmp_path, until="topic_space")
    project = open_project(tmp_path)

    def told():
        reasons = [row["why"] for row in project.recommend("site", queries=["comet"], k=10**30)]
        return [why for why in reasons if "clicks went" in why]

    expected = [
        f'{n} clicks went from query "comet" to page "{p}".' for n, p in ((40, "a"), (31, "b"))
    ]
    assert sorted(told(), reverse=True) == expected
    change(tmp_path, blocklist={"queries": ["zzz"]})
    assert sorted(told(), reverse=True) == expected
    change(tmp_path, min_clicks=35)
    assert told() == []


def test_repeats_rank_what_the_user_has(shop):
    had = set(weights(shop, "u0"))
    assert had.isdisjoint(ids(shop.recommend("shop", "u0", k=100)))
    rows = shop.recommend("shop", "u0", k=12, repeats=True)
    assert had <= set(ids(rows))
    for row in (row for row in rows if row["entity_id"] in had):
        weight = weights(shop, "u0")[row["entity_id"]]
        assert row["why"] == f"The user has had it before, with weight {weight:g}."


def test_every_reason_is_borne_out_by_the_rows_and_passes_the_floor(shop):
    rows = events().filter(~pl.col("did").is_in(["refund", "impression"]))

    def users(**where):
        return set(rows.filter(**where)["who"])

    def users_of(kind, name):
        return users(q=name) if kind == "query" else users(sku=name.lower().replace(" ", "-"))

    seen = set()
    answers = [
        shop.recommend("shop", u, t, 70)
        for u in ("u0", "u7", "fan", "nobody")
        for t in ("page", "query")
    ]
    answers += [
        shop.recommend("shop", queries=["regency jug"], k=70),
        shop.recommend("shop", after=["paisley-jug"], k=70),
    ]
    for row in (row for answer in answers for row in answer):
        why, own = row["why"], users_of(row["entity_type"], row["name"])
        if found := re.fullmatch(r'It shares (\d+) users with (query )?"(.*)"\.', why):
            count = len(own & users_of("query" if found[2] else "page", found[3]))
        elif found := re.fullmatch(r'(\d+) users went from query "(.*)" to "(.*)"\.', why):
            count = len(users(q=found[2], sku=found[3].lower().replace(" ", "-")))
        elif found := re.match(r"It is (?:new and )?popular, with (\d+) users", why):
            count = len(own)
        else:
            assert not re.search(r"\d users? (with \"|went)|1 user", why), why
            continue
        assert int(found[1]) == count >= 3, why
        seen.add(found.re.pattern)
    assert len(seen) == 3
    assert not any(
        'user "' in row["why"] for row in shop.similar("shop", "page:regency-jug", "term", 99)
    )
    # Two users had both jugs, which is too few to be told.
    assert not any(
        "user" in row["why"]
        for row in shop.similar("shop", "page:regency-jug", k=99)
        if row["entity_id"] == "paisley-jug"
    )


def test_a_higher_floor_holds_for_reasons_as_soon_as_it_is_saved(copy):
    project = open_project(copy)
    assert ids(project.recommend("shop", after=["page:niche"], k=1)) == ["woodland-apron"]
    change(copy, min_users=25)
    assert all("popular" in row["why"] for row in project.recommend("shop", after=["niche"]))
    assert project.similar("shop", "page:niche", "user") == []
    assert project.space("shop").find("page:niche")["edges"] == 1  # to its word
    rows = project.recommend("shop", "u0", k=70) + project.similar("shop", "page:regency-jug", k=70)
    counts = [int(n) for row in rows for n in re.findall(r"(\d+) users?", row["why"])]
    assert min(counts) >= 25
    assert project.similar("shop", "page:new-cup")


def test_a_blocked_page_leaves_with_the_words_that_only_it_has(copy):
    change(copy, blocklist={"pages": ["new-cup"]})
    project = open_project(copy)
    assert "new-cup" not in ids(project.recommend("shop", queries=["blue regency teacup"], k=99))
    with pytest.raises(UniZError, match="No term"):
        project.similar("shop", "term:blue")


def test_an_erased_user_leaves_the_ranker_and_the_catalogue_stays(copy):
    erase_users(Warehouse(copy), "shop", ["shy"], None, force=False)  # with no run after it
    assert holding(copy, "'shy'") == holding(copy, "zzsecret") == []
    assert not list(copy.rglob("ranker_*.npy"))
    project = open_project(copy)
    assert ids(project.similar("shop", "page:rare-gift", "term")) == ["gift"]
    assert ids(project.recommend("shop", after=["regency-plate"], k=1))[0].startswith("regency")


def test_metrics_score_the_served_lists_beside_two_baselines(shop):
    rows = shop.sql(
        "FROM shop.metrics WHERE task = 'recommend: user to page' AND metric = 'nDCG@10'"
    )
    scores = {row["model"]: row["value"] for row in rows}
    assert scores["UniZ"] > 0.95 * scores["Item to item"] > 2 * scores["Most popular"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"catalogue": CATALOGUE | {"attributes": ["User"]}}, "a type `user` already"),
        ({"catalogue": CATALOGUE | {"name": 2}}, "all columns by name"),
        ({"catalogue": CATALOGUE | {"id": "code"}}, "code"),
        ({"actions": {"view": -1}}, "actions.view"),
        (
            {
                "events": {"files": "logs/*", "columns": {"user": "who", "page": "sku"}},
                "actions": {"a": 1},
            },
            "map `action`",
        ),
    ],
)
def test_mistakes_in_the_settings_are_named(tmp_path, settings, message):
    assert message in projects.command(write(tmp_path, **settings), "check", ok=False)


def test_a_catalogue_with_other_ids_is_reported(tmp_path):
    write(tmp_path, catalogue={"file": "products.csv", "id": "title"})
    assert "The catalogue has 0% of the log's 63 pages" in projects.command(
        tmp_path, "run", until="shown"
    )


def test_a_catalogue_may_have_lists_and_several_rows_for_a_page(tmp_path):
    write(
        tmp_path, catalogue={"file": "p.jsonl", "id": "id", "name": "n", "attributes": ["a", "b"]}
    )
    lines = [
        '{"id": 1, "n": "One", "a": ["x", "y"], "b": ["z"]}',
        '{"id": 1, "n": "Uno", "a": ["w"]}',
        '{"id": 2}',
    ]
    (tmp_path / "p.jsonl").write_text("\n".join(lines))
    projects.build(tmp_path, until="catalogue")
    assert projects.column(tmp_path, "FROM shop.catalogue") == [
        "1",
        "One",
        "One\nUno",
        "2",
        None,
        "",
    ]
    assert projects.column(
        tmp_path, "SELECT attribute || value FROM shop.catalogue_attributes"
    ) == ["aw", "ax", "ay", "bz"]
