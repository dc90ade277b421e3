"""XML for the TEI and JATS readers: safe parsing, and an element's text with its citations."""

import html
import re
from collections.abc import Callable, Iterable, Iterator, Mapping

from lxml import etree

from uniz_pipeline.errors import InputError
from uniz_pipeline.libraries.readers.paper import Mark, Paragraph

Element = etree._Element

# Their text is not part of the sentence that they stand in.
_APART = frozenset(
    {"fig", "fig-group", "figure", "table-wrap", "boxed-text", "supplementary-material", "media"}
    | {"fn", "note", "annotation", "object-id", "disp-formula", "preformat", "statement"}
)
_SPACED = frozenset({"p", "s", "title", "label", "td", "th", "cell", "item", "list-item"})
_BREAKS = frozenset({"break", "lb"})
_SPACE = re.compile(r"\s+")


def parse_xml(data: bytes) -> Element:
    """Return the root, with no namespaces. No DTD is loaded and no entity is expanded."""
    parser = etree.XMLParser(
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        if "Excessive depth" in error.msg:
            raise InputError("its elements nest over 256 deep, which is the limit.") from None
        if "entity amplification" in error.msg:
            raise InputError("its entities would multiply its size beyond the limit.") from None
        raise InputError(f"it is not well-formed XML ({error.msg}).") from None
    for element in root.iter(etree.Element):
        element.tag = element.tag.rpartition("}")[2]
    return root


def outermost(parent: Element, tag: str) -> Iterator[Element]:
    """Yield the elements with this tag, except those inside another of them."""
    for child in parent.iterchildren(etree.Element):
        if child.tag == tag:
            yield child
        else:
            yield from outermost(child, tag)


def paragraph_of(element: Element, section: str, link: str, places: Mapping[str, int]) -> Paragraph:
    """Return an element's text and marks. A citation's `link` lists keys of `places`."""

    def cited(node: Element) -> list[int]:
        return [places[key] for key in node.get(link, "").split() if key in places]

    text, marks = _marked_text(element, cited)
    return Paragraph(text, section, marks=marks)


def text_of(element: Element | None) -> str:
    return "" if element is None else _marked_text(element, lambda _: ())[0]


def _marked_text(
    element: Element, cited: Callable[[Element], Iterable[int]]
) -> tuple[str, list[Mark]]:
    """Return the text on one line, and a mark for each reference that `cited` gives."""
    parts: list[str] = []
    marks: list[Mark] = []
    length = 0

    def write(text: str) -> None:
        nonlocal length
        text = _SPACE.sub(" ", text)
        if text := text.lstrip(" ") if not parts or parts[-1].endswith(" ") else text:
            parts.append(text)
            length += len(text)

    def close(node: Element, start: int) -> None:
        if node.tag in _BREAKS:
            write(" ")
        marks.extend(Mark(start, length, reference) for reference in cited(node))

    _walk(element, write, lambda: length, close)
    text = "".join(parts).rstrip()
    return text, [Mark(m.start, min(m.end, len(text)), m.reference) for m in marks if text]


def lines_of(element: Element) -> list[str]:
    """Return the lines of a listing, with their indentation."""
    is_verbatim = element.tag in ("preformat", "code")
    parts: list[str] = []

    def write(text: str) -> None:
        # A line end in the source is only its layout.
        parts.append(text if is_verbatim else re.sub(r"\n[\n\t ]*", " ", text))

    def close(node: Element, _: int) -> None:
        if node.tag in _BREAKS:
            parts.append("\n")

    _walk(element, write, lambda: 0, close)
    return re.sub(r"[^\S\n]", " ", "".join(parts).expandtabs(4)).rstrip().split("\n")


def _walk(
    node: Element,
    write: Callable[[str], None],
    position: Callable[[], int],
    close: Callable[[Element, int], None],
) -> None:
    start = position()
    write(node.text or "")
    children = list(node)
    if node.tag == "alternatives":
        children = [child for child in node if child.tag == "math"][:1] or children[-1:]
    for child in children:
        if isinstance(child, etree._Entity):
            write(html.unescape(child.text or ""))  # the names that journals' DTDs define
        elif child.tag == "sup":
            write("^{")
            _walk(child, write, position, close)
            write("}")
        elif child.tag not in _APART:
            _walk(child, write, position, close)
        if child.tag in _SPACED or child.tag in _APART:
            write(" ")
        write(child.tail or "")
    close(node, start)
