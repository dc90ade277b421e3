"""Find the separator of delimited text from a sample of its lines."""

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import polars as pl

from uniz_pipeline.errors import InputError

SEPARATORS = "\t;|,"
SAMPLE_LINES = 300

_SPELLINGS = {"tab": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
# Exporters choose these because text does not hold them. Hive's is the control code 1.
_UNUSUAL = re.compile(r"\t\|\t|:{2,3}|[|~^#@*$;]{2,5}|<(?:SEP|sep)>|[\x01\x1f]")
_COMMENT = re.compile(r"[#%](?:[ #%=-]|$)|// ")
_NEARLY_ALL = 0.9


class Hints(NamedTuple):
    """What the caller expects of a file, which helps to find its separator."""

    names: Collection[str]  # in its header
    width: int  # at least
    split: str | None  # what separates the parts of one cell


def given_separator(setting: str) -> str:
    """Return the characters that the `separator` setting stands for."""
    separator = _SPELLINGS.get(setting, setting).replace("\\t", "\t")
    if '"' in separator or "\n" in separator:
        raise InputError(f"`separator` cannot hold a quote or a line break, as {setting!r} does.")
    return separator


def find_separator(lines: pl.Series, hints: Hints) -> str:
    """Return the separator that splits a header into its names, or else the most regular one."""
    head = lines.head(10 * SAMPLE_LINES)
    filled: list[str] = head.filter(head.str.contains(r"\S")).str.head(100_000).to_list()
    rows = ([line for line in filled if not _COMMENT.match(line)] or filled)[:SAMPLE_LINES]
    unquoted = re.sub(r'(?<![^\n\t;|,: ])"[^"\t]*(?:""[^"\t]*)*"', "x", "\n".join(rows))
    # NetworkX ends each line with a dictionary, whose commas separate nothing.
    unquoted = re.sub(r"(?m)^([^\s,;|]+ [^\s,;|]+) \{'.*\}$", r"\1 x", unquoted)
    sample = unquoted.split("\n")
    sample = sample[len(sample) // 3 :]  # titles come first

    unusual = _unusual_separator(sample, hints)
    wanted = {name.strip().casefold() for name in hints.names}
    for line in filled[:SAMPLE_LINES] if wanted else []:
        for separator in filter(None, [unusual, *SEPARATORS, *_UNUSUAL.findall(line)[:1]]):
            cells = {cell.strip(' "').casefold() for cell in line.split(separator)}
            if separator in line and wanted <= cells:
                return separator
    return unusual or _usual_separator(sample, unquoted, hints)


def _unusual_separator(sample: list[str], hints: Hints) -> str | None:
    """Return a separator such as :: if it cuts all rows alike, and is no part of ids like a::b."""
    found = Counter(mark for line in sample for mark in set(_UNUSUAL.findall(line)))
    del found[hints.split]
    enough = _NEARLY_ALL * len(sample)
    for mark in sorted(sorted(mark for mark, lines in found.items() if lines >= enough), key=len):
        count, lines = Counter(line.count(mark) for line in sample).most_common(1)[0]
        if (
            lines < enough
            or count + 1 < hints.width
            or all(line.startswith(mark) for line in sample)
        ):
            continue
        rest = [line.replace(mark, "x").removesuffix(mark.rstrip()) for line in sample]
        rivals = {s for s in SEPARATORS if sum(s in line for line in rest) >= enough}
        spaces = {line.strip().count(" ") for line in rest}
        if len(spaces) == 1 and 0 not in spaces and len(sample) > 1:
            rivals.add(" ")
        follows_id = all(line.partition(mark)[0].isdigit() for line in sample)
        if not rivals or len(mark) == 1 or (follows_id and rivals.isdisjoint(f"\t{mark}")):
            return str(mark)
    return None


def _usual_separator(sample: list[str], unquoted: str, hints: Hints) -> str:
    def merit(separator: str) -> tuple[bool, bool, bool, int, int]:
        holding = [line for line in sample if separator in line]
        like_prose = all(line.count(separator) == line.count(f"{separator} ") for line in holding)
        regular = max(Counter(line.count(separator) for line in holding).values())
        is_free = separator != hints.split
        return is_free, separator == "\t", not like_prose, regular, -holding[-1].index(separator)

    shares = {s: sum(s in line for line in sample) / len(sample) for s in SEPARATORS}
    common = [s for s, share in shares.items() if share >= max(0.5, 0.6 * max(shares.values()))]
    if common:
        return max(common, key=merit)
    if hints.width == 1:
        return "\t"
    rare = [s for s in SEPARATORS if re.search(f"[{s}](?! )", unquoted)]
    if 2 * sum(" " in line.strip() for line in sample) > len(sample) and "\t" not in rare:
        return " "
    return rare[0] if rare else " " if re.search(r"\d \d", unquoted) else ","


def escaped(separator: str) -> str:
    """Return a separator of one character as Polars' regular expressions spell it."""
    return f"\\x{{{ord(separator):x}}}"
