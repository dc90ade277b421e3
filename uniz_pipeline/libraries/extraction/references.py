"""Find the title, surnames, year, DOI and arXiv id in the text of a reference, in any style."""

import re
from dataclasses import replace

from uniz_pipeline.libraries.readers.identifiers import find_arxiv, find_doi
from uniz_pipeline.libraries.readers.paper import Reference
from uniz_pipeline.libraries.works.surnames import (
    PARTICLES,
    is_initials,
    is_name,
    surnames,
    without_loose_accents,
)

_LONGEST = 12_000  # characters; some reports list hundreds of authors
_YEAR = r"(?:1[6-9]|20)\d\d"
_YEARS = re.compile(rf"(?<![\w/.:-])({_YEAR})([a-z]?)(?![\w/]|[.:\u2013-]\d|\(\d)")
_ADDRESS = re.compile(r"(?:\bURL |https?: ?//|\b(?:doi|DOI|ISSN|ISBN|Accessed|Retrieved)\b)")

# Debris from conversion: the spaces in "Li , Y ." and "Net2. 5", and a colon listed as an author.
_STRAY = re.compile(
    r" (?:(?<=\b[A-Z] )(?=\.)|(?=, [A-Z] ?\.)|(?<=\w\d\. )(?=\d{1,2}[ :-])|:,(?<=, :,))"
)
_DATE_AFTER_AUTHORS = re.compile(
    rf"\((?:{_YEAR}[a-z]?(?:,[^()]{{1,20}})?|n\.d\.)\)[.,:]? |(?<=[.,] ){_YEAR}[a-z]?[.,:] "
    rf"|(?<=[A-Z] ){_YEAR}[a-z]?\. "
)
_DATE_FIRST = re.compile(rf"[(\[]?(?:{_YEAR}[a-z]?|n\. ?d\.)[)\]]?[.,:]? (?<![\da-z] )")
_QUOTED = re.compile(
    r"[,.:] (?:[\"\u201c]|``|['\u2018]) ?(.{4,300}?)"
    r"(?:[,.] ?[\"\u201d'\u2019]{1,2}(?= |$)|(?<=[?!])[\"\u201d'\u2019](?= |$)"
    r"|[\"\u201d'\u2019] ?[,.])"
)
_VANCOUVER = re.compile(
    r"(?:[^\s,.]{1,30} ){1,3}[A-Z]{1,3}(?:, (?:[^\s,.(]{1,30} ){1,4}?[A-Z-]{1,4}\b)*+"
    r"(?:,? et al)?(?:[.:] | (?=\(\d{4}))"
)
_SURNAME_FIRST = re.compile(
    r"(?:[^\s,.]{2,30} ){0,3}[^\s,.]{1,30}, \w(?:\.|-\w\.)|[^.]{1,60}, \w\.(?:[ -]?\w\.){0,2},"
)
_ONLY_FIRST_INVERTED = re.compile(
    r"[^,]{1,60},(?: ?-?\w\.){1,3}(?:,|,? and) (?:\w\.[ -]?){1,3}[A-Z][a-z]"
)
_MORE_AUTHORS = re.compile(r"-? ?\w[.,](?!\d)|\w-\w\.|(?:and|&|et|Jr|van|von|de)\b|& |\([Ee]d")
_STOP = re.compile(r"(?<![^ ])(\S{0,60}?) ?([.:]) ")
_NAME_ABBREVIATIONS = frozenset({"Jr", "Sr", "St", "Dr", "Th", "Ch", "Ph", "Md", "Prof"})
_TITLE_END = re.compile(
    r"(?<!\bvs)(?<!\bVs)(?<!\bv)(?<!\bi\.e)(?<!\be\.g)(?<!\bSt)(?<!\b[Uu]\.[Ss])(?<!\bno)(?<!\bal)"
    r"\.(?: |$|(?=In |arXiv))| // "
    r"|(?<=[?!]) (?=In\b|[^.,]{0,90}(?: ,|, (?:\d|vol|pp|pages))"
    r"|(?:[A-Z]{3,5} )?[A-Z][a-z]{0,8}\. )"
    rf"|[,.]? \(?(?:arXiv(?: preprint|:| e-)|CoRR\b)|, [Ii]n:? (?=[A-Z\d])| \({_YEAR}[a-z]?\)"
)
_VENUE_AFTER_QUESTION = re.compile(
    r"In\b|[^.,?]{0,60}?(?:Journal|Advances|Proc|Trans|Conference|Review|Nature|Science|IEEE|ACM"
    r"|SIAM|arXiv|CoRR|Letters|Annals|Press)|(?:[A-Z][\w.]* ?|of |and |on ){1,6}+,"
)
_TRAILING_DATE = re.compile(
    rf" ?, (?:\d\d? )?(?:[A-Z][a-z]{{2,8}}\.? |\d\d? ){{0,2}}{_YEAR}[a-z]?$"
    r"| ?, (?:volume|vol|pages|pp|chapter)\b.*| \[(?:J|C|M|Online|Internet)\].*"
)


def complete(reference: Reference) -> Reference:
    """Return the reference, with each empty field filled in from its text where possible."""
    raw = " ".join(reference.raw[:_LONGEST].split())
    authors, title = "", None
    if not (reference.title and reference.surnames):
        authors, title = _authors_and_title(_STRAY.sub("", without_loose_accents(raw)))
    if " // " in raw:  # GOST's style, which writes Moss Ann
        authors = "; ".join(name.partition(" ")[0] for name in authors.split(", "))
    return replace(
        reference,
        title=reference.title or title,
        surnames=reference.surnames or surnames(authors),
        year=reference.year or _year(raw, title),
        doi=reference.doi or find_doi(raw),
        arxiv=reference.arxiv or find_arxiv(raw),
    )


def years(raw: str) -> list[tuple[int, str]]:
    """Return every year in a reference, with its letter: (2019, "a")."""
    return [(int(year), letter) for year, letter in _YEARS.findall(raw[:_LONGEST])]


def _year(raw: str, title: str | None) -> int | None:
    if early := _DATE_AFTER_AUTHORS.search(raw):
        raw = early[0] if years(early[0]) else raw
    rest = raw.replace(title, " ") if title else raw
    found = years(_ADDRESS.split(rest, 1)[0]) or years(rest)[:1] or years(raw)
    return found[-1][0] if found else None


def _authors_and_title(raw: str) -> tuple[str, str | None]:
    end, by_commas = _end_of_authors(raw)
    if (quoted := _QUOTED.search(raw, 0, end + 320)) and quoted.start() <= end + 7:
        return _DATE_AFTER_AUTHORS.split(raw[: quoted.start()] + ". ")[0], _tidy(quoted[1])
    if (date := _DATE_AFTER_AUTHORS.search(raw, 0, end + 32)) and date.start() <= end:
        if title := _title(raw[date.end() :]):
            return raw[: date.start()], title
        end = min(end, date.start())
    authors, rest = raw[:end].rstrip(": "), raw[end:]
    if date := _DATE_FIRST.match(rest):
        rest = rest[date.end() :]
    if by_commas:
        rest = re.split(r" ?, (?=[A-Z\d]|in\b|vol|pp|arXiv|preprint)", rest, maxsplit=1)[0]
    return authors, _title(rest)


def _end_of_authors(raw: str) -> tuple[int, bool]:
    """Return where the authors end, and whether the style separates its fields with commas."""
    if (found := _VANCOUVER.match(raw)) and ("," in found[0] or _is_prose(raw[found.end() :])):
        return found.end(), False
    is_inverted = bool(_SURNAME_FIRST.match(raw)) and not _ONLY_FIRST_INVERTED.match(raw)
    end = len(raw)
    for stop in _STOP.finditer(raw):
        word = stop[1].rpartition(",")[2]
        if stop[2] == ":":
            is_last = word.endswith(".")
        elif is_initials(word) or len(word) == 1 or word in _NAME_ABBREVIATIONS:
            is_last = not _MORE_AUTHORS.match(raw, stop.end()) and (
                (is_inverted and not raw.endswith(" and ", 0, stop.start()))
                or (
                    len(word) == 2
                    and word.isalpha()
                    and _is_prose(raw[stop.end() : stop.end() + 80])
                )
            )
        else:
            is_last = word != "et"
        if is_last:
            end = stop.end()
            break
    return _first_piece_that_is_no_name(raw[:end], is_inverted=is_inverted)


def _first_piece_that_is_no_name(head: str, *, is_inverted: bool) -> tuple[int, bool]:
    pieces = head.rstrip(": ").split(", ")
    has_initials = not is_inverted and is_initials(head.partition(" ")[0])
    # An oddly spelled name in the middle of a list does not end the list.
    last = head.rpartition(", ")[2]
    ends_in_name = last.startswith(("and ", "et al")) and is_name(last)
    start, is_closed = 0, False
    for piece in pieces:
        lacks_initials = has_initials and piece.count(" ") > 2 and "." not in piece[:-2]
        is_title = not is_name(piece) or lacks_initials or (is_closed and piece.count(" ") > 1)
        is_title = is_title and not piece.startswith(("and ", "et al", "& "))
        if start and is_title and not ends_in_name:
            return start, True
        is_closed = not is_inverted and bool(re.search(r"\band |\bet al", piece))
        start += len(piece) + 2
    if len(pieces) == 1 and len(head.split()) > 4 and not is_name(head):
        return 0, False  # no authors
    return len(head), False


def _is_prose(text: str) -> bool:
    first = re.split(r"[.,]", text[:120], maxsplit=1)[0]
    words = [word for word in first.split() if word not in ("and", "et", *PARTICLES)]
    return any(word.islower() for word in words) or (len(words) > 2 and " and " not in first)


def _title(rest: str) -> str | None:
    rest = _ADDRESS.split(rest[:600], 1)[0]
    for end in _TITLE_END.finditer(rest):
        if end[0] != " " or _VENUE_AFTER_QUESTION.match(rest, end.end()):
            rest = rest[: end.start()]
            break
    return _tidy(_TRAILING_DATE.sub("", rest.rstrip(" ,.")))


def _tidy(title: str) -> str | None:
    title = title.strip(" ,.;:*_")
    if title[:1] in "\"'\u201c\u2018" and title[-1:] in "\"'\u201d\u2019":
        title = title[1:-1].strip(" ,.")
    return title if sum(map(str.isalpha, title[:40])) > 2 else None
