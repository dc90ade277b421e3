"""Read a file of papers with the reader for its format, within that format's size limit."""

import json
import re
from pathlib import Path, PurePath

from uniz_pipeline.errors import InputError
from uniz_pipeline.libraries.readers.bibtex import read_bibtex
from uniz_pipeline.libraries.readers.entries import Papers, read_each
from uniz_pipeline.libraries.readers.jats import read_jats
from uniz_pipeline.libraries.readers.json_records import read_record
from uniz_pipeline.libraries.readers.markup import parse_xml
from uniz_pipeline.libraries.readers.paper import Paper
from uniz_pipeline.libraries.readers.pdf import read_pdf
from uniz_pipeline.libraries.readers.plain_text import read_text
from uniz_pipeline.libraries.readers.ris import read_ris
from uniz_pipeline.libraries.readers.s2orc import is_s2orc, read_s2orc
from uniz_pipeline.libraries.readers.tei import read_tei
from uniz_pipeline.tables.streams import MIB, decode_chunks, naming, read_blocks

_XML = (".xml", ".nxml", ".tei")
JSON = (".json", ".jsonl", ".ndjson")
BIBLIOGRAPHIES = {**dict.fromkeys((".bib", ".bibtex", ".biblatex"), read_bibtex), ".ris": read_ris}
MAX_MIB = {
    ".pdf": 512,
    **dict.fromkeys((".md", ".markdown", ".txt"), 16),
    **dict.fromkeys(_XML, 32),
    **dict.fromkeys(JSON, 200),
    **dict.fromkeys(BIBLIOGRAPHIES, 100),
}
SUFFIXES = frozenset(MAX_MIB)

_OBJECT = re.compile(r"\s*+\{.*\}\s*+")


def format_of(path: PurePath) -> str:
    """Return the ending that chooses a file's reader. That of `a.jsonl.gz` is `.jsonl`."""
    suffix = PurePath(path.name.lower().removesuffix(".gz")).suffix
    return path.suffix.lower() if suffix == ".pdf" else suffix  # a PDF is read in place


def read_papers(path: Path) -> Papers:
    """Return the papers in a file, and the lines that it rejects, each with its reason."""
    suffix = format_of(path)
    if suffix not in SUFFIXES:
        raise InputError(f"its name does not end in one of {', '.join(sorted(SUFFIXES))}.")
    with naming():  # a reject has the file's name in a column of its own
        _check_size(path.stat().st_size, suffix)
        if suffix == ".pdf":
            return [read_pdf(path)], []
        data = bytearray()
        for block in read_blocks(path):  # it may be gzipped
            data += block
            _check_size(len(data), suffix)
    if suffix in _XML:
        return _read_xml(bytes(data)), []
    text = _decode(bytes(data))
    if suffix in BIBLIOGRAPHIES:
        return BIBLIOGRAPHIES[suffix](text)
    return _read_json(text) if suffix in JSON else ([read_text(text)], [])


def _check_size(size: int, suffix: str) -> None:
    if size > MAX_MIB[suffix] * MIB:
        raise InputError(f"it holds over {MAX_MIB[suffix]} MiB, which is the limit for {suffix}.")


def _decode(data: bytes) -> str:
    try:
        # Converters write a zero for a glyph that they cannot name.
        return "".join(text for _, text in decode_chunks([data], None, stray_zeros=True))
    except InputError as error:  # its advice is to set `encoding`, which a library does not have
        raise InputError("it is not text in a known encoding. Save it as UTF-8.") from error


def _read_xml(data: bytes) -> list[Paper]:
    root = parse_xml(data)
    if root.tag == "TEI":
        return [read_tei(root)]
    # An archive may have wrapped its articles in another element.
    articles = [article for article in root.iter("article") if article.find("front") is not None]
    if not articles:
        raise InputError("it is XML, but neither a TEI document nor a JATS article.")
    return [read_jats(article) for article in articles]


def _read_json(text: str) -> Papers:
    """Read the papers of one JSON object, a list of them, or one on each line."""
    try:
        whole = unwrapped(_load(text))
    except InputError:
        lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
        if lines and not any(_OBJECT.fullmatch(line) for _, line in lines):
            raise
        return read_each(lines, lambda line: _read_object(_load(line)))
    if isinstance(whole, list):
        return read_each(enumerate(whole, 1), _read_object)
    return [_read_object(whole)], []


def unwrapped(value: object) -> object:
    """Return the `items` in which Zotero's API, Better BibTeX and Crossref send their records."""
    if isinstance(value, dict) and "message-type" in value:  # Crossref's envelope
        value = value.get("message")
    if isinstance(value, dict) and isinstance(items := value.get("items"), list):
        # A record may have a field of that name, and a list of records may have a title.
        return value if _is_record(value) and not any(map(_is_record, items)) else items
    return value


def _is_record(value: object) -> bool:
    keys = map(str.lower, value) if isinstance(value, dict) else ()
    return not {"title", "abstract", "doi"}.isdisjoint(keys)


def _load(text: str) -> object:
    try:
        return json.loads(text)
    except RecursionError:
        raise InputError("its lists and objects nest too deeply.") from None
    except ValueError as error:
        # A line of JSON has its own number, which is not the parser's.
        reason = error if "\n" in text else getattr(error, "msg", error)
        raise InputError(f"it is not valid JSON ({reason}).") from None


def _read_object(value: object) -> Paper:
    if not isinstance(value, dict):
        raise InputError("it is not a JSON object.")
    return read_s2orc(value) if is_s2orc(value) else read_record(value)
