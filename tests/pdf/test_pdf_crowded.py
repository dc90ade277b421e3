"""Pages that once crashed the reader or took it minutes."""

import pytest

from uniz_pipeline.libraries.readers.pdf.page import Box, Line, Page
from uniz_pipeline.libraries.readers.pdf.pseudo_code import take_pseudo_code
from uniz_pipeline.libraries.readers.pdf.spelling import LineJoiner


def line(text, baseline):
    return Line(text, 60, 200, baseline, 10, 70, page=1, margins=(60, 300))


def steps(count):
    return [line("1: x := y", 100 + 12 * n) for n in range(count)]


def blocks(lines, rules=()):
    page = Page(1, 612, lines[-1].baseline + 50, lines, rules=list(rules))
    return [code for _, code in take_pseudo_code([page], LineJoiner([]))]


def test_a_page_of_captions():
    assert blocks([line("Table 1: Sand", 12 * n) for n in range(8000)]) == []


def test_a_very_long_listing():
    (code,) = blocks([line("Algorithm 1: Sand", 88), *steps(30_000)])
    assert code.body.count("\n") == 29_999


def test_very_many_rules_over_a_caption():
    rules = [Box(60, 50 + n, 300, 50 + n) for n in range(20_000)]
    assert blocks([line("Sand", 20), line("Table 1: Sand", 30_000)], rules) == []


@pytest.mark.parametrize("scale", [2, 4, 5])
def test_text_too_large_to_measure(pdf, scale):
    page = pdf.opening()
    page.operators += ["1000000000 0 0 1000000000 0 0 cm"] * scale
    page.prose(60, 300, 3)
    assert pdf.read().paragraphs
