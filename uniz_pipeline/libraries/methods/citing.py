"""Read the names that a sentence gives to the work that it cites, as in `Raft [12]`."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

from uniz_pipeline.libraries.methods.names import (
    KINDS,
    LONGEST_NAME,
    WORD,
    is_coined,
    is_no_name,
    is_proper,
    long_form,
    split_name,
    without_kind,
)
from uniz_pipeline.topics.stopwords import english_words

REACH = 120  # characters on each side of a citation that are read

# proper: its capitals show that it is a name. opening: they may only show that a sentence starts.
Shape = Literal["proper", "opening", "plain"]


class Naming(NamedTuple):
    name: str
    shape: Shape
    long_form: str | None = None


_STOP = frozenset([*english_words(), "a", "like", "including", "called", "named", "following"])
_POSSESSIVE = ("'s", "\u2019s")
_COPULAS = frozenset(["is", "are", "was", "were", "be", "been"])
_LAST_WORDS = re.compile(rf"(?<![^\s(\[/'\"\u2018\u201c]){WORD}(?: {WORD}){{0,11}}$")
OPENING_MARKS = " ([^{,;*'\"\u2019\u201d"
_CAPITALS = re.compile(r"\b[A-Z]+$")
_EMPHASIS = re.compile(r"(?<!\w)\*\w")  # its start, in Markdown
_SHORT_BEFORE = re.compile(rf"\( ?({WORD}) ?\)?$")
_SHORT_AFTER = re.compile(rf"[\])}} ]*\( ?({WORD}) ?\)|, ({WORD})[\])]")
_AUTHORS = r"(?:[A-Z][\w'-]+(?: et al\.?|,? (?:and|&) [A-Z][\w'-]+)|[A-Z][^\W\dA-Z]+)"
_PROPOSED_BY = re.compile(
    rf",? (?:(?:which |that )?(?:was |is )?(?:first |originally )?(?:proposed|introduced|developed|"
    rf"described|presented) (?:by|in)(?: {_AUTHORS})?|(?:of|by|from)(?: {_AUTHORS})?)$"
)
_LEADS_TO_WORK = re.compile(r" (?:of|by|in|from)(?: [A-Z]|$)")  # a quick test, before the whole
_PROPOSES = re.compile(
    rf"[\])}} ]*(?:\w+ly |also |first |later |have )?(?:propose|introduce|present|develop)[sd]?d? "
    rf"(?:the |an? )?({WORD}(?: {WORD}){{0,{LONGEST_NAME}}})(?: \( ?({WORD}) ?\))?"
)


def namings(sentence: str, start: int, end: int) -> list[Naming]:
    """Return the candidates for the name of what is cited at sentence[start:end]."""
    lead = _lead(sentence[max(start - REACH, 0) : start])
    tail = sentence[end : end + REACH]
    if proposes := _PROPOSES.match(tail):
        said = split_name(proposes[1])
        if proposes[2] and (long := long_form(proposes[2], said)):
            return [Naming(proposes[2], "proper", long)]
        name = " ".join(takewhile(is_proper, said))
        return [Naming(name, "proper")] if name and not is_no_name(name) else []
    if passive := _LEADS_TO_WORK.search(lead[-50:]) and _PROPOSED_BY.search(lead[-80:]):
        lead = lead[: -len(passive[0])]
    if (short := _SHORT_BEFORE.search(lead[-30:])) and is_proper(short[1]):
        before = _last_words(lead[: -len(short[0])].rstrip())
        if (long := long_form(short[1], before)) or is_coined(short[1]):
            return [Naming(short[1], "proper", long)]
    before = _last_words(lead)
    after = _SHORT_AFTER.match(tail)
    if after and (long := long_form(after[1] or after[2], before)):
        return [Naming(after[1] or after[2], "proper", long)]
    found = _phrases(before, opens=len(lead) == len(" ".join(before)) and start <= REACH)
    if passive:  # it cannot be told whether "the analysis of" or "Proof of" leads to a name
        return [each for each in found if each.shape == "proper"]
    return found


def _lead(text: str) -> str:
    """Return the text before a citation, without the signs that open it or that end emphasis."""
    lead = text.rstrip(OPENING_MARKS)
    is_starred = text.startswith("*", len(lead)) and _CAPITALS.search(lead[-12:])  # A*, RRT*
    return f"{lead}*" if is_starred and not _EMPHASIS.search(lead) else lead


def _last_words(text: str) -> list[str]:
    # Only the last clause is searched, since the pattern is tried at each word.
    found = _LAST_WORDS.search(text, max(text.rfind(", "), text.rfind("] "), text.rfind(") "), 0))
    return split_name(found[0]) if found else []


def _phrases(before: Sequence[str], opens: bool) -> list[Naming]:
    """Return the proper name that ends these words, or else each of their last phrases."""
    first = next((n + 1 for n in reversed(range(len(before))) if _is_stop(before[n])), 0)
    phrase = before[max(first, len(before) - LONGEST_NAME) :]
    bare = without_kind(phrase)
    if not bare or is_no_name(" ".join(bare)):
        return []
    count = 0
    while count < len(bare) and (is_proper(word := bare[-1 - count]) or word[0].isdigit()):
        count += 1
    name = bare[len(bare) - count :]
    while name and not is_proper(name[0]):
        name = name[1:]
    previous = before[first - 1] if first else ""
    if previous == "at" or (not name and previous in _COPULAS):  # "at MIT", "is well known"
        return []
    if not name:
        endings = {" ".join(p[n:]) for p in (phrase, bare) for n in range(len(p))}
        return [Naming(text, "plain") for text in sorted(endings) if text.lower() not in KINDS]
    if name[0].endswith(_POSSESSIVE) and any(map(is_coined, name[1:])):  # a firm's StoneDB
        return [Naming(" ".join(name[1:]), "proper")]
    is_first = opens and len(bare) == len(name) and len(phrase) == len(before)
    if is_first and not is_coined(name[0]):
        rest = [Naming(" ".join(name[1:]), "proper")] if len(name) > 1 else []
        return [Naming(" ".join(name), "opening"), *(r for r in rest if is_proper(r.name))]
    with_kind, has_kind = " ".join(phrase[len(bare) - len(name) :]), bare != phrase
    if name[-1].endswith(_POSSESSIVE):  # Dijkstra's algorithm
        return [Naming(with_kind, "proper")] if has_kind else []
    if name[-1].endswith("ian") and has_kind:  # the Hungarian method, but Bayesian methods
        return [Naming(with_kind, "plain" if with_kind.endswith("s") else "proper")]
    return [Naming(" ".join(name), "proper")]


def _is_stop(word: str) -> bool:
    return word.lower() in _STOP and not is_coined(word)
