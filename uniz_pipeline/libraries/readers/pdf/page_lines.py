"""Group the characters that pdfium finds on a page into lines.

Calls to pdfium take most of the time, so positions are asked for by word, not by character.
"""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from uniz_pipeline.libraries.readers.pdf.characters import Characters
from uniz_pipeline.libraries.readers.pdf.glyphs import mend_glyphs
from uniz_pipeline.libraries.readers.pdf.ligatures import name_ligatures
from uniz_pipeline.libraries.readers.pdf.page import Font, Line, Word
from uniz_pipeline.libraries.readers.pdf.spelling import ACCENTS, mend
from uniz_pipeline.libraries.readers.pdf.tex_encodings import family_of

# pdfium puts \x02 for a hyphen that ends a line, and runs on with the next line.
_WORD = re.compile(r"[^ \r\n\t\x02]+\x02?")
_NUMBERS = re.compile(r"(?<!\d)[1-9]\d{0,2}(?:[,\u2013\u2212-]\d{1,3}){0,20},?(?=[.,;:)]?$)")
_ACCENT = re.compile(f"[{''.join(ACCENTS)}]")
# What a raised citation may follow: a word, or the end of a clause. After a function such as log,
# a raised number is a power.
_CITABLE = re.compile(
    r"(?:^|[-(\u201c])(?!(?:log|sin|cos|tan|exp|max|min)$)"
    r"(?:[^\W\d_][a-z]{2,30}|[A-Z][A-Za-z]{1,12}[A-Z]s?)[)\u201d\"]?$"
    r"|(?:[A-Za-z]{2}|[)\]\u201d]|\d{4})[.,;:][\u201d\"]?$"
)
_SPLIT_SUPERSCRIPT = re.compile(r"\} ?\^\{")
_AXIS = 0.25  # in font sizes: the height on which TeX centres brackets and operators
_REACH = 6  # lines that may come between a letter and its accent
_THIN_SPACE = 0.15  # in font sizes; TeX's, as after log, is a sixth
_MAX_ACCENTS = 50  # in a line
_WIDE_GAP = 0.9  # in font sizes: less than any gutter, more than most spaces


class _OpenLine:
    """A line to which words are still being added."""

    def __init__(self, left: float, baseline: float, size: float) -> None:
        self.left, self.right, self.baseline, self.size = left, left, baseline, size
        self.words: list[Word] = []
        self.starts: list[int] = []
        self.accents: list[int] = []  # their indices
        self.kerned: set[int] = set()  # the starts of the words that no space comes before
        self.settled = False  # whether baseline and size come from a word, not from a symbol


def read_lines(characters: Characters) -> tuple[list[Line], str]:
    """Return the upright lines of a text page, and its sideways text."""
    mend_glyphs(characters)
    name_ligatures(characters)
    runs: list[_OpenLine] = []
    accents: list[tuple[int, int]] = []  # those that stand alone, and how many lines came before
    sideways = []
    run = None
    for word, start, x, y, right, font in _words(characters):
        if font.maths and (word[0] == "\u221a" or family_of(font.name) == "cmex"):
            y = _baseline_beside(characters, start, y)
        if word in ACCENTS and word != "`":
            accents.append((start, len(runs)))
            continue
        if run is None or not _continues(run, word, x, y):
            if not characters.upright(start):
                sideways.append(word)
                run = None
                continue
            run = _OpenLine(x, y, characters.size(start))
            runs.append(run)
        if not run.settled and len(word) > 2 and word[:3].isalpha():
            run.baseline, run.size, run.settled = y, characters.size(start), True
        if not (word.isascii() and word.isalpha()):
            if _ACCENT.search(word):
                run.accents += [start + accent.start() for accent in _ACCENT.finditer(word)]
            word = _with_superscript(characters, run, word, start).replace("\x02", "-")
        if font.maths and run.words and _is_kerned(characters, run, word, x, y):
            run.kerned.add(start)
        run.words.append(Word(word, x, right, font))
        run.starts.append(start)
        if right > run.right:
            run.right = right
    for index, count in accents:
        _place_accent(characters, index, runs[max(count - _REACH, 0) : count + 1])
    lines = [_line(characters, run) for run in runs]
    return [line for line in lines if line.text and _is_finite(line)], mend(" ".join(sideways))


def _words(characters: Characters) -> Iterator[tuple[str, int, float, float, float, Font]]:
    """Return each word with its index, the x and y of its origin, its right end and its font."""
    found = list(_WORD.finditer(characters.text))
    words, starts = [each[0] for each in found], [each.start() for each in found]
    # An accent at a word's end stands over an earlier letter.
    lasts = [
        start + len(word) - (2 if word[-1] in ACCENTS and len(word) > 1 else 1)
        for word, start in zip(words, starts, strict=True)
    ]
    measures = *characters.origins(starts), characters.rights(lasts), characters.fonts(starts)
    return zip(words, starts, *measures, strict=True)


def _is_kerned(characters: Characters, run: _OpenLine, word: str, x: float, y: float) -> bool:
    """Return whether a word of a formula only goes on with a name, as "alk" does after "RandomW".

    TeX leaves room after a slanted letter, which pdfium takes for a space.
    """
    last = run.words[-1]
    if x - last.right > _THIN_SPACE * run.size or not (last.text[-1] + word[0]).isalpha():
        return False
    return abs(characters.origin(run.starts[-1] + len(last.text) - 1)[1] - y) < 0.1


def _place_accent(characters: Characters, index: int, runs: list[_OpenLine]) -> None:
    """Give an accent to the line that it stands on. pdfium may give it well after its letter."""
    x, y = characters.origin(index)
    near = [run for run in runs if run.left - run.size < x < run.right + run.size]
    if near := [run for run in near if abs(y - run.baseline) < run.size]:
        nearest = min(near, key=lambda run: abs(y - run.baseline) + max(x - run.right, 0))
        nearest.accents.append(index)


def _baseline_beside(characters: Characters, index: int, y: float) -> float:
    """Return the baseline of the formula around a large symbol, which hangs from its origin."""
    shape = characters.shape(index)
    if shape.top > -shape.bottom:
        return y
    return y - (shape.top + shape.bottom) / 2 + _AXIS * characters.size(index)


def _is_finite(line: Line) -> bool:
    """Return whether a line's measures are finite. Huge text overflows pdfium's numbers."""
    return math.isfinite(line.left + line.right + line.baseline + line.size + line.text_left)


def _continues(run: _OpenLine, word: str, x: float, y: float) -> bool:
    rise, gap = abs(y - run.baseline) / run.size, (x - run.right) / run.size
    # A fraction or a subscript steps back a little; the next line goes back to the start.
    back = -1 if rise > 0.8 and len(word) > 3 else -4  # a word may be centred close under a name
    return rise < 0.9 and back < gap < _WIDE_GAP and (x > run.left + 1 or rise < 0.3)


def _accented(characters: Characters, run: _OpenLine) -> str:
    """Return a line's text with each accent, which TeX sets apart, joined to its letter."""
    letters = {
        start + at: letter
        for word, start in zip(run.words, run.starts, strict=True)
        for at, letter in enumerate(word.text.partition("^{")[0])
    }
    for index in run.accents[:_MAX_ACCENTS]:
        middle = (characters.origin(index)[0] + characters.right(index)) / 2
        near = [at for at, word in zip(run.starts, run.words, strict=True) if word.left <= middle]
        for start in near[::-1][:2]:
            under = _letter_at(characters, start, middle)
            if under in letters:
                letters[under] = (
                    letters[under].replace("\u0131", "i") + ACCENTS[characters.text[index]]
                )
                letters[index] = ""
                break
    text, right = "", -math.inf
    for word, start in zip(run.words, run.starts, strict=True):
        plain, mark, raised = word.text.partition("^{")
        kept = [index for index in range(start, start + len(plain)) if letters[index]]
        if kept or mark:
            # pdfium also puts a space where the accent was.
            text += " " if word.left - right > 0.1 * run.size and start not in run.kerned else ""
            text += "".join(letters[index] for index in kept) + mark + raised
            right = word.right if kept and not mark else -math.inf
    return text.strip()


def _letter_at(characters: Characters, start: int, x: float) -> int | None:
    for index, letter in enumerate(characters.text[start : start + 40], start):
        if letter.isspace():
            break
        if letter not in ACCENTS and characters.right(index) >= x:
            return index if letter.isalpha() and characters.origin(index)[0] <= x else None
    return None


def _with_superscript(characters: Characters, run: _OpenLine, word: str, start: int) -> str:
    """Mark raised numbers as ^{1,2} after a word, but not as the power of a symbol."""
    numbers = _NUMBERS.search(word)
    if not numbers:
        return word
    at = numbers.start()
    before = word[:at] or (run.words[-1].text if run.words else "")
    if not (_CITABLE.search(before[-40:]) or (before.endswith(",}") and not at)):
        return word
    x, y = characters.origin(start + at)
    if not at and x - run.right > 0.22 * run.size and not before.endswith(",}"):
        return word  # after a space, it is the top of a fraction
    if run.baseline - y < 0.2 * run.size or characters.size(start + at) > 0.9 * run.size:
        return word
    return f"{word[:at]}^{{{numbers[0]}}}{word[numbers.end() :]}"


def _line(characters: Characters, run: _OpenLine) -> Line:
    if run.accents:
        text = _accented(characters, run)
    elif run.kerned:
        words = zip(run.words, run.starts, strict=True)
        text = "".join([" " * (start not in run.kerned) + word.text for word, start in words])[1:]
    else:
        text = " ".join([word.text for word in run.words])
    if "^{" in text:
        text = _SPLIT_SUPERSCRIPT.sub("", text).replace(" ^{", "^{")
    return _line_of(run.words, text, run.baseline, run.size)


def _line_of(words: Sequence[Word], text: str, baseline: float, size: float) -> Line:
    left = words[0].left
    right = max(left, *[word.right for word in words])
    second = words[1].left if len(words) > 1 else right
    starts_bold = words[0].font.bold
    ends_bold = starts_bold and words[-1].font.bold
    return Line(
        mend(text), left, right, baseline, size, second, starts_bold, ends_bold, words=words
    )


def lines_of_words(words: Sequence[Word], baseline: float, size: float, gap: float) -> list[Line]:
    """Return the lines that a row of words, from left to right, makes when cut at `gap` sizes."""
    gaps = enumerate(pairwise(words), 1)
    cuts = [at for at, (before, word) in gaps if word.left - before.right >= gap * size]
    parts = [words[start:end] for start, end in pairwise([0, *cuts, len(words)]) if start < end]
    lines = [_line_of(part, " ".join(word.text for word in part), baseline, size) for part in parts]
    return [line for line in lines if line.text]
