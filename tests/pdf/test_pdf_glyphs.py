"""Glyphs of TeX's fonts that have no map to Unicode."""

import pytest

from uniz_pipeline.libraries.readers.pdf.extract import extract
from uniz_pipeline.libraries.readers.pdf.spelling import mend
from uniz_pipeline.libraries.readers.pdf.tex_encodings import ENCODINGS, family_of

# The advance and the ink of some glyphs, in thousandths of an em.
ELEMENT, BARS = (667, 83, -40, 583, 540), (500, 133, -250, 367, 750)
SLASH, TIMES = (0, 139, -216, 638, 716), (778, 147, 9, 630, 491)
EPSILON, TWO = (406, 47, -11, 376, 431), (500, 50, 0, 449, 666)
SYMBOLS = {"2": ELEMENT, "k": BARS, "6": SLASH, "\x02": TIMES}


def read(pdf, name, glyphs, text, mapped=""):
    """Read a line in which the parts between dollars are set in a font of these glyphs."""
    page = pdf.page()
    widths, names, procedures = [0] * 128, "", ""
    for letter, (advance, left, bottom, right, top) in glyphs.items():
        code = ord(letter)
        ink = f"{advance} 0 {left} {bottom} {right} {top} d1"
        ink += f" {left} {bottom} {right - left} {top - bottom} re f"
        procedures += f"/x{code}x {7 + len(pdf.extra)} 0 R "
        pdf.extra.append(f"<< /Length {len(ink)} >>\nstream\n{ink}\nendstream")
        widths[code] = advance
        names += f"{code} /x{code}x "
    if mapped:  # the characters of the first glyphs
        pairs = [f"<{ord(a):02x}> <{ord(b):04x}>" for a, b in zip(glyphs, mapped, strict=False)]
        pairs = f"{len(pairs)} beginbfchar {' '.join(pairs)} endbfchar"
        mapped = f"/ToUnicode {7 + len(pdf.extra)} 0 R"
        pdf.extra.append(f"<< /Length {len(pairs)} >>\nstream\n{pairs}\nendstream")
    pdf.fonts = (
        f"/M << /Type /Font /Subtype /Type3 {name and f'/BaseFont /{name}'}"
        " /FontBBox [0 -250 1000 750] /FontMatrix [0.001 0 0 0.001 0 0] /FirstChar 0 /LastChar 127"
        f" /Widths [{' '.join(map(str, widths))}] /Encoding << /Differences [{names}] >>"
        f" /CharProcs << {procedures} >> {mapped} >>"
    )
    parts = enumerate(text.split("$"))
    shown = [f"/{'M' if at % 2 else 'F0'} 10 Tf <{part.encode().hex()}> Tj" for at, part in parts]
    page.operators.append(f"BT 60 700 Td {' '.join(shown)} ET")
    return " ".join(line.text for line in extract(pdf.write())[0][0].lines)


@pytest.mark.parametrize("name", ["ABCDEF+CMSY10", "LMMathSymbols10-Regular", "txsy", ""])
def test_symbols_by_the_name_or_the_shapes_of_their_font(pdf, name):
    text = read(pdf, name, SYMBOLS, "if k $2$ A $\x02$ B and $k$x$k$ $6$= 2 then")
    assert text == "if k ∈ A × B and ‖x‖ ≠ 2 then"


def test_an_epsilon(pdf):
    assert read(pdf, "CMMI10", {"\x0f": EPSILON}, "within $\x0f$ of it") == "within ε of it"


@pytest.mark.parametrize("name", ["Garamond", ""])
def test_a_two_in_a_text_font_stays_a_two(pdf, name):
    assert read(pdf, name, {"2": TWO}, "all $2$ sieves") == "all 2 sieves"


@pytest.mark.parametrize(
    ("ink", "code", "text", "expected"),
    [
        ((560, 20, 0, 550, 700), "\x01", "a multi-_eld sieve", "a multi-field sieve"),
        ((560, 20, 0, 550, 700), "\x01", "it re_ects light", "it reflects light"),
        ((590, 20, -10, 580, 700), "\x01", "Cra_ed o_en", "Crafted often"),
        ((600, 30, -10, 590, 580), "\x01", "by Su_on", "by Sutton"),
        ((1040, 0, 0, 1030, 690), "\x01", "so. _eory says", "so. Theory says"),
        ((830, 20, 0, 820, 700), "K", "an e_cient way", "an efficient way"),
        ((560, 20, 0, 550, 700), "#", "the _rst way", "the first way"),
        ((500, 30, 0, 480, 680), "2", "the _nd way", "the 2nd way"),
        ((500, 30, 200, 480, 280), "\x01", "the _rst way", "the rst way"),
    ],
)
def test_a_ligature_with_no_character_is_known_by_its_ink_and_words(pdf, ink, code, text, expected):
    letters = dict.fromkeys(set(text) - {"_", " "}, (450, 30, 0, 420, 450))
    glyphs = letters | {code: ink}
    words = " ".join(f"${word}$" for word in text.replace("_", code).split())
    assert read(pdf, "LinLibertineT", glyphs, words, "".join(letters)) == expected


def test_glyphs_that_were_numbered_anew_are_known_by_shape(pdf):
    assert read(pdf, "CMSY10", {"!": BARS}, "the norm $!$x$!$ is") == "the norm ‖x‖ is"


@pytest.mark.parametrize(
    ("parts", "whole"),
    [("a \u0338 = b", "a ≠ b"), ("a /∈ B", "a ∉ B"), ("a ∈/ B", "a ∉ B"), ("x ↦→ y", "x ↦ y")],
)
def test_a_symbol_of_two_glyphs(parts, whole):
    assert mend(parts) == whole


def test_each_full_encoding_has_all_its_codes():
    for family in ("cmr", "cmmi", "cmsy", "cmex"):
        assert [code for code in ENCODINGS[family] if code < 128] == list(range(128))
    assert ENCODINGS[family_of("MSBM10")][ord("R")] == "ℝ"
    assert family_of("MTExtra") is None


@pytest.mark.parametrize(
    ("name", "ink", "mapped", "text", "expected"),
    [
        ("CMR9", (600, 30, 0, 640, 700), "↵", "an e$!$ect", "an effect"),
        ("CMR9", (850, 30, 0, 830, 700), "\0", "an e$!$cient", "an efficient"),
        ("CMSY8", (820, 90, -170, 730, 670), "\0", "if x $!$ 0", "if x ≥ 0"),
    ],
)
def test_glyphs_whose_codes_macos_has_changed_or_lost(pdf, name, ink, mapped, text, expected):
    assert read(pdf, name, {"!": ink}, text, mapped) == expected


@pytest.mark.parametrize(("gap", "expected"), [(140, "Walk"), (300, "W alk")])
def test_the_room_after_a_slanted_letter_is_no_space(pdf, gap, expected):
    pdf.fonts = "/M << /Type /Font /Subtype /Type1 /BaseFont /MathItalic /FirstChar 32"
    pdf.fonts += f" /LastChar 127 /Widths [{gap} {'999 ' * 95}] >>"
    pdf.page().operators.append("BT /M 10 Tf 60 700 Td (W alk) Tj ET")
    assert extract(pdf.write())[0][0].lines[0].text == expected
