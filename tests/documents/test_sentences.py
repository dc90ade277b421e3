import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uniz_pipeline.libraries.extraction.sentences import cites_algorithm, split_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["Moss et al. (2019) sort, e.g. Quartz.", "See Fig. 2 and Eq. (3).", "Why?", "No idea"],
        ["It is due to A. B. Moss.", "It takes 0.5 s, or 0 . 7 s."],
        ["This follows Moss et al.", "We go further."],
        ["It is in Appendix B.", "Pebbles sink."],
        ["It is known.^{1,2}", 'They say "sink."', "[3] disagrees."],
    ],
)
def test_sentences(sentences):
    text = " ".join(sentences)
    assert [text[start:end] for start, end in split_sentences(text)] == sentences


@given(st.text("Aa .?)1", max_size=60))
def test_no_text_is_lost(text):
    kept = "".join(text[start:end] for start, end in split_sentences(text))
    assert kept.replace(" ", "") == text.replace(" ", "")


@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        (["algorithm", "method", "procedure"], ["Two ALGORITHMS.", "A sub-procedure"]),
        (["strategy", "approach", "C++"], ["Strategies", "approaches", "in c++ too"]),
        ([], []),
    ],
)
def test_keywords_are_whole_words(keywords, expected):
    sentences = ["Two ALGORITHMS.", "A sub-procedure", "algorithmic methodology", "Strategies"]
    frame = pl.DataFrame({"sentence": [*sentences, "approaches", "in c++ too"]})
    assert frame.filter(cites_algorithm(keywords))["sentence"].to_list() == expected
