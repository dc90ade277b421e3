"""Pages as they are extracted: their fonts, their words and their rotation."""

import io

import pytest
from PIL import Image

from uniz_pipeline.libraries.readers.pdf.crop import crop
from uniz_pipeline.libraries.readers.pdf.extract import extract, has_text
from uniz_pipeline.libraries.readers.pdf.fonts import describe_font
from uniz_pipeline.libraries.readers.pdf.page import Word
from uniz_pipeline.libraries.readers.pdf.page_lines import lines_of_words

# The matrix and the page's size with which a page is stored, by the turn that makes it upright.
STORED = {
    0: ("1 0 0 1 0 0", "612 792"),
    90: ("0 1 -1 0 792 0", "792 612"),
    180: ("-1 0 0 -1 612 792", "612 792"),
    270: ("0 -1 1 0 0 612", "792 612"),
}


@pytest.mark.parametrize(
    ("name", "styles"),
    [
        ("ABCDEF+NimbusRomNo9L-MediItal", {"bold", "italic"}),
        ("UsherwoodStd-Medium", set()),
        ("LinLibertineTI", {"italic"}),
        ("CMTI10", {"italic"}),
        ("CMTT9", {"monospace"}),
        ("Courier-Bold~1c", {"bold", "monospace"}),
        ("CMSY7", {"maths"}),
        ("", set()),
    ],
)
def test_the_style_of_a_font(name, styles):
    assert {key for key, value in describe_font(name)._asdict().items() if value is True} == styles


def test_each_word_has_its_font(pdf):
    page = pdf.page()
    page.text(60, 100, "Note", bold=True)
    page.text(84, 100, "that sand flows")
    ((line,),) = [page.lines for page in extract(pdf.write())[0]]
    assert [word.text for word in line.words if word.font.bold] == ["Note"]
    assert line.font.name == "Times-Roman"


def test_a_page_with_no_text_is_still_a_page(pdf):
    pdf.page()
    pages, _ = extract(pdf.write())
    assert [(page.width, page.lines) for page in pages] == [(612, [])]
    assert not has_text(pages)


def test_a_row_of_words_is_cut_at_wide_gaps():
    words = [Word("fine", 60, 80), Word("sand", 83, 104), Word("gravel", 320, 350)]
    found = [(line.text, line.left, line.right) for line in lines_of_words(words, 100, 10, 1.5)]
    assert found == [("fine sand", 60, 104), ("gravel", 320, 350)]
    assert lines_of_words([], 100, 10, 1.5) == []


@pytest.mark.parametrize(("turn", "stated"), [(90, 90), (180, 180), (270, 270), (90, 0), (0, 90)])
def test_a_rotated_page_reads_as_an_upright_one(pdf, turn, stated):
    page = pdf.opening()
    page.rule(60, 250)
    page.text(60, 260, "Algorithm 1 Sieve", bold=True)
    page.rule(60, 264)
    page.lines(60, 276, ["for each grain do", "  shake the sieve", "return the gravel"])
    page.rule(60, 306)
    upright = pdf.read()
    matrix, size = STORED[turn]
    page.operators.insert(0, f"{matrix} cm")
    page.geometry = f"/MediaBox [0 0 {size}] /Rotate {stated}"
    paper = pdf.read()
    (code,), (expected,) = paper.pseudo_code, upright.pseudo_code
    assert (paper.title, paper.paragraphs) == (upright.title, upright.paragraphs)
    assert (code.body, code.box) == (expected.body, pytest.approx(expected.box, abs=1e-3))
    if turn == 90:
        picture = Image.open(io.BytesIO(crop(pdf.path, 1, code.box, f"Algorithm 1 {code.body}")))
        assert picture.width > picture.height
