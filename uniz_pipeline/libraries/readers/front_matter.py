"""Find a paper's authors, year and keywords. The PDF and text readers share these rules."""

import re
from collections.abc import Iterator, Sequence

from uniz_pipeline.libraries.readers.wording import KEYWORDS
from uniz_pipeline.libraries.works.surnames import PARTICLES, is_initials

NOTE_MARKS = re.compile(r"\^\{[^{}]{0,30}\}|[*\u2217\u2020\u2021\u00a7\u00b6\u22c6\u266f\u22c4]")
IMPRINT = re.compile(
    r"\u00a9|\(c\)|copyright|proceedings|conference|journal|transactions|\bvol\b|volume|published"
    r"|workshop|symposium|pmlr|preprint|accepted|\bacm\b|\bieee\b|springer|\bdate:",
    re.I,
)
_DATE = re.compile(r"(?:\d{1,2} )?[A-Z][a-z]{2,8}\.? (?:\d{1,2}(?:st|nd|rd|th)?, )?\d{4}")
_YEAR = re.compile(r"(?<![\w./-])(?:19[5-9]\d|20\d\d)(?![\w/-]|\.\d)")
# Marks of notes, e-mail addresses, asides, a society's titles, and punctuation.
_BETWEEN_NAMES = re.compile(
    rf"{NOTE_MARKS.pattern}|\S{{0,60}}@\S{{0,60}}|\([^()]{{0,60}}\)"
    r"|(?i:\b(?:(?:senior|student|life) )?(?:member|fellow)\b|\bieee\b)"
    r"|\b(?:Prof|Dr|Professor|Ph\.? ?D|M\.?Sc)\b\.?|(?<!\w)\d{1,2} ?(?:st|nd|rd|th)\b"
    r"|[^\w\u0300-\u036f .'\u2019-]|\d|\b(?:and|AND)\b| {2,}"
)
_NO_PERSON = re.compile(
    r"univ|institu|department|\bdept|school|college|laborator|\blabs?\b|research|cent(?:er|re)\b"
    r"|\binc\b|corporation|science|engineering|technolog|academy|google|microsoft|deepmind"
    r"|facebook|amazon|editor|[eé]cole|inria|cnrs|\b(?:eth|usa|uc|anonymous|authors?|affiliation"
    r"|tech|computer|intelligence|group|equal|corresponding|states?|kingdom|hong kong|new york)\b"
    r"|polit[eé]cn|polytech|facult|dipartimento|hochschule|informati[ckq]|mathemati|statistics"
    r"|\b(?:corp|ltd|llc|gmbh|company|foundation|hospital|academia|division|national|systems|project"
    r"|journal|report|paper|thesis|draft|abstract|submitted|received|supervisor|advisor|lecture"
    r"|street|avenue|road"
    r"|los (?:angeles|alamos)|san (?:francisco|diego)|santa (?:clara|barbara|cruz|monica)|palo alto"
    r"|mountain view|menlo park|murray hill|ann arbor|new (?:jersey|zealand|delhi|haven)|tel aviv"
    r"|south (?:korea|africa)|republic|china|netherlands)\b|университет|институт|大学|学院|研究",
    re.I,
)
# Not the initials of "JJ Moss", nor the numeral of "Ann Moss III".
_ACRONYM = re.compile(r"\b[A-Z]{2,4}\b(?<!^..)(?<!\bII)(?<!\bIII)(?<!\bIV)")
_HAN_NAME = re.compile(r"[\u4e00-\u9fff]{2,3}")
_BETWEEN_KEYWORDS = re.compile(r"[,;·\u2022|\uff0c\uff1b]| [\u2013\u2014] ")
_LONGEST_KEYWORD = 100  # characters


def names_no_person(text: str) -> bool:
    """Return whether text names an institution, a place or a kind of document."""
    return bool(_NO_PERSON.search(text) or (_ACRONYM.search(text.strip()) and not text.isupper()))


def find_people(line: str) -> list[str]:
    """Return the names in one line of a byline, up to where an affiliation starts."""
    people: list[str] = []
    for part in _BETWEEN_NAMES.split(line[:1000]):
        if names_no_person(part):
            break
        if all(map(_HAN_NAME.fullmatch, part.split())):
            people += part.split()
            continue
        words = [word for word in part.split() if len(word) > 1 or word.isupper()]
        proper = [word for word in words if word not in PARTICLES]
        if len(proper) > 1 and all(word[0].isupper() for word in proper):
            people.append(" ".join(words))
    return people


def as_authors(people: Sequence[str]) -> list[str]:
    """Return the names that match the first in being all capitals or not; others are no people."""
    in_capitals = bool(people) and people[0].isupper()
    names = (name for name in people if name.isupper() == in_capitals)
    return list(dict.fromkeys(map(str.title, names) if in_capitals else _unshouted(list(names))))


def _unshouted(names: list[str]) -> Iterator[str]:
    """Mend last words in capitals: the surname of Ann MOSS, or the employer of Ann Moss ACME.

    A byline that has one surname in capitals has them all so.
    """
    parts = [name.rpartition(" ") for name in names]
    has_employers = not all(last.isupper() for _, _, last in parts)
    for name, (before, _, last) in zip(names, parts, strict=True):
        full = [word for word in before.split() if word not in PARTICLES and not is_initials(word)]
        if len(last) < 4 or not last.isupper() or "." in last:
            yield name
        else:
            yield before if has_employers and len(full) > 1 else f"{before} {last.title()}"


def find_year(lines: Sequence[str], others: Sequence[str] = ()) -> int | None:
    """Return the year of an imprint or a date among the lines, or else any year in `others`."""
    for text in (*filter(IMPRINT.search, lines), *filter(_DATE.fullmatch, lines), *others):
        if "et al" not in text and (years := _YEAR.findall(text)):
            return max(map(int, years))
    return None


def read_keywords(text: str) -> list[str]:
    """Return the keywords that a paragraph lists, or none if it is any other paragraph."""
    found = KEYWORDS.match(text)
    return split_keywords(text[found.end() :]) if found and found[1] else []


def split_keywords(text: str) -> list[str]:
    words = (word.strip(" .") for word in _BETWEEN_KEYWORDS.split(text))
    return [word for word in words if 0 < len(word) <= _LONGEST_KEYWORD]
