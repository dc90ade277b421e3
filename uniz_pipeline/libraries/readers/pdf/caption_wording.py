"""The wording of captions and of pseudo-code."""

import re

from uniz_pipeline.libraries.readers.pdf.page import Line
from uniz_pipeline.libraries.readers.wording import FLOAT_NUMBER

_CODE_KINDS = (
    "algorithm|alg\\.|meta-algorithm|procedure|sub-?procedure|protocol|subroutine|routine"
    "|pseudo-?code|mechanism|function|method|scheme"
)
_OTHER_KINDS = "figure|fig\\.?|table|listing|box"
LABEL = re.compile(
    rf"(?P<kind>(?=[A-Z])(?i:(?P<code>{_CODE_KINDS})|{_OTHER_KINDS})) ?"
    rf"(?P<number>{FLOAT_NUMBER}|(?<= )(?:[IVX]{{1,5}}|[A-Z]))"
    r"(?!\w) ?(?P<stop>[:.|\u2013\u2014]|- )? ?"
)
_UNNUMBERED = re.compile(
    r"(?P<kind>(?P<code>Algorithm|ALGORITHM|Procedure|Protocol|Subroutine|Function))"
    r"(?P<number>)(?:(?P<stop> ?:) ?| )(?=[A-Za-z])"
)
_SIGNATURE = re.compile(r"(?:inputs?|outputs?|require|ensure) ?:", re.I)
_ITEM = re.compile(r"[\u2022\u2013-] ?|\(?[a-z]\) ")
CODE_WORD = re.compile(r"algorithm|pseudo.?code|procedure|protocol|routine|mechanism", re.I)
STEP_NUMBER = re.compile(r"\d{1,3}(?: ?:|\.(?!\d)|\)|(?= |$)) ?")
_STATEMENT = re.compile(
    r"(?:inputs?|outputs?|require|ensure|data|result|parameters?|given|initiali[sz]\w{1,5}"
    r"|for|foreach|forall|while|repeat|until|if|else|end|return|procedure|function|def|begin"
    r"|let|set|compute|update|sample|draw|choose|pick|select|receive|observe|run|step)\b",
    re.I,
)
_ASSIGNMENT = re.compile(r"\u2190|:=|<-|\b(?:do|then)$")


def is_statement(text: str) -> bool:
    """Whether a line reads like a step of pseudo-code."""
    number = STEP_NUMBER.match(text)
    rest = text[number.end() if number else 0 :]
    item = _ITEM.match(rest)
    return bool(_STATEMENT.match(rest, item.end() if item else 0) or _ASSIGNMENT.search(rest))


def has_signature(body: list[Line]) -> bool:
    return any(_SIGNATURE.match(row.text) for row in body[:3])


def find_label(line: Line) -> re.Match[str] | None:
    return LABEL.match(line.text) or (_UNNUMBERED.match(line.text) if line.starts_bold else None)


def is_caption(line: Line) -> bool:
    label = LABEL.match(line.text)
    return label is not None and (line.starts_bold or label["stop"] == ":")


def stands_out(line: Line, label: re.Match[str]) -> bool:
    """Whether a label is set as a caption's is, and not as a mention in a sentence."""
    rest = line.text[label.end() :]
    if label["stop"] == ":" or line.starts_bold:
        return True
    return not rest[:1].islower() and rest[:1] not in (",", ")", ";", "\u2019", "'")
