"""Topics that people can keep: their numbers, their names and their tree."""

import shutil

import logs
import polars as pl
import projects
import pytest
from planted import Kind, Shape, planted_graph
from projects import append, ask, build, command, edit, write_settings

from uniz_pipeline import UniZError, open_project
from uniz_pipeline.project.loading import load_project

SHAPE = Shape({"term": Kind(600, 10, 0.6), "author": Kind(240, 2, 0.8)}, (1,) * 12, 1200)


def write_edges(root, segments, share=1.0):
    for each in segments:
        kept = each.edges.sample(fraction=share, seed=0)
        kept.select("reader", "writer").write_csv(root / f"{each.name}.csv", include_header=False)


def main_topics(root):
    rows = open_project(root).sql("FROM data.entity_topics WHERE edges >= 5")
    return {(row["entity_type"], row["entity_id"]): row["top_topic"] for row in rows}


def kept_share(before, after):
    return sum(after.get(entity) == topic for entity, topic in before.items()) / len(before)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root, (segments, _) = tmp_path_factory.mktemp("kept"), planted_graph(SHAPE, 0)
    edges = {s.name: {"from": "item", "to": s.name, "file": f"{s.name}.csv"} for s in segments}
    write_settings(root, {"graphs": {"data": {"edges": edges}}})
    write_edges(root, segments, 0.99)
    build(root)
    return root


@pytest.fixture
def root(built, tmp_path):
    return shutil.copytree(built, tmp_path / "copy")


@pytest.mark.parametrize("seed", [None, 5])
def test_entities_keep_their_topics_after_a_small_change_or_with_another_seed(root, seed):
    before = main_topics(root)
    write_edges(root, planted_graph(SHAPE, 0)[0])
    build(root, seed)
    origin = load_project(root).warehouse.section("data")["refined"].info["origin"]
    assert origin["start"] == ("anew" if seed else "the parent")
    assert len(set(before.values())) == 12
    assert kept_share(before, main_topics(root)) > 0.93


def test_a_name_needs_no_refit(root):
    edit(root, lambda graph: graph.update(topic_names={3: "=Third <b>", 40: "None such"}))
    said = command(root, "run")
    assert ("data/refined" in said, "data/ranker" in said) == (False, False)
    assert "There are 12 topics. Numbers in `topic_names` beyond them: 40." in said
    for table in ("topics", "topic_tree"):
        labels = open_project(root).sql(f"SELECT DISTINCT label FROM data.{table} WHERE topic = 3")
        assert labels == [{"label": "=Third <b>"}]
    edit(root, lambda graph: graph.update(topics=12))
    with pytest.raises(UniZError, match="there is no topic 40"):
        build(root)


def test_a_name_whose_topic_has_changed_is_reported(root):
    taken = 5
    seed = next(
        f"{t}:{i}" for (t, i), topic in main_topics(root).items() if (t, topic) == ("term", taken)
    )
    edit(
        root, lambda graph: graph.update(topic_names={taken: "Mine"}, seeded_topics={"New": [seed]})
    )
    assert f"changed much since the last model: {taken}." in command(root, "run")
    edit(root, lambda graph: graph.update(topic_names={0: "Mine"}))
    assert "topic 0 is seeded" in command(root, "run", ok=False)


def test_a_log_s_labels_are_whole_queries_and_its_names_outlast_a_stricter_policy(site):
    project = open_project(site)
    queries = {
        row["entity_id"] for row in project.topics("site", 20) if row["entity_type"] == "query"
    }
    assert {part for row in project.topics("site") for part in row["label"].split(", ")} <= queries
    logs.change(site, topic_names={1: "Mine"})
    assert build(site) == {"topic_space", "evaluation"}
    assert "Mine" in [row["label"] for row in project.trends("site")]
    logs.change(site, blocklist={"queries": ["comet", "yeast"]})
    labels = [row["label"] for row in project.sql("FROM site.topic_tree")]
    assert labels[1] == "Mine"
    assert not [label for label in labels if "comet" in label or "yeast" in label]


def test_the_tree_and_its_levels_agree(built):
    project = open_project(built)
    tree = pl.DataFrame(project.sql("FROM data.topic_tree"))
    (entities,) = project.sql("SELECT count(*) AS n FROM data.entity_topics")
    assert tree["topic"].to_list() == list(range(23))
    assert tree.filter(pl.col("parent").is_null())["size"].to_list() == [entities["n"]]
    sums = tree.group_by("parent").agg(pl.sum("size")).drop_nulls().sort("parent")
    assert sums["size"].equals(tree["size"][12:])
    rows = ask(built, "topics", "data", "--level", 3)
    assert rows == project.topics("data", 6, level=3)
    assert rows[0].keys() == project.topics("data")[0].keys()
    areas = tree.filter(pl.col("topic").is_in([row["topic"] for row in rows]))
    assert (areas.height, areas["size"].sum()) == (3, entities["n"])
    assert project.topics("data", level=12) == project.topics("data")


def test_the_paper_s_preset_keeps_its_numbers_too(shop):
    def numbers():
        return [
            row["top_topic"]
            for row in open_project(shop).sql("FROM shop.entity_topics WHERE entity_type = 'shelf'")
        ]

    before = numbers()
    for seed in range(1, 5):
        append(shop / "bought.tsv", f"new{seed}\ti0\n")
        build(shop, seed)
        assert numbers() == before


def test_segments_that_share_no_id_stop_a_default_run(tmp_path):
    projects.shop(tmp_path)
    (tmp_path / "bought.tsv").write_text("u1\tI0\nu2\tI1\n")
    with pytest.raises(UniZError, match="bought, and shelved, words: they share no id"):
        build(tmp_path)
