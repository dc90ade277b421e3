import re

import polars as pl
import pytest

from uniz_pipeline.libraries.methods.announced import abstract_names, caption_names, title_names
from uniz_pipeline.libraries.methods.citing import namings
from uniz_pipeline.libraries.methods.data_names import says_data
from uniz_pipeline.libraries.methods.method_tables import method_tables
from uniz_pipeline.libraries.methods.names import abbreviates, name_key, typed_keys


def cited(text):
    """Return a sentence, and the start and end of the mark that stands between < and >."""
    return text.replace("<", "").replace(">", ""), text.index("<"), text.index(">") - 1


@pytest.mark.parametrize(
    ("sentence", "name", "long_form"),
    [
        ("We replicate the log with Barge <[12]>.", "Barge", None),
        ("We use the Eve optimizer (<Moss and Li, 2015>).", "Eve", None),
        ("It is slower than Faster P-Net <[3]>, though.", "Faster P-Net", None),
        ("We use pebble sort networks (PSNs) <[4]>.", "PSNs", "pebble sort networks"),
        ("We use pebble sort networks <[4]> (PSN).", "PSN", "pebble sort networks"),
        ("We use Pebble Sorting (PebSort; <Moss, 2019>).", "PebSort", "Pebble Sorting"),
        ("<Moss and Li (2019>) proposed Barge for this.", "Barge", None),
        ("We use Barge, which was introduced by Moss et al. <[2]>.", "Barge", None),
        ("We compare with Tall & Thin <[2]>.", "Tall & Thin", None),
        ("We plan with PST* <[2]>.", "PST*", None),
        ("It runs Moss's algorithm <[2]>.", "Moss's algorithm", None),
        ("We store it in Acme's StoneDB <[2]>.", "StoneDB", None),
        ("We match by the Mossian method <[2]>.", "Mossian method", None),
    ],
)
def test_a_citing_sentence_gives_the_name(sentence, name, long_form):
    assert [(each.name, each.long_form) for each in namings(*cited(sentence))] == [
        (name, long_form)
    ]


@pytest.mark.parametrize(
    "sentence",
    [
        "This follows from Lemma C.3 of <[2]>.",
        "It was shown by Moss et al. <[2]>.",
        "The proof is in <[2]>.",
        "This is well known <[2]>.",
        "See the Appendix of <[2]>.",
        "It is on the Front Page <[2]>.",
        "It was built at Stone Labs <[2]>.",
        "Moss <[2]> proposed a GravNet-based sieve.",
        "We study the pebble problem <[2]>.",
        "We follow Barge Made Simple <[2]>.",
        "It is proved in A.1 <[2]>.",
        "我们使用Barge算法 <[2]>。",
    ],
)
def test_authors_and_parts_of_papers_are_no_names(sentence):
    assert namings(*cited(sentence)) == []


def test_a_sentence_tells_data_from_methods():
    sentence = "We train the {}Eve model{} on {}Rocks-10{} and two other datasets."
    assert says_data(*cited(sentence.format("", " <[1]>", "", ""))) is False
    assert says_data(*cited(sentence.format("", "", "", " <[1]>"))) is True


def test_a_work_announces_its_method():
    assert [n.name for n in title_names("Barge: a log that floats")] == ["Barge"]
    assert title_names("PSN: Pebble sort networks at scale")[0].long_form == "Pebble sort networks"
    assert [n.name for n in abstract_names("Barge is a consensus algorithm. It floats.")] == [
        "Barge"
    ]
    said = "Logs sink. We propose a raft for them, called FloatLog. We present RockQ, a dataset."
    assert [n.name for n in abstract_names(said)] == ["FloatLog"]
    said = "We have named our protocol a tree that floats, or simply Driftwood. It works."
    assert [n.name for n in abstract_names(said)] == ["Driftwood"]
    assert [n.name for n in caption_names("The rock2vec algorithm.")] == ["rock2vec"]
    assert caption_names("Training procedure") == caption_names("tryLock") == []
    assert title_names("Chapter 3: Stones") == []


def test_spellings_of_a_name_share_a_key():
    assert name_key("Pebble-Nets") == name_key("pebble net") == name_key("PébbleNet")
    assert len({name_key(name) for name in ("k-means", "k-means++", "A*", "A")}) == 4
    assert len({name_key(name) for name in ("A-Rock", "Rock", "A*", "Star")}) == 4
    for stored in ("PEBS", "Pebs", "Barge"):
        assert name_key(stored) in typed_keys(f"the {stored.swapcase()} algorithm")
    assert abbreviates("ViP", "Vision of Pebbles")
    assert not abbreviates("Rock-4", "Rock-4 Turbo")


def tables(titles, sentences, cited_by=2, text=""):
    """Build methods from works' titles, and each paper's sentences, which cite works as [id]."""
    marks = [
        (f"p{paper}", work, bracket, number, text, *mark.span())
        for paper, own in enumerate(sentences)
        for number, text in enumerate(own)
        for mark in re.finditer(r"\[(.*?)\]", text)
        for bracket in [100 * number + mark.start()]
        for work in mark[1].split(",")
    ]
    names = ["paper_id", "reference", "bracket", "sentence_number", "sentence", "start", "end"]
    marks = pl.DataFrame(marks, names, orient="row")
    references = marks.select("paper_id", "reference", work_id="reference").unique()
    first = pl.DataFrame({"paper_id": ["p0"], "abstract": ""})
    given = {
        "marks": marks,
        "paper_references": references,
        "references": references.with_columns(surnames=pl.lit(["Moss", "Van Reed"])),
        "works": pl.DataFrame({"work_id": list(titles), "title": list(titles.values())}).select(
            pl.all(), paper_id=pl.lit(None, pl.String), cited_by=cited_by
        ),
        "papers": first,
        "texts": first.select("paper_id", text=pl.lit(text)),
        "algorithms": pl.DataFrame(
            {
                "algorithm_id": ["p0-1", "p9-1"],
                "paper_id": ["p0", "p9"],
                "caption": "Barge, batched",
            }
        ),
    }
    return method_tables(given.get)


def test_names_are_tied_to_the_works_that_papers_agree_on():
    titles = {
        "a": "In search of a log that floats",
        "b": "Going round with gravel",
        "c": "Rocks: a dataset of ten million",
        "d": "Notes on stones",
        "e": "Sifting made simple",
    }
    found = tables(
        titles,
        [
            ["We use Barge [a] and GravNet-50 [b] on Rocks [c].", "So says Moss [d]."],
            ["Unlike Barge [a], we use gravel networks (GravNet) [b].", "We use Barge [a]."],
            ["We use Barge [d] and GravNet [b].", "Many LLMs [a,b,d,e] sink.", "It floats [a]."],
            ["We follow the original Barge-2 paper [e]."],
        ],
    )
    methods = found["methods"]
    assert methods["name", "long_form", "work_id", "mentions", "papers"].rows() == [
        ("GravNet", "gravel networks", "b", 3, 3),
        ("Barge", None, "a", 3, 2),
    ]
    # The other listing is in a paper that does not cite Barge, and may mean anything by the word.
    assert found["method_listings"].rows() == [(methods["method_id"][1], "p0-1")]


def test_a_library_with_no_names_has_no_methods():
    found = tables({"a": "Notes on stones"}, [["It is known [a]."]])
    assert found.pop("unnamed_works").rows() == [(0, "a")]
    assert all(table.is_empty() for table in found.values())


def names(*arguments, **settings):
    return sorted(tables(*arguments, **settings)["methods"]["name"])


def test_a_name_among_methods_is_a_method_though_its_sentence_is_about_data():
    titles = dict.fromkeys("abc", "Notes on stones")
    data = "The data set has pictures that we drew by RockGAN [a], SandGAN [b] and MudGAN [c]."
    models = ["We train the SandGAN model [b].", "We train the MudGAN model [c]."]
    assert names(titles, [[data]]) == []
    assert names(titles, [[data], *[models] * 20]) == ["MudGAN", "RockGAN", "SandGAN"]


def test_the_end_of_a_phrase_and_a_part_of_a_surname_are_no_names():
    papers = [["We use bucket-free sifting [a].", "As shown by Van [b]."]] * 6
    assert names(dict.fromkeys("ab", "Notes on stones"), papers) == ["bucket-free sifting"]


def test_a_word_that_papers_write_in_lower_case_is_no_name():
    titles, naming = dict.fromkeys("ab", "Notes on stones"), ["We compare with Gravel [a]."]
    assert names(titles, [naming]) == ["Gravel"]
    assert names(titles, [naming, *[["Their gravel is small, see [b]."]] * 3]) == []


def test_one_paper_alone_cannot_name_a_much_cited_work():
    arguments = {"a": "Notes on stones"}, [["We use Stone Soup [a]."]]
    assert names(*arguments, cited_by=2) == ["Stone Soup"]
    assert names(*arguments, cited_by=20) == []


def test_words_that_many_titles_have_are_a_field_until_many_papers_agree():
    titles, naming = {"a": "Pebble sifting for logs"}, ["We use pebble sifting [a]."]
    assert names(titles, [naming] * 2) == ["pebble sifting"]
    titles |= {f"w{n}": f"A note on pebble sifting, part {n}" for n in range(40)}
    assert names(titles, [naming] * 2) == []
    assert names(titles, [naming] * 5) == ["pebble sifting"]


def test_a_name_that_starts_like_an_article_is_not_the_name_without_it():
    titles = {"a": "A-Rock: averaged stones", "b": "Notes on stones", "c": "Finding paths"}
    found = tables(titles, [["We use A-Rock [a], Rock [b] and A* [c]."]] * 2)
    assert found["method_names"]["key", "name"].rows() == [
        ("arock", "A-Rock"),
        ("astar", "A*"),
        ("rock", "Rock"),
    ]


def test_a_mention_counts_its_papers_uses_of_the_name():
    text = "Barge floats, as does (Barge), but not DeepBarge, Barge2 or a barge. We like Barge"
    found = tables({"a": "Notes on stones"}, [["We use Barge [a]."]] * 2, text=text)
    assert found["method_mentions"]["paper_id", "uses"].rows() == [("p0", 3), ("p1", 0)]
