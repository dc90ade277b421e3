"""The ranker's answers on a graph with fine structure: 30 small fields in 3 broad areas."""

import re
from collections import defaultdict
from random import Random

import polars as pl
import pytest

from uniz_pipeline import UniZ, UniZError

FIELDS, PAPERS = 30, 900
FORMS = (
    *("They are linked", "It has the word", "It is a word of"),
    *("It is popular", "Their", "They share", "Both are", "It shares", "It has", "It is with"),
    "It is in",
)


def field(entity):
    return int(re.search(r"\d+", entity).group()) % FIELDS


@pytest.fixture(scope="module")
def frames():
    random, titles, wrote = Random(0), [], set()
    for paper in range(PAPERS):
        own = paper % FIELDS
        words = [f"w{own + FIELDS * n}" for n in random.sample(range(8), 3)]
        titles.append((f"p{paper}", " ".join([*words, f"area{'abc'[own % 3]}", "study"])))
        wrote |= {(f"a{own + FIELDS * random.randrange(10)}", f"p{paper}") for _ in range(3)}
    titles.append(("alone", "zebra stripes"))
    rows = {
        "titles": (titles, ["paper", "title"]),
        "wrote": (sorted(wrote), ["author", "paper"]),
        "held": (
            [(f"v{n % 3}{'xy'[n // 30 % 2]}", f"p{n}") for n in range(PAPERS)],
            ["venue", "paper"],
        ),
        "noise": (
            [(f"p{n}", f"n{random.randrange(200)}") for n in range(PAPERS)],
            ["paper", "noise"],
        ),
    }
    return {name: pl.DataFrame(*table, orient="row") for name, table in rows.items()}


def fitted(frames, topics=3, threads=1):
    return UniZ(topics, preset="paper", iterations=10, threads=threads).fit(frames, text=["titles"])


@pytest.fixture(scope="module")
def model(frames):
    return fitted(frames)


def ids(rows):
    return [row["entity_id"] for row in rows]


@pytest.mark.parametrize(
    ("entity", "type"),
    [
        ("paper:p7", None),
        ("term:w7", None),
        ("author:a7", None),
        ("author:a7", "term"),
        ("term:w7", "author"),
    ],
)
def test_neighbours_are_of_the_field_and_not_only_of_the_area(model, entity, type):
    rows = model.similar(entity, type, k=6)
    assert {row["entity_type"] for row in rows} == {type or entity.partition(":")[0]}
    assert list(map(field, ids(rows))) == [7] * 6


def test_venues_are_neighbours_although_they_share_no_paper(model):
    (best, *_) = model.similar("venue:v1x")
    assert best["entity_id"] == "v1y"
    assert best["why"].startswith("Their papers share")


def test_recommendations_are_new_unless_repeats_are_asked_for(model, frames):
    own = set(frames["wrote"].filter(author="a7")["paper"])
    new = ids(model.recommend("author:a7", "paper"))
    assert own.isdisjoint(new)
    assert set(map(field, new)) == {7}
    assert own <= set(ids(model.recommend("author:a7", "paper", 30, repeats=True)))


def test_a_text_finds_first_the_papers_that_have_all_its_words(model, frames):
    titles = dict(frames["titles"].rows())
    having = {paper for paper, title in titles.items() if {"w7", "w37"} <= set(title.split())}
    (answer,) = model.infer("A study of w7 and w37", k=len(having))
    assert set(ids(answer["neighbours"])) == having
    assert answer["neighbours"][0]["why"].startswith("It has 3 of the words: w")


def test_a_list_ends_where_the_evidence_ends(model):
    assert model.similar("paper:alone", "paper") == []
    assert len(model.similar("paper:p7", k=1000)) < PAPERS / 3
    assert ids(model.similar("paper:alone")) == ["stripes", "zebra"]  # of another type, then
    (first, *_) = model.recommend("paper:alone", "author")
    assert re.fullmatch(r"It is popular, with \d+ papers\.", first["why"])


def test_neighbours_depend_neither_on_the_topics_nor_on_the_threads(model, frames):
    other = fitted(frames, topics=20, threads=2)
    for entity in ("paper:p7", "author:a8", "term:w9"):
        for type in ("paper", "author", "term"):
            assert other.similar(entity, type) == model.similar(entity, type)
    assert other.infer("w7 w37")[0]["neighbours"] == model.infer("w7 w37")[0]["neighbours"]


def test_by_topics_is_the_papers_cosine(model):
    for row in model.similar("author:a7", "paper", by="topics"):
        (pair,) = model.compare("author:a7", f"paper:{row['entity_id']}")
        assert row["score"] == pytest.approx(pair["score"], abs=1e-5)
    with pytest.raises(UniZError, match="Did you mean `topics`"):
        model.similar("author:a7", by="topic")


def test_an_edge_type_of_noise_gets_next_to_no_weight(model):
    weights = model.space_.info["ranker"]["blends"]["recommend: author to paper"]["weights"]
    by_noise, by_others = (
        sum(
            w
            for signal, w in weights.items()
            if signal.startswith(("walk", "words")) and ("noise" in signal) == wanted
        )
        for wanted in (True, False)
    )
    assert by_noise < 0.1 * by_others


def test_every_reason_is_borne_out_by_the_rows(model, frames):
    linked = defaultdict(set)
    pairs = [("term", "paper", w, p) for p, title in frames["titles"].rows() for w in title.split()]
    for name in ("wrote", "held", "noise"):
        pairs += [(*frames[name].columns, *row) for row in frames[name].rows()]
    for type_a, type_b, a, b in pairs:
        linked[a, type_b].add(b)
        linked[b, type_a].add(a)

    def reached(entity, type, via):
        return {end for middle in linked[entity, via] for end in linked[middle, type]}

    seen = set()
    for asked in ("paper:p1", "paper:p2", "author:a3", "term:w4", "venue:v0x", "noise:n5"):
        own = asked.partition(":")[2]
        for type in ("paper", "author", "term", "venue"):
            for row in model.similar(asked, type, 30) + model.recommend(asked, type, 30):
                result, why = row["entity_id"], row["why"]
                form = next(form for form in FORMS if why.startswith(form))
                seen.add(form)
                if form in FORMS[:3]:
                    assert result in linked[own, type]
                    continue
                sentence, _, names = why.partition(": ")
                count, kind = re.search(r" (\d+) (\w+?)s?\b", sentence).groups()
                kind, start = kind.replace("word", "term"), re.findall('"(.*?)"', sentence) or [own]
                shared = linked[result, kind] & linked[start[0], kind]
                if form == "Their":
                    via = why.split()[1].removesuffix("s")
                    shared = reached(result, kind, via) & reached(own, kind, via)
                assert int(count) == len(
                    linked[result, kind] if form == "It is popular" else shared
                ), why
                assert set(re.findall(r"\w+", re.sub(r" and \d+ more", "", names))) <= shared, why
    assert seen == set(FORMS)
