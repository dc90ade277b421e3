import logging

import pytest
from projects import append, build, edit

from uniz_pipeline import UniZError, open_project


@pytest.fixture
def warnings(caplog):
    caplog.set_level(logging.WARNING, "uniz")
    return lambda: " ".join(r.getMessage() for r in caplog.records if r.name == "uniz")


def entities(root):
    return open_project(root).sql("FROM shop.entity_topics")


def test_a_few_rejects_are_counted_aloud(shop, warnings):
    append(shop / "bought.tsv", "u1\t\n")
    build(shop, until="raw_bought")
    assert "Rejected 1 of 81 rows" in warnings()
    assert open_project(shop).sql("SELECT file, line FROM shop.rejects") == [
        {"file": "bought.tsv", "line": 81}
    ]


def test_many_rejects_stop_the_run_and_can_be_read(shop):
    before, good = entities(shop), (shop / "bought.tsv").read_text()
    append(shop / "bought.tsv", "u1\t\n" * 20)
    with pytest.raises(UniZError, match="max_rejected"):
        build(shop)
    assert len(open_project(shop).sql("FROM shop.rejects")) == 20
    assert entities(shop) == before
    (shop / "bought.tsv").write_text(good)
    assert build(shop) == {"raw_bought"}
    assert open_project(shop).sql("FROM shop.rejects") == []


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("items.tsv", "i1\tthe\ni2\tof\n", "empty"),
        ("bought.tsv", "i1\tu1\ni2\tu1\n", "share no id"),
    ],
)
def test_a_broken_result_is_not_published(shop, file, text, message):
    before = entities(shop)
    (shop / file).write_text(text)
    with pytest.raises(UniZError, match=message):
        build(shop, allow_shrink=True)
    assert entities(shop) == before


def test_dangling_ids_warn_and_publish(shop, warnings):
    append(shop / "shelves.tsv", "i1\ts7\n")
    append(shop / "kinds.tsv", "i77\tk1\n")
    build(shop)
    assert "1 of type shelf, such as s7" in warnings()
    assert "1 of type item, such as i77" in warnings()
    assert "s7" in {row["name"] for row in entities(shop)}


def test_collapsed_topics_warn(shop, warnings):
    (shop / "matrix.csv").write_text("".join(f"i{i},1000,0,0\n" for i in range(40)))
    edit(shop, lambda graph: graph.update(matrix={"item": "matrix.csv"}, topics=3))
    build(shop)
    assert "model_matrix: The topics have collapsed" in warnings()


def test_training_that_cannot_fit_is_refused_and_the_last_results_stay(shop, monkeypatch):
    monkeypatch.setattr("uniz_pipeline.machine.memory", lambda: 1_000_000)
    edit(shop, lambda graph: graph.update(topics=5000))
    with pytest.raises(UniZError, match=r"Training words needs about .* this machine has 1 MB"):
        build(shop)
    monkeypatch.undo()
    assert len(open_project(shop).infer("shop", "comet")[0]["topics"]) == 2
