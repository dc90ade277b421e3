"""Find citations by name and year, such as Smith et al. (2019) or (Li, 2019a,b; Ng 2020)."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from uniz_pipeline.libraries.extraction.references import years
from uniz_pipeline.libraries.readers.paper import Mark, Reference
from uniz_pipeline.libraries.works.surnames import PARTICLES, fold, without_loose_accents

_YEAR = re.compile(r"([12]\d{3})(?<![\d.]\d{4})((?:[a-z](?: ?[,;] ?[a-z]\b(?![. ]\w))*+)?)(?!\w)")
_WORD = re.compile(r"[^\W\d_][\w'\u2019-]*|[&;()\[\]]")
_GLUED = re.compile(r"(?=[A-Z][a-z])")
_BETWEEN_YEARS = re.compile(r" ?[,;] ?")
_WINDOW = 90  # characters before a year in which its names stand
_MANY = 3  # authors, as "et al." implies
_MOST_NAMESAKES = 100  # references of one first author and year


@dataclass(frozen=True)
class _Candidate:
    """A reference that a citation with its first author and one of its years may mean."""

    reference: int
    coauthors: frozenset[str]
    count: int  # of authors, up to _MANY
    letter: str
    is_own_year: bool  # and not another year in its text, such as a reprint's


@dataclass(frozen=True)
class _CitedAuthors:
    """The authors that a citation names: the first, the last if given, and how many."""

    first: str
    last: str | None
    count: int
    word: str  # the first name, as the text spells it


class AuthorYearFinder:
    """A finder of the author-year citations of one paper's references."""

    def __init__(self, references: Sequence[Reference]) -> None:
        self._entries: dict[tuple[str, int], list[_Candidate]] = defaultdict(list)
        for number, reference in enumerate(references):
            names = tuple(fold(name.rpartition(" ")[2]) for name in reference.surnames)
            if not names:
                continue
            if len(names) < _MANY and "et al" in reference.raw[:80]:
                names += ("",) * _MANY
            letters = {reference.year: ""} if reference.year else {}
            for year, letter in years(reference.raw):
                letters[year] = letter or letters.get(year, "")
            coauthors, count = frozenset(names[1:]), min(len(names), _MANY)
            for year, letter in letters.items():
                entries = self._entries[names[0], year]
                if len(entries) < _MOST_NAMESAKES:
                    is_own_year = year == reference.year
                    entries.append(_Candidate(number, coauthors, count, letter, is_own_year))

    def find(self, text: str) -> Iterator[Mark]:
        readings: list[_CitedAuthors] = []
        previous = 0
        for found in _YEAR.finditer(text):
            near = max(found.start() - _WINDOW, previous)
            if not _BETWEEN_YEARS.fullmatch(text, previous, found.start()):
                readings = _readings(text[near : found.start()])
            previous = found.end()
            for names in readings:
                if cited := self._cited(names, int(found[1]), re.findall("[a-z]", found[2])):
                    start = text.rfind(names.word, near, found.start())
                    start = found.start() if start < 0 else start
                    yield from (Mark(start, found.end(), reference) for reference in cited)
                    break

    def _cited(self, names: _CitedAuthors, year: int, letters: list[str]) -> list[int]:
        entries = self._entries.get((names.first, year), [])
        if names.last:
            entries = [entry for entry in entries if names.last in entry.coauthors]
        entries = [entry for entry in entries if entry.count == names.count] or entries
        entries = [entry for entry in entries if entry.is_own_year] or entries
        if not letters:
            return [entry.reference for entry in sorted(entries, key=lambda e: e.letter)[:1]]
        if any(entry.letter for entry in entries):
            return [entry.reference for entry in entries if entry.letter in letters]
        places = (ord(letter) - ord("a") for letter in letters)
        return [entries[place].reference for place in places if place < len(entries)]


def _readings(before: str) -> list[_CitedAuthors]:
    """Return the ways to read the words before a year as authors, the fullest first."""
    words = _WORD.findall(without_loose_accents(before))
    if words and words[-1] in "([":
        words.pop()
    words = [re.sub(r"['\u2019]s$", "", word) for word in words[-9:] if word != "s"]
    if words[-2:] in (["et", "al"], ["and", "colleagues"]):
        # With no space before the citation, the name is the end of a word: ResNetMoss et al.
        names = [name for word in words[-3:-2] for name in (word, _GLUED.split(word)[-1])]
        return [_CitedAuthors(fold(name), None, _MANY, name) for name in names]
    if not words or words[-1].islower():
        return []
    last = words.pop()
    readings = [_CitedAuthors(fold(last), None, 1, last)]
    words = [word for word in words if word.lower() not in PARTICLES]
    if words[-2:-1] in (["and"], ["&"]):
        words.pop()  # half of a double surname
    if words[-1:] in (["and"], ["&"]):
        firsts = [word for word in words[:-1] if word[0].isupper()][-4:]
        readings[:0] = [
            _CitedAuthors(fold(word), fold(last), 2 if word == firsts[-1] else _MANY, word)
            for word in firsts
        ]
    return readings
