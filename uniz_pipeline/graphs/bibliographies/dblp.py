"""Read dblp.xml as a stream, one record at a time.

libxml2 bounds nesting and entity expansion. The only other file that it may load is the DTD.
"""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lxml import etree

from uniz_pipeline.errors import InputError
from uniz_pipeline.graphs.bibliographies.entries import (
    MAX_RECORD_BYTES,
    AuthorOrVenue,
    Person,
    Publication,
    parse_year,
    squeeze,
)
from uniz_pipeline.tables.files import Copy
from uniz_pipeline.tables.streams import MIB, read_blocks, read_bytes

_PAPERS = ("article", "inproceedings", "incollection", "book", "phdthesis", "mastersthesis")
_OTHERS = ("proceedings", "www", "person", "data")
_PART_NUMBER = re.compile(r" \(\d+\)$")  # "ECML/PKDD (2)" is the second volume of one venue


class _DtdResolver(etree.Resolver):
    """A resolver that answers every request, so libxml2 never opens an address or a path."""

    def __init__(self, folder: Path, whose: str = "the same") -> None:
        super().__init__()
        self.folder = folder
        self.place = f"in {whose} folder"  # for messages
        self.asked = False
        self.missing: str | None = None
        self.refused: str | None = None

    def resolve(self, url: str, public_id: str, context: Any) -> Any:  # type: ignore[override]
        name = re.split(r"[/\\]", url or "")[-1]
        content = b" "
        if self.asked or not name.endswith(".dtd"):
            self.refused = url
        # Dated releases name a dated DTD, which people save as dblp.dtd.
        elif found := [p for p in (self.folder / name, self.folder / "dblp.dtd") if p.is_file()]:
            content = read_bytes(found[0])
        else:
            self.missing = name
        self.asked = True
        return self.resolve_string(content, context, base_url=None)


def read_publications(
    path: Path, encoding: str | None, root: Path
) -> Iterator[Publication | Person]:
    """Yield the file's papers and the people who have several names, and skip whole volumes."""
    resolver = (
        _DtdResolver(root, "the project's") if isinstance(path, Copy) else _DtdResolver(path.parent)
    )
    parser = _parser(resolver, encoding)
    pending = 0
    try:
        for block in read_blocks(path):
            parser.feed(block)
            _check_requests(resolver)
            pending += len(block)
            for _, record in parser.read_events():
                pending = 0
                if record.tag in _PAPERS:
                    yield _paper(record)
                # Any other `www` record is a web site, whose authors are different people.
                elif record.get("key", "").startswith("homepages/"):
                    names = _fields(record).get("author", [])
                    if len(names) > 1:
                        yield Person(names)
                record.clear()
                while record.getprevious() is not None and record.getparent() is not None:
                    del record.getparent()[0]
            if pending > MAX_RECORD_BYTES:
                raise InputError(f"no dblp record ends within {MAX_RECORD_BYTES // MIB} MiB.")
            # With no DTD, an entity is only a warning, and letters would vanish from names.
            for entry in parser.feed_error_log.filter_types(etree.ErrorTypes.WAR_UNDECLARED_ENTITY):
                raise InputError(_explain(entry.message, entry.line, resolver))
        parser.close()
    except etree.XMLSyntaxError as error:
        _check_requests(resolver)
        raise InputError(_explain(error.msg, error.lineno or 1, resolver)) from error


def _parser(resolver: _DtdResolver, encoding: str | None) -> Any:
    try:
        parser: Any = etree.XMLPullParser(
            events=("end",),
            tag=_PAPERS + _OTHERS,
            # libxml2 knows the standard names, but not Python's, such as latin_1 or utf-8-sig.
            encoding=encoding
            and codecs.lookup(encoding).name.removesuffix("-sig").replace("16-", "16"),
            load_dtd=True,
            resolve_entities=True,
            no_network=True,
            collect_ids=False,
            remove_comments=True,
            remove_pis=True,
        )
    except LookupError:
        raise InputError(
            f"`encoding: {encoding}` is not known for XML. Try utf-8, utf-16 or cp1252."
        ) from None
    parser.resolvers.add(resolver)
    return parser


def _check_requests(resolver: _DtdResolver) -> None:
    if resolver.refused is not None:
        raise InputError(f"it refers to {resolver.refused!r}. Only the DTD beside it is opened.")


def _explain(message: str, line: int, resolver: _DtdResolver) -> str:
    cause = f"line {line}: {re.split(', (?:line|see|use|try) ', message)[0].strip()}."
    if "not defined" not in message:
        return f"{cause} Check that the file is whole, and check `format` and `encoding`."
    if not resolver.asked:
        return f'{cause} Add <!DOCTYPE dblp SYSTEM "dblp.dtd">, and put dblp.dtd beside the file.'
    if resolver.missing:
        return f"{cause} Put {resolver.missing}, which dblp publishes with it, {resolver.place}."
    return f"{cause} Use the DTD that dblp published with this file."


def _fields(record: Any) -> dict[str, list[str]]:
    fields: dict[str, list[str]] = {}
    for child in record:
        if (tag := child.tag) in ("author", "title", "year", "journal", "booktitle", "cite"):
            text = "".join(child.itertext()) if len(child) else child.text
            if text := squeeze(text or ""):
                fields.setdefault(tag, []).append(text)
    return fields


def _paper(record: Any) -> Publication:
    fields = _fields(record)
    venue = _PART_NUMBER.sub("", (fields.get("booktitle") or fields.get("journal") or [""])[0])
    return Publication(
        line=record.sourceline,
        id=record.get("key", "").strip(),
        title=fields.get("title", [""])[0],
        abstract="",
        year=parse_year(fields.get("year", [""])[0]),
        venue=AuthorOrVenue(venue, venue) if venue else None,
        authors=[AuthorOrVenue(name, name) for name in fields.get("author", [])],
        cited=fields.get("cite", []),
    )
