"""Find the listings of pseudo-code among the blocks of a Markdown or plain text paper."""

import re
from itertools import takewhile, zip_longest

from uniz_pipeline.libraries.readers.captions import (
    STEP_START,
    Caption,
    count_statements,
    listing_body,
    parse_caption,
    split_caption,
)
from uniz_pipeline.libraries.readers.paper import PseudoCode
from uniz_pipeline.libraries.readers.text_blocks import TextBlock, join_lines
from uniz_pipeline.libraries.readers.wording import SECTION_NUMBER, THEOREM

_MOST_BLOCKS = 400  # a converter may give each symbol a block of its own
_MOST_COLUMNS = 8  # of listings side by side
_LAST_STEP = re.compile(r"(?:\d{1,3} ?:? )?(?i:return\b|output ?:)")
_WORD = re.compile(r"[a-z]{3,}")
_SECTION = re.compile(rf"{SECTION_NUMBER} [A-Z]")
_INNER_CAPTION = re.compile(r"(?<=\S) (?=Algorithm \d{1,2}(?: ?:)? [A-Z])")


def take_listings(blocks: list[TextBlock]) -> list[TextBlock | PseudoCode]:
    """Return the blocks, with each caption and its body replaced by their pseudo-code."""
    taken: list[TextBlock | PseudoCode] = []
    place = 0
    while place < len(blocks):
        block = blocks[place]
        place += 1
        is_lone_line = len(block.lines) == 1 and not count_statements(block.lines[0])
        if block.kind == "table" or (block.kind == "code" and not is_lone_line):
            taken += _captioned_inside(_lines(block)) or [block]
            continue
        caption = parse_caption(block.lines[0])
        if caption is None:
            taken.append(block)
        elif caption.is_float:
            place += _take_float(caption, block, blocks[place : place + 1], taken)
        else:
            following = blocks[place : place + _MOST_BLOCKS]
            place += _take_algorithm(caption, block, following, taken)
    return _without_repeats(taken)


def _without_repeats(parts: list[TextBlock | PseudoCode]) -> list[TextBlock | PseudoCode]:
    """Keep the fullest listing of each caption, which converters may write twice."""
    fullest: dict[tuple[str, str], PseudoCode] = {}
    listings = [part for part in parts if isinstance(part, PseudoCode)]
    for code in sorted(listings, key=lambda code: len(code.body)):
        fullest[code.label, code.caption] = code
    with_body = {code.label for code in listings if code.body}
    return [
        part
        for part in parts
        if isinstance(part, TextBlock)
        or (
            fullest[part.label, part.caption] is part and (part.body or part.label not in with_body)
        )
    ]


def _take_algorithm(
    caption: Caption,
    block: TextBlock,
    following: list[TextBlock],
    taken: list[TextBlock | PseudoCode],
) -> int:
    """Add to `taken` the listing under a caption like "Algorithm 1", or else the block as it is.

    Return how many of the following blocks the listing used.
    """
    text, start = split_caption(caption.text)
    rest = block.lines[1:]
    if not start and (more := list(takewhile(_continues_caption, rest))):
        text, rest = join_lines([text, *more]), rest[len(more) :]
    lines = [start, *rest] if start else rest
    used = _length_of_body(following, has_begun=count_statements("\n".join(lines)) > 2)
    lines += [line for part in following[:used] for line in _lines(part)]
    has_fence = any(part.kind == "code" for part in following[:used])
    is_caption = block.kind == "heading" or (caption.is_set_off and len(text) < 200)
    is_short = 0 < len(text) < 120 and not text.endswith((".", ":", ","))
    has_body = has_fence or count_statements("\n".join(lines)) >= 2
    if not has_body and (is_caption or is_short) and (above := _take_code_above(taken, signs=0)):
        lines, used, has_body = above, 0, True
    if not (is_caption or has_body or is_short):
        taken.append(block)
        return 0
    if not text and lines:
        title, first = split_caption(lines[0])
        if len(title) < 120 and not count_statements(title) and (first or len(lines) > 1):
            text, lines = title, [first, *lines[1:]]
    first_listing, *others = _parts(lines)
    taken.append(_listing(caption.label, text, first_listing))
    taken += [code for other in others for code in _captioned_inside(other)]
    return used


def _take_float(
    caption: Caption,
    block: TextBlock,
    following: list[TextBlock],
    taken: list[TextBlock | PseudoCode],
) -> int:
    """Do as `_take_algorithm` does for a figure or table, whose body may be above its caption."""
    if caption.names_code:
        text = join_lines([caption.text, *block.lines[1:]])
        if count_statements(body := "\n".join(block.lines[1:])) >= 3:
            taken.append(_listing(caption.label, caption.text, body.split("\n")))
            return 0
        if above := _take_code_above(taken, signs=2):
            taken.append(_listing(caption.label, text, above))
            return 0
        if following and _is_code(following[0], signs=2):
            taken.append(_listing(caption.label, text, following[0].lines))
            return 1
    taken.append(block)
    return 0


def _is_code(block: TextBlock, signs: int) -> bool:
    """Return whether a block reads as code. A fenced one needs `signs` statements, others 3."""
    is_laid_out = block.kind == "code" or (block.kind == "text" and len(block.lines) > 2)
    return (
        is_laid_out
        and count_statements("\n".join(block.lines)) >= (signs if block.kind == "code" else 3)
        and not parse_caption(block.lines[0])
    )


def _take_code_above(taken: list[TextBlock | PseudoCode], signs: int) -> list[str]:
    """Remove the code at the end of `taken` and return its lines, or none if it is not code."""
    if taken and isinstance(above := taken[-1], TextBlock) and _is_code(above, signs):
        taken.pop()
        return above.lines
    steps: list[str] = []
    for block in reversed(taken[-_MOST_BLOCKS:]):
        if not (isinstance(block, TextBlock) and block.kind == "item"):
            break
        if parse_caption(block.lines[0][:200]):
            break
        steps[:0] = ["\n".join(block.lines)]
    if count_statements("\n".join(steps)) < 3:
        return []
    del taken[-len(steps) :]
    return "\n".join(steps).split("\n")


def _continues_caption(line: str) -> bool:
    return line[:1].islower() and not count_statements(line) and "=" not in line


def _length_of_body(blocks: list[TextBlock], *, has_begun: bool) -> int:
    """Count the blocks after a caption that belong to its listing."""
    is_closed = has_begun  # once the listing looks complete, only a clear step extends it
    for place, block in enumerate(blocks):
        text = block.text
        caption = parse_caption(text)
        if caption and (block.kind != "code" or place or has_begun):
            return place
        is_step = bool(STEP_START.match(text))
        if block.kind == "code":
            is_closed = len(text) > 100 or len(block.lines) > 1
        elif block.kind == "table":
            if is_closed or count_statements(text) < 2:
                return place
        elif block.kind == "heading":
            after = blocks[place + 1].text if place + 1 < len(blocks) else ""
            leads_on = bool(STEP_START.match(after)) or place == 0
            is_section = _SECTION.match(text) and (place or not STEP_START.match(after))
            if is_section or not (is_step or leads_on):
                return place
        elif is_step:
            is_closed = bool(_LAST_STEP.match(text))
        elif (is_closed and len(text) > 3) or _is_prose(block, text):
            return place
    return len(blocks)


def _is_prose(block: TextBlock, text: str) -> bool:
    if THEOREM.match(text):
        return True
    if count_statements("\n".join(block.lines)) >= 2 + len(text) // 400:
        return False
    words = len(_WORD.findall(text))
    if block.kind == "item":
        return words > 45
    return words > 22 or (words > 4 and text[-1] in ".:" and not re.search("[=←]", text))


def _lines(block: TextBlock) -> list[str]:
    if block.kind != "table":
        return block.lines
    rows = block.rows
    if rows and 1 < len(rows[0]) <= _MOST_COLUMNS and all(map(parse_caption, rows[0])):
        columns = zip_longest(*(row[:_MOST_COLUMNS] for row in rows), fillvalue="")
        return [cell for column in columns for cell in column]
    return [" ".join(row) for row in rows]


def _parts(lines: list[str]) -> list[list[str]]:
    """Return the lines in groups, cut before each caption that a converter left among them."""
    parts: list[list[list[str]]] = [[]]  # each line in pieces
    for line in lines:
        for piece in _INNER_CAPTION.split(line) if len(line) > 200 else [line]:
            caption = parse_caption(piece)
            starts_line = line.startswith(piece)
            if caption and not caption.is_float and (starts_line or split_caption(piece[:160])[1]):
                parts.append([[piece]])
            elif starts_line or not parts[-1]:
                parts[-1].append([piece])
            else:
                parts[-1][-1].append(piece)
    return [[" ".join(pieces) for pieces in part] for part in parts]


def _captioned_inside(lines: list[str]) -> list[PseudoCode]:
    """Return the listings whose captions stand inside a table or a block of code."""
    listings = []
    for first, *rest in _parts(lines)[1:]:
        if caption := parse_caption(first):
            text, start = split_caption(caption.text)
            if len(text) > 200:
                text, start = "", caption.text
            if count_statements(body := "\n".join([start, *rest])) or " = " in body:
                listings.append(_listing(caption.label, text, [start, *rest]))
    return listings


def _listing(label: str, caption: str, lines: list[str]) -> PseudoCode:
    return PseudoCode(label, " ".join(caption.split()), listing_body(lines))
