from datetime import date

import polars as pl
import pytest

from uniz_pipeline.logs.days import stray_days
from uniz_pipeline.logs.segments import ROWS, Log
from uniz_pipeline.logs.window import find_robots, write_window
from uniz_pipeline.topics.refine.update import decayed

TODAY = date(2026, 6, 1)


def rows(*triples, count=1.0):
    frame = pl.DataFrame(
        list(triples), dict.fromkeys(["user_id", "query", "page"], str), orient="row"
    )
    return frame.with_columns(day=None, time=None, count=count).select(ROWS.names()).cast(ROWS)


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
            rows((None, "mine", "own"), count=9.0),
            rows((None, "theirs", "q"), count=3.0),
            rows((None, "rare", "r"), count=2.0),
        ]
    )
    log = Log(events, clicks)
    shown = log.shown(log.segment("query_term").edges, 3)
    assert shown.rows() == [("page", "p"), ("page", "q"), ("query", "theirs"), ("term", "fox")]


def test_robots_and_blocked_items_stay_out_of_the_window(tmp_path):
    people = [(f"u{n}", "c++ (new)", "https://a.org/x") for n in range(20)]
    events = rows(*people, *[("bot", "spam", "p")] * 500, ("u1", "bad words", "https://ads.org/1"))
    robots = find_robots(events)
    assert robots["user_id"].to_list() == ["bot"]
    write_window(tmp_path / "w.parquet", events, robots, ["BAD *", "c++"], ["https://ADS.org/*"])
    kept = pl.read_parquet(tmp_path / "w.parquet").select("query", "page").unique()
    assert set(kept.rows()) == {("c++ (new)", "https://a.org/x"), (None, None)}


def test_only_what_the_parent_had_decays():
    def edges(**weights):
        return pl.DataFrame(
            {"reader": "u", "writer": list(weights), "weight": list(weights.values())}
        )

    first = decayed(edges(a=4.0, b=6.0, c=1.0), edges(a=4.0, b=4.0), 0.5)
    assert first["trained"].to_list() == [2, 2 + 2, 1]
    assert decayed(edges(a=2.0, b=6.0), first, 0.5)["trained"].to_list() == [0.5, 2]
