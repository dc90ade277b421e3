"""Find the title on a page: large type that is no journal's name, and has names under it."""

import re
from dataclasses import dataclass
from itertools import pairwise

from uniz_pipeline.libraries.readers.front_matter import IMPRINT, NOTE_MARKS, find_people
from uniz_pipeline.libraries.readers.pdf.page import Line, Page, rows
from uniz_pipeline.libraries.readers.pdf.spelling import LineJoiner
from uniz_pipeline.libraries.readers.wording import ABSTRACT, YEAR

_MOST_LINES = 300  # that are tried, from the top of the page
_LONGEST_TITLE = 350  # characters
_LARGE = 20  # points, however small the body text is
_FIELD = re.compile(
    r"(?:Authors?(?:\(s\))?|Source|Published by|Stable URL|Reviewed work\(s\)|Citation) ?:|By ",
    re.I,
)
_BANNER = re.compile(
    r"(?:(?:research|original|review|regular|technical|invited|short|full length|special|white) )+"
    r"(?:articles?|papers?|reports?|notes?|communications?|issue|research)\b.{0,25}"
    r"|(?:master|bachelor|doctoral|ph\.? ?d\.?)\S{0,2} (?:thesis|dissertation)"
    r"|open access|(?:\d{1,2}\.? )?introduction|(?:table of )?contents|to cite this.*"
    r"|(?:the )?(?:universit(?:y|at|\u00e9|\u00e4t)|department|school|faculty) (?:of|de) .*"
    r"|[\w .-]{2,40} (?:university|institute of technology|(?:research )?repository)"
    r"|.*(?:www\.|https?:|@).*",
    re.I,
)
_ISSUE = re.compile(r"\d \((?:19|20)\d\d\)")  # a volume and its year
_SUBTITLE = re.compile(r"(?:An?|Towards?|How|Why|What|From|Or,?|On) \W?[^\W\d_]{2}[^,]*$")
_NOT_LETTERS = re.compile(r"[\W_]+")
_STRAY_MARKS = re.compile(r"^\W{1,2} | [\u2606\u2729\u22c6\u2605?]+$")


@dataclass
class Title:
    lines: list[Line]
    text: str

    @property
    def size(self) -> float:
        return self.lines[0].size

    @property
    def left(self) -> float:
        return min(line.left for line in self.lines)

    @property
    def right(self) -> float:
        return max(line.right for line in self.lines)


def squeezed(text: str) -> str:
    """Return the letters and digits of a text in lower case, by which to compare titles."""
    return _NOT_LETTERS.sub("", text.lower())


def find_title(page: Page, size: float, stated: str, join: LineJoiner) -> Title | None:
    """Return a page's title. `size` is the body text's, and `stated` the file's own title."""
    upper = [line for line in page.lines if line.baseline < 0.65 * page.height]
    upper = sorted(upper, key=lambda line: (round(line.baseline / 3), line.left))[:_MOST_LINES]
    upper = [line for line in upper if any(map(str.isalnum, line.text))]
    titles = [_title(block, join) for block in _blocks(upper, size)]
    titles = [title for title in titles if sum(map(str.isalpha, title.text)) > 3]
    if not titles:
        return None
    headers = [text for text in page.margin_texts if YEAR.search(text)]
    headers += [line.text for line in upper[:3] if line.size <= size and YEAR.search(line.text)]
    headers = [squeezed(header) for header in headers]
    given, stated = stated, squeezed(stated)
    best = max(titles, key=lambda title: _merit(title, titles, size, headers, stated))
    under = next((each for each in titles if _is_under(each, best, 2)), None)
    if under and _is_subtitle(under, best, size, stated):
        has_mark = best.text[-1] in ":-\u2013\u2014?" or under.text[0] in "-\u2013\u2014"
        return Title(
            best.lines + under.lines, f"{best.text}{' ' if has_mark else ': '}{under.text}"
        )
    return Title(best.lines, _proofread(best.text, given))


def _proofread(text: str, stated: str) -> str:
    """Return the file's own title if the page has the same but for a few misread letters."""
    read, given = squeezed(text), squeezed(stated)
    is_alike = (
        len(read) == len(given) and text.isascii() and len(text.split()) == len(stated.split())
    )
    misread = sum(map(str.__ne__, read, given))
    return " ".join(stated.split()) if is_alike and 0 < misread <= len(read) / 20 else text


def _blocks(lines: list[Line], size: float) -> list[list[Line]]:
    """Group lines that follow one another in one size."""
    blocks: list[list[Line]] = []
    for line in lines:
        block = next((each for each in blocks[:-9:-1] if _goes_on(each, line, size)), None)
        if block:
            block.append(line)
        else:
            blocks.append([line])
    return blocks


def _goes_on(block: list[Line], line: Line, size: float) -> bool:
    first, gap = block[0], line.baseline - block[-1].baseline
    left, right = min(each.left for each in block), max(each.right for each in block)
    reach = 2 * first.size
    is_phrase = line.text.startswith("by ") and first.size > 1.3 * size
    is_field = _FIELD.match(line.text) and not is_phrase
    if line.left > right + reach or line.right < left - reach or is_field:
        return False
    if first.bold != line.bold and _BANNER.fullmatch(first.text):
        return False
    if abs(gap) < 0.5 * first.size:  # a symbol or a raised word in the same row
        return line.size > 0.93 * first.size or len(line.text) < 12
    if gap > 2.1 * first.size or abs(line.size / first.size - 1) > 0.07:
        return False
    if first.size > 1.05 * size and (first.bold == line.bold or gap < 1.4 * first.size):
        # Names may be as large as the title, but then they stand further off.
        steps = [b.baseline - a.baseline for a, b in pairwise(block) if b.top > a.baseline]
        is_apart = gap > (1.25 * steps[0] if steps else 1.6 * first.size)
        return not (is_apart and _lists_names(line.text))
    return first.bold and line.bold and not _lists_names(line.text)


def _lists_names(text: str) -> bool:
    people = find_people(text)
    has_initial = any("." in name for name in people)
    return (len(people) > 1 or has_initial) and len("".join(people)) > 0.6 * len(text)


def _title(block: list[Line], join: LineJoiner) -> Title:
    texts = (_STRAY_MARKS.sub("", row.text) if n else row.text for n, row in enumerate(rows(block)))
    text = NOTE_MARKS.sub("", join(texts))
    text = _STRAY_MARKS.sub("", text) if text[:1] not in "-\u2013\u2014" else text
    return Title(block, " ".join(text.split()).replace(" :", ":"))


def _is_under(lower: Title, upper: Title, reach: float) -> bool:
    """Return whether one block starts within `reach` sizes under another."""
    gap = lower.lines[0].baseline - upper.lines[-1].baseline
    is_aligned = lower.left < upper.right and lower.right > upper.left
    return is_aligned and 0.5 * lower.size < gap < reach * upper.size


def _merit(
    title: Title, titles: list[Title], size: float, headers: list[str], stated: str
) -> float:
    """Return a block's size, raised or lowered by what else speaks for its being the title."""
    text, letters = title.text, squeezed(title.text)
    huge = max(2.5 * size, _LARGE)  # larger type is more often a logo's
    merit = min(max(title.size, size), huge) + 0.02 * min(title.size, 4 * huge)
    merit *= 1.04 if title.lines[0].bold else 1
    merit *= 1 - title.lines[0].baseline / 8000  # of two alike, the upper
    is_cited = IMPRINT.match(text) or _ISSUE.search(text[:100])
    is_journal = is_cited or any(letters in header for header in headers)
    if len(text) > _LONGEST_TITLE or _BANNER.fullmatch(text) or ABSTRACT.fullmatch(text):
        merit *= 0.3
    elif is_journal or _FIELD.match(text) or (" " not in text and text.isascii()):
        merit *= 0.6  # a single word is more often a logo or a paper's number
    elif _lists_names(text) and "." in text:
        merit *= 0.7
    if len(letters) > 12 and len(stated) > 12 and stated[:40].startswith(letters[:40]):
        merit *= 1.5
    if title.size > 1.05 * size:
        under = [each for each in titles if _is_under(each, title, 6)][:3]
        if any(each.size < title.size and find_people(each.text) for each in under):
            merit *= 1.2
    return merit


def _is_subtitle(under: Title, title: Title, size: float, stated: str) -> bool:
    letters = squeezed(title.text + under.text)
    if letters == stated or (stated.startswith(letters) and under.size > 1.5 * size):
        return True
    if under.size < 1.1 * size or len(under.text) > 150 or _BANNER.fullmatch(under.text):
        return False
    if title.text.endswith(":") or under.text[0] in "-\u2013\u2014":
        return True
    # Names and affiliations are seldom so large, and do not start with an article.
    return under.size > 0.6 * title.size and _SUBTITLE.match(under.text) is not None
