import csv
import json

import duckdb
import polars as pl
import pytest
from projects import answer, append, build, command, uniz

from uniz_pipeline import UniZError, open_project


@pytest.fixture(scope="module")
def project(built_shop):
    return open_project(built_shop)


def test_the_public_tables(project):
    entities = pl.DataFrame(project.sql("FROM shop.entity_topics"))
    assert entities.height == 40 + 20 + 2 + 8
    assert entities["topics"].list.sum().to_numpy() == pytest.approx(1)
    assert entities["topics"].list.arg_max().to_list() == entities["top_topic"].to_list()
    totals = project.sql("SELECT edge_type, sum(weight) AS n FROM shop.edges GROUP BY 1")
    assert {r["edge_type"]: r["n"] for r in totals} == {"words": 240, "shelved": 40, "bought": 80}
    scores = project.sql("SELECT metric, value FROM shop.metrics WHERE task = 'item'")
    assert {row["metric"]: round(row["value"]) for row in scores} == {"AC": 100, "NMI": 100}


def test_similar_across_types_by_id_or_name(project):
    nearest = project.similar("shop", "shelf:bread shelf", "user", k=10)
    assert {row["entity_id"] for row in nearest} == {f"u{u}" for u in range(1, 20, 2)}
    assert nearest == project.similar("shop", "shelf:s1", "user", k=10)
    assert len(project.similar("shop", "shelf:s1", k=1000, by="topics")) == 69


def test_compare_agrees_with_similar(project):
    (same,), (other,) = (project.compare("shop", "user:u0", f"shelf:s{n}") for n in (0, 1))
    assert same["similarity"] > 0.9 > 0.3 > other["similarity"]
    assert same["score"] == pytest.approx(
        project.similar("shop", "user:u0", "shelf", by="topics")[0]["score"], abs=1e-5
    )
    assert "comet" in [
        t["name"]
        for t in project.topics("shop", 4)
        if t["topic"] == same["shared_topics"][0]["topic"]
    ]


def test_infer(project):
    (found,) = project.infer("shop", "Fresh DOUGH for the oven", "shelf", 1)
    assert found["known_terms"] == ["dough", "oven"]
    assert found["neighbours"][0]["name"] == "Bread Shelf"


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (lambda p: p.similar("shap", "user:u1"), "`shop`"),
        (lambda p: p.similar("shop", "u1"), "TYPE:ID"),
        (lambda p: p.similar("shop", "usr:u1"), "`user`"),
        (lambda p: p.similar("shop", "shelf:Bread Shef"), "Bread Shelf"),
        (lambda p: p.similar("shop", "user:u1", k=0), "at least 1"),
        (lambda p: p.infer("shop", "xylophone"), "none of these words"),
        (lambda p: p.sql("DROP VIEW shop.edges"), "read-only"),
        (lambda p: p.sql("SELECT 1; COPY shop.edges TO 'x.csv'"), "read-only"),
        (lambda p: p.sql("FROM shop.edgs"), "edges"),
    ],
)
def test_a_bad_question_gets_a_hint(project, question, message):
    with pytest.raises(UniZError, match=message):
        question(project)


def test_an_open_project_follows_new_results_and_a_shared_name_is_not_guessed(shop):
    project = open_project(shop)
    assert project.similar("shop", "shelf:Sky Shelf", k=1)
    (shop / "shelf_names.tsv").write_text("s0\tSky Shelf\ns1\tSky Shelf\n")
    build(shop)
    with pytest.raises(UniZError, match=r"shelf:s0.*shelf:s1"):
        project.similar("shop", "shelf:Sky Shelf")


def test_exports_stand_alone_and_hold_no_formula(shop, tmp_path):
    append(shop / "bought.tsv", "=1+1\ti1\n")
    build(shop)
    project = open_project(shop)
    for name in ("out.parquet", "out.csv", "out.duckdb", "folder"):
        project.export("shop", tmp_path / name)
    with pytest.raises(UniZError, match="--force"):
        project.export("shop", tmp_path / "out.csv")
    shop.rename(tmp_path / "gone")
    assert "=1+1" in pl.read_parquet(tmp_path / "out.parquet")["entity_id"]
    assert pl.read_parquet(tmp_path / "folder/edges.parquet").height > 100
    with (tmp_path / "out.csv").open() as file:
        assert "'=1+1" in [row["name"] for row in csv.DictReader(file)]
    with duckdb.connect(tmp_path / "out.duckdb") as con:
        assert con.sql("SELECT count(*) FROM shop.entity_topics").fetchall() == [(71,)]


def test_commands_print_json_and_nothing_else(built_shop, project):
    asked = ("similar", "shop", "user:u1", "--type", "item", "-k", 3, "--json")
    printed = uniz("-C", built_shop, *asked).stdout
    assert json.loads(printed) == project.similar("shop", "user:u1", "item", 3)
    assert answer(built_shop, "sql", "SELECT 'nan'::DOUBLE AS x, 1.5 AS x") == [
        {"x": None, "x_1": 1.5}
    ]
    assert answer(built_shop, "topics", "shop") == project.topics("shop", 6)
    assert uniz("-C", built_shop, "similar", "shop", "user:none", "--json", ok=False).stdout == ""


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["check"], "text comes first"),
        (["run"], "up to date"),
        (["compare", "shop", "user:u0", "shelf:s0"], "u0 and Sky Shelf"),
        (["infer", "shop", "comet", "--type", "shelf"], "Sky Shelf"),
        (["sql", "SELECT '[bold]:smile:' || chr(27) || 'x' AS t"], "[bold]:smile: x"),
    ],
)
def test_commands_print_for_people(built_shop, arguments, expected):
    assert expected in command(built_shop, *arguments)


def test_a_question_is_cut_into_the_terms_that_training_saw(project):
    (found,) = project.infer("shop", "The comet's ＯＲＢＩＴ, 1 yeast-dough_oven")
    assert found["known_terms"] == ["comet", "dough", "orbit", "oven", "yeast"]
