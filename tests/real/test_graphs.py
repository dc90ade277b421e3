import polars as pl
import pytest
from projects import ask, build, command, edit, write_settings

from uniz_pipeline import open_project
from uniz_pipeline.graphs.evaluation.labels import accuracy


def authors_by_venue(root):
    """The top topic of each author of three papers or more, and the area in which most appeared."""
    lines = (root / "venue_area.txt").read_text().splitlines()
    project, area = open_project(root), dict(line.split("\t") for line in lines)
    venues = pl.DataFrame(
        project.sql(
            "SELECT entity_id, top_topic, v.reader AS venue FROM dblp.entity_topics "
            "JOIN dblp.edges a ON a.edge_type = 'author_paper' AND a.reader = entity_id "
            "JOIN dblp.edges v ON v.edge_type = 'venue_paper' AND v.writer = a.writer "
            "WHERE entity_type = 'author'"
        )
    )
    return (
        venues.group_by("entity_id", "top_topic")
        .agg(papers=pl.len(), area=pl.col("venue").replace_strict(area).mode().min())
        .filter(pl.col("papers") >= 3)
    )


def count(project, name):
    rows = project.sql(f"SELECT entity_type, count(*) AS n FROM {name}.entity_topics GROUP BY 1")
    return {row["entity_type"]: row["n"] for row in rows}


@pytest.fixture(scope="module")
def dblp(shared_data, tmp_path_factory):
    root = tmp_path_factory.mktemp("dblp")
    command(root, "init", ".", "--example", "dblp", "--from", shared_data / "dblp-four-area")
    command(root, "run", until=None)
    return root


def test_dblp(dblp):
    sizes = count(open_project(dblp), "dblp")
    assert (sizes["paper"], sizes["author"], sizes["venue"]) == (28_569, 28_702, 20)
    venues = ask(dblp, "similar", "dblp", "author:Rakesh Agrawal", "--type", "venue", "-k", 5)
    assert {"VLDB", "SIGMOD Conference", "ICDE"} <= {row["name"] for row in venues}


def test_the_defaults_find_dblp_s_four_areas(dblp):
    rows = open_project(dblp).sql("FROM dblp.metrics WHERE metric = 'AC' AND model = 'UniZ'")
    scores = {row["task"]: row["value"] for row in rows}
    assert scores["venue"] >= 85  # it is 90: 18 of the 20
    if (dblp / "author_label.txt").exists():  # it may not be passed on, so it is seldom there
        assert scores["author"] > 91  # it is 92.6
    authors = authors_by_venue(dblp)
    assert authors.height == 6333
    assert accuracy(authors["area"], authors["top_topic"]) > 82  # it is 84.2


@pytest.mark.slow
def test_the_paper_s_recipe_on_dblp_beats_its_reverse_order(dblp):
    edit(dblp, lambda graph: graph["experiments"].update(seeds=10))
    build(dblp, experiments=True)
    rows = open_project(dblp).sql("FROM dblp.metrics WHERE task = 'venue' AND metric = 'AC'")
    score = {row["model"]: row["value"] for row in rows}
    assert score["UniZ-dual (published)"] == 97.25
    assert score["UniZ-dual"] > max(76, score["order author_paper > venue_paper > paper_term"])


def test_lastfm(shared_data, tmp_path):
    command(tmp_path, "init", ".", "--example", "lastfm", "--from", shared_data / "lastfm")
    build(tmp_path, only="music", until="topic_space")
    project = open_project(tmp_path)
    assert count(project, "music")["user"] == 1892
    tags = [row["name"] for row in project.similar("music", "artist:Metallica", "tag")]
    assert sum("metal" in tag for tag in tags) >= 2


@pytest.mark.parametrize(
    ("format", "files"),
    [("dblp", "dblp-xml/*.xml"), ("openalex", "openalex/*"), ("aminer", "aminer/*")],
)
def test_bibliographies(shared_data, tmp_path, format, files):
    source = {"file": str(shared_data / "formats" / files), "format": format}
    write_settings(tmp_path, {"graphs": {"b": {"topics": 3, "bibliography": source}}})
    build(tmp_path)
    assert count(open_project(tmp_path), "b").keys() == {"paper", "author", "venue", "term"}
