import pytest
from projects import ask, build, edit, uniz, write_settings

from uniz_pipeline import open_project


def count(project, name):
    rows = project.sql(f"SELECT entity_type, count(*) AS n FROM {name}.entity_topics GROUP BY 1")
    return {row["entity_type"]: row["n"] for row in rows}


@pytest.fixture(scope="module")
def dblp(shared_data, tmp_path_factory):
    root = tmp_path_factory.mktemp("dblp")
    uniz("init", root, "--example", "dblp", "--from", shared_data / "dblp-four-area")
    uniz("-C", root, "run")
    return root


def test_dblp(dblp):
    sizes = count(open_project(dblp), "dblp")
    assert (sizes["paper"], sizes["author"], sizes["venue"]) == (28_569, 28_702, 20)
    venues = ask(dblp, "similar", "dblp", "author:Rakesh Agrawal", "--type", "venue", "-k", 5)
    assert {"VLDB", "SIGMOD Conference", "ICDE"} <= {row["name"] for row in venues}


@pytest.mark.slow
def test_the_paper_s_recipe_on_dblp_beats_its_reverse_order(dblp):
    edit(dblp, lambda graph: graph["experiments"].update(seeds=10))
    build(dblp, experiments=True)
    rows = open_project(dblp).sql("FROM dblp.metrics WHERE task = 'venue' AND metric = 'AC'")
    score = {row["model"]: row["value"] for row in rows}
    assert score["UniZ-dual (published)"] == 97.25
    assert score["UniZ-dual"] > max(76, score["order author_paper > venue_paper > paper_term"])


def test_lastfm(shared_data, tmp_path):
    uniz("init", tmp_path, "--example", "lastfm", "--from", shared_data / "lastfm")
    build(tmp_path, only="music")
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
