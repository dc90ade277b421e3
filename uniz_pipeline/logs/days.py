"""A log's calendar: today, its newest day, the start of a window, and days with a wrong clock."""

from collections.abc import Mapping
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from uniz_pipeline import sql
from uniz_pipeline.project.log_settings import LogSettings

UNDATED = "undated"
GAP = timedelta(days=730)
STRAY_SHARE = 0.05
REAL_ROWS, REAL_DAYS = 10, 3  # with this many, days far from the rest are a real period of the log
# What a log's last days must hold, before the window and the half-life count back from them.
NEWEST = {"voices": 5, "share": 0.25, "real_rows": REAL_ROWS}


def today(log: LogSettings) -> date:
    return datetime.now(ZoneInfo(log.timezone)).date()


def oldest_kept(log: LogSettings) -> str:
    """Return the first day that `retention_days` keeps, or "" if the log keeps all."""
    return first_day(today(log), log.retention_days)


def stray_days(rows: Mapping[str, int], today: date) -> set[str]:
    """Return the days that a wrong clock made: impossible ones, or few rows far from the rest."""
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
            # Clocks that were never set lie in the past, and may give many rows to a day or two.
            is_real = size >= REAL_ROWS and (run[0] > bulk[-1] or len(run) >= REAL_DAYS)
            impossible = run is future or run[-1].year < 1990
            if impossible or (size < STRAY_SHARE * total and not is_real):
                stray |= set(map(str, run))
    return stray


def newest_day(rows: sql.Rows) -> date | None:
    """Return the log's last day, ignoring a few stray rows after it, or None if it has no dates."""
    day: date | None = sql.run("log_newest", {"log": rows}, **NEWEST).item()
    return day


def first_day(newest: date, days: int | None) -> str:
    """Return the first of the `days` days up to `newest` as an ISO date, or "" for no limit."""
    return "" if days is None or days > newest.toordinal() else str(newest - timedelta(days - 1))
