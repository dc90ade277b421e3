"""Read the entries of a BibTeX or BibLaTeX file as records."""

import logging
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from bibtexparser import model
from bibtexparser.entrypoint import parse_string
from bibtexparser.middlewares.names import (
    parse_single_name_into_parts,
    split_multiple_persons_names,
)

from uniz_pipeline.errors import InputError
from uniz_pipeline.libraries.readers.entries import (
    Papers,
    as_record,
    name_with_initials,
    read_each,
)
from uniz_pipeline.libraries.readers.file_links import bibtex_links
from uniz_pipeline.libraries.readers.latex import from_latex
from uniz_pipeline.libraries.readers.paper import Name, Paper

LONGEST_SHARED = 2000  # characters of a @string or an inherited field, which many entries may copy
_FIELDS = {  # the first that has a value counts
    "title": ("title",),
    "year": ("year", "date"),
    "venue": (
        *("journal", "journaltitle", "booktitle", "eventtitle"),
        *("school", "institution", "shortjournal"),
    ),
    "abstract": ("abstract", "abstractnote"),
    "keywords": ("author_keywords", "keywords", "keyword"),
    "note": ("note",),
    "volume": ("volume",),
    "number": ("number", "issue"),
    "pages": ("pages",),
    "publisher": ("publisher",),
}
_INHERITED = ("year", "date", "booktitle", "journal", "journaltitle", "volume", "publisher")
_VOLUMES = frozenset({"proceedings", "mvproceedings", "collection", "mvcollection", "periodical"})
_COMMENT = re.compile(r"(?m)^[ \t]*+%.*")
_NO_KEY = re.compile(r"(?im)^[ \t]*+@(?!string|comment|preamble)\w++ ?\{(?=\s*+[\w-]++\s*+=)")
_PIECE = re.compile(r'\\.|[{}"#%=]|[^\\{}"#%=]+|\\', re.DOTALL)

logging.getLogger("bibtexparser").setLevel(logging.CRITICAL)  # its complaints become rejects


class _Block(NamedTuple):
    """An entry, with its strings put in and its values still in LaTeX."""

    kind: str
    key: str
    fields: dict[str, str]
    fault: str = ""


def read_bibtex(text: str) -> Papers:
    blocks = list(_blocks(text))
    by_key = {block.key.lower(): block for _, block in reversed(blocks) if block.key}
    parents = {block.fields.get("crossref", "").lower() for _, block in blocks}

    def is_paper(block: _Block) -> bool:
        is_parent = block.kind in _VOLUMES and block.key.lower() in parents
        return not (is_parent or block.kind in ("xdata", "set"))

    entries = ((line, block) for line, block in blocks if is_paper(block))
    return read_each(entries, lambda block: _record(block, by_key))


def _blocks(text: str) -> Iterator[tuple[int, _Block]]:
    """Yield each entry with its line, also one whose key or one of whose fields is repeated."""
    text = _NO_KEY.sub(r"\g<0>,", _COMMENT.sub(_without_comment, text))  # EndNote writes no keys
    strings: dict[str, str] = {}
    for parsed in parse_string(text, parse_stack=[]).blocks:
        line, block = (parsed.start_line or 0) + 1, parsed
        while isinstance(block, model.ParsingFailedBlock) and block.ignore_error_block:
            block = block.ignore_error_block
        try:
            if isinstance(block, model.String):
                strings[block.key.lower()] = _value(block.value, strings)[:LONGEST_SHARED]
            elif isinstance(block, model.Entry):
                yield line, _Block(block.entry_type.lower(), block.key, _fields(block, strings))
            elif isinstance(block, model.ParsingFailedBlock) and not _is_comment(block):
                raise InputError("a brace, a quote, a comma or = is missing or out of place.")
        except InputError as error:
            yield line, _Block("", "", {}, f"the entry is not valid BibTeX: {error}")


def _is_comment(block: model.Block) -> bool:
    return (block.raw or "").lower().startswith("@comment")


def _without_comment(found: re.Match[str]) -> str:
    """Drop a line that starts with %, unless it may be the end of a long value."""
    line = found[0]
    return line if line.count("}") > line.count("{") and line.strip("%}, \t") else ""


def _fields(entry: model.Entry, strings: Mapping[str, str]) -> dict[str, str]:
    fields: dict[str, str] = {}
    for field in entry.fields:
        name = field.key.rpartition("\n")[2].strip().lower()  # after any comment
        fields[name] = fields.get(name) or _value(field.value, strings)
    return fields


def _value(source: str, strings: Mapping[str, str]) -> str:
    """Join the parts of a value such as `acm # " on " # {Sand}`, which bibtexparser leaves."""
    parts: list[str] = []
    depth, is_quoted = 0, False
    for piece in _PIECE.findall(source):
        if piece == '"' and not depth:
            is_quoted = not is_quoted
        elif depth or is_quoted or piece == "{":
            was_inside = depth or is_quoted
            depth = max(depth + (piece == "{") - (piece == "}"), 0)
            if was_inside and (depth or is_quoted):
                parts.append(piece)
        elif piece == "%":
            break
        elif piece == "=":
            raise InputError("a comma is missing between two fields.")
        elif piece != "#":
            # A string that another file defines is better shown by its name than lost.
            parts.append(strings.get(piece.strip().lower(), piece.strip()))
    return "".join(parts)[: len(source) + 4 * LONGEST_SHARED]


def _record(block: _Block, by_key: Mapping[str, _Block]) -> Paper:
    if block.fault:
        raise InputError(block.fault)
    given = _inherited(block, by_key) | {name: text for name, text in block.fields.items() if text}

    def first(*names: str) -> str:
        return next((given[name] for name in names if name in given), "")

    fields = {name: from_latex(first(*others)) for name, others in _FIELDS.items()}
    if subtitle := from_latex(first("subtitle")):
        fields["title"] += f": {subtitle}"
    archive = first("eprinttype", "archiveprefix") or "arXiv"
    is_preprint = re.fullmatch(r"(?i)(?:arxiv:)?[\w./-]+", eprint := first("eprint", "arxivid"))
    fields |= {
        "key": block.key,
        "kind": block.kind,
        "doi": _verbatim(first("doi")),
        "url": " ".join(_verbatim(first(name)) for name in ("url", "howpublished", "ee")),
        "arxiv": f"{archive}:{eprint}" if is_preprint else "",
    }
    lists = split_multiple_persons_names(" ".join(first("author", "editor").split()))
    people = (person for each in lists for person in _people(each))
    names = [_name(person) for person in people if person.lower() not in ("others", "et al.")]
    files = [path for name in ("file", "pdf", "local-url") for path in bibtex_links(first(name))]
    return as_record(fields, [name for name in names if name.family], files)


def _inherited(block: _Block, by_key: Mapping[str, _Block]) -> dict[str, str]:
    """Return the fields that an entry takes from those which its `crossref` and `xdata` name."""
    found: dict[str, str] = {}
    for key in [*block.fields.get("xdata", "").split(","), block.fields.get("crossref", "")]:
        if parent := by_key.get(key.strip().lower()):
            found |= {"booktitle": parent.fields.get("title", "")}
            names = (*_INHERITED, "author")
            found |= {name: text for name in names if (text := parent.fields.get(name))}
    if "date" in block.fields:
        found.pop("year", None)
    return {name: text[:LONGEST_SHARED] for name, text in found.items() if text}


def _verbatim(field: str) -> str:
    """Return an address or a DOI, which some programs escape as if it were text."""
    plain = re.sub(r"\{?\\textunderscore\b ?\}?", "_", field)
    return re.sub(r"\\url|\\(?=[_%&#~$])|[{}]", "", plain).strip()


def _people(text: str) -> list[str]:
    """Part names that have `;` or commas between them, unless they may be one name."""
    parts = [part.strip() for part in text.split("; " if "; " in text else ",")]
    # `Moss, Jr., Ann` is one person, and so may `Van Moss, Ann Lee` be.
    are_whole = len(parts) > 2 and all(" " in part for part in parts if part)
    has_groups = any(part.count("{") != part.count("}") for part in parts)
    return list(filter(None, parts)) if ("; " in text or are_whole) and not has_groups else [text]


def _name(person: str) -> Name:
    if "{" not in person and (name := name_with_initials(from_latex(person))):
        return name
    parts = parse_single_name_into_parts(person, strict=False)
    given, family = parts.first, parts.von + parts.last + parts.jr
    return Name(from_latex(" ".join(given)), from_latex(" ".join(family)))
