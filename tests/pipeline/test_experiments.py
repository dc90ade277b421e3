from projects import build, edit

from uniz_pipeline import open_project


def test_each_variant_is_a_partition(shop):
    edit(shop, lambda graph: graph.update(experiments={"seeds": 3}))
    built = build(shop, experiments=True)
    assert len([name for name in built if name.startswith("experiment/")]) == 5 + 6
    assert build(shop, experiments=True) == set()

    project = open_project(shop)
    scores = project.sql("FROM shop.metrics WHERE runs = 3 AND task = 'item' AND metric = 'AC'")
    by_model = {row["model"]: row["value"] for row in scores}
    assert by_model.keys() >= {"UniZ-dual", "UniZ-mix", "LDA", "PLSA", "NMF"}
    assert by_model["UniZ-dual"] == by_model["order words > shelved > bought"] > 95
    assert len(project.sql("FROM shop.orders")) == 6
    assert len(project.sql("SELECT DISTINCT topic, label FROM shop.table_3")) == 2
    assert not project.sql("FROM shop.metrics WHERE source = 'published'")  # this is not DBLP
