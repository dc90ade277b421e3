from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uniz_pipeline.errors import InputError
from uniz_pipeline.logs.readers.times import TimeReader

SPELLINGS = [
    *["2026-03-14 15:09:00", "2026-03-14T15:09:00.000Z", "2026-03-14T16:09:00+01:00"],
    *["2026-03-14T09:39:00-0530", "2026-03-14 15:09:00 UTC", "2026-03-14 17:09+02"],
    *["2026-03-14 15:09:00,000", "2026/3/14 15:09", "2026-03-14 15:09:00 +0000 UTC"],
    *["1773500940", "1773500940.0", "1773500940000", "1773500940000000", "1773500940000000000"],
    *["20260314150900", "202603141509", "20260314T150900Z", "20260314150900000"],
    *["[14/Mar/2026:08:09:00 -0700]", "Sat, 14 Mar 2026 10:09:00 EST", "14-MAR-26 15.09.00"],
    *["Sat Mar 14 15:09:00 UTC 2026", "Sat Mar 14 2026 16:09:00 GMT+0100 (Central European)"],
    *["March 14th, 2026 at 3:09 p.m.", "3/14/26 3:09:00 PM", "14/03/2026 15:09", "14.3.26 15:09"],
    *["2026年3月14日 下午3:09", "Mar 14, 2026 @ 15:09:00.000", "46095.63125"],
]


def read(texts, zone="UTC", order=None):
    series = pl.Series(texts)
    return TimeReader(zone, order, lambda: [series]).read(series)


def test_spellings_mix_in_one_file():
    times = dict(zip(SPELLINGS, read(SPELLINGS)["time"], strict=True))
    assert times == dict.fromkeys(SPELLINGS, datetime(2026, 3, 14, 15, 9))


def test_fractions_and_noon():
    texts = ["2026-03-14 00:00:01.25", "1773446401.25", "3/14/26 12:00:01.25 AM", "3/14/26 12 PM"]
    early = datetime(2026, 3, 14, 0, 0, 1, 250_000)
    assert read(texts)["time"].to_list() == [early] * 3 + [datetime(2026, 3, 14, 12)]


def test_what_is_no_time():
    texts = ["soon", "0", "7", "2026-02-30", "2026-03-14 25:00", "March 2026", "0001-01-01"]
    texts += ["2026-03-14 10:00 XYZ", "2026-03-14 10:61:00", "9" * 19, "1.7735E+12", "()"]
    assert read(texts).rows() == [(None, None, False)] * len(texts)


def test_a_time_of_day_has_no_day():
    assert read(["00:00:07", "3:09 PM"]).rows() == [(None, None, True)] * 2


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "America/Los_Angeles", "America/Havana"])
def test_a_date_stays_on_its_day(zone):
    texts = ["2026-03-08", "20260308", "8 March 2026", "08.03.2026", "46089"]
    assert read(texts, zone)["day"].to_list() == [date(2026, 3, 8)] * len(texts)


def test_zones():
    texts = ["2026-03-08 02:30:00", "2026-11-01 01:30:00", "2026-07-01T02:00:00Z"]
    assert read(texts, "America/New_York").drop("is_readable").rows() == [
        (date(2026, 3, 8), datetime(2026, 3, 8, 7, 30)),
        (date(2026, 11, 1), datetime(2026, 11, 1, 5, 30)),
        (date(2026, 6, 30), datetime(2026, 7, 1, 2)),
    ]
    china = read(["Sat Mar 14 08:00:00 CST 2026"], "Asia/Shanghai")
    assert china["time"][0] == datetime(2026, 3, 14)


def test_order_of_day_and_month():
    assert read(["03/04/2026", "13/04/2026"])["day"][0] == date(2026, 4, 3)
    assert read(["03/04/2026", "04/13/2026"])["day"][0] == date(2026, 3, 4)
    assert read(["04/04/2026"])["day"][0] == date(2026, 4, 4)
    settled = read(["03/04/2026", "13/04/2026"], order="mdy")
    assert settled["day"].to_list() == [date(2026, 3, 4), None]
    for texts in (["03/04/2026"], ["03/04/2026", "13/04/2026", "04/13/2026"]):
        with pytest.raises(InputError, match="`date_order`"):
            read(texts)


@given(
    st.datetimes(datetime(1980, 1, 1), datetime(2035, 1, 1)),
    st.sampled_from(["Europe/Paris", "Asia/Kathmandu", "America/St_Johns"]),
)
def test_agrees_with_the_standard_library(wall, zone):
    local = wall.replace(tzinfo=ZoneInfo(zone))
    texts = [wall.isoformat(), local.isoformat(), wall.strftime("%b %d, %Y %I:%M:%S.%f %p")]
    expected = (wall.date(), local.astimezone(UTC).replace(tzinfo=None), True)
    assert read(texts, zone).rows() == [expected] * 3
