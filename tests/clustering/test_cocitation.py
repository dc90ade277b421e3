"""The weights of the co-citation network, on cases small enough to work out."""

import polars as pl
import pytest

from uniz_pipeline.errors import UniZError
from uniz_pipeline.libraries.cocitation import cocitations
from uniz_pipeline.libraries.extraction.frames import MARKS, STATED

CITATIONS = {**MARKS, "work_id": pl.String, "cites_algorithm": pl.Boolean}
LINKS = {"paper_id": pl.String, "work_id": pl.String}


def network(*papers, preset="auto", links=(), stated=()):
    """A paper is paragraphs (|) of sentences (.) of brackets (,). A * is an algorithm keyword."""
    rows = [
        {
            "paper_id": f"p{number}",
            "paragraph": p,
            "sentence_number": 10 * p + s,
            "bracket": 100 * p + 10 * s + b,
            "work_id": work,
            "cites_algorithm": "*" in sentence,
        }
        for number, paper in enumerate(papers)
        for p, paragraph in enumerate(paper.split("|"))
        for s, sentence in enumerate(paragraph.split("."))
        for b, bracket in enumerate(sentence.split(","))
        for work in bracket.replace("*", "").split()
    ]
    return cocitations(
        pl.DataFrame(rows, CITATIONS),
        pl.DataFrame(list(links), LINKS, orient="row"),
        pl.DataFrame(list(stated), STATED, orient="row"),
        preset,
    )


def test_the_paper_counts_a_pair_once_for_each_document():
    found = network("a b* . a b* | c* . d", "b* | a*", "a d", preset="paper")
    assert found.rows() == [("a", "b", 2, 2), ("a", "c", 1, 1), ("b", "c", 1, 1)]


def test_closer_citations_weigh_more():
    found = network("a b | c, d | e . f | g | b a")
    assert found.drop("weight").rows() == [("a", "b", 1), ("c", "d", 1), ("e", "f", 1)]
    assert list(found["weight"]) == pytest.approx([1, 0.25**1.4, 0.02**1.4])


def test_a_long_list_weighs_less_and_a_well_known_work_more():
    assert network("a b c d e")["weight"].to_list() == pytest.approx([0.5 * 2**0.4] * 10)
    assert list(network(*["a b"] * 31, "a c")["weight"]) == pytest.approx([31**1.2 * 2, 2])


def test_a_survey_does_not_swamp_the_graph():
    works = [f"w{number}" for number in range(500)]
    in_pairs = " | ".join(map(" ".join, zip(works[::2], works[1::2], strict=True)))
    assert list(network(in_pairs)["weight"]) == pytest.approx([0.2**1.4] * 250)
    assert network(" ".join(works))["weight"].sum() < 50


@pytest.mark.parametrize("preset", ["auto", "paper"])
def test_records_and_stated_pairs_are_not_counted_twice(preset):
    links = [("r", "a"), ("r", "b"), ("r", "r"), ("s", "c"), ("s", "d")]
    stated = [("b", "a", 3), ("a", "b", 3), ("a", "a", 9), ("x", "y", 0)]
    found = network(preset=preset, links=links, stated=stated)
    assert found.rows() == [("a", "b", 3, 3), ("c", "d", 1, 1)]


@pytest.mark.parametrize("preset", ["auto", "paper"])
def test_nothing(preset):
    assert network(preset=preset).schema == network("a b*", preset=preset).schema


def test_an_unknown_preset():
    with pytest.raises(UniZError, match="Did you mean `paper`"):
        network(preset="papers")
