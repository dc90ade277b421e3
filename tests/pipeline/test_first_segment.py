import projects
import pytest
from projects import build, edit, write_settings

from uniz_pipeline import UniZError, open_project


def top_topics(root, entity_type):
    query = (
        f"SELECT entity_id, top_topic FROM shop.entity_topics WHERE entity_type = '{entity_type}'"
    )
    return {row["entity_id"]: row["top_topic"] for row in open_project(root).sql(query)}


@pytest.mark.parametrize("method", ["plsa", "nmf"])
def test_a_factorisation_serves_as_the_prior(shop, method):
    edit(shop, lambda graph: graph["edges"]["words"].update(method=method))
    assert "model_words" in build(shop)
    users, terms = top_topics(shop, "user"), top_topics(shop, "term")
    assert users == {f"u{u}": terms["yeast" if u % 2 else "comet"] for u in range(20)}
    assert terms["yeast"] != terms["comet"]


@pytest.mark.parametrize("preset", ["paper", "auto"])
def test_an_outside_matrix_fixes_the_topic_numbers(tmp_path, preset):
    projects.shop(tmp_path, preset=preset, matrix={"item": "matrix.csv"}, topics=None)
    rows = (f"i{i},0,{9 * (i % 2)},{9 * (1 - i % 2)}\n" for i in range(40))
    (tmp_path / "matrix.csv").write_text("".join(rows))
    build(tmp_path)
    assert top_topics(tmp_path, "shelf") == {"s0": 2, "s1": 1}
    edit(tmp_path, lambda graph: graph.update(topics=5))
    with pytest.raises(UniZError, match="has 3 topics"):
        build(tmp_path)


def test_a_bibliography_needs_no_edges_spelled_out(tmp_path):
    records = (
        f"#*{' '.join(projects.WORDS[n % 2])}\n#@Author {n % 4}\n"
        f"#t{2000 + n}\n#cVenue {n % 2}\n#index{n}\n\n"
        for n in range(20)
    )
    (tmp_path / "papers.txt").write_text("".join(records))
    source = {"file": "papers.txt", "format": "aminer", "years": [2004, None]}
    write_settings(tmp_path, {"graphs": {"shop": {"topics": 2, "bibliography": source}}})
    build(tmp_path)  # with no citations, which is no error
    project = open_project(tmp_path)
    assert project.sql("SELECT count(*) AS n FROM shop.papers") == [{"n": 16}]
    assert project.similar("shop", "author:Author 3", "venue", 1)[0]["name"] == "Venue 1"
