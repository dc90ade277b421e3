"""Find the rows of pseudo-code that belong to a caption on a PDF's page.

A rule is a horizontal line drawn on the page. Most listings stand between rules; the others end at
white space or where prose begins.
"""

import re
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from uniz_pipeline.libraries.readers.captions import (
    COMMENT,
    HEADER,
    NAMES_CODE,
    NAMES_EXAMPLE,
    STEP_NUMBER,
    Caption,
    has_syntax,
    is_branch,
    is_statement,
    parse_caption,
)
from uniz_pipeline.libraries.readers.pdf.page import Box, Line, Page, rows
from uniz_pipeline.libraries.readers.pdf.steps import (
    adjoining,
    count_code_rows,
    count_numbered,
    count_syntax_rows,
    has_prose,
    is_caption,
    is_nested,
    is_plot,
    is_program,
    is_prose,
    is_step,
    label_of,
    reads_as_code,
    rows_over,
    without_last_line,
)

_PSEUDO_CODE = re.compile(r"pseudo.?code", re.I)
_DEFINITION = re.compile(r"^(?!(?:for(?:each|all)?|if|while)\b)\w.{0,100}(?:\) ?[:{]?|\{)$")
_ANNOUNCES = re.compile(
    r"(?:The |An? )?(?:[\w-]{1,30} )?(?i:pseudo.?code)|(?:Algorithm|Procedure) \S+$"
)
_WIDEST_GAP = 12  # in font sizes, between the rows of a figure that is known to be code
_CAPTION_LINES = 8
_MOST_RULES = 12  # tried as the edge of one block; a plot or a table may have thousands


@dataclass
class CodeRegion:
    """The rows of one listing and of its caption, with the edges that they stand between."""

    caption: list[Line]
    body: list[Line]
    left: float
    right: float
    closed: bool = True  # False if the listing may go on in the next column
    rule: Box | None = None


def find_region(page: Page, line: Line, label: Caption) -> CodeRegion | None:
    """Return the listing that the caption on this line belongs to, or None if there is none."""
    # Rules wider than the caption's first line, so not fraction bars or underlines.
    rules = [
        rule
        for rule in page.rules
        if rule.left - 4 < line.left
        and line.right < rule.right + 6
        and rule.right - rule.left > 0.3 * (line.margins[1] - line.margins[0])
    ]
    over = [rule for rule in rules if 0 < line.baseline - rule.top < 3.2 * line.size]
    block = _ruled(page, line, label, over[-1]) if over else None
    if not label.number:
        return block if block and block.closed and reads_as_code(block.body) else None
    if block is None or not _is_code(block, label, ruled=True):
        block = _unruled(page, line, label, rules) if _stands_out(line) else None
        if block is None:
            return None
        if not _is_code(block, label, ruled=block.rule is not None):
            return _announced(page, line, label, block)
    return None if _is_next_figure(page, label, block) else block


def _announced(page: Page, line: Line, label: Caption, block: CodeRegion) -> CodeRegion | None:
    """Return all that stands over a caption that opens by calling it code, as far as the text.

    Lost symbols may leave such a listing with wide gaps, and with few signs of code.
    """
    if not (label.is_float and label.stop and _ANNOUNCES.match(label.text)):
        return None
    above, _ = _rows_around(page, line, block.left - 4, block.right)
    body: list[Line] = []
    for below, row in pairwise([line, *above]):
        is_far = below.baseline - row.baseline > _WIDEST_GAP * line.size
        if is_far or is_caption(row) or parse_caption(row.text):
            break
        if is_prose(row) and not has_syntax(row.text) and not COMMENT.match(row.text):
            break
        body.append(row)
    body = without_last_line(above[len(body) : len(body) + 1], body[::-1])
    is_code = count_code_rows(body) >= 2 and not is_plot(body)
    return CodeRegion(block.caption, body, block.left, block.right) if is_code else None


def _is_next_figure(page: Page, label: Caption, block: CodeRegion) -> bool:
    """Return whether the code under a figure's caption has a caption of its own under it."""
    last = block.body[-1]
    if label.label[:3] != "Fig" or label.names_code or last.baseline < block.caption[0].baseline:
        return False
    return any(
        0 < line.baseline - last.baseline < 3 * line.size
        and block.left - 4 < line.left < block.right
        and line.text.startswith(label.kind)
        and parse_caption(line.text)
        for line in page.lines
    )


def _stands_out(line: Line) -> bool:
    """Return whether a label is that of a caption, and not a mention in a sentence."""
    return line.starts_bold or parse_caption(line.text) is not None


def _rows_around(
    page: Page, line: Line, left: float, right: float
) -> tuple[list[Line], list[Line]]:
    """Return the rows above a caption, nearest first, and the rows from the caption down."""
    column = rows(
        other
        for other in page.lines
        if other.left < right - 2
        # Step numbers may hang to the left of the block.
        and (other.right > left + 2 or (other.right > left - 9 and other.text.isdecimal()))
    )
    level = line.baseline - 0.62 * line.size
    above = [row for row in column if row.baseline < level]
    return above[::-1], column[len(above) :]


def _matching_rules(page: Page, rule: Box) -> list[float]:
    """Return the heights of the rules that start and end where this one does."""
    starting = (other for other in page.rules if abs(other.left - rule.left) < 4)
    return [other.top for other in starting if abs(other.right - rule.right) < 4]


def _framed_above(page: Page, rule: Box, above: list[Line]) -> list[Line]:
    """Return, from the top down, the rows between a rule and the top of its frame."""
    body: list[Line] = []
    over = [top for top in _matching_rules(page, rule) if top < rule.top]
    for top in over[::-1][:_MOST_RULES]:
        part = [row for row in above[len(body) :] if row.baseline > top]
        # Some listings shade each row apart, and those strips are no titles.
        is_title = len(body) > 2 and part and _is_title(part, body[-1])
        if body and part and not (is_title or _is_next_part(part, body[-1])):
            break
        body += part
    return body[::-1]


def _is_title(part: list[Line], last: Line) -> bool:
    """Return whether the rows between two rules are a strip that heads the rows under it."""
    is_close = len(part) <= 2 and last.baseline - part[0].baseline < 2 * last.size
    return is_close and not any(is_prose(row) or label_of(row) for row in part)


def _is_next_part(part: list[Line], last: Line) -> bool:
    """Return whether the rows beyond an inner rule, nearest first, are more of the same listing."""
    return (
        abs(part[0].baseline - last.baseline) < 3 * last.size
        and not any(is_caption(row) or parse_caption(row.text) for row in part)
        and sum(map(is_prose, part)) <= len(part) / 5
        and count_code_rows(part) >= max(2, len(part) / 10)
    )


def _ruled(page: Page, line: Line, label: Caption, rule: Box) -> CodeRegion | None:
    """Find the listing when a rule lies just over its caption. The body may be on either side."""
    above, below = _rows_around(page, line, rule.left, rule.right)
    if not below or not label_of(below[0]) or (above and above[0].baseline > rule.top):
        return None
    tight = line.baseline - rule.top < 1.6 * line.size and line.left - rule.left < line.size
    if not (_stands_out(line) or tight):
        return None
    under = [top for top in _matching_rules(page, rule) if top > line.baseline]
    caption = _caption(below, rule.right, under[0] if under else page.height)
    upper = _framed_above(page, rule, above)
    fenced = bool(under) and under[0] - caption[-1].baseline < 1.3 * line.size
    if under and not fenced and not label.is_float:
        head = [row for row in below if row.baseline < under[0]]
        # A long caption has a second rule under it, with the body close beneath.
        if len(head) <= _CAPTION_LINES and len(under) > 1 and not count_code_rows(head[1:]):
            caption, fenced = head, True
    closes_body = bool(upper) and rule.top - upper[-1].baseline < 2.5 * line.size
    if closes_body and not any(is_caption(row) for row in upper) and reads_as_code(upper):
        lower = below[len(caption) :][:1]
        opens = fenced and lower and lower[0].top - under[0] < 0.9 * line.size
        if not (opens and not label.is_float) and (label.is_float or not has_prose(upper)):
            return CodeRegion(caption, upper, rule.left, rule.right, rule=rule)
    if label.is_float and not fenced:
        return None
    rest = below[len(caption) :]
    ends = (under[1:] if fenced else under)[:_MOST_RULES]
    for end, further in zip_longest(ends, ends[1:]):
        body = [row for row in rest if row.baseline < end]
        if any(is_caption(row) for row in body):
            break
        # Some styles rule off the inputs as well.
        after = rest[len(body) :][:1]
        goes_on = after and after[0].top - end < 0.7 * line.size and is_step(after[0])
        part = [row for row in rest[len(body) :] if further and row.baseline < further]
        if further and (goes_on or not body or (part and _is_next_part(part, body[-1]))):
            continue
        return CodeRegion(caption, body, rule.left, rule.right, rule=rule)
    body = adjoining(caption[-1], rest)
    return CodeRegion(caption, body, rule.left, rule.right, len(body) < len(rest), rule)


def _unruled(page: Page, line: Line, label: Caption, rules: list[Box]) -> CodeRegion | None:
    """Find the listing when no rule lies just over its caption: by a frame, or by white space."""
    left, right = line.margins
    above, below = _rows_around(page, line, left - 4, right)
    if not below or not label_of(below[0]):
        return None
    crowded = bool(above) and line.baseline - above[0].baseline < 1.45 * line.size
    if crowded and not (line.starts_bold or label.stop == ":"):
        return None
    caption = _caption(below, right, page.height)
    rest = below[len(caption) :]
    # A frame may be narrower than its caption, or stand further off.
    level = above[0].baseline if above else line.top
    gap = [rule for rule in page.rules if level < rule.top < line.top]
    frames = [rule for rule in gap if rule.left < line.right and rule.right > line.left]
    framed = [(_framed_above(page, rule, above), rule) for rule in frames[:_MOST_RULES]]
    # Of frames side by side, the tallest holds all the rows.
    for body, rule in sorted(framed, key=lambda pair: -len(pair[0])):
        if reads_as_code(body) and not any(is_caption(row) for row in body):
            return CodeRegion(caption, body, left, right, rule=rule)
    for rule in [rule for rule in rules if rule.top > below[0].baseline][:_MOST_RULES]:
        # A table's caption has its number on a line of its own.
        head = [row for row in below if row.baseline < rule.top]
        if head and len(head) <= len(caption) + 2 and rule.top - head[-1].baseline < 3 * line.size:
            under = [top for top in _matching_rules(page, rule) if top > rule.top]
            for end in under[:2]:
                body = [row for row in below[len(head) :] if row.baseline < end]
                if reads_as_code(body) and not any(is_caption(row) for row in body):
                    return CodeRegion(head, body, left, right, rule=rule)
    upper = rows_over(line, above)
    lower = adjoining(caption[-1], rest)
    # What follows a figure's caption after a gap is the text, or another float.
    if lower and label.is_float and lower[0].top - caption[-1].baseline > line.size:
        lower = []
    if count_code_rows(upper) > count_code_rows(lower):
        return CodeRegion(caption, upper, left, right)
    return CodeRegion(caption, lower, left, right, closed=len(lower) < len(rest))


def _caption(below: list[Line], right: float, limit: float) -> list[Line]:
    """Return the rows of a caption, which goes on for as long as its lines are full."""
    caption = below[:1]
    for before, row in pairwise(below[:_CAPTION_LINES]):
        if row.baseline > limit or row.baseline - before.baseline > 1.5 * before.size:
            break
        opens_body = is_statement(row.text) and not row.text[0].islower()
        if right - before.right > 4 * before.size or opens_body or STEP_NUMBER.match(row.text):
            break
        caption.append(row)
    return caption


def _is_code(block: CodeRegion, label: Caption, ruled: bool) -> bool:
    body = block.body
    if not body:
        return False
    steps = sum(bool(STEP_NUMBER.match(row.text)) and len(row.text) > 12 for row in body)
    if not label.is_float:
        # Under a caption in bold, steps in plain words show by being set in.
        is_set_in = len(body) >= 3 and all(row.indent > row.size for row in body[:3])
        is_listed = block.caption[0].bold and is_set_in and count_code_rows(body) > 0
        return ruled or reads_as_code(body) or steps >= 2 or is_listed
    count, syntax = count_code_rows(body), count_syntax_rows(body)
    if any(HEADER.match(row.text) for row in body[:3]) and count >= max(4, len(body) / 4):
        return True
    caption = " ".join(row.text for row in block.caption)
    numbered = count_numbered(body) >= max(3, len(body) / 2)
    branches = sum(is_branch(row.text) for row in body)
    # The cells of a table and the labels of a plot have words of code, but not its form.
    if has_prose(body) or is_plot(body):
        return False
    if not (numbered or is_nested(body) or syntax >= len(body) / 2):
        return False
    if _PSEUDO_CODE.search(caption[:120]) and count >= 2:
        return True
    if NAMES_CODE.search(f"{caption} {body[0].text}"):
        signs = numbered or syntax >= 2 or branches >= 3 or count >= max(3, len(body) / 3)
        return signs and reads_as_code(body)
    if NAMES_EXAMPLE.search(caption[:80]):
        return False
    if label.kind_holds_code and ruled:
        return numbered or reads_as_code(body)
    # A program's statements with no function around them show how to use a system.
    if is_program(body) and not numbered and not any(_DEFINITION.search(row.text) for row in body):
        return False
    return branches >= 1 and syntax >= 2 and count >= max(3, len(body) / 3)
