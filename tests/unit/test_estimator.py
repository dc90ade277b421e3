import pickle

import pandas as pd
import polars as pl
import pytest
from projects import build, shop
from sklearn.base import clone

from uniz_pipeline import UniZ, UniZError, open_project

COLUMNS = {
    "bought": ("bought.tsv", ["user", "item"]),
    "shelved": ("shelves.tsv", ["item", "shelf"]),
    "words": ("items.tsv", ["item", "words"]),
}


@pytest.fixture
def frames(tmp_path):
    shop(tmp_path)
    return {n: pd.read_csv(tmp_path / f, sep="\t", names=c) for n, (f, c) in COLUMNS.items()}


def test_it_gives_what_the_pipeline_gives(frames, built_shop):
    model = clone(UniZ(2, preset="paper", alpha=0.1, beta=0.1)).fit(frames, text=["words"])
    assert model.order_ == ["words", "shelved", "bought"]
    expected = open_project(built_shop).sql("SELECT entity_id, topics FROM shop.entity_topics")
    assert model.entity_topics_.select("entity_id", "topics").to_dicts() == expected


@pytest.mark.parametrize("topics", ["auto", 3])
def test_it_gives_what_the_pipeline_gives_by_default(frames, tmp_path, topics):
    seeds = {"baking": ["yeast"]} if topics == 3 else None
    build(shop(tmp_path, topics=topics, seeded_topics=seeds), until="topic_space")
    reordered = dict(reversed(frames.items()))
    model = UniZ(topics, seeded_topics=seeds).fit(reordered, text=["words"])
    expected = open_project(tmp_path).sql("SELECT entity_id, topics FROM shop.entity_topics")
    assert model.entity_topics_.select("entity_id", "topics").to_dicts() == expected


def test_questions(frames):
    model = UniZ(2).fit({n: pl.DataFrame(f) for n, f in frames.items()}, text=["words"])
    assert model.similar("term:comet", "shelf", 1)[0]["entity_id"] == "s0"
    assert model.compare("user:u1", "term:yeast")[0]["similarity"] > 0.9
    sky, bread, unknown = model.transform(["Orbit!", "dough", "xylophone"])
    assert sky.argmax() != bread.argmax()
    assert unknown.tolist() == [0.5, 0.5]


def test_a_model_that_has_answered_can_be_pickled_and_fitted_again():
    first, second = (pl.DataFrame({"user": ["u", "v"], "item": [item] * 2}) for item in "ab")
    model = UniZ(2, preset="paper").fit({"has": first})
    assert model.similar("user:u", "item")[0]["entity_id"] == "a"
    assert pickle.loads(pickle.dumps(model)).similar("user:u", "item")[0]["entity_id"] == "a"
    assert model.fit({"has": second}).similar("user:u", "item")[0]["entity_id"] == "b"


def test_types_and_weights():
    follows = pl.DataFrame({"a": [1, 2], "b": [2, 3], "weight": [2.0, 0.5]})
    model = UniZ(2, preset="paper").fit({"follows": follows}, types={"follows": ("user", "user")})
    assert model.entity_topics_["entity_id"].to_list() == ["1", "2", "3"]
    assert model.space_.arrays["counts"].sum(axis=1) == pytest.approx([2, 2.5, 0.5])


@pytest.mark.parametrize(
    ("model", "frame", "message"),
    [
        (UniZ(0), {"a": ["x"], "b": ["y"]}, "topics"),
        (UniZ(2), {"a": ["x", None], "b": ["y", "y"]}, "row 1"),
        (UniZ(2), {"a": ["x"], "b": ["y"], "weight": [-1]}, "row 0"),
        (UniZ(2), {"a": ["x"]}, "two columns"),
    ],
)
def test_bad_input(model, frame, message):
    with pytest.raises(UniZError, match=message):
        model.fit({"edges": pl.DataFrame(frame)})
