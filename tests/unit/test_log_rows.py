from datetime import date, datetime, timedelta
from random import Random

import duckdb
import polars as pl
import pytest

from uniz_pipeline.logs.blocklist import page_pattern, query_pattern
from uniz_pipeline.logs.days import newest_day, stray_days
from uniz_pipeline.logs.log_segments import ROWS, Log
from uniz_pipeline.logs.privacy import LISTED, Policy
from uniz_pipeline.logs.robots import find_robots
from uniz_pipeline.project.log_settings import Robots

TODAY = date(2026, 6, 1)


def rows(*triples, count=1.0):
    frame = pl.DataFrame(
        list(triples), dict.fromkeys(["user_id", "query", "page"], str), orient="row"
    )
    return (
        frame.with_columns(day=None, time=None, count=count, action=None, session=None)
        .select(ROWS.names())
        .cast(ROWS)
    )


@pytest.mark.parametrize(
    ("others", "stray"),
    [
        ({"1970-01-01": 3, "2099-01-01": 1}, True),
        ({"2026-09-01": 1}, True),
        ({"2006-03-01": 500}, False),  # an old log beside the new one
        ({"2019-06-01": 1}, False),
        ({"1970-01-01": 300}, True),
        ({"2026-05-31": 1}, True),
        ({"2026-05-31": 40}, False),  # it has resumed
        ({"2023-05-31": 12}, False),  # it resumed, however long ago
        ({"2000-01-01": 30}, True),  # clocks that were never set
        ({"2010-01-01": 5, "2010-01-02": 5, "2010-01-03": 5}, False),
        ({"undated": 1}, False),
    ],
)
def test_stray_days(others, stray):
    assert stray_days({f"2020-01-0{n}": 200 for n in range(1, 6)} | others, TODAY) == (
        set(others) if stray else set()
    )


def test_segments_count_what_is_there():
    log = Log(
        rows(("a", "red fox", "p"), ("a", "red fox", None), ("b", None, "p")),
        rows((None, "fox", "q"), count=7.0),
    )
    assert log.segment("user_query").edges.rows() == [("a", "red fox", 2)]
    assert log.segment("user_page").edges.rows() == [("a", "p", 1), ("b", "p", 1)]
    assert log.segment("query_page").edges.rows() == [("red fox", "p", 1)]
    assert log.segment("clicks").edges.rows() == [("fox", "q", 7)]
    assert log.segment("query_term").edges.rows() == [
        ("fox", "fox", 1),
        ("red fox", "fox", 1),
        ("red fox", "red", 1),
    ]


def test_the_floor_counts_people_and_only_the_clicks_of_others():
    events = rows(
        *[("a", "mine", "own")] * 9, ("a", "red fox", "p"), ("b", "fox", "p"), ("c", "fox den", "p")
    )
    clicks = pl.concat(
        [
            rows((None, "mine", "own"), count=18.0),
            rows((None, "theirs", "q"), count=10.0),
            rows((None, "rare", "r"), count=9.0),
        ]
    )
    log = Log(events, clicks)
    shown = log.shown(log.segment("query_term").edges, LISTED.to_frame(), Policy())
    assert shown["proven"].all()
    assert shown.drop("proven").rows() == [
        ("page", "p"),
        ("page", "q"),
        ("query", "theirs"),
        ("term", "fox"),
    ]


def timed(*moments):
    """Rows from (user, time) or (user, time, page)."""
    listed = [(t.date(), t, user, None, (*page, "p")[0], 1.0) for user, t, *page in moments]
    return pl.DataFrame([(*row, None, None) for row in listed], ROWS, orient="row")


def at(day, seconds=43_200):
    return datetime(2025, 1, 1) + timedelta(day, seconds)


def test_robots_are_told_by_rate_and_regularity_and_not_by_loyalty():
    random = Random(0)
    visitors = [(f"v{n}", at(n % 365)) for n in range(950) for _ in range(random.randint(1, 3))]
    members = [
        (f"m{n}", at(day, 60 * k)) for n in range(20) for day in range(365) for k in range(5)
    ]
    one_burst = [("m0", at(3, random.randrange(9000))) for _ in range(400)]
    keen = [("keen", at(d, random.randrange(30_000, 80_000))) for d in range(9) for _ in range(90)]
    keen += [("echoed", at(2, random.randrange(9000))) for _ in range(150)] * 3
    robots = [
        *(("fast", at(5, random.randrange(9000))) for _ in range(500)),
        *(("monitor", at(0, 3600 * n)) for n in range(240)),
        *(("sleepless", at(0, random.randrange(86_400 * 5))) for _ in range(600)),
    ]
    events = timed(*visitors, *members, *one_burst, *keen, *robots)
    assert find_robots(events, Robots()).rows() == [
        ("fast", 500, "rate"),
        ("monitor", 240, "even intervals"),
        ("sleepless", 600, "round the clock"),
    ]
    assert find_robots(events, Robots(daily_rows=1000, people=["monitor"]))[
        "user_id"
    ].to_list() == ["sleepless"]


def test_without_dates_only_the_very_busiest_are_robots():
    visitors = [(f"v{n}", "q", "p") for n in range(950)]
    members = [(f"m{n}", "q", "p") for n in range(5)] * 365
    events = rows(*visitors, *members, *[("bot", "q", "p")] * 9000)
    assert find_robots(events, Robots())["user_id"].to_list() == ["bot"]


@pytest.mark.parametrize(
    ("later", "newest"),
    [
        ([("u1", at(200))], 9),
        ([("u1", at(10, 60))], 9),
        ([("clock", at(200 + n % 9)) for n in range(300)], 9),
        ([(f"u{n}", at(200)) for n in range(20)], 9),
        ([(f"new{n}", at(900)) for n in range(30)], 900),
        ([(f"new{n}", at(900 + n % 2)) for n in range(20)], 900),
    ],
)
def test_stray_rows_are_not_the_newest_day(later, newest):
    events = timed(*((f"u{n}", at(day)) for day in range(10) for n in range(100)), *later)
    assert newest_day(events) == at(newest).date()
    assert newest_day(events.head(1)) == at(0).date()
    assert newest_day(rows(("a", "q", "p"))) is None


def test_a_row_halves_with_each_half_life():
    fill = [(f"u{n}", at(20), "new") for n in range(5)]
    log = Log(timed(("a", at(0), "old"), ("a", at(10), "middle"), ("a", at(20), "new"), *fill))
    segment = log.segment("user_page", half_life=10)
    middle, new, old = segment.aged().weights[:3]
    assert (middle / new, old / new) == pytest.approx((0.5, 0.25))
    assert segment.aged().weights.sum() == pytest.approx(segment.weights.sum(), rel=0.05)
    assert segment.weights.tolist() == [1] * 8
    assert log.history(10)["weight"].to_list()[:3] == [0.5, 1, 0.25]
    assert log.segment("user_page").recency is None


def covered(pattern, values):
    query = "SELECT regexp_full_match(unnest($values), $pattern)"
    return [
        match
        for (match,) in duckdb.execute(query, {"values": values, "pattern": pattern}).fetchall()
    ]


@pytest.mark.parametrize(
    ("entry", "blocked", "free"),
    [
        *(
            (
                entry,
                ["http://a.org/x", "https://www.a.org/x/", "a.org/X?b=1", "app://a.org/x/?b=1"],
                ["https://a.org/xy", "https://a.org/x/y", "https://ba.org/x", "https://a.org/"],
            )
            for entry in ("a.org/x", "https://www.a.org/x/", "HTTP://A.org:80/x?utm_source=m")
        ),
        ("a.org", ["https://a.org/", "www.a.org"], ["https://a.org/x", "https://a.org/#/x"]),
        ("/x", ["https://a.org/x", "/x/?b=1"], ["https://a.org/y/x"]),
        ("a.org/i?z=1&id=4", ["a.org/i?a=1&id=4&m=2&z=1"], ["a.org/i?id=45&z=1", "a.org/i?id=4"]),
        ("a.org/#/i?id=4", ["https://a.org/?a=1#/i?id=4&z=1"], ["https://a.org/#/i?id=5"]),
        ("a.org/café", ["https://a.org/caf%C3%A9"], ["https://a.org/cafe"]),
        ("https://ADS.org/*", ["http://www.ads.org/", "ads.org/1?a=2"], ["https://ads.org.uk/"]),
        ("*?token=*", [], ["https://a.org/x", "https://a.org/x?id=1"]),
        ("*ann@example.org*", [], ["https://a.org/x"]),
        ("a.org/*?utm_source=*", [], ["https://a.org/x"]),
        ("a.org/x", ["https://a.org/x#/tab"], ["https://a.org/#/x"]),
        ("c++ (1)", ["C++ (1)"], ["c (1)"]),
    ],
)
def test_what_a_blocked_page_covers(entry, blocked, free):
    found = covered(page_pattern([entry]), blocked + free)
    assert found == [True] * len(blocked) + [False] * len(free)


def test_a_long_blocklist():
    pattern = page_pattern([f"https://shop.example.org/products/item-{n}" for n in range(20_000)])
    pages = [f"http://www.shop.example.org/products/item-{n}/?a=1" for n in (19_999, 20_000)]
    assert covered(pattern, pages) == [True, False]


def test_what_a_blocked_query_covers():
    found = covered(
        query_pattern(["BAD  *", "c++", "*555-123-4567*"]),
        ["bad words", "c++", "c++ (new)", "badge"],
    )
    assert found == [True, True, False, False]
