"""Find a PDF's abstract and keywords, and remove the publisher's matter that stands around them."""

import re
from itertools import pairwise

from uniz_pipeline.libraries.readers.front_matter import NOTE_MARKS, split_keywords
from uniz_pipeline.libraries.readers.pdf.page import Line, Page, rows
from uniz_pipeline.libraries.readers.pdf.sections import heading
from uniz_pipeline.libraries.readers.pdf.spelling import LineJoiner
from uniz_pipeline.libraries.readers.wording import ABSTRACT, KEYWORDS

_OTHER_ABSTRACTS = re.compile(
    r"(?i:a ?b ?s ?t ?r ?a ?c ?t|summary|zusammenfassung|résumé|resum(?:en|o)|аннотация|摘 ?要)"
    r"(?:$| ?[:.\uff1a\u2013\u2014] ?)"
)
_PUBLISHERS_MATTER = re.compile(
    r"(?i:(?:CR|ACM) (?:Categories|Classification|Reference format)|CCS Concepts|General Terms"
    r"|Categories and Subject Descri|(?:\d{4} )?(?:AMS|ACM|Mathematics|JEL) (?:Subject )?Class)"
    r"|PVLDB Reference|MSC\b|PACS\b|Permission to (?:make|copy)|Copyright\b"
    r"|(?:\u00a9|\u20dd?c\u20dd?) ?\d{4}\b"
)
_PANEL = re.compile(r"a ?r ?t ?i ?c ?l ?e(?: ?i ?n ?f ?o| history:?)?$|key ?words:?$", re.I)
_SENTENCE_END = re.compile(r"[.?!\u3002][)\u201d\"]?(?:\^\{[^{}]{1,30}\}|\d)?$")
_LONGEST_MATTER = 14  # lines
_LONGEST_ABSTRACT = 70
_FRONT_PAGES = 3  # from the title's on; a report may have its abstract on a page of its own


def abstract_label(line: Line) -> re.Match[str] | None:
    return ABSTRACT.match(line.text) or _OTHER_ABSTRACTS.match(line.text)


def is_labelled(line: Line) -> bool:
    """Return whether a line opens keywords, categories, or a notice of the publisher's."""
    return bool(_keywords_label(line) or _PUBLISHERS_MATTER.match(line.text))


def _keywords_label(line: Line) -> re.Match[str] | None:
    label = KEYWORDS.match(line.text)
    if not label or line.text[0].islower():
        return None
    is_set_off = label[1] or label.end() == len(line.text) or line.starts_bold
    return label if is_set_off or line.text[label.end()].isupper() else None


def take_side_panel(page: Page) -> list[str]:
    """Remove the panel that some journals print beside the abstract, and return its keywords."""
    label = next(filter(abstract_label, page.lines), None)
    if label is None:
        return []
    under = [line for line in page.lines if line.baseline > label.top]
    panel: list[Line] = []
    for line in sorted(under, key=lambda line: line.baseline):
        if line.left < label.left - 3 * label.size:
            is_apart = panel and line.baseline - panel[-1].baseline > 5 * line.size
            if line.right > label.left or is_apart or (line.text[:2] in ("1.", "1 ") and line.bold):
                break
            panel.append(line)
    if not any(_PANEL.match(line.text) for line in panel[:3]):
        return []
    page.lines = [line for line in page.lines if line not in panel]
    texts = [row.text for row in rows(panel)]
    start = next((at for at, text in enumerate(texts) if KEYWORDS.fullmatch(text)), len(texts))
    return split_keywords(";".join(texts[start + 1 :]))


def take_abstract(
    lines: list[Line], size: float, join: LineJoiner
) -> tuple[str, list[str], list[Line]]:
    """Return the abstract if a label marks it, the keywords, and the lines of the text."""
    pages = sorted({line.page for line in lines})[:_FRONT_PAGES]
    front = [line for line in lines if line.page in pages]
    abstract, keywords, taken = "", list[str](), set[Line]()
    unlabelled: list[Line] = []
    for at, line in enumerate(front):
        if line in taken:
            continue
        if not abstract and (label := abstract_label(line)):
            if line.page == pages[0] or not label[0].lower().startswith("summary"):
                line.text = f"Abstract: {line.text[label.end() :]}".removesuffix(": ")
                own = _abstract_lines(front[at:], size)
                abstract = ABSTRACT.sub("", join(each.text for each in own), 1).strip()
        elif is_labelled(line) and _starts_block(front[at - 1] if at else None, line):
            block = _block(front[at : at + _LONGEST_MATTER], size)
            if label := _keywords_label(line):
                text = join(each.text for each in block)[label.end() :]
                keywords = keywords or split_keywords(text)
            if not taken and label and _is_opening(front[:at], line):
                unlabelled = front[:at]
            taken.update(block)
    abstract = abstract or join(line.text for line in unlabelled)
    return abstract, keywords, [line for line in lines if line not in taken]


def _is_opening(lines: list[Line], keywords: Line) -> bool:
    """Return whether all that comes before the keywords is one block of prose: the abstract."""
    if not 2 < len(lines) < _LONGEST_ABSTRACT or not _SENTENCE_END.search(lines[-1].text[-40:]):
        return False
    steps = pairwise([*lines, keywords])
    is_block = all(0 < lower.baseline - upper.baseline < 3 * upper.size for upper, lower in steps)
    return is_block and len(lines[0].text) > 40


def _starts_block(before: Line | None, line: Line) -> bool:
    """Return whether a line is not in the middle of a sentence, where any word may come first."""
    if before is None or not 0 < line.baseline - before.baseline < 1.3 * line.size:
        return True
    return (
        ":" in line.text[:40]
        or not before.text[-1].islower()
        or before.right < line.right - 2 * line.size
    )


def _block(lines: list[Line], size: float) -> list[Line]:
    """Return the lines of a labelled paragraph, whose label may be a heading."""
    first = lines[0]
    label = _keywords_label(first)
    is_heading = label.end() == len(first.text) if label else len(first.text) < 40 and first.bold
    block = [first]
    for line in lines[1:]:
        last = block[-1]
        is_opening = is_heading and last is first
        gap = line.baseline - last.baseline
        if not 0 < gap < (2.6 if is_opening else 1.6) * line.size or abstract_label(line):
            break
        if not is_opening and (abs(line.size - last.size) > 0.1 * size or heading(line, size)):
            break
        has_ended = last.text.endswith(".") or last.right < line.right - 6 * size
        is_notice = first.text.startswith("Permission") and line.size < 0.95 * size
        if is_labelled(line) and not is_notice:
            break
        if has_ended and not is_opening and not is_notice and (label or line.size >= 0.95 * size):
            break
        block.append(line)
    return block


def _abstract_lines(lines: list[Line], size: float) -> list[Line]:
    """Return an abstract's lines from its label on, past any notes at the foot of a column."""
    own = lines[:1] if lines[0].text != "Abstract" else lines[:2]
    usual = lines[min(len(own), len(lines) - 1)].size
    is_aside = False
    for before, line in zip(
        lines[len(own) - 1 :], lines[len(own) : 3 * _LONGEST_ABSTRACT], strict=False
    ):
        has_ended = _SENTENCE_END.search(own[-1].text[-40:]) is not None
        step = line.baseline - before.baseline
        is_aside = is_aside and step > 0
        is_alike = abs(line.size - usual) < 0.06 * usual
        if not is_aside and (
            heading(line, size) or (is_labelled(line) and _starts_block(before, line))
        ):
            if has_ended or line.size >= 0.95 * usual:
                break
            is_aside = True
        if is_aside:
            continue
        if has_ended and NOTE_MARKS.match(line.text):
            break
        is_near = 0 < step < (2.5 if is_alike else 0 if has_ended else 1.5) * usual
        if is_near or (step <= 0 and is_alike and not has_ended):
            own.append(line)
        elif has_ended:
            break
        else:
            is_aside = step > 0
    return own[:_LONGEST_ABSTRACT]
