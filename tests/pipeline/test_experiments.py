from projects import build, edit

from uniz_pipeline import open_project


def test_the_study_has_every_variant(shop):
    edit(shop, lambda graph: graph.update(experiments={"seeds": 3}))
    assert build(shop, experiments=True) == {"experiment_tables"}
    assert build(shop, experiments=True) == set()

    project = open_project(shop)
    scores = project.sql("FROM shop.metrics WHERE runs = 3 AND task = 'item' AND metric = 'AC'")
    by_model = {row["model"]: row["value"] for row in scores}
    assert by_model.keys() >= {"UniZ-dual", "UniZ-mix", "LDA", "PLSA", "NMF"}
    assert by_model["UniZ-dual"] == by_model["order words > shelved > bought"] > 95
    assert len(project.sql("FROM shop.orders")) == 6
    assert len(project.sql("SELECT DISTINCT topic, label FROM shop.table_3")) == 2
    assert not project.sql("FROM shop.metrics WHERE source = 'published'")  # this is not DBLP
