"""A draft of `uniz.yaml`: its sections, what was guessed and left out, and its text."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml

from uniz_pipeline.project.loading import RESERVED
from uniz_pipeline.project.yaml_file import KINDS

WIDTH = 100


class Guess(NamedTuple):
    """A setting's value, and the sentence that stands above it as a comment."""

    value: Any
    why: str


@dataclass
class Draft:
    sections: dict[str, dict[str, Any]] = field(default_factory=dict)  # by kind, and then by name
    left_out: dict[tuple[str, str], list[str]] = field(default_factory=dict)

    def add(self, kind: str, title: str, settings: Guess) -> None:
        taken = {name for sections in self.sections.values() for name in sections}
        self.sections.setdefault(kind, {})[new_name(title, taken | RESERVED)] = settings

    def leave_out(self, what: str, why: str, within: str = "") -> None:
        """Note a file that is not used, or a column `within` a file."""
        self.left_out.setdefault((within, why), []).append(what)

    def omissions(self) -> list[str]:
        return [
            f"{listed(things)}{within and f' in {within}'}: {why}"
            for (within, why), things in self.left_out.items()
        ]

    def guesses(self) -> list[str]:
        return list(_reasons(self.sections))

    def text(self) -> str:
        lines = _comment("A draft by `uniz init`. `uniz check` shows how its files are read.", "")
        lines += _lines({kind: self.sections[kind] for kind in KINDS if kind in self.sections}, "")
        if self.left_out:
            lines += ["", "# Left out:"]
            lines += (line for each in self.omissions() for line in _comment(f"- {each}", ""))
        return "\n".join(lines) + "\n"


def new_name(title: str, taken: Collection[str]) -> str:
    """Return a name for a section or an edge type, which is like the title and is not taken."""
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
    stem = "_".join(re.findall(r"[a-z][a-z0-9]*", plain.lower()))[:40] or "data"
    names = (stem, *(f"{stem}_{number}" for number in range(2, len(taken) + 3)))
    return next(name for name in names if name not in taken)


def listed(things: list[str], most: int = 8) -> str:
    more = len(things) - most
    return ", ".join(things[:most]) + (f" and {more:,} more" if more > 0 else "")


def room_for_gaps(gaps: Mapping[str, float]) -> dict[str, Guess]:
    """Return `max_rejected`, if some column's share of unusable cells comes near the default."""
    worst = max(gaps, key=gaps.__getitem__, default="")
    if gaps.get(worst, 0) < 0.03:
        return {}
    why = f"{gaps[worst]:.0%} of the rows lack a usable {worst}, and each counts as a reject."
    return {"max_rejected": Guess(min(1, math.ceil(10 * gaps[worst] + 1) / 10), why)}


def _reasons(value: Any) -> Iterator[str]:
    if isinstance(value, Guess):
        yield value.why
        value = value.value
    for part in value.values() if isinstance(value, dict) else ():
        yield from _reasons(part)


def _lines(settings: Mapping[str, Any], indent: str) -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, Guess):
            yield from _comment(value.why, indent)
            value = value.value
        start = f"{indent}{_inline(key)}:"
        if isinstance(value, dict):
            is_nested = any(isinstance(part, dict | Guess) for part in value.values())
            if is_nested or len(start + _inline(value)) >= WIDTH:
                yield start
                yield from _lines(value, indent + "  ")
                continue
        if isinstance(value, list) and len(start + _inline(value)) >= WIDTH:
            yield start
            yield from (f"{indent}  - {_inline(part)}" for part in value)
        else:
            yield f"{start} {_inline(value)}"


def _comment(text: str, indent: str) -> list[str]:
    # A file's or a column's name may hold a line break, which would end the comment.
    text = "".join(character if character.isprintable() else " " for character in text)
    start = f"{indent}# "
    return textwrap.wrap(
        text,
        WIDTH,
        initial_indent=start,
        subsequent_indent=start + "  " * text.startswith("- "),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_inline(k)}: {_inline(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    is_odd = isinstance(value, str) and not re.fullmatch(r"[\w./ -]+", value)
    style = '"' if is_odd else None
    return yaml.safe_dump(
        [value], default_flow_style=True, default_style=style, allow_unicode=True, width=math.inf
    ).strip()[1:-1]
