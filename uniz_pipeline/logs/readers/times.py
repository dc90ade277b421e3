"""Read times in any usual spelling as an instant in UTC and a day in the log's time zone."""

import re
from collections.abc import Callable, Iterable
from datetime import date, datetime
from zoneinfo import ZoneInfo

import polars as pl

from uniz_pipeline.errors import InputError
from uniz_pipeline.logs.readers.time_spellings import MICROS, split_times

_DAY = 86_400 * MICROS
_DMY, _MDY = pl.col("dmy"), pl.col("mdy")
_READINGS = pl.Schema({"date": pl.String(), "dmy": pl.Date(), "mdy": pl.Date()})
_IS_DOTTED = pl.col("date").str.contains(r"\d\. ?\d+\.")

_MONTH_NAMES = (
    "JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), start=1)
    for length in range(3, len(name) + 1)
}
_FILLER = re.compile(r"(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*|ST|ND|RD|TH|OF|AT|T|[年月日년월일]")


class TimeReader:
    """A reader of one file's times, which learns from each batch the order of its dates.

    `look_ahead` gives all the file's times again. It is called only if a batch has a date such as
    03/04/2026 before any that settles it.
    """

    def __init__(
        self, zone: str, date_order: str | None, look_ahead: Callable[[], Iterable[pl.Series]]
    ) -> None:
        self._zone = zone
        self._date_order = date_order
        self._look_ahead = look_ahead
        self._has_looked_ahead = False
        # Dates with dots follow their own convention, so the keys say whether they have them.
        self._orders: dict[bool, set[str]] = {False: set(), True: set()}
        self._unclear: set[bool] = set()
        # The zone's own names come first: CST is also China's.
        seasons = (datetime(2025, month, 1, tzinfo=ZoneInfo(zone)) for month in (1, 7))
        self._zone_names = {
            str(t.tzname()): int(offset.total_seconds()) // 60
            for t in seasons
            if (offset := t.utcoffset()) is not None
        }

    def read(self, texts: pl.Series) -> pl.DataFrame:
        """Return `day` and `time`, which are null if a text has no date, and `is_readable`."""
        parts = split_times(texts.drop_nulls().unique(), self._zone_names)
        dates = self._choose(self._read_dates(parts))
        parts = parts.join(dates, on="date", how="left")
        wall = (pl.col("chosen").cast(pl.Int64) * _DAY + pl.col("clock")).cast(pl.Datetime("us"))
        instant = pl.coalesce("instant", wall - pl.duration(minutes="offset"))
        parts = parts.with_columns(wall=wall, instant=instant)
        time = pl.coalesce("instant", self._to_utc(pl.col("wall")))
        zoned = pl.col("instant").dt.replace_time_zone("UTC").dt.convert_time_zone(self._zone)
        has_no_date = (pl.col("date") == "") & pl.col("clock").is_not_null()
        parts = parts.select(
            "text",
            day=pl.coalesce(zoned.dt.date(), pl.col("wall").dt.date()),
            time=time,
            is_readable=time.is_not_null() | has_no_date.fill_null(False),
        )
        rows = texts.to_frame("text").join(parts, on="text", how="left", maintain_order="left")
        return rows.drop("text")

    def _to_utc(self, wall: pl.Expr) -> pl.Expr:
        """Convert local times to UTC. When clocks change, the offset from before is used."""
        if self._zone == "UTC":
            return wall

        def convert(times: pl.Expr) -> pl.Expr:
            zoned = times.dt.replace_time_zone(
                self._zone, ambiguous="earliest", non_existent="null"
            )
            return zoned.dt.convert_time_zone("UTC").dt.replace_time_zone(None)

        day = pl.duration(days=1)
        return convert(wall).fill_null(convert(wall - day) + day)

    def _read_dates(self, parts: pl.DataFrame) -> pl.DataFrame:
        """Read each distinct date both ways, and note what it shows of the file's date order."""
        # A log has few distinct dates, so Python can read them one at a time.
        texts = parts["date"].drop_nulls().unique()
        readings = [(text, *_read_date(text)) for text in texts]
        dates = pl.DataFrame(readings, schema=_READINGS, orient="row")
        dates = dates.with_columns(dotted=_IS_DOTTED)
        for _, dmy, mdy, dotted in dates.filter(_DMY.ne_missing(_MDY)).iter_rows():
            if dmy and mdy:
                self._unclear.add(dotted)
            else:
                self._orders[dotted].add("dmy" if dmy else "mdy")
        return dates

    def _choose(self, dates: pl.DataFrame) -> pl.DataFrame:
        """Return the reading `chosen` for each date. Look ahead if the order is still unknown."""
        if self._date_order:
            return dates.select("date", chosen=self._date_order)
        if not self._is_settled() and not self._has_looked_ahead:
            self._has_looked_ahead = True
            for texts in self._look_ahead():
                self._read_dates(split_times(texts.drop_nulls().unique(), self._zone_names))
                if self._is_settled():
                    break
        chosen = pl.when("dotted").then(self._reading(True)).otherwise(self._reading(False))
        return dates.select("date", chosen=chosen)

    def _is_settled(self) -> bool:
        return all(self._orders[dotted] for dotted in self._unclear)

    def _reading(self, dotted: bool) -> pl.Expr:
        orders = self._orders[dotted] or ({"dmy"} if dotted else set())
        if dotted in self._unclear and len(orders) != 1:
            cause = "the file has both orders" if orders else "nothing in the file says which"
            raise InputError(
                f"a date such as 03/04/2026 may be 3 April or March 4, and {cause}. "
                "Set `date_order` to dmy or mdy."
            )
        return pl.coalesce(_MDY, _DMY) if orders == {"mdy"} else pl.coalesce(_DMY, _MDY)


def _read_date(text: str) -> tuple[date | None, date | None]:
    """Read an upper-case date day first, and month first. Only the likes of 03/04/2026 differ."""
    compact = re.fullmatch(r"\W*((?:19|20)\d\d)(\d\d)(\d\d)[\WT_]*", text)
    words = [w for w in re.findall(r"[0-9]+|[^\W0-9_]+", text) if not _FILLER.fullmatch(w)]
    if not compact and len(words) != 3:
        return None, None
    first, second, third = compact.groups() if compact else words
    if len(first) == 4 and first.isdigit():
        return _date(first, second, third), _date(first, second, third)
    dmy, mdy = _date(third, second, first), _date(third, first, second)
    if first in _MONTHS:
        return mdy, mdy
    return (dmy, dmy) if second in _MONTHS else (dmy, mdy)


def _date(year: str, month: str, day: str) -> date | None:
    try:
        century = {2: 1900 if int(year) >= 69 else 2000, 4: 0}[len(year)]  # as POSIX has it
        result = date(century + int(year), _MONTHS.get(month) or int(month), int(day))
    except (KeyError, ValueError, OverflowError):
        return None
    return result if 1900 <= result.year < 2200 else None  # 0001 and 9999 stand for "unknown"
