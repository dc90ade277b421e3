"""Titles, authors, years, venues, abstracts and cover sheets."""

import pytest

from uniz_pipeline.libraries.readers.paper import Reference
from uniz_pipeline.libraries.readers.pdf import read_pdf
from uniz_pipeline.libraries.readers.pdf.extract import extract
from uniz_pipeline.libraries.readers.pdf.imprint import Imprint, find_year
from uniz_pipeline.libraries.readers.pdf.spelling import LineJoiner
from uniz_pipeline.libraries.readers.pdf.title import find_title

TITLE = "Sorting Pebbles by Weight"


def first_page(pdf, byline=("Ann Moss and Bo Li",), notes=()):
    page = pdf.page()
    page.text(150, 80, TITLE, 17, bold=True)
    page.lines(150, 110, byline)
    page.text(60, 180, "Abstract", 12, bold=True)
    page.lines(60, 198, ["We sort pebbles, as did Reed [1972]."], 9)
    page.text(60, 330, "1 Introduction", 12, bold=True)
    page.prose(60, 348, 20)
    page.lines(60, 700, notes, 8)
    return page


@pytest.mark.parametrize(
    "byline",
    [
        ["Ann Moss, Senior Member, IEEE, and Bo Li, Fellow, IEEE"],
        ["Prof. Ann Moss and Dr. Bo Li", "Granite Software Inc.", "Stony Creek"],
        ["Ann Moss, Stone University; Bo Li, Sand Institute"],
        ["Ann Mossa, Bo Lib", "aStone University", "bSand Institute"],
        ["Quick Method", "Ann Moss and Bo Li", "The Gravel Pit", "ann@example.org"],
        ["1st Ann Moss, 2nd Bo Li", "Little Rock, AR"],
    ],
)
def test_only_people_are_authors(pdf, byline):
    first_page(pdf, byline)
    assert pdf.read().authors == ["Ann Moss", "Bo Li"]


def test_a_name_may_wrap(pdf):
    first_page(pdf, ["Ann Moss, Bo Li, Cy", "Reed and Di Vale"])
    assert pdf.read().authors == ["Ann Moss", "Bo Li", "Cy Reed", "Di Vale"]


def test_a_journals_name_is_no_title(pdf):
    page = first_page(pdf)
    page.text(150, 25, "Stone Letters 12 (2009) 10-19", 8)
    page.text(150, 50, "Stone Letters", 20)
    paper = pdf.read()
    assert (paper.title, paper.year, paper.venue) == (TITLE, 2009, "Stone Letters")


@pytest.mark.parametrize(
    ("notes", "year", "venue"),
    [
        (["PEBBLE 2014, May 3-5, 2014, Stony Creek."], 2014, "PEBBLE"),
        (
            ["Proceedings of the 3rd Workshop on", "Gravel, Oslo, 2011."],
            2011,
            "Proceedings of the 3rd Workshop on Gravel",
        ),
        (["Received 3 May 2001; accepted 9 June 2002."], 2002, None),
        (["Copyright 1998 Stone Society.", "Downloaded on May 4, 2020."], 1998, None),
        (["Downloaded on May 4, 2020 from the Journal of Sand."], None, None),
        (["1 See C. Reed, Sieves, Journal of Sand 3 (1972)."], None, None),
        (["A preliminary version appeared in PEBBLE 2005."], None, None),
    ],
)
def test_the_year_is_the_papers_own(pdf, notes, year, venue):
    first_page(pdf, notes=notes)
    paper = pdf.read()
    assert (paper.year, paper.venue) == (year, venue)


@pytest.mark.parametrize(
    ("imprint", "year"),
    [
        (Imprint(file_years=[2004]), 2004),
        (Imprint(file_years=[2005]), 2005),
        (Imprint(file_years=[2006]), None),
        (Imprint(file_years=[2003]), None),
        (Imprint(notes=["Copyright 1997 ACM"]), None),
    ],
)
def test_references_confirm_or_refute_a_year(imprint, year):
    cited = [Reference(f"C. Reed. Sieves. LNCS 2009, {year}.") for year in (1990, 2003, 2004)]
    assert find_year(imprint, cited) == year


@pytest.mark.parametrize(
    ("stated", "year", "venue"),
    [
        ("/Subject (2015 Stone Conference on Sand;2015; ;)", 2015, "Stone Conference on Sand"),
        ("/Subject (SAND-07: Proceedings of the Conference on Sand)", 2007, "SAND"),
        (
            "/Subject (Proceedings of the International Conference on Machine Learning 2019)",
            None,
            None,
        ),
        ("/Date (2011)", 2011, None),
        ("/Subject (We sort the pebbles of the flood of 1993.)", None, None),
    ],
)
def test_what_a_publisher_states_in_the_file(pdf, stated, year, venue):
    first_page(pdf)
    pdf.extra.append(f"<< {stated} >>")
    paper = read_pdf(pdf.write("/Info 7 0 R"))
    assert (paper.year, paper.venue) == (year, venue)


def test_the_abstract_is_apart_from_keywords_and_notices(pdf):
    page = first_page(pdf, notes=["Permission to make digital copies is given", "for no fee."])
    page.lines(60, 216, ["CR Categories: 5.31", "General Terms: Theory"], 9)
    page.lines(60, 246, ["Keywords: pebbles, sorting by", "weight; sieves"], 9)
    paper = pdf.read()
    assert paper.abstract == "We sort pebbles, as did Reed [1972]."
    assert paper.keywords == ["pebbles", "sorting by weight", "sieves"]
    assert [each.section for each in paper.paragraphs] == ["Abstract", "Introduction"]


def test_keywords_beside_the_abstract(pdf):
    page = pdf.page()
    page.text(60, 80, TITLE, 17)
    page.lines(60, 140, ["article info", "Keywords:", "Pebbles", "Sieves"], 8)
    page.lines(220, 140, ["a b s t r a c t", "We sort pebbles by their", "weight in air."], 9)
    page.text(60, 230, "1. Introduction", bold=True)
    page.prose(60, 248, 8)
    paper = pdf.read()
    assert paper.abstract == "We sort pebbles by their weight in air."
    assert paper.keywords == ["Pebbles", "Sieves"]


@pytest.mark.parametrize(
    "cover",
    [
        [TITLE, "Author(s): Ann Moss and Bo Li", "Source: Stone Journal, Vol. 14 (Jun., 2009)",
         "Stable URL: https://archive.example/1", "Accessed: 5 May 2021"],
        ["Stone Repository", TITLE, "To cite this version:",
         "A. Moss, B. Li. Sorting Pebbles. Stone Journal, 2009.", "Submitted on 5 May 2021"],
        ["See discussions, stats, and author profiles at the archive", TITLE,
         "Article in Stone Journal, June 2009", "All content was uploaded on 5 May 2021."],
        [TITLE, "Technical Report 7", "June 2009"],
    ],
    ids=["archive", "repository", "network", "report"],
)  # fmt: skip
def test_a_cover_sheet_gives_only_the_year(pdf, cover):
    pdf.page().lines(60, 200, cover)
    first_page(pdf)
    paper = pdf.read()
    assert (paper.title, paper.authors, paper.year) == (TITLE, ["Ann Moss", "Bo Li"], 2009)
    assert {each.page for each in paper.paragraphs} == {2}


def test_wide_spaces_part_names(pdf):
    names = "[(Ann B. Moss) -550 (Bo Li) -550 (Cy Reed)] TJ"
    first_page(pdf, []).operators.append(f"BT /F0 10 Tf 150 682 Td {names} ET")
    assert pdf.read().authors == ["Ann B. Moss", "Bo Li", "Cy Reed"]


@pytest.mark.parametrize(
    ("stated", "title"), [(TITLE, TITLE), ("Draft 3", "Sorting Pebb1es by Weight")]
)
def test_the_files_own_title_mends_a_misread_letter(pdf, stated, title):
    operators = first_page(pdf).operators
    operators[0] = operators[0].replace("Pebbles", "Pebb1es")
    assert find_title(extract(pdf.write())[0][0], 10, stated, LineJoiner([])).text == title


@pytest.mark.parametrize(
    "byline",
    [
        ["Ann BROOK and Bo Li"],
        ["Ann Brook GRANITE and Bo Li"],
        ["Ann Brook, Bo Li", "SandLab, EECS, Stone University"],
    ],
)
def test_capitals_and_affiliations_do_not_join_a_name(pdf, byline):
    first_page(pdf, byline)
    assert pdf.read().authors == ["Ann Brook", "Bo Li"]


def test_a_surname_in_capitals_after_two_given_names(pdf):
    first_page(pdf, ["Ann Marie BROOK and Bo STONE"])
    assert pdf.read().authors == ["Ann Marie Brook", "Bo Stone"]


def test_a_name_that_is_hyphenated_at_the_end_of_a_row(pdf):
    first_page(pdf, ["Ann Moss, Bo Li, Cy Long-", "fellow, Di Wu"])
    assert pdf.read().authors == ["Ann Moss", "Bo Li", "Cy Longfellow", "Di Wu"]


def test_an_employer_centred_close_under_a_name(pdf):
    page = first_page(pdf, [])
    page.text(200, 110, "Ann Moss", 12)
    page.text(207, 120.5, "Granite", 10)
    assert pdf.read().authors == ["Ann Moss"]


def test_an_accent_that_the_file_draws_after_the_next_name(pdf):
    shown = "[(Ann Bero) -10000 (Bo Li ) 13782 (\xc2)] TJ"
    first_page(pdf, []).operators.append(f"BT /F0 10 Tf 150 682 Td {shown} ET")
    assert pdf.read().authors == ["Ann Béro", "Bo Li"]


def test_a_magazine_names_its_author_under_a_lead(pdf):
    page = pdf.page()
    page.text(60, 40, "AWARD LECTURE")
    page.text(150, 80, TITLE, 17, bold=True)
    page.prose(150, 110, 2)
    page.text(150, 200, "ANN MOSS", bold=True)
    page.text(60, 250, "INTRODUCTION")
    page.prose(60, 262, 20)
    assert pdf.read().authors == ["Ann Moss"]


def test_a_notice_as_large_as_the_text_gives_the_year_and_venue(pdf):
    notice = ["Permission to make copies is granted.", "PEBBLE'14 , May 3, Stony Creek"]
    first_page(pdf).lines(60, 620, notice)
    paper = pdf.read()
    assert (paper.year, paper.venue) == (2014, "PEBBLE")


def test_a_footnote_as_large_as_the_abstract_is_no_part_of_it(pdf):
    first_page(pdf).text(60, 216, "*Done while at Stone University.", 9)
    assert pdf.read().abstract == "We sort pebbles, as did Reed [1972]."


def test_what_stands_over_the_keywords_is_the_abstract(pdf):
    page = pdf.page()
    page.text(150, 80, TITLE, 17, bold=True)
    page.text(150, 110, "Ann Moss")
    rows = ["This paper shows how to sort all the small pebbles that"] * 2 + ["lie on a beach."]
    for at, row in enumerate([*rows, "Keywords: pebbles, sieves"]):
        page.text(60, 150 + 13 * at, row, 11, bold=True)
    page.prose(60, 260, 20)
    assert pdf.read().abstract == " ".join(rows)


def test_an_employer_of_one_word_is_known_by_the_addresses(pdf):
    first_page(pdf, ["Ann Moss, Bo Li", "Granite", "ann@granite.example"])
    assert pdf.read().authors == ["Ann Moss", "Bo Li"]


def test_a_title_has_its_second_line_and_not_the_kind_of_article(pdf):
    page = pdf.page()
    page.text(150, 60, "Research Article", 17)
    page.text(150, 80, "Sorting Pebbles", 17, bold=True)
    page.text(150, 100, "by Weight", 17, bold=True)
    page.prose(60, 200, 20)
    assert pdf.read().title == TITLE


@pytest.mark.parametrize(("heads", "year"), [(["Sand and Gravel 14: 1-9, 2004"], 2004), ([], 2003)])
def test_the_date_of_receipt_is_the_last_resort(heads, year):
    imprint = Imprint(heads, byline=["Received July 2002 and accepted November 2003"])
    assert find_year(imprint, []) == year
