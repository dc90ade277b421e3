"""The title, authors, year and ids at the head of a Markdown or plain text paper."""

import re
from itertools import pairwise

from uniz_pipeline.libraries.readers.identifiers import find_arxiv, find_doi
from uniz_pipeline.libraries.readers.name_particles import PARTICLES, is_initials
from uniz_pipeline.libraries.readers.paper import Paper
from uniz_pipeline.libraries.readers.text_blocks import Block, join_lines

_BETWEEN_NAMES = re.compile(r"\^\{[^{}]{0,30}\}|[^\w .'\u2019-]|\d|\band\b| {2,}")
_NO_PERSON = re.compile(
    r"\b(?:Anonymous|Authors?|Affiliation|Univ\w*|Institut\w*|Department|Dept|School|College|Labs?"
    r"|Laborator\w+|Research|Cent(?:er|re)|Sciences?|Engineering|Technolog\w+|Tech|Inc|Academy"
    r"|Computer|Intelligence|Google|Microsoft|Corporation|Group|Equal|Corresponding|States?"
    r"|Kingdom|Kong|York|[A-Z]{2,4})\b"
)
_DATED = re.compile(
    r"(?:©|\(c\)|Copyright|Published|Accepted|Proceedings of|Conference on|Date:)"
    r"[^\n]{0,100}?\b((?:19|20)\d\d)\b"
)
_KEYWORDS = re.compile(r"(?:key ?words|index terms) ?[:.\u2014-] ?", re.IGNORECASE)
_LONGEST_TITLE = 300


def read_front(head: list[Block]) -> Paper:
    """`head` is what stands before the abstract or the first section."""
    paper = Paper()
    if not head:
        return paper
    place = next((n for n, block in enumerate(head[:4]) if block.kind == "heading"), 0)
    lines = head[place].lines
    length = 1
    while length < len(lines) and _continues_title(lines[length - 1], lines[length]):
        length += 1
    paper.title = join_lines(lines[:length])[:_LONGEST_TITLE].rstrip(" *\u2217†")
    rest = [*lines[length:], *(line for block in head[place + 1 :] for line in block.lines)]
    paper.authors = list(dict.fromkeys(name for line in rest[:60] for name in _people(line)))
    text = "\n".join(block.text for block in head if len(block.text) < 400)
    paper.doi, paper.arxiv = find_doi(text), find_arxiv(text)
    if dated := _DATED.search(text):
        paper.year = int(dated[1])
    elif paper.arxiv and paper.arxiv[0].isdecimal():
        paper.year = 2000 + int(paper.arxiv[:2])
    return paper


def read_keywords(text: str) -> list[str]:
    """Those of a paragraph that lists them."""
    found = _KEYWORDS.match(text)
    words = re.split("[,;·]", text[found.end() :]) if found else []
    return [word.strip(" .") for word in words if word.strip(" .")]


def _continues_title(before: str, line: str) -> bool:
    last = "".join(before.split()[-1:])
    return last.islower() or before.endswith(":") or not _people(line)


def _people(line: str) -> list[str]:
    if len(line) > 1000 or line.rstrip().endswith("."):
        return []
    line = " ".join(word for word in line.split(" ") if "@" not in word)
    people = []
    for part in _BETWEEN_NAMES.split(line):
        words = [word for word in part.split() if word not in PARTICLES]
        if _NO_PERSON.search(part):
            break  # the rest of the line is an address
        if len(words) > 1 and all(word[0].isupper() for word in words):
            people += _one_by_one(part.split())
    return people


def _one_by_one(words: list[str]) -> list[str]:
    """Names that stood in columns have nothing between them: take two words for each."""
    full = [n for n, word in enumerate(words) if word not in PARTICLES and not is_initials(word)]
    if len(full) < 4:
        return [" ".join(words)]
    ends = [] if len(full) % 2 else [place + 1 for place in full[1::2]]
    return [" ".join(words[start:end]) for start, end in pairwise([0, *ends])]
