"""Tell the names of data sets and tools from those of methods. Papers cite both in one way."""

import re
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from uniz_pipeline.libraries.methods.announced import is_about_data
from uniz_pipeline.libraries.methods.citing import OPENING_MARKS, REACH
from uniz_pipeline.libraries.methods.evidence import Claim, Claims
from uniz_pipeline.libraries.methods.names import KINDS

VOTERS = 25  # sentences that are asked about a name
FELLOWS = 1.5  # the weight of the names that stand beside it, where its own vote has 1
SURE = 0.2  # to hide a method does more harm than to show a data set

_SAYS_WHAT = re.compile(
    r"\b(?:(?P<data>data ?sets?|data|bench(?:mark)?s?|corpus|corpora|databases?|suites?|"
    r"environments?|tasks?|splits?|library|package|toolkit|simulator)|"
    rf"(?:{'|'.join(sorted(KINDS))}|approache|encoder|network|loss|compar\w+)s?)\b",
    re.IGNORECASE,
)
_APPLIED = re.compile(r"[\])} ]*(?:on|to|proposes?|uses|employs|leverages) ")
_TESTED_ON = re.compile(r"(?<!based)(?<!build)(?<!builds)(?<!built)(?<!building) on (?:the )?$")


def data_names(claims: Claims, titles: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Yield the claims that are of data or a tool, by their sentences, titles and fellows.

    A sentence mostly lists things of one kind, so a name among models is a model, even where the
    sentence is about the data that they made.
    """
    votes = {pair: _vote(claim, titles[pair[0]]) for pair, claim in claims.items()}
    listed = defaultdict(list)
    for (work, key), claim in claims.items():
        for sentence, _, _ in claim.places:
            listed[sentence].append((work, votes[work, key]))
    for (work, key), claim in claims.items():
        beside = (each for sentence, _, _ in claim.places[:VOTERS] for each in listed[sentence])
        fellows = fmean([0, *(vote for other, vote in beside if other != work)])
        if votes[work, key] + FELLOWS * fellows > SURE or is_about_data(claim.name):
            yield work, key


def _vote(claim: Claim, title: str) -> float:
    """Return how much a name's sentences and title speak of data, from -1 to 1."""
    said = [says_data(*place) for place in claim.places[:VOTERS]]
    lean = 1 if is_about_data(title) else -(claim.heads_title or claim.echoes > 0)
    return (said.count(True) - said.count(False) + lean) / (len(said) + 1)


def says_data(sentence: str, start: int, end: int) -> bool | None:
    """Return whether a sentence cites data or a tool rather than a method, if it tells."""
    lead = sentence[max(start - 3 * REACH, 0) : start]
    if after := _SAYS_WHAT.match(sentence[end : end + 20].lstrip(" )]")):
        return bool(after["data"])
    item = lead.rstrip(OPENING_MARKS).rpartition(" ")[0]
    if _TESTED_ON.search(f"{item[-20:]} "):
        return True
    if _APPLIED.match(sentence, end):
        return False
    said = [*_SAYS_WHAT.finditer(lead)][-1:] or [*_SAYS_WHAT.finditer(sentence, end, end + REACH)]
    return bool(said[0]["data"]) if said else None
