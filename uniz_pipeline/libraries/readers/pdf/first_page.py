"""Read a paper's title, authors and identifiers from its first page, past any cover sheets."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from uniz_pipeline.libraries.readers.captions import find_label
from uniz_pipeline.libraries.readers.identifiers import find_doi
from uniz_pipeline.libraries.readers.paper import Paper
from uniz_pipeline.libraries.readers.pdf.abstract import (
    abstract_label,
    is_labelled,
    take_side_panel,
)
from uniz_pipeline.libraries.readers.pdf.byline import read_authors
from uniz_pipeline.libraries.readers.pdf.imprint import Imprint
from uniz_pipeline.libraries.readers.pdf.page import Line, Page, rows
from uniz_pipeline.libraries.readers.pdf.spelling import LineJoiner
from uniz_pipeline.libraries.readers.pdf.title import Title, find_title, squeezed
from uniz_pipeline.libraries.readers.wording import YEAR

_ARXIV = re.compile(
    r"arXiv: ?((\d\d)\d\d\.\d{4,5}|[a-z-]{2,12}(?:\.[A-Z]{2})?/(\d\d)\d{5})v\d{1,2} ?"
    r"(?:\[[\w.-]{2,20}\])? ?(?:\d{1,2} \w{3} (\d{4}))?"
)
# What archives and repositories print on the sheet that they put before a paper.
_COVER = re.compile(
    r"to cite this (?:version|article)|stable url|see discussions, stats|general rights"
    r"|citation for (?:the )?(?:published|original)|citation \(apa"
    r"|(?:recommended|suggested) citation"
    r"|(?:take ?down|reuse) policy|this paper is included in the|terms of use$|citable (?:link|uri)"
    r"|link to publication|document version|permanent link|follow this and additional works",
    re.I,
)
_COVER_FIELD = re.compile(
    r"(?:to cite this \w+|citation for \w+ \w+|citation \(\w+\)"
    r"|(?:recommended |suggested )?citation"
    r"|publication date|published in|source)(?::|$)"
    r"|(?:article|conference paper|chapter) (?:in|\u00b7) "
    r"|this paper is included in the",
    re.I,
)
_NOTICE = re.compile(
    r"Permission to (?:make|copy)|Copyright (?:\d{4}|is held|\u00a9)|\u00a9 ?\d{4}"
)
_FIRST_SECTION = re.compile(r"(?:(?:1|I)\.? )?(?:Introduction|INTRODUCTION)\b")
_LINKING_WORDS = re.compile("and|of|for|the|de[lnr]?|la|d[ai]|v[ao]n|und|at|in|et")
_MOST_COVERS = 4  # pages with text before the paper's own first page
_LONGEST_BYLINE = 120  # lines
_LONGEST_LEAD = 8  # lines
_LONGEST_NOTE = 3  # lines that are read together


@dataclass
class _Front:
    """What stands at the top of a page."""

    page: Page
    title: Title
    above: list[Line]
    byline: list[Line]
    is_closed: bool  # whether running text follows the byline


def take_front(
    pages: list[Page], size: float, stated_title: str, join: LineJoiner
) -> tuple[Paper, Imprint]:
    """Read the front matter, and remove its lines and any cover sheets from the pages."""
    first = [page for page in pages if page.lines][: _MOST_COVERS + 1]
    # Addresses spell names in lower case too.
    texts = (line.text for page in pages[:8] for line in page.lines if "@" not in line.text)
    common = set(" ".join(texts).split())
    fronts = _fronts(first, size, stated_title, join, common)
    paper, imprint = Paper(), Imprint()
    main = fronts[-1].page if fronts else first[0]
    covers = [page for page in first if page.number < main.number and _is_cover(page)]
    # Where the paper is a scan, its cover sheet's words are surer.
    titles = [front.title.text.lower() for front in fronts]
    is_surer = main.is_ocr and covers and SequenceMatcher(None, titles[0], titles[-1]).ratio() > 0.8
    for front in fronts if is_surer else fronts[::-1]:
        paper.title = paper.title or front.title.text
        paper.authors = paper.authors or read_authors(front.byline, common)
    if fronts and not paper.authors:
        paper.authors = read_authors(fronts[-1].above[-6:], common) or read_authors(
            _under_lead(fronts[-1]), common
        )

    covers = covers or [page for page in [main] if _is_cover(page)]
    own = [front for front in fronts[::-1] if front.page not in covers]
    imprint.cover = [text for page in covers for text in _cover_citations(page)]
    imprint.heads = [text for front in own for text in _run_on(front.above) if len(text) < 300]
    margins = (text for page in pages[:12] if page not in covers for text in page.margin_texts[1:])
    imprint.heads += dict.fromkeys(margins)
    imprint.byline = [line.text for front in own for line in front.byline]
    imprint.notes = [text for front in own for text in _notes(front.page, size)]
    _identify(paper, imprint, main, covers)

    paper.keywords = take_side_panel(main)
    for front in fronts:
        taken = {*front.above, *front.title.lines, *(front.byline if front.is_closed else [])}
        front.page.lines = [line for line in front.page.lines if line not in taken]
    has_abstract = any(map(abstract_label, main.lines))
    for page in first:
        is_needed = not has_abstract and any(map(abstract_label, page.lines))
        if (
            page.number < main.number or (page in covers and page is not first[-1])
        ) and not is_needed:
            page.lines = []
    return paper, imprint


def _fronts(
    pages: list[Page], size: float, stated: str, join: LineJoiner, common: set[str]
) -> list[_Front]:
    """Return the front of the first page, and those of the next pages that have the title again."""
    fronts: list[_Front] = []
    earlier = ""
    for before, page in zip([None, *pages], pages, strict=False):
        if title := find_title(page, size, stated, join):
            front, letters = _front(page, title, size), squeezed(title.text)
            is_large = title.size > 1.15 * size
            is_repeated = (
                len(letters) > 8 and letters[:60] in earlier and not find_label(title.text)
            )
            follows_cover = before is not None and _is_cover(before)
            has_names = (is_repeated or follows_cover) and read_authors(front.byline, common)
            if not fronts or (has_names and (is_large or (is_repeated and follows_cover))):
                fronts.append(front)
        if sum(map(_is_prose, page.lines)) > 30 and not _is_cover(page):
            break
        earlier += squeezed("".join(line.text for line in _down(page.lines)[:60]))
    return fronts


def _down(lines: list[Line]) -> list[Line]:
    return sorted(lines, key=lambda line: (round(line.baseline / 3), line.left))


def _front(page: Page, title: Title, size: float) -> _Front:
    lines = [line for line in _down(page.lines) if line not in title.lines]
    top, bottom = title.lines[0].top, title.lines[-1].baseline
    # The title may head one column, while text runs down the other.
    beside = [
        line for line in lines if top - size < line.baseline < bottom + size and _is_prose(line)
    ]
    if len(beside) > 1 and all(line.left > title.right for line in beside):
        lines = [line for line in lines if line.right < beside[0].left]
    elif len(beside) > 1 and all(line.right < title.left for line in beside):
        lines = [line for line in lines if line.left > beside[0].right]
    under = [line for line in lines if line.baseline > bottom + 0.6 * size]
    end = next((line for line in under if _opens_text(line)), None)
    byline = [line for line in under if end is None or line.baseline < end.top][:_LONGEST_BYLINE]
    # A paragraph's first lines may have too many capitals to show that they are prose.
    while end and byline and _is_prose(end) and _leads_into(byline[-1], end):
        end = byline.pop()
    above = [line for line in lines if line.baseline < top]
    return _Front(page, title, above, byline, end is not None)


def _under_lead(front: _Front) -> list[Line]:
    """Return the lines after the few sentences that a magazine prints under the title."""
    under = [line for line in _down(front.page.lines) if line.top > front.title.lines[-1].baseline]
    end = next((at for at, line in enumerate(under[:_LONGEST_LEAD]) if _is_label(line)), 0)
    return [line for line in under[:end] if line.bold and not _is_prose(line)]


def _is_label(line: Line) -> bool:
    return bool(abstract_label(line) or is_labelled(line) or _FIRST_SECTION.match(line.text))


def _opens_text(line: Line) -> bool:
    return _is_label(line) or (_is_prose(line) and not _COVER_FIELD.match(line.text))


def _is_prose(line: Line) -> bool:
    words = line.text.split()
    lower = [word for word in words if word.isalpha() and word.islower() and len(word) > 1]
    is_worded = sum(not _LINKING_WORDS.fullmatch(word) for word in lower) > max(3, len(words) / 3)
    return (is_worded and "@" not in line.text) or "\u3002" in line.text


def _leads_into(upper: Line, lower: Line) -> bool:
    is_flush = (
        abs(upper.left - lower.left) < 2 * lower.size and upper.right > lower.right - lower.size
    )
    is_near = lower.baseline - upper.baseline < 1.4 * lower.size
    return is_flush and is_near and abs(upper.size - lower.size) < 0.3


def _is_cover(page: Page) -> bool:
    return (
        len(page.lines) < 90
        and any(_COVER.match(line.text) for line in page.lines)
        and (not any(_FIRST_SECTION.match(line.text) for line in page.lines))
    )


def _cover_citations(page: Page) -> list[str]:
    """Return the labelled fields of a cover sheet that cite the paper or give its date."""
    lines = _down(page.lines)
    found = []
    for at, line in enumerate(lines):
        if label := _COVER_FIELD.match(line.text):
            start = at + (label.end() == len(line.text))
            text = " ".join([line.text, *_run_on(lines[start : start + 6], 5)[:1]])
            found.append(text if start > at else text[len(line.text) + 1 :])
    return found


def _notes(page: Page, size: float) -> list[str]:
    """Return a page's small print and its last lines, from the foot of the page up."""
    lines = _down(page.lines)
    foot = min(lines[-1].top - 1, 0.9 * page.height) if lines else 0
    is_sparse = sum(map(_is_prose, lines)) < 12
    # A notice of copyright may be as large as the text.
    notice = next((line for line in lines if _NOTICE.match(line.text)), None)
    notes = [
        line
        for line in lines
        if is_sparse
        or line.size < 0.95 * size
        or line.baseline > foot
        or (notice and line.baseline >= notice.baseline and line.left < notice.right)
    ]
    return _run_on(_unbroken(notes[-_LONGEST_BYLINE:]))[::-1]


def _unbroken(lines: list[Line]) -> list[Line]:
    """Join the single words into which the text layer of a scan may break a line."""
    whole: list[Line] = []
    for line in lines:
        last = whole[-1] if whole else None
        is_next = last and 0 < line.left - last.right < 2.5 * line.size and len(line.words) < 4
        whole[len(whole) - bool(is_next) :] = rows([last, line]) if last and is_next else [line]
    return whole


def _run_on(lines: list[Line], most: int = _LONGEST_NOTE) -> list[str]:
    """Return each line's text with that of the lines close under it, up to the first year."""
    texts = []
    for at, line in enumerate(lines):
        text, last, count = line.text, line, 1
        for other in lines[at + 1 : at + 4 * most]:
            if (
                count == most
                or YEAR.search(last.text)
                or (text.endswith(".") and most == _LONGEST_NOTE)
            ):
                break
            is_aligned = other.left < last.right and last.left < other.right
            if is_aligned and 0.3 * last.size < other.baseline - last.baseline < 1.6 * last.size:
                is_broken = text.endswith("-") and other.text[0].islower()
                text = f"{text[:-1]}{other.text}" if is_broken else f"{text} {other.text}"
                last, count = other, count + 1
        texts.append(text[:500])
    return texts


def _identify(paper: Paper, imprint: Imprint, main: Page, covers: list[Page]) -> None:
    """Set the paper's arXiv id and DOI, and note the years that they imply."""
    sideways = main.margin_texts[:1]
    if stamp := _ARXIV.search(" ".join(sideways + imprint.heads)):
        paper.arxiv, short = stamp[1], int(stamp[2] or stamp[3])
        imprint.arxiv_years = [short + (1900 if short > 90 else 2000), int(stamp[4] or 0)]
    lines = [line for page in [main, *covers] for line in page.lines]
    named = [
        line.text
        for line in lines
        if re.match(r"(?i)doi|https?://(?:dx\.)?doi|digital obj", line.text)
    ]
    # A footnote, which starts with its number, may give the DOI of another work.
    notes = [text for text in imprint.notes if not re.match(r"\d{1,2} ?[^\W\d]", text)]
    texts = named + imprint.heads + imprint.cover + imprint.byline + notes + sideways
    dois = (find_doi(text) for text in texts if "10." in text)
    # Templates come with a DOI of their own.
    real = (doi for doi in dois if doi and not re.search(r"nnnn|xxxx|1122445|/123_4", doi))
    paper.doi = imprint.doi = next(real, None)
