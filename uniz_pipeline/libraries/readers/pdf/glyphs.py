"""Give the glyphs of TeX's fonts their right characters.

Where a font has no map to Unicode, pdfium gives a glyph's code as if it were a character, so that
a norm's bars become the letter k. The font's name says which encoding the code is in. The shape of
the glyph confirms it, since some programs number a font's glyphs anew; and shapes alone identify a
bitmap font, which has no name.
"""

import csv
import re
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.resources import files
from statistics import median
from typing import NamedTuple

from uniz_pipeline.libraries.readers.pdf.characters import Characters, Shape
from uniz_pipeline.libraries.readers.pdf.fonts import describe_font
from uniz_pipeline.libraries.readers.pdf.tex_encodings import ENCODINGS, MAC_CODES, family_of

# To save time, the fonts of plain words are not asked for; the group is what lies between them.
# A word is not plain if it starts or ends with the code of a bracket or a bar.
_FORMULA = re.compile(
    r"(?:(?:(?![bd]log)[A-Za-gijl-z][a-z]{2,}[a-hjl-z]"
    r"|[Tt]he|[Ww]e|a(?:nd?|re|s|t|ll)?|i[nst]|o[fnr]|to|b[ey]|for|can|not)[.,]? |\r\n|(?<!\n) )*+"
    r"( ?[^ ]*)"
)
# How far a glyph's ink may be from that in Computer Modern, in ems. It may be further if the font's
# name gives the encoding and pdfium has no character to offer, since the design may be another.
_SLACK, _WIDE_SLACK = 0.14, 0.3
_TWIN = 0.025  # as far as rounding goes
_MODERN = ("cm", "lm", "tex-cm")  # how the names start of the fonts that have those very shapes
_AGREEING = 0.75  # the share of a bitmap font's glyphs that must have the shapes of one family
_LOST = re.compile(r"\0(?:[a-z]{3}|(?<=[a-z]\0)-)")  # a ligature whose code has been lost
_PIECES = "|\u2016"  # a tall bar is a stack of short ones


class _Face(NamedTuple):
    """What is known of one font on a page."""

    family: str | None
    em: float | None = None  # in points, if the font states no size


def mend_glyphs(characters: Characters) -> None:
    """Replace the raw codes in a page's text, one character for one."""
    text = characters.text
    places: list[int] = []
    for found in _FORMULA.finditer(text):
        places += range(*found.span(1))
    fonts = characters.by_font(places)
    named = {key: characters.font(indices[0]).name for key, indices in fonts.items()}
    faces = {key: _Face(family_of(name)) for key, name in named.items() if name}
    if len(faces) < len(fonts) or _is_from_macos(text, named.values()):
        # In these files any glyph may be raw, even one that passes for a space.
        fonts = characters.by_font(range(len(text)))
        for key, indices in fonts.items():
            name = characters.font(indices[0]).name
            faces[key] = _Face(_family(name)) if name else _identify(characters, key, indices)
    if not any(face.family for face in faces.values()):
        return
    letters = list(text)
    for key, indices in fonts.items():
        if faces[key].family:
            _decode(characters, faces[key], indices, letters)
    characters.text = "".join(letters)


def _family(font_name: str) -> str | None:
    """Return the family of any font of Computer Modern, be it for maths or for text."""
    name = font_name.upper()
    if name.startswith(("CMR", "CMBX", "CMTI")):
        return "cmti" if "TI" in name else "cmr"
    return family_of(font_name)


def _is_from_macos(text: str, font_names: Iterable[str]) -> bool:
    has_codes = any(map(text.__contains__, MAC_CODES)) or ("\0" in text and _LOST.search(text))
    return bool(has_codes) and any(map(_family, font_names))


@cache
def _shapes() -> dict[str, list[Shape]]:
    table = files(__package__).joinpath("tex_shapes.tsv").read_text(encoding="utf-8")
    rows = csv.reader((row for row in table.splitlines() if row[0] != "#"), delimiter="\t")
    return {
        family: [Shape(*(int(measure) / 100 for measure in cell.split())) for cell in cells]
        for family, *cells in zip(*rows, strict=True)
    }


def _distance(shape: Shape, em: float, known: Shape) -> float:
    return max(abs(measure / em - other) for measure, other in zip(shape, known, strict=True))


def _extent(shape: Shape) -> float:
    return shape.right - shape.left + shape.top - shape.bottom


def _identify(characters: Characters, key: int, indices: list[int]) -> _Face:
    """Find the family whose glyphs have the shapes that a bitmap font has at the same codes."""
    text = characters.text
    places = {ord(text[index]): index for index in indices if text[index] < "\x80"}
    seen = {code: characters.shape(index) for code, index in places.items()}
    seen = {code: shape for code, shape in seen.items() if shape.top - shape.bottom > 0.1}
    if not seen:
        return _Face(None)
    fits: list[tuple[float, str, float]] = []
    for family, known in _shapes().items():
        em = median(_extent(shape) / _extent(known[code]) for code, shape in seen.items())
        distances = [_distance(shape, em, known[code]) for code, shape in seen.items()]
        if sum(distance < _SLACK for distance in distances) >= _AGREEING * len(seen):
            # One glyph may fit two families at different sizes. The earlier is the more common.
            fits.append((sum(distances) + _SLACK / 4 * len(fits), family, em))
    if not fits:
        return _Face(None)
    _, family, em = min(fits)
    characters.set_font(key, describe_font(family), em)
    return _Face(family, em)


def _decode(characters: Characters, face: _Face, indices: list[int], letters: list[str]) -> None:
    """Put in `letters` the right character for each of one font's glyphs."""
    encoding = ENCODINGS[face.family or ""]
    decided: dict[tuple[str, bool], str] = {}
    for index in indices:
        given = letters[index]
        if encoding.get(MAC_CODES.get(given, ord(given)), given) == given:
            continue
        if given in " \r\n" and characters.is_generated(index):
            continue
        # One font may give a full stop both for a full stop and for the glyph with its code.
        # It gives a zero for each glyph whose code has been lost.
        glyph = given, characters.is_unmapped(index)
        if given == "\0" or glyph not in decided:
            decided[glyph] = _character(characters, face, index)
        letters[index] = decided[glyph]
        if face.family == "cmex" and letters[index] in _PIECES and _is_stacked(characters, index):
            letters[index] = "\0"


def _character(characters: Characters, face: _Face, index: int) -> str:
    """Return what a glyph is: the one with its code, what pdfium says, or one of its shape."""
    family, given = face.family or "", characters.text[index]
    encoding, known = ENCODINGS[family], _shapes().get(family)
    code = MAC_CODES.get(given, ord(given))
    if known is None:
        return encoding[code]
    is_raw = given in MAC_CODES or given == "\0" or characters.is_unmapped(index)
    if code >= len(known):
        return encoding[code] if is_raw else given
    is_modern = characters.font(index).name.lower().startswith(_MODERN)
    if not (is_raw or is_modern):
        return given
    em = face.em or characters.size(index)
    shape = Shape(*(round(edge / em, 2) for edge in characters.shape(index)))
    distance = _distance(shape, 1, known[code])
    if is_modern and not face.em and distance > _SLACK and (twin := _twin(family, shape)):
        return twin
    if is_modern and given == "\0" and (lost := _lost(family, shape)):
        return lost
    rivals = (known[other] for other, letter in encoding.items() if letter == given)
    slack = _WIDE_SLACK if is_raw and not face.em else _SLACK
    fits = distance < slack and all(
        _distance(shape, 1, rival) > (distance if is_raw else _SLACK) for rival in rivals
    )
    return encoding[code] if fits else given


@lru_cache(maxsize=4096)
def _twin(family: str, shape: Shape) -> str | None:
    """Return the character of a family that has just this shape, if only one has."""
    shapes = enumerate(_shapes()[family])
    twins = {
        ENCODINGS[family][code] for code, known in shapes if _distance(shape, 1, known) < _TWIN
    }
    return twins.pop() if len(twins) == 1 else None


@lru_cache(maxsize=4096)
def _lost(family: str, shape: Shape) -> str | None:
    """Return the nearest in shape of the characters whose codes macOS does not keep."""
    codes = set(range(32)) - set(MAC_CODES.values())
    distance, code = min((_distance(shape, 1, _shapes()[family][code]), code) for code in codes)
    return ENCODINGS[family][code] if distance < _SLACK else None


def _is_stacked(characters: Characters, index: int) -> bool:
    """Return whether a glyph stands right under the same one, with at most a line break between."""
    before = characters.text.rfind(characters.text[index], max(index - 3, 0), index)
    return before >= 0 and abs(characters.origin(before)[0] - characters.origin(index)[0]) < 0.5
