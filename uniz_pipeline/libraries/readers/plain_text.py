"""Read a Markdown or plain text paper, and divide it into front matter, body and references."""

import re
from itertools import pairwise

from uniz_pipeline.errors import InputError
from uniz_pipeline.libraries.readers.front_matter import (
    as_authors,
    find_people,
    find_year,
    names_no_person,
    read_keywords,
)
from uniz_pipeline.libraries.readers.identifiers import find_arxiv, find_doi
from uniz_pipeline.libraries.readers.line_numbers import without_line_numbers
from uniz_pipeline.libraries.readers.paper import LONGEST_SECTION, Paper, Paragraph, PseudoCode
from uniz_pipeline.libraries.readers.text_blocks import TextBlock, join_lines, split_blocks
from uniz_pipeline.libraries.readers.text_listings import take_listings
from uniz_pipeline.libraries.readers.text_references import looks_like_entry, read_references
from uniz_pipeline.libraries.readers.wording import ABSTRACT, REFERENCES
from uniz_pipeline.libraries.works.surnames import PARTICLES, is_initials

_REFERENCES = re.compile(  # the numbers may be those of a manuscript's lines
    rf"(?:(?:\d{{1,4}}|[IVX]{{1,4}}|[A-Z])\.? )?(?:\w{{1,15}} )?(?:{REFERENCES}):?(?: \d{{1,4}})?",
    re.I,
)
_FIRST_SECTION = re.compile(r"(?:[1I]\.? )?introduction|[1I]\.? [^\W\d]", re.IGNORECASE)
_CHECKLIST = re.compile(r"(?:\w{1,8}\.? ){0,2}(?:paper|reproducibility) checklist|checklist$", re.I)
_ANSWER = re.compile(r"\b(?:Question|Answer|Justification|Guidelines):|\[(?:Yes|No|NA|N/A)\]")
_APPENDIX = re.compile(r"[A-Z](?:\.\d{1,2})*\.? [A-Z]|(?i:appendi|supplement|references)")
_METADATA = re.compile(r"\s*+---[ \t]*\n((?:[^\n]{0,500}\n){1,60}?)---[ \t]*\n")
_FIELD = re.compile(r"^(title|authors?|date|year): +(\S.*)", re.MULTILINE)
_LINKS = "an?|for|from|in|of|on|the|to|via|with"
_LINKING = re.compile(rf"(?<!\S)(?:{_LINKS}) ")
_UNFINISHED = re.compile(rf"(?::| (?:{_LINKS}|and))$")
_LONGEST_FRONT = 80  # blocks
_LONGEST_TITLE = 300


def read_text(text: str) -> Paper:
    text = text.replace("\u00a0", " ")
    metadata = _METADATA.match(text)
    fields = dict(_FIELD.findall(metadata[1])) if metadata else {}
    if metadata and fields:
        text = text[metadata.end() :]
    blocks = _without_checklist(split_blocks(without_line_numbers(text)))
    blocks = [block for block in blocks if block.lines]
    if not blocks:
        raise InputError("it holds no text.")
    start = 0 if "title" in fields else _end_of_front(blocks)
    paper = _read_front(blocks[:start])
    _apply_metadata(paper, fields)
    body, entries = _split_off_references(blocks[start:])
    paper.references = read_references(entries)
    _add_body(paper, take_listings(body))
    return paper


def _read_front(head: list[TextBlock]) -> Paper:
    """Read the title, authors, year and ids from what precedes the abstract or first section."""
    paper = Paper()
    if not head:
        return paper
    place = next((n for n, block in enumerate(head[:4]) if block.kind == "heading"), 0)
    lines = head[place].lines
    length = 1
    while length < len(lines) and _continues_title(lines[length - 1], lines[length]):
        length += 1
    title = lines[:length]
    # A converter may make a heading of each line of a title.
    while length == len(lines) and _is_more_title(head[place], head[place + 1 : place + 2]):
        place += 1
        title += head[place].lines
    paper.title = join_lines(title)[:_LONGEST_TITLE].rstrip(" *\u2217†")
    rest = [*lines[length:], *(line for block in head[place + 1 :] for line in block.lines)]
    byline = [line for line in rest[:60] if not line.endswith(".")]
    runs = (run.split() for line in byline for run in find_people(line))
    paper.authors = as_authors([name for run in runs for name in _split_names(run)])
    texts = [block.text for block in head if len(block.text) < 400]
    paper.doi, paper.arxiv = find_doi("\n".join(texts)), find_arxiv("\n".join(texts))
    paper.year = find_year(texts)
    if not paper.year and paper.arxiv and paper.arxiv[0].isdecimal():
        paper.year = 2000 + int(paper.arxiv[:2])
    return paper


def _is_more_title(before: TextBlock, following: list[TextBlock]) -> bool:
    if not following or following[0].kind != "heading":
        return False
    text = following[0].text
    if _UNFINISHED.search(before.text[-20:]):
        return True
    is_section = following[0].level != before.level or text.lower() == "table of contents"
    is_byline = names_no_person(text) or "@" in text or len(find_people(text)) > 1
    return _LINKING.search(text) is not None and not (is_section or is_byline)


def _continues_title(before: str, line: str) -> bool:
    last = "".join(before.split()[-1:])
    return last.islower() or before.endswith(":") or all(map(str.isupper, find_people(line)))


def _split_names(words: list[str]) -> list[str]:
    """Split names that ran together from columns, taking each to be two full words."""
    full = [n for n, word in enumerate(words) if word not in PARTICLES and not is_initials(word)]
    if len(full) < 4:
        return [" ".join(words)]
    ends = [] if len(full) % 2 else [place + 1 for place in full[1::2]]
    return [" ".join(words[start:end]) for start, end in pairwise([0, *ends])]


def _apply_metadata(paper: Paper, fields: dict[str, str]) -> None:
    paper.title = fields.get("title", paper.title).strip("\"' \t")
    if authors := fields.get("author") or fields.get("authors"):
        paper.authors = [name.strip("\"'[] \t") for name in re.split(r"[,;]| and ", authors)]
    if year := re.search(r"\d{4}", fields.get("year") or fields.get("date", "")):
        paper.year = int(year[0])


def _end_of_front(blocks: list[TextBlock]) -> int:
    """Return the index of the first block after the front matter."""
    texts = [block.text for block in blocks[:_LONGEST_FRONT]]
    for place, text in enumerate(texts):
        if ABSTRACT.match(text) and (place or len(text) == len("abstract")):
            return place
        if text.lower().endswith("introduction") and blocks[place].kind == "heading":
            break
    for place, text in enumerate(texts):
        is_section = _FIRST_SECTION.match(text) or _REFERENCES.fullmatch(text)
        is_prose = text.endswith(".") and len(re.findall(r" [a-z]{2,}\b(?![@.,])", text)) > 12
        if place and ((blocks[place].kind == "heading" and is_section) or is_prose):
            break
    else:
        return 1
    # With no abstract, the front ends at the first sentence or the heading over it.
    place = next((n for n in range(1, place) if blocks[n].text.endswith(".")), place)
    return place - (place > 1 and blocks[place - 1].kind == "heading")


def _without_checklist(blocks: list[TextBlock]) -> list[TextBlock]:
    """Remove a conference's checklist, up to the first heading after its last answer."""
    headings = [place for place, block in enumerate(blocks) if block.kind == "heading"]
    start = next((n for n in headings if n and _opens_checklist(blocks[n : n + 2])), None)
    if start is None:
        return blocks
    last = start
    for place in range(start, len(blocks)):
        block = blocks[place]
        is_appendix = place > start and block.kind == "heading" and _APPENDIX.match(block.text)
        if is_appendix or place - last > 40:
            break
        if any(_ANSWER.search(line) for line in block.lines):
            last = place
    if last == start:
        return blocks
    end = next((place for place in headings if place > last), len(blocks))
    return blocks[:start] + blocks[end:]


def _opens_checklist(blocks: list[TextBlock]) -> bool:
    heading = blocks[0].text
    is_first_question = heading.endswith(" Claims") and blocks[-1].text.startswith("Question:")
    return is_first_question or bool(_CHECKLIST.match(heading))


def _split_off_references(blocks: list[TextBlock]) -> tuple[list[TextBlock], list[TextBlock]]:
    body: list[TextBlock] = []
    entries: list[TextBlock] = []
    is_inside = False
    for place, block in enumerate(blocks):
        if block.kind == "heading":
            following = blocks[place + 1 : place + 4]
            if _REFERENCES.fullmatch(block.text) and (
                len(block.text) < 16 or any(map(looks_like_entry, following))
            ):
                is_inside = True
                continue
            # A running head or a stray line can pass for a heading in the middle of the list.
            is_inside = is_inside and bool(following) and all(map(looks_like_entry, following))
            if is_inside:
                continue
        (entries if is_inside else body).append(block)
    return (body, entries) if entries else _split_off_unheaded(body)


def _split_off_unheaded(blocks: list[TextBlock]) -> tuple[list[TextBlock], list[TextBlock]]:
    """Split off references that have no heading, as the longest run of entries."""
    runs: list[list[int]] = []
    for place, block in enumerate(blocks):
        if block.kind != "heading" and looks_like_entry(block):
            if not runs or place - runs[-1][-1] > 3:
                runs.append([])
            runs[-1].append(place)
    run = max(runs, key=len, default=[])
    if len(run) < 5:
        return blocks, []
    return blocks[: run[0]] + blocks[run[-1] + 1 :], blocks[run[0] : run[-1] + 1]


def _add_body(paper: Paper, parts: list[TextBlock | PseudoCode]) -> None:
    section = ""
    pieces: list[tuple[str, list[str]]] = []
    for part in parts:
        if isinstance(part, PseudoCode):
            part.after = len(pieces)
            paper.pseudo_code.append(part)
            continue
        text = part.text
        if len(pieces) < 20 and (keywords := read_keywords(text)):
            paper.keywords = keywords
            continue
        if not pieces and (found := ABSTRACT.match(text)):
            section, text = "Abstract", text[found.end() :]
        elif part.kind == "heading":
            section, text = text[:LONGEST_SECTION], ""
        if part.kind in ("code", "table") or len(text) < 3 or text.isdecimal():
            continue
        if pieces and pieces[-1][0] == section and _runs_on(pieces[-1][1][-1], text):
            pieces[-1][1].append(text)
        else:
            pieces.append((section, [text]))
    paper.paragraphs = [Paragraph(join_lines(lines), section) for section, lines in pieces]
    paper.abstract = " ".join(p.text for p in paper.paragraphs[:3] if p.section == "Abstract")


def _runs_on(before: str, text: str) -> bool:
    """Return whether `text` ends a sentence that a page break or a figure has cut in two."""
    if before[-1] in ".?!:" and not before.endswith(("et al.", "e.g.")):
        return False
    is_cut = before[-1] in ",;-" or (len(before) > 70 and before[-1].isalpha())
    return len(before) > 40 and (is_cut or not text[0].isupper())
