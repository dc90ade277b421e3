"""Remove the line numbers of a manuscript under review, which converters mix into its text."""

import re

_NUMBER = re.compile(r"[ \n]([1-9]\d{0,3})(?=[ \n]|$)")
_FARTHEST = 300  # characters from one line's number to the next
_SHORTEST_LINE = 40
_FEWEST = 100  # different numbers, before a text counts as numbered


def without_line_numbers(text: str) -> str:
    """Remove each number whose predecessor or successor stands about a line away."""
    last_seen: dict[int, tuple[int, int]] = {}
    spans: dict[tuple[int, int], int] = {}
    for found in _NUMBER.finditer(text):
        number, span = int(found[1]), found.span(1)
        if text[span[1] : span[1] + 3].lstrip(" ")[:1] == "|" or text.endswith("| ", 0, span[0]):
            continue
        if (before := last_seen.get(number - 1)) and span[0] - before[1] <= _FARTHEST:
            # Small numbers in a row are more likely a formula's.
            gap = text[before[1] : span[0]]
            if number > 20 or gap.isspace() or (number > 5 and len(gap) >= _SHORTEST_LINE):
                spans[before], spans[span] = number - 1, number
        last_seen[number] = span
    if len(set(spans.values())) < _FEWEST:
        return text
    kept, position = [], 0
    for start, end in sorted(spans):
        kept.append(text[position:start])
        position = end + text.startswith(" ", end)
    return "".join([*kept, text[position:]])
