"""Telling a damaged day of a log from a quiet one, by the days before it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from statistics import median

BASELINE_DAYS = 28  # that have rows
LONG_GAP = 45  # days; what follows is a new start, with other users and another volume
STRAY_ROWS = 2  # so few are late or early rows, and not a day's export
THIN = 0.25  # of the usual rows, and of the usual hours: together, an export that was cut short
MISSED_ROWS = 200  # at least; a small log's days differ as much by chance
UNFINISHED = 0.02  # of the usual rows; a last day with more may yet get the rest
FEW_KNOWN = 0.2  # of the usual ids that return, both in number and as a share
ENOUGH_IDS = 15  # expected to return; fewer can stay away by chance


@dataclass(frozen=True)
class Ids:
    """A day's distinct users or pages."""

    total: int
    known: int  # from an earlier day
    respelled: int  # new, but an earlier day had them as 7 for 007, or in another case


@dataclass(frozen=True)
class Day:
    """The figures by which one day of a log is judged."""

    day: date
    rows: int
    seconds: float = 0  # from its first row to its last
    unreadable: int = 0
    unreadable_share: float = 0
    ids: Mapping[str, Ids] = field(default_factory=dict)  # of "users" and of "pages"
    queries: int = 0  # rows that have one
    rows_before: int = 0  # that the same files gave for it in the last run
    is_edge: bool = False  # whether each of its files only begins or ends in it


def broken_days(
    days: Sequence[Day], judged: Collection[date], today: date, max_rejected: float
) -> dict[date, str]:
    """Return the `judged` days that look damaged, each with the reason. `days` must be sorted."""
    found, start = {}, 0
    for place, day in enumerate(days):
        if place and (day.day - days[place - 1].day).days > LONG_GAP:
            start = place
        if day.day not in judged:
            continue
        earlier = [other for other in days[start:place] if other.rows > STRAY_ROWS]
        baseline = earlier[-BASELINE_DAYS:]
        fault = (
            _unreadable(day, baseline, max_rejected)
            or _lost_rows(day)
            or (day.day < today and _too_few_rows(day, baseline, day is days[-1]))
            or (day.day < today and _lost_column(day, baseline))
            or _strange_ids(day, earlier[1:][-BASELINE_DAYS:])  # the first day knows nobody
        )
        if fault:
            found[day.day] = fault
    return found


def _unreadable(day: Day, baseline: Sequence[Day], limit: float) -> str | None:
    if not day.unreadable:
        return None
    usual = median(other.unreadable_share for other in baseline) if baseline else 0
    allowed = max(limit, 2 * usual) * day.unreadable / day.unreadable_share
    if day.unreadable <= allowed + 3 * allowed**0.5 + 2:  # within chance, on a small day
        return None
    return f"{day.unreadable_share:.0%} of its rows ({day.unreadable:,}) cannot be read"


def _lost_rows(day: Day) -> str | None:
    if day.rows_before - day.rows < max(day.rows_before / 2, 50):
        return None
    return f"it has {day.rows:,} of the {day.rows_before:,} rows that its files had before"


def _too_few_rows(day: Day, baseline: Sequence[Day], is_last: bool) -> str | None:
    if len(baseline) < 2 or day.rows <= STRAY_ROWS:
        return None
    sizes = sorted(other.rows for other in baseline)
    usual, quiet = median(sizes), sizes[len(sizes) // 10]  # weekends may be far below the median
    if day.rows >= (min(quiet / 2, UNFINISHED * usual) if is_last else quiet / 2):
        return None
    hours = median(other.seconds for other in baseline)
    is_brief = day.seconds <= THIN * hours
    # A file may run past midnight, into a day that has not come yet or on which a site is closed.
    weekday = day.day.weekday()
    is_open = not is_last and any(other.day.weekday() == weekday for other in baseline)
    if is_brief and day.is_edge and not is_open:
        return None
    is_cut = is_brief and hours and day.rows < min(THIN * usual, usual - MISSED_ROWS)
    is_trickle = day.rows < max(usual / 100, min(usual / 25, 10))  # a holiday has more
    if not is_cut and not is_trickle:
        return None
    return f"it has {day.rows:,} usable rows, and the days before it have about {usual:,.0f}"


def _lost_column(day: Day, baseline: Sequence[Day]) -> str | None:
    def items(of: Day) -> dict[str, int]:
        return {"query": of.queries, "page": of.ids["pages"].total if "pages" in of.ids else 0}

    for item, count in items(day).items():
        expected = [day.rows * items(other)[item] / other.rows for other in baseline]
        if not count and len(expected) > 1 and min(expected) >= ENOUGH_IDS:
            return f"none of its {day.rows:,} rows has a {item}"
    return None


def _strange_ids(day: Day, baseline: Sequence[Day]) -> str | None:
    for role, ids in day.ids.items():
        if ids.respelled >= max(5, ids.known / 3):
            return (
                f"{ids.respelled:,} of its {ids.total:,} {role} are known ids in another "
                "spelling, as 007 is for 7"
            )
        before = [other.ids[role] for other in baseline if role in other.ids]
        if len(before) < 2:
            continue
        share = median(other.known / other.total for other in before)
        # A campaign adds strangers and a holiday has few visitors, but neither does both.
        expected = min(share * ids.total, median(other.known for other in before))
        if expected >= ENOUGH_IDS and ids.known < FEW_KNOWN * expected:
            return (
                f"only {ids.known:,} of its {ids.total:,} {role} are known from earlier days, "
                f"where {share:.0%} usually are"
            )
    return None
