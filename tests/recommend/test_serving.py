import re
import shutil
import subprocess
import sys

import projects
import pytest

from uniz_pipeline import UniZError, open_project
from uniz_pipeline.queries.recommend import recommend

COLUMNS = {"user": "user_id", "query": "query", "page": "page", "time": "time"}


def build(root, events, experiments=False, **settings):
    events.select(COLUMNS.values()).write_csv(root / "log.csv")
    log = {"events": {"files": "*.csv", "columns": COLUMNS}, "experiments": {"seeds": 1}}
    projects.write_settings(root, {"logs": {"site": log | settings}})
    projects.build(root, experiments=experiments)
    return open_project(root)


@pytest.fixture(scope="module")
def project(tmp_path_factory, events):
    root = tmp_path_factory.mktemp("log")
    (root / "old.csv").write_text("user_id,query,page,time\nchess_old,,chess/4,2023-12-31 12:00\n")
    return build(root, events, experiments=True, topics=3, window_days=9)


@pytest.fixture(scope="module")
def space(project):
    return project.space("site")


def kinds(rows):
    return {row["entity_id"].partition("/")[0] for row in rows}


def test_every_user_gets_new_items_of_their_own_kind(project):
    rows = project.sql("FROM site.recommendations WHERE rank <= 3 AND entity_type = 'page'")
    assert len(rows) == 91 * 3
    assert all(row["user_id"].startswith(*kinds([row])) for row in rows)
    assert not project.sql(
        "FROM site.recommendations r JOIN site.events e "
        "ON r.user_id = e.user_id AND entity_id IN (query, page)"
    )


@pytest.mark.parametrize("type", ["query", "page"])
def test_an_answer_agrees_with_the_table(project, space, type):
    for user in ("sky0", "bread7", "chess29"):
        table = project.sql(
            "SELECT entity_id, score FROM site.recommendations "
            f"WHERE user_id = '{user}' AND entity_type = '{type}' ORDER BY rank"
        )
        rows = recommend(space, user, type, k=20)
        assert [row["entity_id"] for row in rows] == [row["entity_id"] for row in table]
        assert [r["score"] for r in rows] == pytest.approx([r["score"] for r in table], abs=1e-6)
        assert list(rows[0]) == ["entity_type", "entity_id", "name", "score", "why"]


def test_a_new_user_and_an_unseen_query(space):
    assert kinds(recommend(space, None, "page", 5, ["  Yeast DOUGH "])) == {"bread"}
    assert kinds(recommend(space, "nobody", "page", 5, ["a gambit for beginners"])) == {"chess"}
    others = recommend(space, None, "query", 100, ["Yeast DOUGH"])
    assert "yeast dough" not in [row["entity_id"] for row in others]


def test_popular_items_are_the_last_resort(space):
    for row in recommend(space, "nobody", "page"):
        assert re.fullmatch(
            r"It is (new and )?popular, with \d+ users; the user is unknown\.", row["why"]
        )
    assert "none of these words" in recommend(space, None, "page", queries=["qqq"])[0]["why"]


def test_a_user_outside_the_window_is_folded_in(project, space):
    assert not project.sql("FROM site.entity_topics WHERE entity_id = 'chess_old'")
    assert kinds(recommend(space, "chess_old", "page", 5)) == {"chess"}


def test_a_private_query_leaves_no_trace(project, space):
    answers = [recommend(space, u, t, 500) for u in ("sky0", "sky1") for t in ("query", "page")]
    assert not re.search("zzsecret", str([answers, project.sql("FROM site.recommendations")]))
    # Nor can it be told from a query that nobody typed.
    secret, unseen = (recommend(space, None, "page", 9, [f"comet {w}"]) for w in ("zzsecret", "qq"))
    assert secret == unseen


def test_mistakes_are_explained(space):
    with pytest.raises(UniZError, match="Did you mean `page`"):
        recommend(space, "sky0", "pages")
    with pytest.raises(UniZError, match="at least 1"):
        recommend(space, "sky0", "page", k=0)


def test_recommending_loads_no_heavy_package(project):
    script = (
        "import sys; from uniz_pipeline import open_project\n"
        "from uniz_pipeline.queries.recommend import recommend\n"
        "assert recommend(open_project(sys.argv[1]).space('site'), 'sky0', 'page', 3, ['orbit'])\n"
        "print({'numba', 'dagster', 'sklearn'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, str(project.warehouse.root)]
    assert subprocess.check_output(command, text=True).strip() == "set()"


def test_metrics_and_figures_are_published(project):
    rows = project.sql("FROM site.metrics WHERE task = 'page, held-out pairs'")
    models = {"UniZ", "UniZ topics", "LDA (tuned)", "LDA (paper)", "Item to item", "Most popular"}
    assert {row["model"] for row in rows} == models
    assert len(project.sql("FROM site.figure_6 WHERE source = 'measured'")) == 10
    assert len(project.sql("FROM site.figure_7")) == 4 * 6
    assert len(project.sql("FROM site.figure_8 WHERE source = 'published'")) == 2


def test_an_update_answers_a_newcomer_and_carries_the_metrics_forward(project, tmp_path):
    root = shutil.copytree(project.warehouse.root, tmp_path / "copy")
    (root / "more.csv").write_text("user_id,query,page,time\nnew,oven crust,,2024-01-10 12:00\n")
    assert "evaluation" in projects.build(root)
    updated = open_project(root)
    for query in ("FROM site.metrics WHERE task = 'topics'", "FROM site.ranker_weights"):
        assert updated.sql(query) == project.sql(query) != []
    assert not updated.sql("FROM site.metrics WHERE model LIKE 'LDA%'")  # only experiments train it
    pages = "FROM site.recommendations WHERE user_id = 'new' AND entity_type = 'page' AND rank < 4"
    assert kinds(updated.sql(pages)) == {"bread"}


def test_a_log_too_small_to_show_anything(tmp_path, events):
    project = build(tmp_path, events.head(3))
    assert project.sql("FROM site.recommendations") == []
    assert recommend(project.space("site"), "sky0", "page") == []


def test_on_a_graph_an_entity_gets_what_it_has_no_edge_to(built_shop):
    project = open_project(built_shop)
    space = project.space("shop")
    bought = {row["writer"] for row in project.sql("FROM shop.edges WHERE reader = 'u0'")}
    rows = recommend(space, "u0", "item", k=16)
    assert {row["entity_id"] for row in rows} == {f"i{i}" for i in range(0, 40, 2)} - bought
    assert recommend(space, "user:u0", "item", k=16) == rows
    with pytest.raises(UniZError, match="infer"):
        recommend(space, None, "item", queries=["comet"])
