"""Ask pdfium for the characters of a page, with their positions, sizes and fonts."""

import ctypes
import math
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice, repeat
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

from uniz_pipeline.libraries.readers.pdf.fonts import describe_font
from uniz_pipeline.libraries.readers.pdf.page import Box, Font

_LETTERS = re.compile("[A-Za-z]{3,}")
_UNTOLD = re.compile("\ufffe")  # stands in a run of text for a hyphen at a line's end, or a zero
_CHUNK = 256  # characters that are asked for at once
_SAMPLES = 15  # words whose direction is measured


def _by_address(function: Any, result: Any, *arguments: Any) -> Any:
    """Return a function of pdfium's that takes and gives its handles as integers.

    Those can be keys of a dict, and the call takes half as long as one with typed pointers.
    """
    address = ctypes.cast(function, ctypes.c_void_p).value or 0
    return ctypes.PYFUNCTYPE(result, ctypes.c_void_p, *arguments)(address)


_INDEX, _ADDRESS = ctypes.c_int, ctypes.c_void_p
_unicode = _by_address(pdfium.FPDFText_GetUnicode, ctypes.c_uint, _INDEX)
_origin = _by_address(pdfium.FPDFText_GetCharOrigin, ctypes.c_int, _INDEX, _ADDRESS, _ADDRESS)
_loose_box = _by_address(pdfium.FPDFText_GetLooseCharBox, ctypes.c_int, _INDEX, _ADDRESS)
_text_object = _by_address(pdfium.FPDFText_GetTextObject, _ADDRESS, _INDEX)
_font_of = _by_address(pdfium.FPDFTextObj_GetFont, _ADDRESS)


def _addresses(numbers: "array[float]", step: int) -> range:
    """Return the address of every `step`-th of some numbers, for pdfium to write to."""
    start, count = numbers.buffer_info()
    return range(start, start + count * numbers.itemsize, step * numbers.itemsize)


class Shape(NamedTuple):
    """The ink of a glyph: its edges, from the glyph's origin on the baseline, right and up."""

    left: float
    bottom: float
    right: float
    top: float


class View:
    """A page turned clockwise by `turn` degrees, with lengths from its top left corner."""

    def __init__(self, bounds: tuple[float, float, float, float], turn: int) -> None:
        self.turn = turn
        left, bottom, right, top = bounds
        sides = max(right - left, 1), max(top - bottom, 1)
        self.width, self.height = sides[::-1] if turn % 180 else sides
        # The stored edges that are seen on the left and at the top, each with the way inwards.
        edges = [(left, 1), (bottom, 1), (right, -1), (top, -1)]
        self._left, self._top = edges[turn // 90], edges[turn // 90 - 1]

    def point(self, x: float, y: float) -> tuple[float, float]:
        """Return where a point of the page as it is stored is seen."""
        x, y = (y, x) if self.turn % 180 else (x, y)
        return (x - self._left[0]) * self._left[1], (y - self._top[0]) * self._top[1]

    def across(self, lengths: Iterable[float]) -> list[float]:
        """Return as seen the stored coordinates of the axis that is seen from left to right."""
        edge, way = self._left
        return [(length - edge) * way for length in lengths]

    def down(self, lengths: Iterable[float]) -> list[float]:
        """Return as seen the stored coordinates of the axis that is seen from the top down."""
        edge, way = self._top
        return [(length - edge) * way for length in lengths]

    def box(self, left: float, bottom: float, right: float, top: float) -> Box:
        (x0, y0), (x1, y1) = self.point(left, top), self.point(right, bottom)
        return Box(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))


class Characters:
    """A page's text, with the position, size and font of the character at any index.

    The page is seen turned so that most of its text is upright, whatever rotation it states.
    """

    def __init__(self, handle: Any, bounds: tuple[float, float, float, float]) -> None:
        self._handle, self._address = handle, ctypes.cast(handle, _ADDRESS).value
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._box, self._matrix = pdfium.FS_RECTF(), pdfium.FS_MATRIX()
        self._x_at, self._y_at, self._box_at = map(ctypes.addressof, (self._x, self._y, self._box))
        self._fonts: dict[int | None, Font] = {}
        self._sizes: dict[int | None, float] = {}  # of the bitmap fonts that have been measured
        count = pdfium.FPDFText_CountChars(handle)
        starts = range(0, count, _CHUNK)
        self.text = "".join([self._text(start, min(_CHUNK, count - start)) for start in starts])
        self.view = View(bounds, 0)
        self.view = View(bounds, self._turn())

    def _text(self, start: int, count: int) -> str:
        """Return exactly one character for each index."""
        buffer = (ctypes.c_ushort * (count + 1))()
        if pdfium.FPDFText_GetText(self._handle, start, count, buffer) == count + 1:
            text = bytes(buffer)[:-2].decode("utf-16-le", "surrogatepass")
            if len(text) == count:
                return _UNTOLD.sub(
                    lambda at: chr(_unicode(self._address, start + at.start())), text
                )
        # pdfium has left control codes out, so each character is asked for, which is slower.
        codes = map(_unicode, repeat(self._address), range(start, start + count))
        return "".join([chr(code) if code < 0x110000 else "\0" for code in codes])

    def _turn(self) -> int:
        """Return the clockwise turn that makes most words run from left to right."""
        votes = Counter({0: 1})
        step = max(len(self.text) // _SAMPLES, 1)
        for start in islice(range(0, len(self.text), step), _SAMPLES):
            if word := _LETTERS.search(self.text, start, start + step):
                (x0, y0), (x1, y1) = self.origin(word.start()), self.origin(word.end() - 1)
                if math.isfinite(angle := math.degrees(math.atan2(y0 - y1, x1 - x0))):
                    votes[round(angle / 90) % 4 * 90] += 1
        turn, count = votes.most_common(1)[0]
        # A paragraph beside a sideways table is worth more than the table.
        return turn if count >= 3 * votes[0] else 0

    def origin(self, index: int) -> tuple[float, float]:
        _origin(self._address, index, self._x_at, self._y_at)
        return self.view.point(self._x.value, self._y.value)

    def right(self, index: int) -> float:
        return self.rights([index])[0]

    def origins(self, indices: Sequence[int]) -> tuple[list[float], list[float]]:
        """Return `origin` of many characters. With no Python between the calls, it is quicker."""
        x, y = array("d", [0]) * len(indices), array("d", [0]) * len(indices)
        list(map(_origin, repeat(self._address), indices, _addresses(x, 1), _addresses(y, 1)))
        x, y = (y, x) if self.view.turn % 180 else (x, y)
        return self.view.across(x), self.view.down(y)

    def rights(self, indices: Sequence[int]) -> list[float]:
        """Return the right end of each of some characters."""
        boxes = array("f", [0] * 4) * len(indices)  # the left, top, right and bottom of each
        list(map(_loose_box, repeat(self._address), indices, _addresses(boxes, 4)))
        return self.view.across(boxes[(2 - self.view.turn // 90) % 4 :: 4])

    def shape(self, index: int) -> Shape:
        left, right, bottom, top = (ctypes.c_double() for _ in range(4))
        pdfium.FPDFText_GetCharBox(self._handle, index, left, right, bottom, top)
        box = self.view.box(left.value, bottom.value, right.value, top.value)
        x, y = self.origin(index)
        return Shape(box.left - x, y - box.bottom, box.right - x, y - box.top)

    def is_generated(self, index: int) -> bool:
        """Return whether pdfium added the character, as it does spaces and the ends of lines."""
        return bool(pdfium.FPDFText_IsGenerated(self._handle, index) == 1)

    def is_unmapped(self, index: int) -> bool:
        return bool(pdfium.FPDFText_HasUnicodeMapError(self._handle, index) == 1)

    def is_bitmap(self, index: int) -> bool:
        """Return whether a character's font has no name of its own, as bitmap fonts have none."""
        return (
            not self.font(index).name or _font_of(_text_object(self._address, index)) in self._sizes
        )

    def size(self, index: int) -> float:
        matrix = self._matrix
        pdfium.FPDFText_GetMatrix(self._handle, index, matrix)
        size = abs(pdfium.FPDFText_GetFontSize(self._handle, index))
        size *= math.hypot(matrix.c, matrix.d)
        if size < 2:  # bitmap fonts state no size
            if measured := self._sizes.get(_font_of(_text_object(self._address, index))):
                return measured
            _loose_box(self._address, index, self._box_at)
            box = self._box
            size = box.right - box.left if self.view.turn % 180 else box.top - box.bottom
        return max(round(float(size), 1), 1.0)

    def upright(self, index: int) -> bool:
        pdfium.FPDFText_GetMatrix(self._handle, index, self._matrix)
        along, across = abs(self._matrix.a), abs(self._matrix.b)
        return bool(along <= 0.1 * across if self.view.turn % 180 else across <= 0.1 * along)

    def font(self, index: int) -> Font:
        return self._font(_text_object(self._address, index), index)

    def fonts(self, indices: Sequence[int]) -> list[Font]:
        """Return `font` of many characters."""
        items = list(map(_text_object, repeat(self._address), indices))
        samples = dict(zip(items, indices, strict=True))
        fonts = {item: self._font(item, index) for item, index in samples.items()}
        return [fonts[item] for item in items]

    def _font(self, item: int | None, index: int) -> Font:
        """Return the font of a text object, which holds the character at `index`."""
        address = _font_of(item)
        font = self._fonts.get(address)
        if font is None:
            name, flags = ctypes.create_string_buffer(128), ctypes.c_int()
            pdfium.FPDFText_GetFontInfo(self._handle, index, name, len(name), flags)
            font = self._fonts[address] = describe_font(name.value.decode("latin-1"), flags.value)
        return font

    def by_font(self, indices: Sequence[int]) -> dict[int, list[int]]:
        """Group the indices of characters under a key for each font."""
        groups: dict[int | None, list[int]] = {}
        last, group = 0, []
        for index, item in zip(
            indices, map(_text_object, repeat(self._address), indices), strict=True
        ):
            if item != last:
                last, group = item, groups.setdefault(_font_of(item), [])
            group.append(index)
        return {key: group for key, group in groups.items() if key}

    def set_font(self, key: int, font: Font, size: float) -> None:
        """Record what a bitmap font has been found to be."""
        self._fonts[key], self._sizes[key] = font, max(round(size, 1), 1.0)


@contextmanager
def upright_characters(page: Any) -> Iterator[Characters]:
    """Give the characters of a page, and set its rotation to that which makes them upright."""
    with closing(page.get_textpage()) as text:
        characters = Characters(text.raw, page.get_bbox())
        if characters.view.turn == page.get_rotation():
            yield characters
            return
    # pdfium orders the characters, and finds the ends of lines, in the page as it is shown.
    page.set_rotation(characters.view.turn)
    with closing(page.get_textpage()) as text:
        yield Characters(text.raw, page.get_bbox())
