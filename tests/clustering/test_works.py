"""Which references are one work, and which are not."""

import random

import polars as pl
import pytest

from uniz_pipeline.libraries.extraction.frames import PAPERS, REFERENCES
from uniz_pipeline.libraries.works.descriptions import WORKS
from uniz_pipeline.libraries.works.match_works import match_works

ADAM = "Adam: A method for stochastic optimization"
SAGA = "SAGA: A fast incremental gradient method with support for composite objectives"
LONG = "Tight bounds for sorting heavy pebbles in {} smooth shallow riverbeds"


def cite(title=None, by="Kingma", **more):
    return {"title": title, "raw": title or "", "surnames": by.split(), "year": 2015, **more}


def match(*entries, papers=(), **overrides):
    rows = [{"paper_id": f"p{at:04}", "reference": 0, **row} for at, row in enumerate(entries)]
    frames = pl.DataFrame(list(papers), PAPERS), pl.DataFrame(rows, REFERENCES)
    return match_works(*frames, **overrides)


def pattern(*entries, **settings):
    """`aab` if the first two entries are one work and the third another."""
    ids = match(*entries, **settings).references["work_id"].to_list()
    return "".join("abcdefgh"[list(dict.fromkeys(ids)).index(work)] for work in ids)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (ADAM, "ADAM - a Method for Stochas- tic Optimization."),
        (ADAM, "Adam: A method for stochastic optimisation"),
        (ADAM, "Adma: A method for stochastic optimization"),
        (ADAM, "Adam: Method for stochastic optimization"),
        ("Efficient Schrödinger flows", "Eﬃcient Schrodinger ﬂows"),
        ("Efficient sampling of graphs", "Ecient sampling of graphs"),
        (SAGA, SAGA.removeprefix("SAGA: ")),
        ("Growing pebble nets", "Growing pebble networks"),
        ("Barge: logs that float on slow rivers", "Barge: logs that float on wide rivers at night"),
        (LONG.format(""), LONG.format("very")),
        ("随机优化的一种方法", "随机优化的一种方法。"),
    ],
)
def test_spellings_of_one_title(a, b):
    assert pattern(cite(a), cite(b, year=2014)) == "aa"


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Qwen2 technical report", "Qwen3 technical report"),
        ("Convex analysis, part I", "Convex analysis, part II"),
        ("Symmetric matrix factorization", "Asymmetric matrix factorization"),
        ("Supervised learning of image features", "Unsupervised learning of image features"),
        (LONG.format("convex"), LONG.format("nonconvex")),
        (LONG.format("convex"), LONG.format("non-convex")),
        ("Barge: logs that float on slow rivers", "Barge 2: logs that float on slow rivers"),
        ("Barge: logs that float on slow rivers", "Barge: sorting logs by their weight"),
        ("An analysis of k-means", "An analysis of k-means++"),
        ("Convergence of Q-learning in games", "Convergence of V-learning in games"),
    ],
)
def test_near_titles_of_two_works(a, b):
    assert pattern(cite(a), cite(b)) == "ab"


def test_a_reworded_title_needs_its_authors_and_a_near_year():
    first, second = LONG.format(""), LONG.format("very")
    assert pattern(cite(first), cite(second, "Moss")) == "ab"
    assert pattern(cite(first), cite(second, year=2020)) == "ab"
    assert pattern(cite(first, arxiv="1412.0001"), cite(second, arxiv="1412.0002")) == "ab"


def test_a_generic_title_needs_an_author_in_common():
    lists = ("LeCun Hinton", "LeCun", "Goodfellow", "")
    assert pattern(*(cite("Deep learning", by) for by in lists)) == "aabc"


def test_identifiers_join_a_preprint_to_its_later_title():
    preprint = cite("Adaptive moments for stochastic optimization", arxiv="1412.6980v2")
    bare = cite(by="", doi="https://doi.org/10.48550/arXiv.1412.6980")
    assert pattern(cite(ADAM), cite(ADAM, arxiv="1412.6980"), preprint, bare) == "aaaa"


def test_a_wrong_identifier_chains_nothing():
    adam, saga = cite(ADAM, doi="10.1000/A"), cite(SAGA, "Defazio", doi="10.1000/a")
    assert pattern(adam, adam, saga, cite(SAGA, "Defazio")) == "aabb"
    sequel = [cite(f"{ADAM} revisited", doi=f"10.1000/{end}") for end in "bba"]
    assert pattern(adam, adam, *sequel) == "aabbb"


def test_entries_with_no_title():
    entry = cite(raw="J. Smith, Phys. Rev. 12, 345 (1970)")
    assert pattern(entry, entry, cite(raw="Ibid."), cite(raw="Ibid."), cite()) == "aabcd"


def test_each_paper_of_the_library_is_a_work():
    papers = [
        {"paper_id": "adam", "title": ADAM, "authors": ["Diederik Kingma"], "year": 2015},
        {"paper_id": "1", "title": "Errata"},
        {"paper_id": "2", "title": "Errata"},
    ]
    found = match(cite(ADAM.upper()), cite(ADAM), {"record": "2"}, papers=papers)
    assert found.references["work_id"].to_list() == ["adam", "adam", "2"]
    assert found.works[:, :5].rows() == [
        ("1", "Errata", None, "1", 0),
        ("2", "Errata", None, "2", 1),
        ("adam", ADAM, 2015, "adam", 2),
    ]


def test_overrides():
    entries = cite(ADAM), cite(ADAM, doi="10.1000/x"), cite(SAGA, arxiv="1407.0202")
    assert pattern(*entries) == "aab"
    assert pattern(*entries, same=[(ADAM.lower(), "arXiv:1407.0202")]) == "aaa"
    assert pattern(*entries, different=[(ADAM, "10.1000/X")]) == "abc"
    found = match(*entries, same=[(ADAM, "nothing")], different=[("10.1000/y", "nothing")])
    assert sorted(found.unknown) == ["10.1000/y", "nothing"]


def test_an_override_ties_or_unties_a_paper_of_the_library():
    papers = [{"paper_id": "mine", "title": ADAM}]
    found = match(
        cite(ADAM), cite(SAGA), papers=papers, same=[("mine", SAGA)], different=[("mine", ADAM)]
    )
    assert [work == "mine" for work in found.references["work_id"]] == [False, True]


def test_an_id_does_not_depend_on_other_works():
    alone, among = match(cite(ADAM)), match(cite(SAGA), cite(ADAM.upper(), arxiv="1412.6980"))
    assert alone.references["work_id"][0] == among.references["work_id"][1]


def test_planted_typos_are_found_in_any_order():
    draw = random.Random(0)
    vocabulary = ["".join(draw.choices("abcdefghij", k=7)) for _ in range(60)]
    titles = [" ".join(draw.sample(vocabulary, 6)) for _ in range(300)]
    places = [8 * draw.randrange(6) + draw.randrange(1, 7) for _ in titles]
    typos = [f"{title[:at]}z{title[at + 1 :]}" for title, at in zip(titles, places, strict=True)]
    found = match(*map(cite, titles + typos))
    assert found.works["cited_by"].to_list() == [2] * 300
    assert found.works.equals(match(*map(cite, typos[::-1] + titles)).works)


def test_nothing():
    found = match()
    assert found.works.schema == WORKS
    assert found.references.columns == ["paper_id", "reference", "work_id", "raw"]


def test_a_generic_title_with_two_preprints_is_two_works():
    first, second = cite("Report", arxiv="2401.00001"), cite("Report", arxiv="2402.00002")
    assert pattern(first, second, second, cite("Report")) == "abbb"


def test_a_work_is_what_its_references_agree_on():
    whole = cite(ADAM, "Kingma Ba", authors=["Diederik Kingma", "Jimmy Ba"], venue="ICLR")
    cut = cite(ADAM, raw="Kingma et al.", venue="arXiv preprint", arxiv="1412.6980")
    junk = cite(ADAM.upper(), "Kingma Ba Adam", year=2051)
    (work,) = match(whole, cut, cut, cut, junk, cite(ADAM, "Kingma Ba")).works.to_dicts()
    assert (work["title"], work["year"], work["venue"]) == (ADAM, 2015, "ICLR")
    assert (work["authors"], work["arxiv"]) == (whole["authors"], "1412.6980")
    assert work["reference"] == ADAM
