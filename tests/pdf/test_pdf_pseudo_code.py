"""Blocks of pseudo-code in their usual settings, and what only looks like them."""

import pytest

from uniz_pipeline.libraries.extraction.synopsis import SentenceIndex
from uniz_pipeline.libraries.readers.paper import PseudoCode
from uniz_pipeline.libraries.readers.text_blocks import TextBlock
from uniz_pipeline.libraries.readers.text_listings import take_listings

BODY = ["Input: a list A", "for each x in A do", "  if x > m then", "    m := x", "return m"]


def ruled(page, x, y, caption):
    page.rule(x, y)
    page.text(x, y + 11, caption, bold=True)
    page.rule(x, y + 15)


def between_rules(page, label):
    ruled(page, 60, 230, f"{label} Largest item")
    page.lines(60, 257, BODY)
    page.rule(60, 310)


def framed(page, label):
    page.frame(60, 228, 240, 70)
    page.lines(66, 242, BODY)
    page.text(100, 314, f"{label}: Largest item")


def caption_above(page, label):
    page.text(60, 236, f"{label}: Largest item", bold=True)
    page.lines(60, 252, BODY)


def caption_below(page, label):
    page.lines(70, 236, BODY)
    page.text(100, 304, f"{label}. Largest item")


@pytest.mark.parametrize("draw", [between_rules, framed, caption_above, caption_below])
@pytest.mark.parametrize("label", ["Algorithm 1", "Procedure 2", "Protocol A.3", "Figure 4"])
def test_a_block_is_found_without_the_prose_around_it(pdf, draw, label):
    page = pdf.opening()
    draw(page, label)
    page.prose(60, 340, 4)
    paper = pdf.read()
    [block] = paper.pseudo_code
    assert (block.label, block.caption, block.page, block.after) == (label, "Largest item", 1, 1)
    assert block.body.splitlines() == BODY
    left, top, right, bottom = block.box
    assert 50 < left * 612 < 71 < 140 < right * 612 < 300
    assert 205 < top * 792 < 240 < 295 < bottom * 792 < 330
    [paragraph] = paper.paragraphs
    assert paragraph.text.count("quick") == 10
    assert "Largest" not in paragraph.text
    assert "return" not in paragraph.text


def test_the_numbers_of_steps_do_not_hide_the_indentation(pdf):
    page = pdf.opening()
    ruled(page, 60, 230, "Procedure Largest(A)")
    for row in range(5):
        page.text(62, 257 + 12 * row, f"{row + 1}:", 8)
    page.lines(76, 257, BODY)
    page.rule(60, 310)
    [block] = pdf.read().pseudo_code
    assert (block.label, block.caption) == ("Procedure", "Largest(A)")
    assert block.body.splitlines() == [f"{n}: {line}" for n, line in enumerate(BODY, 1)]


def test_a_block_continues_in_the_next_column(pdf):
    page = pdf.opening()
    ruled(page, 60, 230, "Algorithm 1 Largest item")
    page.lines(60, 257, BODY[:3])
    page.lines(320, 140, BODY[3:])
    page.rule(320, 157)
    page.prose(320, 180, 6)
    [block] = pdf.read().pseudo_code
    assert block.body.splitlines() == BODY


def test_mentions_and_ordinary_figures_are_not_pseudo_code(pdf):
    page = pdf.opening()
    page.lines(60, 212, ["Algorithm 2. For each item it does the same, and", "if not it stops."])
    page.lines(60, 250, ["Algorithm 2 is slow:", "for long lists, and", "for short ones."])
    page.frame(60, 300, 240, 80)
    page.lines(70, 320, ["running time", "0 10 20 30", "input size"], size=8)
    page.text(60, 395, "Figure 1: The running time of our algorithm.")
    page.prose(60, 420, 3)
    paper = pdf.read()
    assert paper.pseudo_code == []
    assert "Figure 1: The running time of our algorithm." in [p.text for p in paper.paragraphs]


STEPS = ["if the sieve is full", "  empty it", "for each grain", "  shake the sieve", "wait"]


def numbered(page, x, y, lines, first=1, form="{}:"):
    for row in range(len(lines)):
        page.text(x, y + 12 * row, form.format(first + row), 8)
    page.lines(x + 20, y, lines)


def test_a_specification_of_numbered_rows(pdf):
    page = pdf.opening()
    ruled(page, 60, 230, "Specification 3 Heap of sand")
    numbered(page, 62, 257, ["payload grains", "  initial none", "query weight"])
    page.rule(60, 286)
    [block] = pdf.read().pseudo_code
    assert (block.label, block.caption) == ("Specification 3", "Heap of sand")
    assert block.body.splitlines() == ["1: payload grains", "2:   initial none", "3: query weight"]


def test_a_table_whose_steps_are_numbered_in_brackets(pdf):
    page = pdf.opening()
    numbered(page, 80, 236, STEPS, form="({})")
    page.text(80, 304, "Table 1. Pseudo code for sieving.")
    [block] = pdf.read().pseudo_code
    assert block.body.splitlines() == [f"({n}) {step}" for n, step in enumerate(STEPS, 1)]


@pytest.mark.parametrize("wrapped", [False, True])
def test_an_inner_rule_does_not_end_a_block(pdf, wrapped):
    page = pdf.opening()
    between_rules(page, "Algorithm 1")
    page.lines(60, 324, ["Smallest(A)", *BODY[1:]])
    page.rule(60, 378)
    page.lines(60, 400, ["and so it ends", "for good"])
    if wrapped:  # as an archive does to stamp the page
        stream = "\n".join(page.operators)
        form = f"/Subtype /Form /BBox [0 0 612 792] /Matrix [1 0 0 1 9 -7] /Length {len(stream)}"
        pdf.extra, page.operators = [f"<< {form} >>\nstream\n{stream}\nendstream"], ["/X Do"]
        pdf.fonts = ">> /XObject << /X 7 0 R"
    [block] = pdf.read().pseudo_code
    assert block.body.splitlines() == [*BODY, "Smallest(A)", *BODY[1:]]


@pytest.mark.parametrize("comments", [False, True])
def test_two_columns_are_read_in_turn_but_comments_stay_beside_their_steps(pdf, comments):
    page = pdf.opening()
    ruled(page, 60, 230, "Algorithm 1 Largest item")
    page.lines(60, 257, BODY)
    beside = ["// for the sand"] * 5 if comments else [*BODY[1:], "stop"]
    page.lines(190, 257, beside)
    page.rule(60, 310)
    [block] = pdf.read().pseudo_code
    expected = [f"{line} // for the sand" for line in BODY] if comments else BODY + beside
    assert block.body.splitlines() == expected


def test_a_block_with_only_a_name(pdf):
    page = pdf.opening()
    page.lines(70, 230, ["Largest(A, m)", *[f"  {line}" for line in BODY[1:]]])
    page.prose(60, 304, 3)
    paper = pdf.read()
    [block] = paper.pseudo_code
    assert (block.label, block.caption) == ("Procedure", "Largest(A, m)")
    assert block.body.splitlines() == ["Largest(A, m)", *[f"  {line}" for line in BODY[1:]]]
    index = SentenceIndex(["We call Largest twice.", "It is the largest."], [0, 0], 1)
    assert index.mentions(block) == ["We call Largest twice."]


@pytest.mark.parametrize(
    ("lines", "caption"),
    [
        (["open(name)", "close(handle)", "read(handle)", "write(handle)", "sync()"], "Our calls"),
        (["main(A)", *[f"  {line}" for line in BODY[1:]]], "An example of use"),
    ],
)
def test_an_interface_or_an_example_is_not_pseudo_code(pdf, lines, caption):
    page = pdf.opening()
    page.lines(70, 236, lines)
    page.text(70, 304, f"Figure 2: {caption}", bold=True)
    assert pdf.read().pseudo_code == []


def test_a_table_does_not_take_the_algorithm_under_it(pdf):
    page = pdf.opening()
    page.rule(60, 206)
    page.text(60, 218, "Table 2: What the algorithm keeps")
    between_rules(page, "Algorithm 1")
    assert [block.label for block in pdf.read().pseudo_code] == ["Algorithm 1"]


@pytest.mark.parametrize(("caption", "count"), [("Specification 2: Heap", 1), ("Code 2: Usage", 0)])
def test_markdown_has_the_same_kinds_of_caption(caption, count):
    blocks = [TextBlock("text", [caption]), TextBlock("code", BODY)]
    listings = [part for part in take_listings(blocks) if isinstance(part, PseudoCode)]
    assert [code.body.splitlines() for code in listings] == [BODY] * count


def test_a_plot_of_algorithms_is_not_pseudo_code(pdf):
    page = pdf.opening()
    page.lines(70, 236, ["0.8", "  sieve (warm)", "0.6", "  sieve (cold)", "0.4", "data size"])
    page.text(70, 316, "Figure 2: The speed of each algorithm", bold=True)
    assert pdf.read().pseudo_code == []


def listings(pdf):
    return [(code.label, code.body.split("\n")) for code in pdf.read().pseudo_code]


def test_code_between_two_figures_captions_is_the_lower_ones(pdf):
    page = pdf.opening()
    page.text(60, 290, "Figure 1: A beach.")
    page.lines(60, 304, BODY)
    page.text(60, 372, "Figure 2: Finding the largest.")
    assert listings(pdf) == [("Figure 2", BODY)]


def test_the_end_of_a_paragraph_is_no_part_of_the_code_under_it(pdf):
    page = pdf.opening()
    page.text(60, 212, "for all pebbles.")
    page.lines(60, 232, BODY)
    page.text(60, 300, "Figure 1: Pseudo-code of the method.")
    assert listings(pdf) == [("Figure 1", BODY)]


def test_steps_that_are_labelled_with_initials(pdf):
    steps = ["Algorithm SortPebbles", "SP1 Take the heaviest pebble", "SP2 Put it last"]
    pdf.opening().lines(60, 240, steps)
    assert listings(pdf) == [("Algorithm", steps)]


@pytest.mark.parametrize(("font", "count"), [("Times-Italic", 1), ("Courier", 0)])
def test_a_typewritten_function_in_the_text_is_an_example(pdf, font, count):
    pdf.fonts = f"/M << /Type /Font /Subtype /Type1 /BaseFont /{font} >>"
    page = pdf.opening()
    start = len(page.operators)
    rows = ["count(words):", "  total = 0;", "  for each w in words:", "    add(w);", "  emit(w);"]
    page.lines(70, 240, rows)
    page.operators[start:] = [each.replace("/F0", "/M") for each in page.operators[start:]]
    assert len(listings(pdf)) == count


def test_a_misread_one_in_a_label(pdf):
    page = pdf.opening()
    between_rules(page, "Algorithm I")
    between_rules(pdf.page(), "Algorithm 2")
    assert [label for label, _ in listings(pdf)] == ["Algorithm 1", "Algorithm 2"]


def test_a_ground_that_is_painted_row_by_row_ends_no_block(pdf):
    rows = ["import sand", "def sift(x):", "  y = x.shake()", "  z = y.top()", "  return z"]
    page = pdf.opening()
    ruled(page, 60, 230, "Algorithm 1 Sifting, in Python")
    for at in range(len(rows)):
        page.frame(60, 253 + 12 * at, 240, 12)
    page.lines(60, 262, rows)
    page.rule(60, 320)
    assert listings(pdf) == [("Algorithm 1", rows)]


@pytest.mark.parametrize(("caption", "count"), [("Pseudocode for joining.", 1), ("A beach.", 0)])
def test_a_figure_that_has_lost_its_symbols_is_code_by_its_caption(pdf, caption, count):
    rows = ["// join the ring", "finger node", "if is nil", "notify ( );"]
    page = pdf.opening()
    for y, row in zip((240, 252, 300, 312), rows, strict=True):
        page.text(60, y, row)
    page.text(60, 370, f"Figure 1: {caption}")
    assert listings(pdf) == [("Figure 1", rows)] * count


def test_steps_in_plain_words_under_a_bold_caption(pdf):
    rows = ["B = the empty heap", "For each pebble on the beach", "  Put it on B"]
    page = pdf.opening()
    page.text(60, 240, "Algorithm 4.1. Heaping pebbles", bold=True)
    page.lines(74, 252, rows)
    assert listings(pdf) == [("Algorithm 4.1", rows)]


def test_a_procedure_with_no_arguments(pdf):
    rows = ["procedure move.right", *(f"  {row}" for row in BODY)]
    pdf.opening().lines(60, 240, rows)
    assert listings(pdf) == [("Procedure", rows)]
