"""A date as people write it. A log has few distinct ones, so they are read one at a time."""

import re
from datetime import date
from typing import NamedTuple

_MONTH_NAMES = (
    "JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), start=1)
    for length in range(3, len(name) + 1)
}
_FILLER = re.compile(r"(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*|ST|ND|RD|TH|OF|AT|T|[年月日년월일]")


class Readings(NamedTuple):
    """What a date means under each `date_order`. They differ only for the likes of 03/04/2026."""

    dmy: date | None = None
    mdy: date | None = None


def read_date(text: str) -> Readings:
    """Read upper-case text that holds a date and no time of day."""
    if compact := re.fullmatch(r"\W*((?:19|20)\d\d)(\d\d)(\d\d)[\WT_]*", text):
        return _either_way(*compact.groups())
    words = [w for w in re.findall(r"[0-9]+|[^\W0-9_]+", text) if not _FILLER.fullmatch(w)]
    if len(words) != 3:
        return Readings()
    first, second, third = words
    if len(first) == 4 and first.isdigit():
        return _either_way(first, second, third)
    if first in _MONTHS:
        return _either_way(third, first, second)
    if second in _MONTHS:
        return _either_way(third, second, first)
    return Readings(_date(third, second, first), _date(third, first, second))


def _either_way(year: str, month: str, day: str) -> Readings:
    return Readings(*[_date(year, month, day)] * 2)


def _date(year: str, month: str, day: str) -> date | None:
    try:
        century = {2: 1900 if int(year) >= 69 else 2000, 4: 0}[len(year)]  # as POSIX has it
        result = date(century + int(year), _MONTHS.get(month) or int(month), int(day))
    except (KeyError, ValueError, OverflowError):
        return None
    return result if 1900 <= result.year < 2200 else None  # 0001 and 9999 stand for "unknown"
