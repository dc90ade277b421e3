"""What is a caption and what is pseudo-code, in any format."""

import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass

from uniz_pipeline.libraries.readers.wording import FLOAT_NUMBER

_CAPTION = re.compile(
    r"\s{0,80}((?:Meta-|Sub-?)?(?i:algorithm|alg\.|procedure|protocol|subroutine|pseudo-?code"
    r"|figure|fig\.?|listing|table|box)) ?"
    rf"({FLOAT_NUMBER}|[IVX]{{1,4}}|[A-Z])(?![\w,)'\u2019])"
    r" ?([:.|\u2013\u2014]|- )? ?"
)
_FLOATS = ("fig", "lis", "tab", "box")
_NAMES_CODE = re.compile(r"pseudo[- ]?code|\b(?:algorithm|procedure|protocol)\b", re.IGNORECASE)
_PROSE = re.compile(
    r"(?:\([^()]{1,60}\) )?(?:[a-z]{2,}s|is|in|of|and|or|to|with|on|can|may|will|we|below|above"
    r"|[a-z]{2,}ed|[a-z]{2,}ly|also|then|first|for|at|by|from|now|only|which|that|must)\b(?!-)"
    r"|\([^()]{1,60}\)[.,]"
)
_STATEMENT = re.compile(
    r"(?:^|(?<=\n)) {0,80}(?:\d{1,3}:|Step \d|(?i:for|foreach|while|if|else|repeat|until|return"
    r"|end|def|function|procedure|initiali[sz]e|begin)\b)"
    r"|\b(?:Inputs?|Outputs?|Require|Ensure|Parameters?|Data|Result|input|output) ?:"
    r"|←|<-|:=|\\gets|\\leftarrow|\bend (?:for|if|while)\b|\bdo\b(?! not)|\b\d{1,2}: "
)
_STEP = re.compile(r"(?<!\S)(\d{1,3}) ?:(?= |$)")
_BODY_START = re.compile(
    r"(?<!\S)(?:1 ?: |(?:1 )?(?i:inputs?|require|parameters?|data|given|initiali[sz]e) ?:"
    r"|Initiali[sz]e )"
)


@dataclass(frozen=True)
class Caption:
    label: str
    text: str
    is_set_off: bool  # from its label, by a colon or the like

    @property
    def is_float(self) -> bool:
        """A figure, listing, table or box, which is pseudo-code only if it reads so."""
        return self.label.lower().startswith(_FLOATS)

    @property
    def names_code(self) -> bool:
        return bool(_NAMES_CODE.search(self.text[:120]))


def parse_caption(line: str) -> Caption | None:
    """None for other text, and for a sentence such as "Algorithm 2 shows the steps"."""
    found = _CAPTION.match(line)
    if not found or found[1].islower():
        return None
    text = line[found.end() :].strip()
    if not found[3] and _PROSE.match(text):
        return None
    return Caption(f"{found[1].title()} {found[2]}", text, found[3] not in (None, "."))


def count_statements(text: str) -> int:
    """How many signs of pseudo-code there are: keywords, assignments and numbered steps."""
    return len(_STATEMENT.findall(text))


def split_caption(text: str) -> tuple[str, str]:
    """A caption, and the start of the body if it ran on in the same line."""
    found = _BODY_START.search(text)
    return (text[: found.start()].strip(), text[found.start() :]) if found else (text, "")


def listing_body(lines: Iterable[str]) -> str:
    body = "\n".join(part for line in lines for part in _restore_lines(line))
    return textwrap.dedent(body).strip("\n")


def _restore_lines(line: str) -> list[str]:
    """Converters join the lines of a listing; numbered steps show where they were."""
    cuts, last = [0], None
    for step in _STEP.finditer(line):
        number = int(step[1])
        if (number == 1 or step.start() < 8) if last is None else last < number <= last + 2:
            last = number
            if line[cuts[-1] : step.start()].strip():
                cuts.append(step.start())
    return [line[a:b].rstrip() for a, b in zip(cuts, [*cuts[1:], len(line)], strict=True)]
