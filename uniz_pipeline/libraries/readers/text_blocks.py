"""Split Markdown or plain text into blocks: headings, list items, text, code and tables."""

import html
import re
from dataclasses import dataclass
from typing import Literal

from uniz_pipeline.libraries.readers.captions import parse_caption
from uniz_pipeline.libraries.readers.wording import REFERENCES, SECTION_NAME, SECTION_NUMBER

Kind = Literal["heading", "item", "text", "code", "table"]

_HEADING = re.compile(r" {0,3}#{1,6} ")
_BULLET = re.compile(r" *[-*+•] ")
_NUMBERED = re.compile(r" *(?:\d{1,4}[.):]|\[[^\[\]]{1,20}\]) ")
_FENCE = re.compile(r" *(`{3,}+|~{3,}+)[^`]*$")
_RULE = re.compile(r" *(?:[-=_*] ?){3,}$")
_SECTION_NAME = re.compile(
    rf"(?:(?:\d{{1,2}}|[IVX]{{1,4}})\.? +)?(?!reference:?$)"
    rf"(?:{SECTION_NAME}|{REFERENCES}|appendix [A-Z]\b.{{0,60}}):?",
    re.IGNORECASE,
)
_NUMBERED_SECTION = re.compile(rf"{SECTION_NUMBER} +[A-Z][^.,;:=←]{{2,70}}")
_COMMENT = re.compile(r"<!--[^<>]{0,500}-->|!\[[^\[\]]{0,500}\]\([^()]*+\)")
# A converter may cut [2, 3] into links with one bracket each, and may or may not escape them.
_LINK = re.compile(
    r"(?<!\\)\[((?:\\.|[^\[\]\\]|\[[^\[\]]{1,40}\](?!\()){1,300}+\]?)\]"
    r"\((?:#|https?:)(?:[^()\s]|\([^()\s]{0,40}\)){0,500}+\)"
)
_SUPERSCRIPT = re.compile(r"<sup>([^<>]{0,80})</sup>|\$\^\{([^{}]{0,80})\}\$")
_TAG = re.compile(r"</?(?:span|sub|b|i|em|strong|a|br|div|p|u)(?: \w+=[^<>]{0,200}| ?/)?>")
_EMPHASIS = re.compile(r"(?<![\w*\\])(\*{1,3}|_{1,2})(?=[^\s*_])([^*_]{1,300})(?<! )\1(?![\w*])")
_ESCAPE = re.compile(r"\\([_*\[\]#&%$|.])")
_ENTITY = re.compile(r"&#?\w{1,8};")
_BROKEN_WORD = re.compile(r"(\d/[^\s/]{1,60}-\n)|(?<=[a-z])-\n(?=[a-z])")  # a DOI keeps its hyphen


@dataclass
class TextBlock:
    kind: Kind
    lines: list[str]  # with their indentation, and without Markdown's marks
    level: int = 0  # of a heading: how many # marked it

    @property
    def text(self) -> str:
        """The block's text, on one line."""
        return join_lines(self.lines)

    @property
    def rows(self) -> list[list[str]]:
        """A table's cells by row, without the repeats that converters write for a wide cell."""
        cells = (map(str.strip, line[1:-1].split("|")) for line in self.lines if line.strip("|-: "))
        return [list(dict.fromkeys(row)) for row in cells]


def join_lines(lines: list[str]) -> str:
    """Join lines into one, and mend the words that a hyphen broke at a line's end."""
    if len(lines) == 1:
        return " ".join(lines[0].split())
    return " ".join(_BROKEN_WORD.sub(r"\1", "\n".join(line.strip() for line in lines)).split())


def split_blocks(text: str) -> list[TextBlock]:
    lines = [line.rstrip() for line in text.replace("\f", "\n").expandtabs(4).split("\n")]
    # If the text marks its headings with #, an unmarked short line is not a heading.
    is_plain = sum(line.startswith("#") and bool(_HEADING.match(line)) for line in lines) < 2
    blocks: list[TextBlock] = []
    fence, is_open = "", False
    for number, line in enumerate(lines):
        if fence:
            if line.lstrip().startswith(fence):
                fence = ""
            else:
                blocks[-1].lines.append(_unescape(line))
        elif not line:
            is_open = False
        elif found := _FENCE.match(line):
            fence, is_open = found[1], False
            blocks.append(TextBlock("code", []))
        elif _RULE.match(line):
            if is_open and blocks[-1].kind == "text" and len(blocks[-1].lines) == 1:
                blocks[-1].kind = "heading"
            is_open = False
        else:
            is_alone = not is_open and not "".join(lines[number + 1 : number + 2])
            level = marks[0].count("#") if (marks := _HEADING.match(line)) else 0
            kind, line = _classify(line, may_be_section=is_plain and is_alone)
            if not line.strip():
                continue
            if is_open and _continues(blocks[-1], kind, line):
                blocks[-1].lines.append(line)
            else:
                blocks.append(TextBlock(kind, [line], level))
            is_open = kind != "heading"
    return blocks


def _classify(line: str, *, may_be_section: bool) -> tuple[Kind, str]:
    if found := _HEADING.match(line):
        return "heading", _plain(line[found.end() :].rstrip("# "))
    if found := _BULLET.match(line):
        return "item", found[0][:-2] + _plain(line[found.end() :])
    if line.startswith("|") and line.endswith("|"):
        return "table", _plain(line)
    line = _plain(line)
    bare = line.strip()
    is_named = not bare.islower() and _SECTION_NAME.fullmatch(bare)
    if is_named or (may_be_section and _NUMBERED_SECTION.fullmatch(bare)):
        return "heading", bare
    return "item" if _NUMBERED.match(line) else "text", line


def _continues(block: TextBlock, kind: Kind, line: str) -> bool:
    if "table" in (kind, block.kind):
        return kind == block.kind
    if kind == "text":
        caption = parse_caption(line)
        return not (caption and (caption.is_set_off or block.lines[-1].endswith((".", ":"))))
    # Wrapping can put a citation or a year at the start of a line.
    is_wrapped = block.kind == "text" and len(block.lines[-1]) > 40 and block.lines[-1][-1] != "."
    return (
        kind == "item"
        and is_wrapped
        and bool(re.match(r" *(?:\[|\d{4})", line))
        and not parse_caption(block.lines[0][:200])
    )


def _plain(line: str) -> str:
    """Remove Markdown's and HTML's inline marks. The quick tests spare most lines a search."""
    if "<!" in line or "![" in line:
        line = _COMMENT.sub("", line)
    if "](" in line:
        line = _LINK.sub(_link_text, line)
    if "<" in line or "$^" in line:
        line = _TAG.sub("", _SUPERSCRIPT.sub(lambda m: f"^{{{m[1] or m[2] or ''}}}", line))
    if "\\" in line:
        line = _ESCAPE.sub(r"\1", line)
    if "*" in line or "_" in line:
        line = _EMPHASIS.sub(r"\2", line)
    return _unescape(line)


def _link_text(link: re.Match[str]) -> str:
    """Return a link's text, in brackets if it needs them to be a citation, as [3](#ref-3) does."""
    before = link.string[max(link.start() - 2, 0) : link.start()]
    if link[1].isdecimal() and "#ref" in link[0] and not re.search(r"[\[,-]", before):
        return f"[{link[1]}]"
    return re.sub(r"\\([()])", r"\1", link[1])


def _unescape(line: str) -> str:
    return _ENTITY.sub(lambda m: html.unescape(m[0]), line) if "&" in line else line
