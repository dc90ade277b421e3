"""Find a paper's year and venue in what its publisher printed around the text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime

from uniz_pipeline.libraries.readers.paper import Reference

_MONTH = (
    r"(?i:(?:jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)"
    r"(?:uary|ruary|ch|il|e|y|ust|ember|ober)?\b\.?|spring|summer|fall|autumn|winter"
    r"|janvier|février|mars|avril|mai|jui[nl]\w{0,3}|août|(?:septem|octo|novem|décem)bre"
    r"|januar|februar|märz|oktober|dezember)"
)
_DIGITS = r"(?:19|20)\d\d"
_YEAR = re.compile(rf"(?<![\d./\u2013-]){_DIGITS}(?![\d/\u2013]|[.-]\d)")
_SHORT_YEAR = re.compile(r"[A-Z] ?['\u2018\u2019](\d\d)\)")  # (KDD '16)
_NO_YEAR = re.compile(
    r"(?i:\b(?:LN[CA][SI]|CCIS|vol(?:ume)?|no|pp?|pages?|box|suite|article)\.?) ?\d{4}\b"
    r"|https?:\S{1,200}|\b10\.\d{4}\S{1,200}"
)
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_IN_DATE = re.compile(rf"(?:\b{_MONTH},? (?:{_DAY}(?:[-\u2013]\d\d?)?,? )?|\()({_DIGITS})\b")
_DATE_ALONE = re.compile(
    rf"\(?(?i:(?:draft|version|date[d:]|revised|this version|last revised)(?: of)?:? )?"
    rf"(?:{_DAY} )?{_MONTH},? (?:{_DAY},? )?{_DIGITS}\.?\)?"
)
_COPYRIGHT = re.compile(
    rf"(?:\u00a9|\([cC]\)|(?<!\w)\u20dd?c\u20dd?|(?i:copyright))[ ,:]{{0,3}}({_DIGITS})\b"
    rf"|\b({_DIGITS}) ?(?:IEEE|ACM)\b(?! [A-Z][a-z])"
    rf"|(?:\u00a9|Copyright) [^\d.]{{3,60}} ({_DIGITS})\b"
)
_ACCEPTED = re.compile(
    rf"(?i:accepted|published(?: online)?|available online)(?: on)?:? [\w ,.]{{0,16}}?({_DIGITS})\b"
)
_DOI_YEAR = re.compile(rf"10\.(?:1109/[a-z]+|1016/j\.[a-z]+)\.({_DIGITS})\.")
# The dates of a download or a deposit, of other versions, and those that templates come with.
_NOT_ITS_OWN = re.compile(
    r"download|accessed|retrieved|licensed use|uploaded|deposited|digiti[sz]ed|submitted on"
    r"|reprinted|preliminary|earlier|(?:short|conference|extended|full)(?:er)? (?:version|abstract)"
    r"|originally|supported|grant\b|latex class|woodstock"
    r"|^conference ?['\u2019]|^conference acronym"
    r"|^proceedings of the international conference on machine learning \d{4}$",
    re.I,
)
_KIND = (
    r"(?i:proceedings|proc\.|conference|symposium|workshop|congress|journal|transactions|letters"
    r"|magazine|review|annals|communications|bulletin)"
)
_LEAD = re.compile(
    r"(?:(?:This (?:paper|article) (?:is|was) )?(?i:to appear|appear(?:s|ing|ed)|published|accepted"
    r"|included|presented|under review)(?: as an? \w{1,12} paper| for publication)?"
    r" (?:in|at|to):? (?:the )?"
    r"|(?:Source|Published in|Citation): |(?:Article|Conference Paper|Chapter) in |In (?=Proc))"
)
# KDD '16, August 13 or WWW 2015, May 18 or IJCAI-07: Proceedings
_MEETING = re.compile(
    rf"([A-Z][\w&/+-]{{0,15}}[A-Za-z](?: [A-Z][\w-]{{1,12}}){{0,2}}?) ?"
    rf"(?:(?:['\u2018\u2019] ?|-(?=\d\d: {_KIND}))(\d\d)|{_DIGITS})"
    rf"(?: ?[,:] |\.?$| (?={_MONTH}|\d\d?/\d))"
)
# Stone Journal 12 (2019) 1-9, or STONE LETTERS, VOL. 3
_ISSUE = re.compile(
    rf"(?<=[^\W\d_])[.,]{{0,2}} (?:\[?\d{{1,4}}\]?,? ?(?:\({_DIGITS}\)|\(\d{{1,2}}\)"
    rf"|(?:, |: ?)\d|{_MONTH})|\({_DIGITS}\),? \d|(?i:vol(?:ume)?)\.? ?\d)"
)
_NAMED = re.compile(
    rf"(?:(?:{_DIGITS}|\d{{1,3}} ?(?:st|nd|rd|th)|[A-Z][\w/&-]{{0,20}}|of|the) ){{0,7}}{_KIND}"
)
_AFTER_VENUE = re.compile(
    rf"[,.]? (?:\(|\[|\u00b7|{_MONTH} \d|{_DIGITS}\b|(?i:vol(?:ume)?)\b"
    rf"|\d{{1,4}}(?:[ ,:(]|$)(?!st|nd|rd|th))"
    r"|, (?![\w -]{1,30}\band\b)|(?<=[a-z]{7})\. |\.$"
)
# A volume, a kind of paper, a date's label, the first author in a citation, or a name's last part.
_NO_VENUE = re.compile(
    r"(?i:vol|\d+$|(?:conference|journal) (?:paper|article)$|published|submitted)"
    r"|[A-Z][a-z]+ [A-Z]{1,2}$|[A-Z][a-z]{2}$"
)
_VOLUME = re.compile(r"(?:.{0,14} )?(?:Volume|Vol\.|Number|No\.) \d")
_ACRONYM = re.compile(r"\S{1,12}[A-Z]")
_HISTORY = re.compile(r"Received|Revised|Accepted(?! (?:at|to|for|in|as))|Available|Manuscript rec")
_RECEIVED = re.compile(r"[Rr]eceived|[Ss]ubmitted")
_INNER_YEAR = re.compile(rf"(?<=of the ){_DIGITS} |(?<=\d) (?=(?:st|nd|rd|th) )")
_PAGE_BEFORE = re.compile(r"(?:\d{1,5} ){1,2}(?!st|nd|rd|th)")


@dataclass
class Imprint:
    """The texts that may tell where and when a paper appeared."""

    heads: list[str] = field(default_factory=list)  # running heads, and lines over the title
    notes: list[str] = field(default_factory=list)  # small print, each line with the next ones
    byline: list[str] = field(default_factory=list)  # lines under the title
    cover: list[str] = field(default_factory=list)  # how a cover sheet cites the paper
    arxiv_years: list[int] = field(default_factory=list)  # of the first version, and of this one
    stated: list[str] = field(default_factory=list)  # venues and dates in the file's metadata
    file_years: list[int] = field(default_factory=list)  # in the file's metadata
    doi: str | None = None


def find_venue(imprint: Imprint) -> str | None:
    """Return the name of the journal or meeting, without its volume, date or place."""
    # "Appearing in" leads to the whole name, while the lines after it may hold a series'.
    printed = sorted(_citations(imprint), key=lambda text: not _LEAD.match(text))
    for text in (*printed, *_stated_venues(imprint)):
        # A running head has the authors first.
        text = text.rpartition(" / ")[2].rpartition(" et al. ")[2]
        text = _INNER_YEAR.sub("", text)
        for prefix in (_PAGE_BEFORE, _LEAD):
            text = text[found.end() :] if (found := prefix.match(text)) else text
        meeting = _MEETING.match(text)
        meeting = meeting if meeting and _ACRONYM.match(meeting[1]) else None
        name = meeting[1] if meeting else _AFTER_VENUE.split(text, maxsplit=1)[0].strip(" ,.")
        if 2 < len(name) < 160 and not name[0].islower() and not _NO_VENUE.match(name):
            return name
    return None


def _stated_venues(imprint: Imprint) -> list[str]:
    """Return those of a file's statements that name a venue. Its subject may be an abstract."""
    texts = (text.partition(";")[0] for text in imprint.stated if len(text) < 200)
    return [text for text in _own(texts) if _NAMED.match(text) or _is_citation(text, is_head=False)]


def _citations(imprint: Imprint) -> Iterator[str]:
    """Yield the printed texts by which a paper cites itself."""
    for text in (*imprint.cover, *imprint.heads, *imprint.notes, *imprint.byline):
        if _is_citation(text, is_head=text in imprint.heads):
            yield text


def _is_citation(text: str, *, is_head: bool) -> bool:
    if _NOT_ITS_OWN.search(text[:120]) or _DATE_ALONE.fullmatch(text):
        return False
    if _HISTORY.search(text, 0, 40):
        return False
    start = found.end() if (found := _PAGE_BEFORE.match(text)) else 0
    meeting, issue = _MEETING.match(text, start), _ISSUE.search(text, 0, 110)
    is_meeting = meeting and _ACRONYM.match(meeting[1]) and not _COPYRIGHT.match(text)
    # A note that cites another work starts with its mark, and has a title before the journal.
    is_issue = issue and (is_head or (text[0].isupper() and "," not in text[: issue.start()]))
    is_named = (_YEAR.search(text) or _SHORT_YEAR.search(text)) and _NAMED.match(text, start)
    return bool(_LEAD.match(text) or is_meeting or is_issue or is_named)


def find_year(imprint: Imprint, references: list[Reference]) -> int | None:
    """Return the best attested year that the years of the paper's references allow."""
    cited = sorted(min(years) for each in references if (years := _years(each.raw)))
    this_year = datetime.now(UTC).year
    cited = [year for year in cited if year <= this_year]
    # One reference may be misread, and others may have been in press.
    earliest = cited[-2] - 1 if len(cited) > 1 else 1900
    latest = min(cited[-1] + 12 if len(cited) > 7 else this_year + 1, this_year + 1)
    printed = (year for year in _printed_years(imprint) if earliest <= year <= latest)
    if year := next(printed, None):
        return year
    # A file may have been made long after its paper, but not if it cites work as new as itself.
    newest = cited[-1:] if len(cited) > 2 else []
    return next((y for y in imprint.file_years if y in newest or y - 1 in newest), None)


def _printed_years(imprint: Imprint) -> Iterator[int]:
    """Yield the years in an imprint, from the most trusted to the least."""
    for text in _citations(imprint):
        yield from _years_of_citation(text)
    heads, notes, byline = map(_own, (imprint.heads, imprint.notes, imprint.byline))
    yield from _matches(_IN_DATE, [text for text in heads if not _ACCEPTED.search(text)])
    yield from _matches(_IN_DATE, [text for text in notes if _VOLUME.match(text)])
    yield from _matches(_COPYRIGHT, notes + heads + byline)
    yield from imprint.arxiv_years
    dated = (text for text in byline if _DATE_ALONE.search(text) and not _RECEIVED.search(text))
    yield from _matches(_IN_DATE, dated)
    yield from _matches(_ACCEPTED, byline + heads + notes)
    yield from _matches(_IN_DATE, filter(_DATE_ALONE.search, byline))
    yield from _matches(_DOI_YEAR, [imprint.doi or ""])
    yield from _matches(_IN_DATE, filter(_DATE_ALONE.fullmatch, notes))
    yield from (int(text) for text in byline if _YEAR.fullmatch(text))
    for text in (
        *imprint.cover,
        *_stated_venues(imprint),
        *filter(_YEAR.fullmatch, imprint.stated),
    ):
        yield from _years_of_citation(text)


def _years_of_citation(text: str) -> list[int]:
    meeting = _MEETING.match(text)
    digits = [meeting[2]] if meeting and meeting[2] else _SHORT_YEAR.findall(text)
    short = [int(year) + (1900 if year > "50" else 2000) for year in digits]
    return [*short, *_matches(_IN_DATE, [text]), *_years(text)]


def _own(texts: Iterable[str]) -> list[str]:
    return [text for text in texts if not _NOT_ITS_OWN.search(text[:120])]


def _matches(pattern: re.Pattern[str], texts: Iterable[str]) -> list[int]:
    return [int(found[found.lastindex or 0]) for text in texts for found in pattern.finditer(text)]


def _years(text: str) -> list[int]:
    return [int(year) for year in _YEAR.findall(_NO_YEAR.sub("", text[:2000]))]
