"""Which days of a log count."""

from collections.abc import Mapping
from datetime import date, timedelta

UNDATED = "undated"
GAP = timedelta(days=730)
STRAY_SHARE = 0.05


def stray_days(rows: Mapping[str, int], today: date) -> set[str]:
    """Days with a wrong clock: a few rows years from the rest, or any that cannot be true."""
    days = sorted(date.fromisoformat(day) for day in rows if day != UNDATED)
    total = sum(rows[str(day)] for day in days)
    future = [day for day in days if day > today + timedelta(days=2)]
    runs = [future]
    for day in days[: len(days) - len(future)]:
        if len(runs) == 1 or day - runs[-1][-1] > GAP:
            runs.append([])
        runs[-1].append(day)
    sizes = [sum(rows[str(day)] for day in run) for run in runs]
    bulk = runs[sizes.index(max(sizes))]
    stray = set()
    for run, size in zip(runs, sizes, strict=True):
        if run and run is not bulk:
            usual_day = max(sizes) / len(bulk)
            resumed = run is not future and today - run[-1] < GAP / 2 and size >= usual_day / 10
            impossible = run is future or run[-1].year < 1990
            if impossible or (size < STRAY_SHARE * total and not resumed):
                stray |= set(map(str, run))
    return stray


def first_day(newest: date, days: int | None) -> str:
    """The first of the `days` days up to `newest`. It compares with days as text; "" is none."""
    return "" if days is None or days > newest.toordinal() else str(newest - timedelta(days - 1))
