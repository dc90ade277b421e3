import numpy as np
import polars as pl
import pytest

from uniz_pipeline.topics.labels import name_labels, text_labels
from uniz_pipeline.topics.terms import tokenise
from uniz_pipeline.topics.top_entities import ranked
from uniz_pipeline.topics.tree import level, members, topic_parents


def labels_of(*topics):
    """Label topics that each have their own texts."""
    texts = pl.Series([text for own in topics for text in own])
    of_texts = np.eye(len(topics), dtype=np.float32).repeat(list(map(len, topics)), axis=0)
    uses = tokenise(texts).to_frame("term").with_row_index("text").explode("term").drop_nulls()
    terms = uses.group_by("term").agg("text").sort("term")
    counts = np.array([of_texts[own].sum(axis=0) for own in terms["text"].to_list()])
    return text_labels(
        texts, of_texts, terms["term"], counts, np.eye(len(topics), dtype=np.float32)
    )


def test_a_word_gives_way_to_the_phrase_that_it_comes_in():
    kernels = [
        "Support vector machines",
        "Fast support vector machines",
        "On support vector machines",
    ]
    music = ["Hip hop of the nineties", "Hip hop, and its roots", "Roots of hip hop"]
    first, second = labels_of(kernels, music)
    assert first.split(", ")[0] == "support vector machines"
    assert second.split(", ")[:2] == ["hip hop", "roots"]


def test_a_phrase_spans_no_mark_and_cuts_no_compound():
    texts = ["Peer-to-peer storage. Gossip λ", "Storage, gossip λ and peer-to-peer"]
    assert set(labels_of(texts)[0].split(", ")) == {"peer-to-peer", "storage", "gossip"}


def test_a_phrase_has_no_spaces_where_its_script_has_none():
    assert labels_of(["机器学习", "机器学习"]) == ["机器学习"]


def test_names_label_a_topic_once_each():
    names = pl.Series(["hip-hop", "hip hop", "rap", "rock", "nu metal"])
    counts = np.float32([[9, 0], [8, 0], [5, 0], [9, 9], [0, 6]])
    both = np.float32([[1, 0, 1], [0, 1, 1]])
    assert name_labels(names, counts, both) == [
        "hip-hop, rap, rock",
        "nu metal, rock",
        "rock, hip-hop, nu metal",
    ]


def test_a_topic_lists_only_the_entities_whose_main_topic_it_is():
    counts = np.float32([[90, 10], [3, 1], [0, 2], [0, 0], [50, 0]])
    top = ranked(counts, hidden=np.arange(5) == 4)
    assert (top.topic.tolist(), top.rank.tolist(), top.position.tolist()) == (
        [0, 0, 1],
        [1, 2, 1],
        [0, 1, 2],
    )
    assert top.share == pytest.approx([0.9, 0.75, 1])
    assert top.score == pytest.approx([90 / 93, 3 / 93, 2 / 13])


def test_topics_nest_as_entities_mix_them():
    random, areas = np.random.default_rng(0), np.array([0, 1, 2, 0, 1, 2, 0, 0, 1])
    shares = np.where(areas == random.integers(3, size=(3000, 1)), 0.5, 0.02)
    parents = topic_parents(random.gamma(shares).astype(np.float32))
    assert (len(parents), parents.count(None), parents[-1]) == (17, 1, None)
    for count in range(1, 12):
        within = members(parents)[:, level(parents, count)]
        assert within.shape[1] == min(count, 9)
        assert (within.sum(axis=1) == 1).all()
    found = members(parents)[:, level(parents, 3)].argmax(axis=1)
    assert len(set(zip(found, areas, strict=True))) == 3


def test_one_topic_is_its_own_tree():
    assert topic_parents(np.ones((3, 1), np.float32)) == [None]
    assert level([None], 4) == [0]
