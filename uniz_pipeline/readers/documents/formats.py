"""Which files are papers, and which reader takes each."""

import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from lxml import etree

from uniz_pipeline.errors import InputError
from uniz_pipeline.readers.documents.jats import read_jats
from uniz_pipeline.readers.documents.markup import parse_xml
from uniz_pipeline.readers.documents.model import Paper
from uniz_pipeline.readers.documents.records import read_record
from uniz_pipeline.readers.documents.s2orc import is_s2orc, read_s2orc
from uniz_pipeline.readers.documents.tei import read_tei
from uniz_pipeline.readers.documents.text import read_text
from uniz_pipeline.readers.streams import decode_chunks, naming, read_bytes

_TEXT = frozenset({".md", ".markdown", ".txt"})
_XML = frozenset({".xml", ".nxml", ".tei"})
_JSON = frozenset({".json", ".jsonl", ".ndjson"})
SUFFIXES = frozenset({".pdf"}) | _TEXT | _XML | _JSON

_OBJECT = re.compile(r"\s*+\{.*\}\s*+")

Papers = tuple[list[Paper], list[tuple[int, str]]]


def read_papers(path: Path) -> Papers:
    """The papers in a file, and the lines that it rejects, each with its reason."""
    suffix = path.suffix.lower()
    if suffix == ".pdf":
        # Imported here, so that the other formats do not load the PDF library.
        from uniz_pipeline.readers.documents.pdf import read_pdf

        return [read_pdf(path)], []
    if suffix not in SUFFIXES:
        raise InputError(f"its name does not end in one of {', '.join(sorted(SUFFIXES))}.")
    data = _read(path)
    if suffix in _XML:
        return [_read_xml(data)], []
    # Converters write a zero for a glyph that they cannot name.
    text = "".join(text for _, text in decode_chunks([data], None, stray_zeros=True))
    return _read_json(text) if suffix in _JSON else ([read_text(text)], [])


def _read(path: Path) -> bytes:
    try:
        with naming(""):
            return read_bytes(path)
    except InputError as error:
        raise InputError(str(error).removeprefix(": ")) from error


def _read_xml(data: bytes) -> Paper:
    root = parse_xml(data)
    if root.tag == "TEI":
        paper = read_tei(root)
    elif (article := _only_article(root)) is not None:
        paper = read_jats(article)
    else:
        raise InputError("it is XML, but neither a TEI document nor one JATS article.")
    if not (paper.title or paper.paragraphs):
        raise InputError("it has neither a title nor any text.")
    return paper


def _only_article(root: etree._Element) -> etree._Element | None:
    """Archives wrap an article in an element of their own."""
    articles = [article for article in root.iter("article") if article.find("front") is not None]
    return articles[0] if len(articles) == 1 else None


def _read_json(text: str) -> Papers:
    """One object, a list of them, or one on each line."""
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError) as error:
        lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
        if lines and not any(_OBJECT.fullmatch(line) for _, line in lines):
            raise InputError(f"it is not valid JSON ({error}).") from None
        return _read_each(lines, _read_line)
    if isinstance(whole, list):
        return _read_each(enumerate(whole, 1), _read_object)
    return [_read_object(whole)], []


def _read_each(items: Iterable[tuple[int, Any]], read: Callable[[Any], Paper]) -> Papers:
    papers, rejects = [], []
    for number, item in items:
        try:
            papers.append(read(item))
        except InputError as error:
            rejects.append((number, str(error)))
    if not papers and not rejects:
        raise InputError("it holds no records.")
    return papers, rejects


def _read_line(line: str) -> Paper:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not valid JSON ({getattr(error, 'msg', error)}).") from None
    return _read_object(value)


def _read_object(value: object) -> Paper:
    if not isinstance(value, dict):
        raise InputError("it is not a JSON object.")
    return read_s2orc(value) if is_s2orc(value) else read_record(value)
