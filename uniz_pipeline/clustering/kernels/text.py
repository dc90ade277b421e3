"""The lines of an edge file."""

from typing import Any

import numpy as np

from uniz_pipeline.clustering.flow import Counts, Edges, Names, Text
from uniz_pipeline.clustering.kernels.basics import ONE, kernel, lowest_bit, word_at

TAB, NEWLINE, RETURN, SPACE, HASH, PLUS, MINUS, POINT, ZERO, NINE, LETTER_E = b"\t\n\r #+-.09e"
TENS = np.array([float(10**power) for power in range(41)])
FIRST_SLOTS = 1024
EACH = np.uint64(0x0101010101010101)  # byte of a word
MIX = np.uint64(0x9E3779B97F4A7C15)


@kernel
def count_lines(text: Text) -> int:
    lines = 0
    for at in range(len(text)):
        lines += text[at] == NEWLINE
    return lines


@kernel
def parse(text: Text, edges: Edges, names: Names, counts: Counts) -> int:
    """Fill `edges` and return how many. `counts` gets those of names and of lines with just one.

    The text is read a word at a time, so eight newlines must end it. A weight that is not plain
    digits is left for Python, as minus the place of its field.
    """
    found, known, lone, slots, end = 0, 0, 0, FIRST_SLOTS, -1
    while end + 8 < len(text):
        begin = end + 1
        end = tab = _find(text, begin, TAB)
        tabs = text[tab] == TAB
        if tabs:
            end = _find(text, tab, NEWLINE)
        first = _skip_blanks(text, begin, end)
        if first == end or text[first] == HASH:
            continue
        last = end
        while text[last - 1] == RETURN:
            last -= 1
        a, a_end = (begin, tab) if tabs else _field(text, begin, last, tabs)
        b, b_end = _field(text, a_end + 1, last, tabs)
        if a >= a_end or b >= b_end:
            lone += 1
            continue
        if 2 * (known + 2) > slots:
            slots *= 2
            _rehash(names, known, slots)
        edges.a[found] = number = _number(text, a, a_end, names, known, slots)
        known += number == known
        edges.b[found] = number = _number(text, b, b_end, names, known, slots)
        known += number == known
        edges.weights[found] = _weight(text, b_end + 1, last, tabs)
        found += 1
    counts[0], counts[1] = known, lone
    return found


@kernel
def _blank(byte: Any) -> Any:
    return byte == SPACE or TAB <= byte <= RETURN


@kernel
def _skip_blanks(text: Text, at: int, end: int) -> int:
    while at < end and _blank(text[np.uint64(at)]):
        at += 1
    return at


@kernel
def _find(text: Text, at: int, byte: int) -> int:
    """The next place of a newline or of this byte."""
    while True:
        word = word_at(text, at)
        a, b = word ^ EACH * np.uint64(byte), word ^ EACH * np.uint64(NEWLINE)
        zeros = ((a - EACH) & ~a | (b - EACH) & ~b) & EACH << np.uint64(7)
        if zeros:
            return int(at + (lowest_bit(zeros) >> 3))
        at += 8


@kernel
def _field(text: Text, begin: int, end: int, tabs: bool) -> tuple[int, int]:
    """Where the next field begins and ends."""
    if tabs:
        return begin, min(_find(text, begin, TAB), end)
    at = begin = _skip_blanks(text, begin, end)
    while at < end and not _blank(text[np.uint64(at)]):
        at += 1
    return begin, at


@kernel
def _part(text: Text, at: int, left: int) -> Any:
    """A word of a name that has `left` bytes to go."""
    return word_at(text, at) << np.uint64(8 * max(8 - left, 0))


@kernel
def _number(text: Text, begin: int, end: int, names: Names, known: int, slots: int) -> int:
    """The number of a name, which is added if it is new."""
    size, mask, hashed = end - begin, np.uint64(slots - 1), np.uint64(0)
    for at in range(0, size, 8):
        hashed = (hashed ^ _part(text, begin + at, size - at)) * MIX
        hashed ^= hashed >> np.uint64(32)
    hashed = hashed * MIX >> np.uint64(32)
    slot = hashed & mask
    while names.table[slot]:
        number = np.uint64(names.table[slot]) - ONE
        start = names.starts[number]
        if names.hashes[number] == hashed and names.starts[number + ONE] - start == size + 1:
            differ = np.uint64(0)
            for at in range(0, size, 8):
                left = size - at
                differ |= _part(text, begin + at, left) ^ _part(names.text, start + at, left)
            if not differ:
                return int(np.int64(number))
        slot = (slot + ONE) & mask
    start = names.starts[known]
    for at in range(size):
        names.text[start + at] = text[begin + at]
    names.text[start + size] = NEWLINE
    names.starts[known + 1] = start + size + 1
    names.table[slot], names.hashes[known] = known + 1, hashed
    return known


@kernel
def _rehash(names: Names, known: int, slots: int) -> None:
    for slot in range(slots):
        names.table[slot] = 0
    for number in range(known):
        slot = names.hashes[number] & (slots - 1)
        while names.table[slot]:
            slot = (slot + 1) & (slots - 1)
        names.table[slot] = number + 1


@kernel
def _weight(text: Text, begin: int, end: int, tabs: bool) -> float:
    at = begin = begin if tabs else _skip_blanks(text, begin, end)
    if at >= end:
        return 1.0
    value, power, digits, point = 0, 0, 0, False
    while True:
        byte = text[np.uint64(at)]
        if ZERO <= byte <= NINE:
            digits += 1
            if value < 10**17:
                value = value * 10 + int(byte - ZERO)
                power -= point
            else:
                power += not point
        elif byte == POINT and not point:
            point = True
        else:
            break
        at += 1
    if text[at] | 32 == LETTER_E:
        sign = -1 if text[at + 1] == MINUS else 1
        at += 2 if text[at + 1] == MINUS or text[at + 1] == PLUS else 1
        digits *= ZERO <= text[at] <= NINE
        exponent = 0
        while ZERO <= text[at] <= NINE and exponent < 1000:
            exponent = exponent * 10 + int(text[at] - ZERO)
            at += 1
        power += sign * exponent
    ended = at >= end or (text[at] == TAB if tabs else _blank(text[at]))
    if digits == 0 or abs(power) >= len(TENS) or not ended:
        return -float(begin)
    return float(value / TENS[-power] if power < 0 else value * TENS[power])
