"""The first page, reading order, spelling and references."""

import pytest

from uniz_pipeline.libraries.readers.pdf.spelling import LineJoiner


def test_the_first_page_gives_the_metadata(pdf):
    page = pdf.page()
    page.text(180, 80, "Sorting Without", 17, bold=True)
    page.text(220, 100, "Tears", 17, bold=True)
    page.text(150, 130, "Ada Lovelace and John von Neumann", 11)
    page.text(150, 143, "Example University, New Town", 9)
    page.text(60, 180, "Abstract", 12, bold=True)
    page.lines(60, 198, ["We sort lists, as was first done in 1945."])
    page.text(60, 230, "1 Introduction", 12, bold=True)
    page.prose(60, 248, 6)
    page.text(60, 740, "Journal of Sorting 12 (2019). doi:10.1234/sort.56", 8)
    page.operators.append("BT /F0 20 Tf 0 1 -1 0 30 250 Tm (arXiv:1801.01234v2 [cs.DS]) Tj ET")
    paper = pdf.read()
    assert paper.title == "Sorting Without Tears"
    assert paper.authors == ["Ada Lovelace", "John von Neumann"]
    assert (paper.year, paper.doi, paper.arxiv) == (2019, "10.1234/sort.56", "1801.01234")
    assert paper.abstract == paper.paragraphs[0].text == "We sort lists, as was first done in 1945."


def test_a_paragraph_runs_over_columns_and_pages_and_past_their_furniture(pdf):
    first = pdf.opening()
    first.lines(320, 140, ["then on the right"])
    first.prose(320, 152, 5)
    first.lines(60, 212, ["first on the left"])
    first.text(60, 700, "A footnote stands under the left column.", 8)
    second, third = pdf.page(), pdf.page()
    second.lines(60, 90, ["and it ends overleaf.", "  Another begins here"])
    third.lines(60, 90, ["and stops."])
    for number, page in enumerate(pdf.sheets, 1):
        page.text(300, 750, str(number))
        if number > 1:
            page.text(250, 40, "Lovelace and Neumann")
    long, note, last = pdf.read().paragraphs
    prose = "the quick method keeps all of its many small parts in a row "
    assert long.text == (
        f"{prose * 6}first on the left then on the right {prose * 5}and it ends overleaf."
    )
    assert (long.section, long.page, long.marks) == ("Introduction", 1, None)
    assert note.text == "A footnote stands under the left column."
    assert (last.text, last.page) == ("Another begins here and stops.", 2)


def test_words_are_mended(pdf):
    page = pdf.opening()
    page.lines(60, 212, ["an ef\xaecient algo-", "rithm is low-rank, very low-", "rank, and non-"])
    page.lines(60, 248, ["Gaussian, says"])
    page.operators.append("BT /F0 10 Tf 60 532 Td [(R) -55 (\xc2) 388 (enyi.)] TJ ET")
    text = pdf.read().paragraphs[0].text
    assert text.endswith(
        "efficient algorithm is low-rank, very low-rank, and non-Gaussian, says Rényi."
    )


@pytest.mark.parametrize(
    ("before", "expected"), [("as shown", "shown^{1,2} here"), ("the x", "x1,2 here")]
)
def test_a_superscript_is_marked_after_a_word_only(pdf, before, expected):
    pdf.opening().operators.append(
        f"BT /F0 10 Tf 60 580 Td ({before}) Tj /F0 7 Tf 3.5 Ts (1,2) Tj"
        " /F0 10 Tf 0 Ts ( here) Tj ET"
    )
    assert pdf.read().paragraphs[0].text.replace("x 1", "x1").endswith(expected)


ENTRIES = [
    ("C. Hoare. Quicksort. The Computer Journal,", "5(1), 1962."),
    ("D. Knuth. Sorting and searching, volume", "3. Addison-Wesley, 1973."),
    ("J. Williams. Heapsort. Communications of the", "ACM, 1964."),
]


@pytest.mark.parametrize(
    ("form", "labels", "indent", "gap"),
    [
        ("[{}] ", ["1", "2", "3"], "   ", 0),
        ("{}. ", ["1", "2", "3"], "  ", 0),
        ("[{}] ", ["Hoa62", "Knu73", "W+64"], "    ", 0),
        ("", [None] * 3, "  ", 0),
        ("", [None] * 3, "", 6),
    ],
    ids=["brackets", "numbers", "alpha", "hanging", "gaps"],
)
def test_references_are_split_and_the_appendix_is_kept(pdf, form, labels, indent, gap):
    page = pdf.opening()
    page.text(60, 240, "References", 12, bold=True)
    for index, (label, (first, second)) in enumerate(zip(labels, ENTRIES, strict=True)):
        page.lines(60, 260 + index * (24 + gap), [form.format(label) + first, indent + second])
    page.text(60, 380, "A Proofs", 12, bold=True)
    page.lines(60, 400, ["The proof is short."])
    paper = pdf.read()
    assert [each.raw for each in paper.references] == [" ".join(entry) for entry in ENTRIES]
    assert [each.label for each in paper.references] == labels
    assert [(each.section, each.text) for each in paper.paragraphs[1:]] == [
        ("Proofs", "The proof is short.")
    ]


def test_numbered_references_need_no_heading(pdf):
    page = pdf.opening()
    page.lines(60, 260, [f"[{n}] {' '.join(entry)}" for n, entry in enumerate(ENTRIES, 1)], size=9)
    assert [each.label for each in pdf.read().references] == ["1", "2", "3"]


def test_a_footer_that_drifts_from_page_to_page_is_dropped(pdf):
    pdf.opening()
    for number in range(5):
        page = pdf.page()
        page.prose(60, 300 + 9 * number, 30)
        page.text(60, 661 + 9 * number, "Transactions on Sand and Gravel, June 1981")
    assert not any("Gravel" in paragraph.text for paragraph in pdf.read().paragraphs)


@pytest.mark.parametrize("first", ["https:", "https://", "https://example.org/"])
def test_an_address_is_joined_where_a_line_broke_it(first):
    address = "https://example.org/Sand/sieve"
    assert LineJoiner([])([f"see {first}", address.removeprefix(first)]) == f"see {address}"
