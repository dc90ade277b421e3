"""Blocks of pseudo-code: each is a caption, and a body that rules or white space set apart."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from uniz_pipeline.readers.documents.model import PseudoCode
from uniz_pipeline.readers.documents.pdf.captions import (
    CODE_WORD,
    STEP_NUMBER,
    find_label,
    has_signature,
    is_caption,
    is_statement,
    stands_out,
)
from uniz_pipeline.readers.documents.pdf.listing import listing
from uniz_pipeline.readers.documents.pdf.page import Box, Line, Page, Place, rows
from uniz_pipeline.readers.documents.pdf.spelling import Joiner

_CAPTION_LINES = 8
_PROSE = re.compile(r"(?:Theorem|Lemma|Proof|Proposition|Corollary|Definition|Remark)\b")
_CONTINUED = re.compile(r"\bcont(?:inued|'?d|\.)", re.I)


@dataclass
class _Block:
    caption: list[Line]
    body: list[Line]
    left: float
    right: float
    closed: bool = True  # or else it may go on in the next column
    rule: Box | None = None


def take_pseudo_code(pages: list[Page], join: Joiner) -> list[tuple[Place, PseudoCode]]:
    """Finds the blocks, and takes their lines off the pages."""
    found: list[tuple[Place, PseudoCode]] = []
    for page in pages:
        captions = [(line, label) for line in page.lines if (label := find_label(line))]
        # A heading with no number may belong to a block that has a numbered caption too.
        captions.sort(key=lambda caption: (not caption[1]["number"], caption[0].place))
        for line, label in captions:
            block = _block(page, line, label) if line in page.lines else None
            if block is None:
                continue
            own = [*block.caption, *block.body]
            _remove(page, own)
            rest = [] if block.closed else _continuation(pages, block)
            caption = join(row.text for row in block.caption)
            code = PseudoCode(
                label=f"{_kind(label)} {label['number']}".strip(),
                caption=caption[(label.re.match(caption) or label).end() :].strip(),
                body=listing(block.body + rest),
                page=page.number,
                box=_box(page, own),
            )
            earlier = found[-1][1] if found else None
            if earlier and earlier.label == code.label and _CONTINUED.search(code.caption):
                earlier.body += "\n" + code.body
            else:
                found.append((line.place, code))
    return found


def _kind(label: re.Match[str]) -> str:
    kind = label["kind"].capitalize().rstrip(".")
    return {"Fig": "Figure", "Alg": "Algorithm"}.get(kind, kind)


def _box(page: Page, lines: list[Line]) -> tuple[float, float, float, float]:
    return (
        max(0, (min(line.left for line in lines) - 4) / page.width),
        max(0, (min(line.top for line in lines) - 4) / page.height),
        min(1, (max(line.right for line in lines) + 4) / page.width),
        min(1, (max(line.bottom for line in lines) + 4) / page.height),
    )


def _remove(page: Page, taken: list[Line]) -> None:
    page.lines = [
        line
        for line in page.lines
        if not any(
            abs(line.baseline - row.baseline) < 0.62 * max(row.size, line.size)
            and row.left <= line.left <= row.right
            for row in taken
        )
    ]


def _between(page: Page, left: float, right: float) -> list[Line]:
    """Numbers of steps may hang to the left of a block."""
    return rows(
        line
        for line in page.lines
        if line.left < right - 2
        and (line.right > left + 2 or (line.right > left - 9 and line.text.isdecimal()))
    )


def _block(page: Page, line: Line, label: re.Match[str]) -> _Block | None:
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
    if not label["number"]:
        return block if block and block.closed and _reads_as_code(block.body) else None
    if block is None or not _is_code(block, label, ruled=True):
        block = _unruled(page, line, label, rules) if stands_out(line, label) else None
        if block is None or not _is_code(block, label, ruled=block.rule is not None):
            return None
    return block


def _split(page: Page, line: Line, left: float, right: float) -> tuple[list[Line], list[Line]]:
    """The rows above a caption, nearest first, and the rows from the caption down."""
    column = _between(page, left, right)
    level = line.baseline - 0.62 * line.size
    above = [row for row in column if row.baseline < level]
    return above[::-1], column[len(above) :]


def _alike(page: Page, rule: Box) -> list[Box]:
    return [
        other
        for other in page.rules
        if abs(other.left - rule.left) < 4 and abs(other.right - rule.right) < 4
    ]


def _ruled(page: Page, line: Line, label: re.Match[str], rule: Box) -> _Block | None:
    """A rule stands just over the caption: it opens the block, or closes a body above it."""
    above, below = _split(page, line, rule.left, rule.right)
    if not below or not find_label(below[0]) or (above and above[0].baseline > rule.top):
        return None
    tight = line.baseline - rule.top < 1.6 * line.size and line.left - rule.left < line.size
    if not (stands_out(line, label) or tight):
        return None
    alike = _alike(page, rule)
    over = [other.top for other in alike if other.top < rule.top]
    under = [other.top for other in alike if other.top > line.baseline]
    caption = _caption(below, rule.right, under[0] if under else page.height)
    upper = [row for row in above[::-1] if over and row.baseline > over[-1]]
    fenced = bool(under) and under[0] - caption[-1].baseline < 1.3 * line.size
    if under and not fenced and label["code"]:
        head = [row for row in below if row.baseline < under[0]]
        # A long caption has a second rule under it, with the body close beneath.
        if len(head) <= _CAPTION_LINES and len(under) > 1 and not _statements(head[1:]):
            caption, fenced = head, True
    closes_body = bool(upper) and rule.top - upper[-1].baseline < 2.5 * line.size
    if closes_body and not any(is_caption(row) for row in upper) and _reads_as_code(upper):
        lower = below[len(caption) :][:1]
        opens = fenced and lower and lower[0].top - under[0] < 0.9 * line.size
        if not (opens and label["code"]) and (not label["code"] or not _has_prose(upper)):
            return _Block(caption, upper, rule.left, rule.right, rule=rule)
    if not label["code"] and not fenced:
        return None
    rest = below[len(caption) :]
    ends = under[1:] if fenced else under
    for end in ends:
        body = [row for row in rest if row.baseline < end]
        if any(is_caption(row) for row in body):
            break
        # Some styles rule off the inputs as well.
        after = rest[len(body) :][:1]
        goes_on = after and after[0].top - end < 0.7 * line.size and _is_step(after[0])
        if goes_on and end != ends[-1]:
            continue
        return _Block(caption, body, rule.left, rule.right, rule=rule)
    body = _run(caption[-1], rest)
    return _Block(caption, body, rule.left, rule.right, len(body) < len(rest), rule)


def _unruled(page: Page, line: Line, label: re.Match[str], rules: list[Box]) -> _Block | None:
    left, right = line.margins
    above, below = _split(page, line, left - 4, right)
    if not below or not find_label(below[0]):
        return None
    crowded = bool(above) and line.baseline - above[0].baseline < 1.45 * line.size
    if crowded and not (line.starts_bold or label["stop"] == ":"):
        return None
    caption = _caption(below, right, page.height)
    rest = below[len(caption) :]
    # A frame may be narrower than its caption, or stand further off.
    level = above[0].baseline if above else line.top
    for rule in page.rules:
        if level < rule.top < line.top and rule.left < line.right and rule.right > line.left:
            over = [other.top for other in _alike(page, rule) if other.top < rule.top]
            body = [row for row in above[::-1] if over and row.baseline > over[-1]]
            if _reads_as_code(body) and not any(is_caption(row) for row in body):
                return _Block(caption, body, left, right, rule=rule)
    for rule in rules:
        if rest and caption[-1].baseline < rule.top < rest[0].baseline:
            under = [other.top for other in _alike(page, rule) if other.top > rule.top]
            body = [row for row in rest if under and row.baseline < under[0]]
            if _reads_as_code(body) and not any(is_caption(row) for row in body):
                return _Block(caption, body, left, right, rule=rule)
    upper = _run(line, above)[::-1]
    lower = _run(caption[-1], rest) if label["code"] else []
    if _statements(upper) > _statements(lower):
        return _Block(caption, upper, left, right)
    return _Block(caption, lower, left, right, closed=len(lower) < len(rest))


def _caption(below: list[Line], right: float, limit: float) -> list[Line]:
    """A caption goes on while its lines are full."""
    caption = below[:1]
    for before, row in pairwise(below[:_CAPTION_LINES]):
        if row.baseline > limit or row.baseline - before.baseline > 1.5 * before.size:
            break
        opens_body = is_statement(row.text) and not row.text[0].islower()
        if right - before.right > 4 * before.size or opens_body or STEP_NUMBER.match(row.text):
            break
        caption.append(row)
    return caption


def _words(row: Line) -> int:
    return sum(word.isalpha() for word in row.text.split())


def _is_step(row: Line) -> bool:
    return is_statement(row.text) or STEP_NUMBER.match(row.text) is not None


def _is_prose(row: Line) -> bool:
    full = abs(row.indent) < 2 * row.size and row.slack < row.size
    return full and _words(row) > 5 and not _is_step(row)


def _has_prose(body: list[Line]) -> bool:
    return sum(map(_is_prose, body)) > len(body) / 3


def _run(start: Line, following: list[Line]) -> list[Line]:
    """The rows next to a caption, up or down, as far as a gap or prose."""
    body: list[Line] = []
    for index, row in enumerate(following):
        gap = abs(row.baseline - (body[-1] if body else start).baseline) / start.size
        if gap > (2.9 if body else 4.5) or is_caption(row) or _PROSE.match(row.text):
            break
        near = following[index : index + 2]
        if len(near) == 2 and all(map(_is_prose, near)) and row.indent < 2:
            break
        apart = bool(body) and gap > 1.7 and not is_statement(row.text)
        wordy = row.indent < 2 * row.size and not _is_step(row) and _words(row) > 7
        if apart and (row.bold or wordy):
            break
        body.append(row)
    return body


def _statements(body: list[Line]) -> int:
    return sum(is_statement(row.text) for row in body)


def _reads_as_code(body: list[Line]) -> bool:
    count = _statements(body)
    return count >= 2 and count >= len(body) / 6


def _is_code(block: _Block, label: re.Match[str], ruled: bool) -> bool:
    body = block.body
    if not body:
        return False
    steps = sum(bool(STEP_NUMBER.match(row.text)) and len(row.text) > 12 for row in body)
    if label["code"]:
        return ruled or _reads_as_code(body) or steps >= 2
    count = _statements(body)
    if has_signature(body) and count >= 4:
        return True
    if CODE_WORD.search(" ".join(row.text for row in [*block.caption, body[0]])):
        return _reads_as_code(body) and (ruled or count >= 3) and not _has_prose(body)
    return count >= 3 and count >= len(body) / 3 and not _has_prose(body)


def _continuation(pages: list[Page], block: _Block) -> list[Line]:
    """Takes the rest of a block that the end of a column cut off."""
    last = block.body[-1]
    page = pages[last.page - 1]
    column = [
        line for line in page.lines if (line.band, line.column) == (last.band, last.column + 1)
    ]
    if not column and last.page < len(pages):
        page = pages[last.page]
        column = [line for line in page.lines if line.column == 0]
    following = rows(column)
    if not following:
        return []
    body = _run(following[0], following)
    if block.rule:
        width = block.right - block.left
        for rule in page.rules:
            if (
                abs(rule.right - rule.left - width) < 4
                and rule.left < following[0].left < rule.right
            ):
                body = [row for row in body if row.baseline < rule.top] or body
    if not body or not (_statements(body) >= len(body) / 3 or STEP_NUMBER.match(body[0].text)):
        return []
    _remove(page, body)
    shift = last.margins[0] - body[0].margins[0]
    return [replace(row, left=row.left + shift, text_left=row.text_left + shift) for row in body]
