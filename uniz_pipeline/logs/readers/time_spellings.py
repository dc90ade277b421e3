"""Split times in any usual spelling into the text of a date, a time of day and an offset."""

from collections.abc import Mapping

import polars as pl

MICROS = 1_000_000

# Minutes east of UTC: the names in RFC 2822, and others that have one meaning.
_ZONES = {
    **dict.fromkeys(["Z", "UT", "UTC", "GMT", "WET"], 0),
    **{"EST": -300, "EDT": -240, "CST": -360, "CDT": -300},
    **{"MST": -420, "MDT": -360, "PST": -480, "PDT": -420},
    **{"WEST": 60, "CET": 60, "CEST": 120, "EET": 120, "EEST": 180, "MSK": 180},
    **{"HKT": 480, "SGT": 480, "JST": 540, "KST": 540, "AEST": 600, "AEDT": 660},
}
_PARTS = pl.Schema(
    {
        "text": pl.String(),
        "date": pl.String(),
        "clock": pl.Int64(),
        "offset": pl.Int64(),
        "instant": pl.Datetime("us"),
    }
)
_TEXT = pl.col("text")
_ISO = (
    r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ](?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]+)?"
    r"(?:Z| UTC|[+-](?:0[0-9]|1[0-4]):?[0-5][0-9])?$"
)
_COMPACT_DATE = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d"
_EPOCH = r"^-?[0-9]{9,19}(?:\.[0-9]+)?$"
_SERIAL = r"^[2-6][0-9]{4}(?:\.[0-9]+)?$"  # a spreadsheet's count of days
_REWRITES = {
    r"^\[(.*)\]$": "${1}",  # Apache
    r"\s*[(\[][^()\[\]]*[)\]]$": "",  # a zone's name after its offset
    r"^1899-12-3[01][ T]": "",  # a spreadsheet's time of day
    r"([AP])\.M\.?": "${1}M",
    rf"^({_COMPACT_DATE})([0-2]\d)(\d\d)(\d\d)(\d\d\d)$": "${1} ${2}:${3}:${4}.${5}",
    rf"^({_COMPACT_DATE}[T _-]?|[\d-]{{10}}[T ])(\d\d)(\d\d)(\d\d)?($|[^\d:])": (
        "${1} ${2}:${3}:${4}${5}"
    ),
    r"(\d[ T]\d\d?)\.(\d\d)\.(\d\d)($|\D)": "${1}:${2}:${3}${4}",
    r"(\s\d\d?)\s*([AP]M)": "${1}:00 ${2}",
    r"(上午|下午)\s*([\d:]+)": " ${2} ${1}",
}
_CLOCK = (
    r"^(?P<date>|.*?[^0-9])(?P<hour>[0-9]{1,2}):(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>[0-5][0-9]|60)?(?:[.,](?P<fraction>[0-9]+))?)?\s*(?P<half>[AP]M|上午|下午)?"
    r"\s*(?P<zone>[A-Z]{1,5})?\s*(?:(?P<east>[+-][01]?[0-9]):?(?P<more>[0-5][0-9])?(?: [A-Z]+)?)?"
    r"(?P<year> [0-9]{4})?$"
)


def split_times(texts: pl.Series, zones: Mapping[str, int]) -> pl.DataFrame:
    """Split each `text` into an `instant`, or a `date`, `clock` and `offset`, in any order.

    `clock` is microseconds since midnight, or null if unreadable. `offset` is minutes east of UTC,
    or null if none is given. `zones` gives the offsets of further names of zones.
    """
    is_compact = _TEXT.str.contains(rf"^{_COMPACT_DATE}(?:\d{{4}}|\d{{6}}|\d{{9}})$")
    rest = texts.to_frame("text")
    parts = [_PARTS.to_frame()]
    # The forms that machines write come first: they are the bulk, and quicker to take apart.
    for matches, split in [
        (_TEXT.str.contains(_ISO), _split_iso),
        (_TEXT.str.contains(_EPOCH) & ~is_compact, _split_epoch),
        (_TEXT.str.contains(_SERIAL), _split_serial),
    ]:
        found = rest.select(matches).to_series()
        if found.any():
            parts.append(split(rest.filter(found)))
            rest = rest.filter(~found)
    if not rest.is_empty():
        parts.append(_split_any(rest, {**_ZONES, **zones}))
    return pl.concat(parts, how="diagonal")


def _split_iso(texts: pl.DataFrame) -> pl.DataFrame:
    hour, minute, second = (_number(_TEXT.str.slice(start, 2)) for start in (11, 14, 17))
    tail = _TEXT.str.slice(19)
    zone = tail.str.strip_chars_start(".0123456789")
    fraction = tail.str.strip_suffix(zone).str.slice(1)
    offset = _offset(zone.str.head(3), zone.str.tail(2))
    return texts.select(
        "text",
        date=_TEXT.str.head(10),
        clock=_clock(hour, minute, second, fraction),
        offset=pl.when(zone.is_in(["Z", " UTC"])).then(0).otherwise(offset),
    )


def _split_epoch(texts: pl.DataFrame) -> pl.DataFrame:
    """Read counts since 1970. The size tells the unit: 10^11 seconds would be the year 5138."""
    pieces = _TEXT.str.split_exact(".", 1).struct
    whole = _number(pieces[0])
    millionths = _millionths(pieces[1]) * whole.sign()
    micros = (
        pl.when(whole.abs() < 10**11)
        .then(whole * MICROS + millionths)
        .when(whole.abs() < 10**14)
        .then(whole * 1000 + millionths // 1000)
        .when(whole.abs() < 10**17)
        .then(whole)
        .otherwise(whole // 1000)
    )
    instant = pl.when(micros.is_between(-2.2e15, 7.2e15)).then(micros)  # 1900 to 2198
    return texts.select("text", instant=instant.cast(pl.Datetime("us")))


def _split_serial(texts: pl.DataFrame) -> pl.DataFrame:
    seconds = ((_TEXT.cast(pl.Float64) - 25_569) * 86_400).round().cast(pl.Int64)  # since 1970
    date = (seconds // 86_400).cast(pl.Date).cast(pl.String)
    return texts.select("text", date=date, clock=seconds % 86_400 * MICROS)


def _split_any(texts: pl.DataFrame, zones: Mapping[str, int]) -> pl.DataFrame:
    tidy = texts["text"].str.head(100).str.normalize("NFKC").str.to_uppercase()
    for pattern, replacement in _REWRITES.items():
        if tidy.str.contains(pattern).any():
            tidy = tidy.str.replace(pattern, replacement)
    parts = texts.with_columns(tidy=tidy, parts=tidy.str.extract_groups(_CLOCK)).unnest("parts")

    hour, half, zone = _number(pl.col("hour")), pl.col("half"), pl.col("zone")
    is_late = half.is_in(["PM", "下午"]).cast(pl.Int64)
    hour = pl.when(hour <= 12, half.is_not_null()).then(hour % 12 + 12 * is_late).otherwise(hour)
    minute, second = _number(pl.col("minute")), _number(pl.col("second")).fill_null(0)
    clock = _clock(hour, minute, second.clip(0, 59), pl.col("fraction"))  # 60 is a leap second
    named = zone.replace_strict(dict(zones), default=None, return_dtype=pl.Int64)
    offset = pl.coalesce(_offset(pl.col("east"), pl.col("more")), named)
    is_sound = (clock <= 86_400 * MICROS) & (zone.is_null() | offset.is_not_null())
    is_date_only = pl.col("hour").is_null() & (pl.col("tidy") != "")
    return parts.select(
        "text",
        date=pl.coalesce(pl.col("date") + pl.col("year").fill_null(""), "tidy"),
        clock=pl.when(is_date_only).then(0).when(is_sound).then(clock),
        offset=offset,
    )


def _number(text: pl.Expr) -> pl.Expr:
    return text.cast(pl.Int64, strict=False)


def _millionths(fraction: pl.Expr) -> pl.Expr:
    return _number(fraction.str.head(6).str.pad_end(6, "0")).fill_null(0)


def _clock(hour: pl.Expr, minute: pl.Expr, second: pl.Expr, fraction: pl.Expr) -> pl.Expr:
    return (hour * 3600 + minute * 60 + second) * MICROS + _millionths(fraction)


def _offset(hours: pl.Expr, minutes: pl.Expr) -> pl.Expr:
    size = _number(hours.str.slice(1)) * 60 + _number(minutes).fill_null(0)
    return pl.when(hours.str.starts_with("-")).then(-size).otherwise(size)
