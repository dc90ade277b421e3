import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uniz_pipeline.topics.terms import SMALL_CORPUS, term_edges, tokenise
from uniz_pipeline.topics.words import pieces, searchable, split_words, stem


def terms(*texts, **settings):
    return tokenise(pl.Series(texts, dtype=pl.String), **settings).to_list()


def corpus(*rows):
    schema = {"reader": pl.String, "writer": pl.String, "weight": pl.Float64}
    return pl.DataFrame(rows, schema=schema, orient="row")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The computer system for information search", "computer system information search"),
        ("C++, C#, 3D and MP3 in 2020: x 3.14", "c++ c# 3d mp3"),
        ("The user’s queries don't run", "user queries run"),
        ("ＦＵＬＬ ﬁles Straße cafe\u0301 İstanbul Java™", "full files strasse café istanbul java"),
        ("Die Hard war movies", "die hard war movies"),
        ("AI car pour Los Angeles", "ai car pour los angeles"),
        ("Die Katze war auf dem Dach", "katze dach"),
        ("L'histoire de la musique et des arts", "histoire musique arts"),
        ("Поиск и анализ ΛΟΓΟΣ", "поиск анализ λογος"),
        ("हिन्दी की भाषा", "हिन्दी भाषा"),
        ("基于机器学习的iPhone手机", "机器 学习 iphone 手机"),
        ("東京でデータベースを研究", "東京 データベース 研究"),
        ("ภาษาและข้อมูล", "ภาษา ข้อมูล"),
        ("", ""),
        (None, ""),
    ],
)
def test_terms(text, expected):
    assert terms(text) == [expected.split()]


def test_own_stop_words_replace_the_default():
    assert terms("The Über cat", stop_words=()) == [["the", "über", "cat"]]
    assert terms("The Über cat", stop_words=["ÜBER"]) == [["the", "cat"]]


WORDS = st.sampled_from(["the", "die", "und", "war", "de", "la", "cat", "学习"]) | st.text(
    max_size=5
)


@given(st.lists(st.lists(WORDS, max_size=5).map(" ".join), max_size=3))
def test_a_query_gets_the_same_terms_as_in_a_corpus(texts):
    assert terms(*texts) == [terms(text)[0] for text in texts]


@given(st.text("abSß+# 1_-.é\u0301ﬁ", max_size=30))
def test_one_text_is_cut_as_a_column_is(text):
    words = [word for word in split_words(text) if len(word) > 1 and not word.isdigit()]
    assert words == terms(text, stop_words=())[0]


def test_a_search_finds_each_ideograph():
    assert split_words(searchable("学习C++ ﬁles")) == ["学", "习", "c++", "files"]


@given(st.text())
def test_a_text_is_whole_in_its_pieces(text):
    assert "".join(pieces(text)) == text


def test_the_forms_of_a_word_have_one_stem():
    assert {stem(word) for word in ("query", "Queries", "querying")} == {stem("queried")}
    assert len({stem(word) for word in ("c", "c++", "new", "news", "%", "?")}) == 6


def test_term_edges_sum_counts_times_weights():
    texts = corpus(
        ("b", "cat", 1), ("a", "cat Cat dog eel", 2), ("a", "the cat", 0.5), ("c", "", 1)
    )
    cats = [("a", "cat", 4.5), ("b", "cat", 1)]
    assert term_edges(texts, extra_stop_words=["Eel"]).rows() == [cats[0], ("a", "dog", 2), cats[1]]
    assert term_edges(texts, min_count=2).rows() == cats


def test_large_corpus_loses_terms_with_one_reader():
    texts = corpus(*((str(n), f"common rare{n}", 1) for n in range(SMALL_CORPUS)))
    assert set(term_edges(texts)["writer"]) == {"common"}


def test_no_texts_give_no_edges():
    assert term_edges(corpus()).equals(corpus())
