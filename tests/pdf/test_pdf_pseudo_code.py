"""Blocks of pseudo-code in their usual settings, and what only looks like them."""

import pytest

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
