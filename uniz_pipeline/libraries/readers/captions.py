"""Recognise captions and pseudo-code. The readers of every format share these rules."""

import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass

# The words that open a caption. A float, such as a figure or a table, may hold anything, so it
# counts as pseudo-code only if its body reads as code.
CODE_KINDS = r"algorithm|alg\.|procedure|protocol|(?:sub)?routine|pseudo-?code|mechanism"
_LISTING_KINDS = r"listing|specification|spec\.|program|code|function"  # these seldom hold else
FLOAT_KINDS = rf"figure|fig\.?|table|box|exhibit|method|scheme|{_LISTING_KINDS}"
FLOAT_NUMBER = r"(?:[A-Z]\.?)?\d{1,3}(?:\.\d{1,2}){0,2}[a-z]?"  # 2, 3.1, A.2, 4b
_LABEL = re.compile(
    rf"\s{{0,80}}(?=[A-Z])(?P<kind>(?i:(?:meta-|sub-?)?(?:{CODE_KINDS})|(?P<float>{FLOAT_KINDS})))"
    rf" ?(?P<number>{FLOAT_NUMBER}|(?<= )(?:[IVX]{{1,5}}|[A-Z]))(?![\w,)'\u2019]|\.\d)"
    r"(?:\.(?=:))? ?(?P<stop>[:.|\u2013\u2014]|- )? ?"
)
_UNNUMBERED = re.compile(
    r"(Algorithm|ALGORITHM|Procedure|Protocol|Subroutine|Function)(?: ?(:) ?| )(?=[A-Za-z])"
)
_IN_FULL = {"Fig": "Figure", "Alg": "Algorithm", "Spec": "Specification"}
NAMES_CODE = re.compile(
    r"pseudo.?code|\b(?:algorithm|procedure|protocol|(?:sub)?routine|mechanism)s?\b", re.IGNORECASE
)
# Code under such a caption shows how to use a system, and is no algorithm.
NAMES_EXAMPLE = re.compile(
    r"\b(?:examples?|sample|usage|API|interface|schema|test|profile|fragment|snippet|query"
    r"|config(?:uration)?)\b",
    re.I,
)
_PROSE = re.compile(
    r"(?:\([^()]{1,60}\) )?(?:[a-z]{2,}s|is|in|of|and|or|to|with|on|can|may|will|we|below|above"
    r"|[a-z]{2,}ed|[a-z]{2,}ly|also|then|first|for|at|by|from|now|only|which|that|must)\b(?!-)"
    r"|\([^()]{1,60}\)[.,]"
)

# The vocabulary of pseudo-code.
_HEADER = (
    r"inputs?|outputs?|require|ensure|(?:hyper-?)?parameters?|data|result|given|initiali[sz]\w{1,5}"
)
_CONTROL = (
    "for|foreach|forall|while|repeat|loop|until|if|else|end|return|procedure|function|def|begin"
)
_ACTION = "let|set|compute|update|sample|draw|choose|pick|select|receive|observe|run|step"
_ASSIGNMENT = r"←|<-|:=|\\gets|\\leftarrow"

HEADER = re.compile(rf"(?:(?i:{_HEADER}) ?:|(?:Input|Output|Method)\.(?= |$))")
STEP_NUMBER = re.compile(
    r"(?:\( ?[a-z]?\d{1,3}\)|[A-Z]\d{1,2}[:.](?= |$)|\d{1,3}(?: ?:|\.(?!\d)|\)|(?= |$))) ?"
)
COMMENT = re.compile(r"//|/\*|\(\*|--|[\u25b7\u25b9\u22b2\u22b3#%]|\{ ?[A-Za-z]{2}")
_NAME = r"[^\W\d][\w.\-\u2032]{1,50}"
# What code has and sentences, tables and formulas do not.
_SYNTAX = re.compile(
    rf"{_ASSIGNMENT}|[^ ] [+*-]= |\b(?:do|then|begin)$|(?:\) ?|^|else )\{{$"
    r"|[\w)\]];$(?<![a-z]{5};)"
    rf"|^(?:{STEP_NUMBER.pattern})?+(?:\}}|//|/\*|{_NAME} ?\(.{{0,80}}\)[;:]?$(?<!\d{{4}}\))"
    r"|[a-z][\w.]{2,30}(?:\[.{1,20}\])? = |\w{1,30} = [a-z]\w{3,30}\(|(?:if|for|while|switch) ?\("
    r"|(?i:end ?(?:if|for|while|do|loop)?|else|repeat|loop|od|fi|break|continue)[;:.]?$"
    r"|(?i:for ?(?:each|all)|for \w{1,12} (?:=|\u2208|in|from)|return|goto|upon|until"
    r"|el(?:se ?)?if)(?: ?\(| [^.]{0,40}\.?$)|(?:if|for|while|def) .{1,70}:$)"
)
_BRANCH = re.compile(
    rf"^(?:{STEP_NUMBER.pattern})?+[\u2022}} ]{{0,2}}"
    r"(?i:if|else|for|foreach|forall|while|repeat|loop|upon|when|do|switch|case|goto)\b(?!-)"
)
_SIGNATURE = re.compile(
    r"(?P<kind>Algorithm|ALGORITHM|(?i:procedure|function|protocol|subroutine))(?:: ?| )"
    rf"(?P<titled>{_NAME} ?\([^()]{{0,120}}\)|[A-Z][\w\-]{{1,50}}(?: [A-Z][\w\-]{{0,30}}){{0,3}}"
    rf"(?=[:;.]?$)|(?<=procedure ){_NAME}(?<!\.)(?=;?$))"
    r"(?: ?[:;.{]| do| begin| returns? .{1,40}| ?: ?\w{1,20};?)?"
    rf"|(?:def |proc |func |fun )?(?P<called>{_NAME} ?\([^()=]{{0,120}}\))(?: ?[:{{])?"
)
# How a step starts. Its keywords are in lower case only, since "For" and "If" also open sentences.
STEP_START = re.compile(rf"\d{{1,3}} ?:|Step \d|//|[▷#]|{HEADER.pattern}|(?:{_CONTROL})\b")
_STATEMENT = re.compile(
    rf"^(?:{STEP_NUMBER.pattern})?+(?:[\u2022\u2013-] ?|\(?[a-z]\) )?"
    rf"(?i:{_HEADER}|{_CONTROL}|{_ACTION})\b|{_ASSIGNMENT}|\b(?:do|then)$"
)
_SIGN = re.compile(
    rf"(?:^|(?<=\n)) {{0,80}}(?:\d{{1,3}}:|Step \d|(?i:{_CONTROL}|initiali[sz]e)\b)"
    rf"|\b(?=[A-Z]|input|output){HEADER.pattern}"
    rf"|{_ASSIGNMENT}|\bend (?:for|if|while)\b|\bdo\b(?! not)|\b\d{{1,2}}: "
)
_STEP = re.compile(r"(?<!\S)(\d{1,3}) ?:(?= |$)")
_BODY_START = re.compile(rf"(?<!\S)(?:1 ?: |(?:1 )?{HEADER.pattern}|Initiali[sz]e )")


@dataclass(frozen=True)
class Caption:
    """A line that starts with a label, such as "Algorithm 2: Sorting"."""

    kind: str
    number: str  # empty if it has none
    stop: str | None  # the colon or other mark after the number
    text: str
    is_float: bool = False  # its kind is one of FLOAT_KINDS

    @property
    def label(self) -> str:
        kind = self.kind.title().rstrip(".")
        return f"{_IN_FULL.get(kind, kind)} {self.number}".strip()

    @property
    def is_set_off(self) -> bool:
        """Whether a colon, bar or dash follows the label, as it would not in a sentence."""
        return self.stop not in (None, ".")

    @property
    def kind_holds_code(self) -> bool:
        """Whether it is a kind of float that is meant for code, such as a listing."""
        return bool(re.fullmatch(_LISTING_KINDS, self.kind.lower()))

    @property
    def names_code(self) -> bool:
        text = self.text[:120]
        is_listing = self.kind_holds_code and not NAMES_EXAMPLE.search(text)
        return is_listing or bool(NAMES_CODE.search(text))


def find_label(line: str, *, is_bold: bool = False) -> Caption | None:
    """Read the label at the start of a line, even in prose. A bold one needs no number."""
    if found := _LABEL.match(line):
        text = line[found.end() :].strip()
        return Caption(found["kind"], found["number"], found["stop"], text, bool(found["float"]))
    if is_bold and (found := _UNNUMBERED.match(line)):
        return Caption(found[1], "", found[2], line[found.end() :].strip())
    return None


def parse_caption(line: str) -> Caption | None:
    """Return the line as a caption, unless it is a sentence such as "Algorithm 2 shows how"."""
    caption = find_label(line)
    return caption if caption and (caption.stop or not _PROSE.match(caption.text)) else None


def parse_signature(line: str) -> Caption | None:
    """Return a caption for a line that only names a procedure, such as "Sieve(A, k)"."""
    found = _SIGNATURE.fullmatch(line)
    name = found and (found["titled"] or found["called"])
    if not found or not name or re.search(rf"\b(?i:{_CONTROL}|until|switch) ?\(|\d{{4}}\)", name):
        return None
    return Caption(found["kind"] or "Procedure", "", None, name)


def step_number(line: str) -> int | None:
    """Return the number that a line starts with, as in "3:", "(3)" or "A3."."""
    found = STEP_NUMBER.match(line)
    return int(re.sub(r"\D", "", found[0])) if found else None


def is_branch(line: str) -> bool:
    """Return whether a line opens a loop, a condition or the handler of an event."""
    return bool(_BRANCH.match(line))


def has_syntax(line: str) -> bool:
    """Return whether a line has a form that only code has: an assignment, a call, a loop."""
    return bool(_SYNTAX.search(line))


def is_statement(line: str) -> bool:
    """Return whether one printed line reads like a step of pseudo-code."""
    return bool(_STATEMENT.search(line))


def count_statements(text: str) -> int:
    """Count the keywords, assignments and numbered steps in text whose lines may be run on."""
    return len(_SIGN.findall(text))


def split_caption(text: str) -> tuple[str, str]:
    """Split a line into the caption and the start of the body, if that ran on after it."""
    found = _BODY_START.search(text)
    return (text[: found.start()].strip(), text[found.start() :]) if found else (text, "")


def listing_body(lines: Iterable[str]) -> str:
    """Join the lines of a listing, with one step a line and no common indentation."""
    body = "\n".join(part for line in lines for part in _restore_lines(line))
    return textwrap.dedent(body).strip("\n")


def _restore_lines(line: str) -> list[str]:
    """Split at its step numbers a listing whose lines a converter has joined."""
    cuts, last = [0], None
    for step in _STEP.finditer(line):
        number = int(step[1])
        if (number == 1 or step.start() < 8) if last is None else last < number <= last + 2:
            last = number
            if line[cuts[-1] : step.start()].strip():
                cuts.append(step.start())
    return [line[a:b].rstrip() for a, b in zip(cuts, [*cuts[1:], len(line)], strict=True)]
