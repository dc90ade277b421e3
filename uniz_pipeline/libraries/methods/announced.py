"""Read the names under which a work announces its method: in its title, abstract and captions."""

import re
from collections.abc import Iterator
from itertools import takewhile

from uniz_pipeline.libraries.extraction.sentences import split_sentences
from uniz_pipeline.libraries.methods.citing import Naming
from uniz_pipeline.libraries.methods.names import (
    KINDS,
    LONGEST_NAME,
    WORD,
    is_coined,
    is_no_name,
    is_proper,
    long_form,
    split_name,
    without_article,
    without_kind,
)

_NAME = rf"{WORD}(?: {WORD}){{0,{LONGEST_NAME + 2}}}"
_BEFORE_COLON = re.compile(rf"({WORD}(?: {WORD}){{0,3}}) ?(?::|,(?= an? )| [-\u2013\u2014]+ )")
_PHRASE = rf"{WORD}(?: (?!(?:for|via|with|using|by|in|of|on|to|and|are|is|as)\b){WORD}){{1,3}}"
_HEAD = re.compile(rf"(?:(?:The|An?) )?+({_PHRASE})(?: (?:for|via|with|using|by|in)\b|:|$)", re.I)
_MEANS = re.compile(rf" (?:via|with|using|by|through) (?:(?:the|an?) )?+({_PHRASE})$", re.I)
_THE_METHOD = re.compile(rf"The ({WORD}) (?i:algorithm|method|protocol)(?: for |:|$)")
_ABBREVIATED = re.compile(rf"\( ?({WORD}) ?\)")
_NO_METHOD = re.compile(
    r"data ?sets?\b|bench(?:mark\w*)?\b|\bcorpus|\bsurvey|\breview\b|\bposition:|\btutorial",
    re.IGNORECASE,
)
_PROPOSES = re.compile(
    r"\b(?:[Ww]e (?:\w+ ){0,2}?(?:propose|introduce|present|develop|describe|design)|"
    r"(?:paper|article|work|report) (?:proposes|introduces|presents|describes))\b"
)
_CALLED = re.compile(
    rf"\b(?:called|named|termed|dubbed|coined|we (?:call|name|term|dub)(?: it)?),? "
    rf"(?:as )?(?:the )?['\"\u2018\u201c]?({_NAME})"
)
_NAMING = re.compile(r"\b[Ww]e (?:have |will )?(?:call|name|term|dub|refer to)(?:e?d|bed)? ")
_OR_SIMPLY = re.compile(rf"\b(?:or(?: simply| just)?|as) ({WORD})(?: for short| in short)?\.?$")
_OBJECT = re.compile(rf" (?:the |an? )?(?:novel |new )?({_NAME})")
_DEFINED = re.compile(
    rf"({WORD}) is an? (?:[\w,-]+ ){{0,4}}(?:{'|'.join(sorted(KINDS))}|structure)\b"
)
_FUNCTION = re.compile(r"[a-z]{3,}[A-Z][a-z]")  # tryLock, but neither xDeepNet nor miniGPT
_CAPTION = re.compile(r"(?:(?:The|Pseudo-?code (?:of|for)(?: the)?) )?" + f"({_NAME})")


def is_about_data(text: str) -> bool:
    """Return whether a title or a sentence announces data or a survey, and so no method."""
    return bool(_NO_METHOD.search(text))


def title_names(title: str) -> list[Naming]:
    """Return X of a title `X: …` or `The X method`, and the abbreviations that it defines."""
    found = list(_abbreviations(title))
    if (named := _THE_METHOD.match(title)) and is_proper(named[1]):
        return [*found, Naming(named[1], "proper")]
    if (head := _BEFORE_COLON.match(title)) and not is_no_name(head[1]):
        name = without_article(split_name(head[1]))
        rest = title[head.end() :].replace(",", "").split()
        starts = (long_form(name[0], rest[:n]) for n in range(2, 12)) if len(name) == 1 else ()
        is_name = len(name) == 1 or (len(name) == 2 and is_coined(name[0]) and not title.isupper())
        long = next((each for each in starts if each and len(name[0]) > 2), None)
        found.append(Naming(" ".join(name), "proper" if is_name else "plain", long))
    return found


def title_phrases(title: str) -> list[str]:
    """Return the phrases of a title that may name a method: `X for Y` and `Y with X` give X."""
    means = None if ":" in title else _MEANS.search(title)
    phrases = (match[1] for match in (_HEAD.match(title), means) if match)
    return [each for each in phrases if not is_no_name(" ".join(without_kind(each.split())))]


def abstract_names(abstract: str) -> list[Naming]:
    """Return the names of what an abstract or an introduction says that its paper proposes."""
    found = [Naming(m[1], "proper") for m in [_DEFINED.match(abstract)] if m]
    for start, end in split_sentences(abstract):
        sentence = abstract[start:end]
        verb = _PROPOSES.search(sentence)
        said = sentence[verb.end() :] if verb else sentence
        if not (verb or re.search(r"\b(?:[Oo]ur|[Ww]e)\b", said)) or is_about_data(said[:150]):
            continue
        short_for = _NAMING.search(said) and _OR_SIMPLY.search(said)
        for match in filter(None, (_CALLED.search(said), verb and _OBJECT.match(said), short_for)):
            name = list(takewhile(is_proper, split_name(match[1])))
            short = next(_abbreviations(said[match.start(1) : match.end(1) + 20]), None)
            if short and short.long_form and match[1].startswith(short.long_form):
                found.append(short)
            elif name and not (said[: match.start(1)].endswith((" a ", " an ")) and len(name) < 2):
                found.append(Naming(" ".join(without_kind(without_article(name))), "proper"))
    return found


def caption_names(caption: str) -> list[Naming]:
    """Return the name that a listing's caption starts with, if it is plainly one."""
    if not (start := _CAPTION.match(caption)):
        return []
    short = next(_abbreviations(caption[: start.end() + 20]), None)
    name = without_kind(split_name(start[1]))
    if short:
        return [short]
    is_name = len(name) == 1 and is_coined(name[0]) and not _FUNCTION.match(name[0])
    return [Naming(name[0], "proper")] if is_name else []


def _abbreviations(text: str) -> Iterator[Naming]:
    for short in _ABBREVIATED.finditer(text):
        before = text[max(short.start() - 150, 0) : short.start()].split()
        if is_coined(short[1]) and (long := long_form(short[1], before)):
            yield Naming(short[1], "proper", long)
