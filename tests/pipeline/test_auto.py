import polars as pl
import projects
import pytest
from projects import append, ask, build, command, edit

from uniz_pipeline import UniZ, UniZError, open_project
from uniz_pipeline.project.demo import write_demo


@pytest.fixture(scope="module")
def science(tmp_path_factory):
    root = write_demo(tmp_path_factory.mktemp("auto"))
    edit(root, lambda graph: graph.pop("topics"))
    build(root, only="science")
    return root


def test_with_no_setting_it_finds_the_planted_topics(science):
    project = open_project(science)
    scores = {(r["task"], r["metric"]): r["value"] for r in project.sql("FROM science.metrics")}
    assert len(project.sql("SELECT DISTINCT topic FROM science.topics")) == 5
    assert len(project.sql("FROM science.topic_curve")) > 4
    assert scores["paper", "AC"] > 97
    assert scores["topics", "diversity"] == 1
    assert scores["topics", "coherence"] > 0.2
    assert scores["topics", "stability"] > 0.8


def test_an_explanation_names_the_sources_and_the_edges(science):
    (why,) = ask(science, "explain", "science", "paper:p1", "-k", 100)
    assert {s["source"] for s in why["sources"]} == {"paper_term", "paper_venue", "paper_lab"}
    assert sum(s["share"] for s in why["sources"]) == pytest.approx(1, abs=1e-4)
    own = open_project(science).sql("SELECT writer FROM science.edges WHERE reader = 'p1'")
    assert {edge["entity_id"] for edge in why["edges"]} == {row["writer"] for row in own}
    assert why["edges"][0]["topic"] == why["main_topics"][0]["topic"]
    assert "paper_lab" in command(science, "explain", "science", "lab:Lab 1")


def test_the_paper_s_priors_are_explained_by_their_weights(built_shop):
    (why,) = open_project(built_shop).explain("shop", "item:i0")
    shares = {source["source"]: source["share"] for source in why["sources"]}
    assert shares["words"] / shares["shelved"] == pytest.approx(6, rel=1e-3)


def test_one_edge_does_not_outrank_many(shop):
    append(shop / "bought.tsv", "once\ti0\n")
    build(shop)
    ranked = open_project(shop).similar("shop", "item:i0", "user", 11, by="topics")
    assert ranked[-1]["entity_id"] == "once"


@pytest.mark.parametrize("first", ["baking", "space"])
def test_seeded_topics_come_first_under_their_names(tmp_path, first):
    seeds = {"baking": ["Yeast", "xylophone"], "space": ["shelf:sky shelf"]}
    projects.shop(tmp_path, seeded_topics={first: seeds[first]} | seeds)
    build(tmp_path)
    project = open_project(tmp_path)
    top = {word: project.infer("shop", word)[0]["main_topics"][0] for word in ("oven", "orbit")}
    assert (top["oven"]["label"], top["orbit"]["label"]) == ("baking", "space")
    assert top["oven"]["topic"] == (first != "baking")
    edit(tmp_path, lambda graph: graph["seeded_topics"].update(space=["xylophone"]))
    with pytest.raises(UniZError, match="none of the seeds of space"):
        build(tmp_path)


def test_weights_given_by_hand_are_not_refined(tmp_path):
    projects.shop(tmp_path)
    gains = "FROM shop.metrics WHERE metric = 'stability'"
    build(tmp_path)
    assert open_project(tmp_path).sql(gains)
    edit(tmp_path, lambda graph: graph["edges"]["bought"].update(priors={"words": 2}))
    ordered = {"topic_count", "model_words", "model_shelved", "model_bought"}
    assert build(tmp_path) == ordered | {"refined", "ranker", "topic_space", "evaluation"}
    assert not open_project(tmp_path).sql(gains)


@pytest.mark.parametrize("topics", ["auto", 1, 2, 30])
@pytest.mark.parametrize("size", [1, 3, 6])
def test_tiny_graphs(size, topics):
    texts = [" ".join(projects.WORDS[n % 2][n // 2 :][:3]) for n in range(size)]
    frames = {"t": pl.DataFrame({"doc": range(size), "text": texts})}
    found = UniZ(topics).fit(frames, text=["t"]).entity_topics_
    assert found["topics"].list.sum().to_numpy() == pytest.approx(1)
    if size == 6 and topics in ("auto", 2):
        tops = found.filter(entity_type="doc")["top_topic"]
        assert tops.to_list() in ([0, 1] * 3, [1, 0] * 3)
