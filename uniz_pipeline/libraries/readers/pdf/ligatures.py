"""Name the ligatures for which a font gives no character, as Libertine and Calibri may not.

Their codes differ from font to font. The glyph's ink leaves a few ligatures that it could be, and
the letters around it, wherever it stands on the page, decide between those.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from uniz_pipeline.libraries.readers.pdf.characters import Characters
from uniz_pipeline.libraries.readers.pdf.spelling import CODED, LIGATURES

# How far the ink reaches to the right, in ems, in a roman face.
_WIDTHS = {"fi": 0.55, "fl": 0.53, "ff": 0.64, "ffi": 0.82, "ffl": 0.8, "ft": 0.58}
_WIDTHS |= {"tt": 0.6, "ti": 0.53, "Th": 1.03, "Qu": 1.2}
_NARROWEST, _WIDEST = 0.82, 1.3  # of those widths; bold and italic faces are wider
_LOWEST, _ASCENDER, _HIGHEST = 0.5, 0.65, 0.8  # ems; only tt stays below an ascender
_REACH = 3  # letters on each side
# Common words with these ligatures. Their parts stand for all words that have them.
_WORDS = (
    " first field find final finite figure file filter fine fit fix five fill define specific"
    " classifier significant identified verify benefit profile confidence configure prefix"
    " flow flat flexible float flag flip fluid fly reflect influence conflict briefly workflow"
    " different effect effort offer buffer suffer affect off tradeoff staff diffusion offset"
    " efficient difficult sufficient traffic office affine suffix offline shuffle"
    " after often left shift soft software crafted draft lift drift shifting crafting"
    " better attention attribute attack attempt setting written little pattern matter letter"
    " bottom bottleneck committed permitted fitting lattice http"
    " action condition question configuration time active multiple optimal particular practice"
    " estimate until entity continue initial identity existing properties"
    " the this that these those they their there then thus through theorem theory third three"
    " thomas thompson query question queue quality quantum quick "
)
_UNNAMED = "\0\ufffd"  # any number of a font's glyphs may have these
_PRIVATE = range(0xE000, 0xE100)  # where fonts keep the ligatures that Unicode lacks
# A ligature passes for a code, for a sign or digit before letters, or for a capital among them.
_SUSPECT = re.compile(
    r"[^a-z \r\n(\[,.)\-\xa0-\udfff\ue100-\ufffc]"
    r"(?:(?<=[a-z].)(?=[a-z])|(?<![A-Z])(?=[a-z]{2})|(?<=[\x7f-\ufffd])(?:(?<=[a-z].)|(?=[a-z])))"
)
_INNER = re.compile(r"(?<=[A-Za-z]).[a-z]", re.DOTALL)
_NO_LETTER = re.compile("[^a-z]")


def name_ligatures(characters: Characters) -> None:
    """Put in a page's text one of `LIGATURES` for each such glyph."""
    text = characters.text
    places = (found.start() for found in _SUSPECT.finditer(text))
    codes = {text[at] for at in places if text[at] not in CODED and _is_nameless(characters, at)}
    if not codes:
        return
    letters = list(text)
    for indices in _glyphs(characters, codes):
        if ligature := _ligature(characters, indices):
            for index in indices:
                letters[index] = LIGATURES[ligature]
    characters.text = "".join(letters)


def _is_nameless(characters: Characters, index: int) -> bool:
    """Return whether a glyph has no character, though a letter of its font beside it has."""
    text = characters.text
    given = text[index]
    if not (given in _UNNAMED or ord(given) in _PRIVATE or characters.is_unmapped(index)):
        return False
    font = characters.font(index)
    if font.maths or characters.is_bitmap(index):
        return False
    beside = (at for at in (index - 1, index + 1) if text[at : at + 1].isalpha())
    return any(characters.font(at) == font and not characters.is_unmapped(at) for at in beside)


def _glyphs(characters: Characters, codes: set[str]) -> Iterator[list[int]]:
    """Yield the indices at which each nameless glyph with one of these codes stands."""
    text = characters.text
    places = [at for at, code in enumerate(text) if code in codes and _is_nameless(characters, at)]
    for indices in characters.by_font(places).values():
        glyphs = defaultdict(list)
        for at in indices:
            glyphs[at if text[at] in _UNNAMED else text[at]].append(at)
        yield from glyphs.values()


def _ligature(characters: Characters, indices: list[int]) -> str:
    """Return the ligature that fits a glyph's ink and makes the most words of it, or else ""."""
    text, size = characters.text, characters.size(indices[0])
    _, _, right, top = (edge / size for edge in characters.shape(indices[0]))
    fits = [
        (sum(_wordiness(text, at, name) for at in indices), -abs(right - width), name)
        for name, width in _WIDTHS.items()
        if _NARROWEST < right / width < _WIDEST
        and (_LOWEST < top < _ASCENDER if name == "tt" else _ASCENDER - 0.03 < top < _HIGHEST)
    ]
    wordiness, _, name = max(fits, default=(0, 0, ""))
    is_inner = any(_INNER.match(text, at) for at in indices)
    # A code is lost anyway. A sign may be what it passes for, and so may the digit of "2nd".
    given = text[indices[0]]
    if given in _UNNAMED or not given.isprintable():
        return name if wordiness or is_inner else ""
    return name if wordiness >= len(indices) and (is_inner or not given.isalnum()) else ""


def _wordiness(text: str, index: int, ligature: str) -> int:
    """Count the stretches around a glyph, of two other letters or more, that known words have."""
    before = _NO_LETTER.sub(" ", text[max(index - _REACH, 0) : index].lower()).rjust(_REACH)
    after = _NO_LETTER.sub(" ", text[index + 1 : index + 1 + _REACH]).ljust(_REACH)
    # One space marks where the word starts or ends, and what lies beyond it does not count.
    before, after = before[max(before.rfind(" "), 0) :], after[: after.find(" ") + 1 or None]
    return sum(
        f"{before[start:]}{ligature.lower()}{after[:end]}" in _WORDS
        for start, end in product(range(len(before) + 1), range(1, len(after) + 1))
        if len(before) - start + end >= 2
    )
