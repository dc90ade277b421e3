import pytest
from hypothesis import given
from hypothesis import strategies as st

from uniz_pipeline.libraries.extraction.references import complete
from uniz_pipeline.libraries.readers.paper import Reference

TITLE = "Sorting pebbles by weight"
STYLES = {
    "acm": "Ann B. Moss and Carl Reed. 2019. {}. In Proceedings of PEB (PEB '19). ACM, 1–9.",
    "old acm": "MOSS, A. B., AND REED, C. {}. J. Pebbles 3, 2 (2019), 1–9.",
    "ieee": "A. B. Moss and C. Reed, “{},” IEEE Trans. Pebbles, vol. 3, pp. 1901–1909, 2019.",
    "ieee, single quotes": "A. B. Moss and C. Reed, '{},' in Proc. PEB , 2019, pp. 1-9.",
    "apa": "Moss, A. B., & Reed, C. (2019). {}. Journal of Pebbles, 3(2), 1–9.",
    "plainnat": "Ann B. Moss and Carl Reed. {}. In Pebbles, pages 1–9. Stone Press, 2019a.",
    "abbrvnat": "A. B. Moss and C.-H. Reed. {} . Stone Press, 2019.",
    "icml": "Moss, A. B. and Reed, C. {}. Journal of Pebbles, 3:1–9, 2019.",
    "lncs": "Moss, A.B., Reed, C.: {}. In: Proc. PEB, pp. 1–9 (2019)",
    "lncs, et al": "Moss, A.B., Reed, C., et al.: {}. Pebbles 3(2), 1–9 (2019)",
    "springer": "Moss AB, Reed C (2019) {}. J Pebbles 3:1–9",
    "nature": "Moss, A. B. & Reed, C. {}. Nat. Pebbles 3, 1–9 (2019).",
    "spaced": "Moss , A. & Reed , C. (2019) {}. Pebbles 3 :1-9.",
    "gost": "Moss Ann, Reed Carl. {} // Pebbles. 2019. 1–9.",
    "vancouver": "Moss AB, Reed C. {}. J Pebbles. 2019;3(2):1-9.",
    "siam": "A. B. Moss and C. Reed, {}, SIAM J. Pebbles, 3 (2019), pp. 1–9.",
    "elsevier": "A.B. Moss, C. Reed, {}, J. Pebbles 3 (2019) 1–9.",
    "harvard": "Moss, A.B., Reed, C., 2019. {}. Pebbles 3, 1–9.",
    "chicago": 'Moss, Ann, and Carl Reed. "{}." Journal of Pebbles 3 (2019): 1-9.',
    "preprint": "Ann Moss and Carl Reed. {}, 2019. URL https://example.org/2001/a.",
}


@pytest.mark.parametrize("style", STYLES)
def test_styles(style):
    found = complete(Reference(STYLES[style].format(TITLE)))
    assert found.title == TITLE
    assert [name.title() for name in found.surnames] == ["Moss", "Reed"]
    assert found.year == 2019


@pytest.mark.parametrize(
    ("raw", "title"),
    [
        ("Ann Moss. Do pebbles float? In Proc. PEB, 2019.", "Do pebbles float?"),
        ("Ann Moss. Sink or swim? A study of pebbles. 2019.", "Sink or swim? A study of pebbles"),
        ("Ann Moss. Pebbles vs. stones. Pebbles, 2019.", "Pebbles vs. stones"),
        ("Ann F. Van Moss. Flat, round and wet. Pebbles, 2019.", "Flat, round and wet"),
        ("Bo Li and Jing Yu. Rock2. 5 technical report. 2019.", "Rock2. 5 technical report"),
        ("Moss, A., Tsai, Y .-H., and Li, B. A pebble. 2019.", "A pebble"),
        ("Moss A. Wet pebbles. Pebbles. 2019;3:1.", "Wet pebbles"),
        ("J Moss, S Li, and D Reed. Wet pebbles. 2019.", "Wet pebbles"),
    ],
)
def test_awkward_titles(raw, title):
    assert complete(Reference(raw)).title == title.replace("2. 5", "2.5")


@pytest.mark.parametrize(
    ("end", "doi", "arxiv"),
    [
        ("doi: 10.1234/AB.5(6)-7.", "10.1234/ab.5(6)-7", None),
        ("(https://doi.org/10.1234/ xyz)", "10.1234/xyz", None),
        ("arXiv preprint arXiv:2001.01234v2.", None, "2001.01234"),
        ("URL https://arxiv.org/abs/2001. 01234 .", None, "2001.01234"),
        ("arXiv:cs/0101001.", None, "cs/0101001"),
    ],
)
def test_ids(end, doi, arxiv):
    found = complete(Reference(f"Ann Moss. {TITLE}. 2019. {end}"))
    assert (found.title, found.year, found.doi, found.arxiv) == (TITLE, 2019, doi, arxiv)


def test_given_fields_are_kept():
    reference = Reference("Ann Moss. Other. 2019.", title=TITLE, surnames=["Li"], year=2001)
    assert complete(reference) == reference


@given(st.text("Aab .,:()'\"?1920&-", max_size=80))
def test_any_text_is_completed_once(raw):
    found = complete(Reference(raw))
    assert found.raw == raw
    assert complete(found) == found
