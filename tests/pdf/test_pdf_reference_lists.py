"""Lists of references in awkward layouts are found whole."""

import pytest

NAMES = ["Moss", "Reed", "Vale", "Stone", "Brook", "Field", "Marsh", "Cliff"]
ENTRIES = [
    (f"A. {name}. Sorting sand and gravel.", f"Stone Journal, pp. 1-9, 199{n}.")
    for n, name in enumerate(NAMES)
]
WHOLE = [" ".join(entry) for entry in ENTRIES]


def listed(form="[{}] ", indent="   "):
    return [row for n, (a, b) in enumerate(ENTRIES, 1) for row in (form.format(n) + a, indent + b)]


def found(pdf):
    return [each.raw for each in pdf.read().references]


def test_a_heading_that_touches_the_first_entry(pdf):
    page = pdf.opening()
    page.text(60, 253, "7. REFERENCES", 12, bold=True)
    page.lines(60, 260, listed(), 8)
    assert found(pdf) == WHOLE


def test_three_columns(pdf):
    pdf.opening()
    page = pdf.page()
    for x in (50, 230):
        page.lines(x, 100, ["the quick method keeps all of its parts"] * 20)
    page.lines(410, 100, ["References", *listed()], 9)
    assert found(pdf) == WHOLE


def test_an_address_that_juts_into_the_next_column(pdf):
    pdf.opening()
    page = pdf.page()
    address = "https://example.org/" + "sand/" * 9
    page.prose(60, 100, 12)
    page.lines(60, 250, ["References", *listed()[:2], "   " + address, *listed()[2:4]])
    page.lines(
        320, 100, [row + " Second printing, with notes." * (row[0] == " ") for row in listed()[4:]]
    )
    page.text(320, 262, "A Proofs", 12, bold=True)
    page.prose(320, 278, 6)
    assert [each.label for each in pdf.read().references] == list("12345678")


@pytest.mark.parametrize("indent", ["   ", ""])
def test_neither_heading_nor_numbers(pdf, indent):
    pdf.opening().lines(60, 260, listed("", indent))
    assert found(pdf) == WHOLE


def test_a_box_in_the_middle_of_the_list(pdf):
    page = pdf.opening()
    page.lines(60, 240, ["References", *listed()[:8]])
    page.text(60, 370, "About Our Society", 13, bold=True)
    page.prose(60, 390, 6)
    page.lines(60, 490, listed()[8:])
    assert found(pdf) == WHOLE


def test_misread_labels(pdf):
    rows = listed("{}. ")
    rows[4], rows[6] = rows[4].replace("3.", "S,", 1), rows[6].replace("4.", "A,", 1)
    pdf.opening().lines(60, 240, ["References", *rows])
    assert [(each.label, each.raw) for each in pdf.read().references] == list(
        zip("12345678", WHOLE, strict=True)
    )


def test_a_biography_is_no_entry(pdf):
    about = [
        "Ann Moss is a professor, and her work is on sand,",
        "which she has sorted since 1980.",
    ]
    pdf.opening().lines(60, 240, ["References", *listed(""), *about])
    assert found(pdf) == WHOLE


def test_ragged_columns_are_those_of_the_page_before(pdf):
    pdf.opening()
    before, page = pdf.page(), pdf.page()
    for x in (50, 230, 410):
        before.lines(x, 100, ["the quick method keeps all of its parts"] * 20)
    page.lines(50, 100, ["the quick method keeps all of its parts"] * 20)
    page.lines(230, 100, ["References", *listed()[:8]], 9)
    page.lines(410, 100, listed()[8:], 9)
    assert found(pdf) == WHOLE


def test_keys_that_hang_far_out_do_not_move_the_gutter(pdf):
    for _ in range(3):
        page = pdf.page() if pdf.sheets else pdf.opening()
        page.prose(60, 220, 20)
        page.prose(320, 220, 20)
    pdf.page()
    page = pdf.page()
    page.text(60, 80, "References", 12, bold=True)
    rest = "Sorting all the sand and gravel. Stone Journal, 1991."
    for number in range(20):
        x, y = (60, 320)[number // 10], 100 + 20 * (number % 10)
        page.text(x, y, f"[M{number + 10}]", 8)
        page.text(x + 42, y, f"A. Moss. {rest}", 8)
    assert [(each.label, each.raw) for each in pdf.read().references] == [
        (f"M{number}", f"A. Moss. {rest}") for number in range(10, 30)
    ]


@pytest.mark.parametrize(("form", "label"), [("<{}> ", "2"), ("MR+9{}. ", "MR+92")])
def test_labels_with_no_square_brackets(pdf, form, label):
    page = pdf.opening()
    page.text(60, 240, "Cited and General References", bold=True)
    page.lines(60, 260, listed(form))
    assert (found(pdf), pdf.read().references[1].label) == (WHOLE, label)


def test_a_section_on_some_kind_of_references_is_text(pdf):
    page = pdf.opening()
    page.text(60, 240, "2 Weak References", 12, bold=True)
    page.lines(60, 260, ["Moss (1991) shows that they are all freed, as we do here."] * 6)
    page.lines(60, 400, ["References", *listed()])
    paper = pdf.read()
    assert [each.raw for each in paper.references] == WHOLE
    assert paper.paragraphs[-1].section == "Weak References"


def test_entries_whose_labels_are_lost_are_parted_by_space(pdf):
    page = pdf.opening()
    page.text(60, 240, "References", 12, bold=True)
    for number, entry in enumerate(ENTRIES, 1):
        page.lines(80, 230 + 32 * number, entry)
        if number not in (4, 5):
            page.text(60, 230 + 32 * number, f"[{number}]")
    assert found(pdf) == WHOLE


def test_an_entry_with_no_label_in_larger_type_does_not_end_the_list(pdf):
    page = pdf.opening()
    page.text(60, 240, "References", 12, bold=True)
    page.lines(60, 260, listed()[:8])
    page.text(80, 360, "Sorting Sand and Gravel", 11.4)
    page.lines(80, 372, [*["by the members of the society"] * 5, "in 1995."])
    page.lines(60, 450, listed()[10:])
    assert found(pdf)[-3:] == WHOLE[-3:]


def test_a_list_with_no_heading_goes_on_after_the_methods(pdf):
    rows = [row.replace("A. Reed.", "van Reed, A.") for row in listed("{}. ")]
    pdf.opening().lines(60, 240, rows[:8])
    page = pdf.page()
    page.text(60, 80, "Methods", 12, bold=True)
    page.prose(60, 100, 10)
    page.lines(60, 260, rows[8:])
    assert [each.label for each in pdf.read().references] == list("12345678")


def test_the_dates_of_review_are_no_references(pdf):
    history = ["Received May 3, 2001", "Accepted June 9, 2001"]
    page = pdf.opening()
    page.text(60, 240, "References", 12, bold=True)
    page.lines(60, 260, [*listed(""), *history])
    assert found(pdf) == WHOLE
