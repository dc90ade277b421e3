from datetime import datetime, timedelta
from random import Random

import logs
import pytest
from fastapi.testclient import TestClient
from logs import change, traffic, write_rows
from projects import WORDS, answer, column, command, write_settings

from uniz_pipeline.web.app import create_app

DAYS = "SELECT count(*) FROM site.events GROUP BY day ORDER BY day"
TRAINED = "SELECT sum(weight) FROM site.edges WHERE edge_type = 'user_page'"


def test_a_row_that_comes_again_in_another_file_counts_once(tmp_path):
    rows = traffic(0, 60)
    rows[5:7] = [rows[5]] * 2  # which one file has twice
    write_rows(tmp_path / "logs/early.tsv", rows[:40])
    write_rows(tmp_path / "logs/late.tsv", rows[3:][::-1])
    command(logs.project(tmp_path), "run", until="raw_events")
    assert column(tmp_path, DAYS) == [60]
    write_rows(tmp_path / "logs/corrected.tsv", [*rows[:-1], (*rows[-1][:3], "other")])
    command(tmp_path, "run")
    assert column(tmp_path, DAYS) == column(tmp_path, TRAINED) == [61]


@pytest.mark.parametrize(("shared", "clicks"), [(20, 20 * 30), (2, 20 * 30 + 20 * 20)])
def test_exports_of_the_same_clicks_count_once_and_parts_of_one_add_up(tmp_path, shared, clicks):
    header = ("time", "query", "url", "n")
    for name, first, count in (("early", 20 - shared, 20), ("late", 0, 30)):
        rows = [("2025-03-01", f"oven {n}", f"p{n % 3}", count) for n in range(first, first + 20)]
        write_rows(tmp_path / f"logs/{name}.tsv", rows, header)
    columns = {"time": "time", "query": "query", "page": "url", "count": "n"}
    logs.project(tmp_path, events=None, clicks={"files": "logs/*", "columns": columns})
    command(tmp_path, "run", until="raw_clicks")
    assert column(tmp_path, "SELECT sum(count) FROM site.clicks") == [clicks]


def test_a_window_with_nothing_to_recommend_is_not_published(week):
    change(week, window_days=2)
    rows = [(row[0], f"new{n}", f"q{n}", f"p{n}") for n, row in enumerate(traffic(200, 100))]
    write_rows(week / "logs/later.tsv", rows)
    change(week, max_worsening=1)
    assert "nothing can be recommended. The last results stay" in command(week, "run", ok=False)
    assert answer(week, "recommend", "site", "1001", "--type", "page")


def test_a_stray_row_moves_no_window_and_new_days_after_an_archive_do(week):
    change(week, window_days=3)
    write_rows(week / "logs/stray.tsv", [("2025-09-01 12:00:00", n, "oven", "p") for n in range(6)])
    command(week, "run")
    assert column(week, TRAINED) == [906]
    command(week, "erase", "site", "1002")
    assert 850 < column(week, TRAINED)[0] < 906
    write_rows(week / "logs/resumed.tsv", traffic(500, 80, name="new{}"))
    command(week, "run")
    assert (column(week, TRAINED), column(week, "FROM site.rejects")) == ([80], [])


def test_loyal_members_stay_and_a_rule_that_drops_most_rows_stops_the_run(tmp_path):
    start = datetime(2024, 1, 1, 9)
    visits = [start + timedelta(day, seconds=k * k) for day in range(10) for k in range(30)]
    members = [(time, f"m{n}", "oven", "p") for time in visits for n in range(5)]
    visitors = [(start + timedelta(n % 10), f"v{n}", "comet", "q") for n in range(95)]
    write_rows(tmp_path / "logs/a.tsv", members + visitors)
    command(logs.project(tmp_path), "run")
    assert (column(tmp_path, "FROM site.robots"), column(tmp_path, TRAINED)) == ([], [1595])
    write_rows(tmp_path / "logs/b.tsv", [(start, "bot", f"spam {n}", "r") for n in range(2000)])
    assert "56% of the rows" in command(tmp_path, "run", ok=False)
    change(tmp_path, robots={"max_share": 1})
    command(tmp_path, "run")
    assert column(tmp_path, "FROM site.robots") == ["bot", 2000, "rate"]
    change(tmp_path, robots=False)
    command(tmp_path, "run")
    assert column(tmp_path, TRAINED) == [3595]


def test_one_row_after_midnight_makes_no_trend(site):
    def shares():
        return {row["topic"]: row["recent_share"] for row in answer(site, "trends", "site")}

    before = shares()
    write_rows(
        site / "logs/next.tsv", [("2025-03-09 00:00:05", "u1", "oven", "https://x.org/oven/0")]
    )
    command(site, "run")
    assert shares() == pytest.approx(before, abs=0.015)


def spoilt(rows, share):
    return [("soon", *row[1:]) if n % 100 < 100 * share else row for n, row in enumerate(rows)]


@pytest.mark.parametrize(
    ("file", "rows", "why"),
    [
        (7, traffic(7)[:5], "it has 5 usable rows"),
        (7, traffic(7)[::60], "it has 5 usable rows"),
        (3, traffic(3)[:100], "it has 100 of the 300 rows"),
        (3, [], "it has 0 of the 300 rows"),
        (7, spoilt(traffic(7), 0.3), "30% of its rows (90) cannot be read"),
        (7, [(*row[:2], "", row[3]) for row in traffic(7)], "none of its 300 rows has a query"),
        (7, traffic(7, name="00{}"), "users are known ids in another spelling"),
        (7, traffic(7, name="salted{}"), "only 0 of its"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_day_keeps_the_last_results_and_is_named(week, file, rows, why):
    before = answer(week, "sql", "FROM site.entity_topics")
    write_rows(week / f"logs/{file}.tsv", rows)
    said = command(week, "run", ok=False)
    assert f"2025-03-0{file + 1} (logs/{file}.tsv) looks damaged" in said
    assert why in said
    assert answer(week, "sql", "FROM site.entity_topics") == before
    assert column(week, DAYS) == [300] * 7


def test_a_day_that_a_file_only_began_is_judged_once_the_next_has_come(week):
    write_rows(week / "logs/7.tsv", traffic(7) + traffic(8)[:30])
    command(week, "run", until="raw_events")
    write_rows(week / "logs/9.tsv", traffic(9))
    assert "2025-03-09 (logs/7.tsv) looks damaged" in command(week, "run", ok=False)


def test_returns_and_guests_are_no_damage(tmp_path):
    header = ("time", "user", "query", "url", "quantity")
    for number in range(3):
        rows = [(*row, 1 if n % 3 or number < 2 else -1) for n, row in enumerate(traffic(number))]
        rows += [(rows[0][0], "", "oven", "p", 1)] * 400 * number
        write_rows(tmp_path / f"logs/{number}.tsv", rows, header)
    events = {"files": "logs/*", "columns": logs.COLUMNS | {"count": "quantity"}}
    said = command(logs.project(tmp_path, events=events), "check")
    assert "100 have a negative count, and 1,200 have no user" in said


def test_a_damaged_day_can_be_accepted_once_and_for_all(week):
    write_rows(week / "logs/7.tsv", traffic(7)[:5])
    said = command(week, "run", "--allow-shrink", until="raw_events")
    assert "Warning: site/raw_events: 2025-03-08" in said
    write_rows(week / "logs/8.tsv", traffic(8) + traffic(7)[5:6])
    assert "Warning" not in command(week, "run")


def test_holidays_campaigns_and_days_that_have_just_begun_are_not_damaged(week):
    write_rows(week / "logs/7.tsv", traffic(7, 10))
    write_rows(week / "logs/8.tsv", traffic(8) + traffic(8, 900, 5000, name="new{}"))
    write_rows(week / "logs/10.tsv", traffic(10) + traffic(11)[:4])
    assert "Warning" not in command(week, "run")
    assert column(week, DAYS)[7:] == [10, 1200, 300, 4]


def test_the_half_life_holds_in_a_full_fit(tmp_path):
    old = [
        ("2025-02-10 12:00:00", "switcher", word, f"https://x.org/{word}/0") for word in WORDS[0]
    ]
    new = [("2025-03-01 12:00:00", "switcher", "oven", "https://x.org/oven/0")]
    write_rows(tmp_path / "logs/a.tsv", old * 2 + new + traffic(0))
    logs.project(tmp_path, preset="auto")

    def likes(half_life):
        change(tmp_path, half_life_days=half_life)
        assert "refined: update" not in command(tmp_path, "run")
        return answer(tmp_path, "similar", "site", "user:switcher", "--type", "query")[0]["name"]

    assert likes(365) in WORDS[0]
    assert likes(1) in WORDS[1]
    best = answer(tmp_path, "recommend", "site", "switcher", "--type", "query")[0]
    assert best["name"] in WORDS[1]


def test_the_half_life_holds_with_the_paper_s_preset(week):
    weight = "SELECT max(weight) FROM site.topic_sources WHERE entity_id = 'early'"
    write_rows(week / "logs/early.tsv", [("2025-03-01 12:00:00", "early", "oven", "p")] * 8)
    change(week, half_life_days=1)
    command(week, "run")
    # Seven equal days that halve keep 2/7 of their weight, and are scaled back up.
    assert column(week, weight) == [pytest.approx(8 / 2**6 * 7 / 2, rel=0.2)]


@pytest.mark.parametrize(("pairs", "preset"), [(20, "auto"), (400, "auto"), (400, "paper")])
def test_a_graph_with_no_signal_says_so(tmp_path, pairs, preset):
    (tmp_path / "e.tsv").write_text("".join(f"a{n}\tb{n}\n" for n in range(pairs)))
    edges = {"e": {"from": "a", "to": "b", "file": "e.tsv"}}
    write_settings(tmp_path, {"graphs": {"g": {"edges": edges, "preset": preset}}})
    assert "topics predict nothing" in command(tmp_path, "run")
    assert "predict nothing" in command(tmp_path, "similar", "g", "a:a1", "--by", "topics")
    assert "mean nothing" in TestClient(create_app(tmp_path), "http://localhost").get("/in/g/").text


def test_random_edges_predict_nothing_and_planted_ones_do(tmp_path, built_shop):
    random = Random(0)
    pairs = (f"a{random.randrange(200)}\tb{random.randrange(200)}\n" for _ in range(2000))
    (tmp_path / "e.tsv").write_text("".join(pairs))
    edges = {"e": {"from": "a", "to": "b", "file": "e.tsv"}}
    write_settings(tmp_path, {"graphs": {"g": {"edges": edges, "topics": 4}}})
    assert "no better than popularity" in command(tmp_path, "run")
    assert "predict" not in command(built_shop, "similar", "shop", "item:i1", "--by", "topics")


def test_a_count_that_is_too_large_to_train_on_is_a_reject(tmp_path):
    rows = [(*row, 1 if n else 1e30) for n, row in enumerate(traffic(0))]
    write_rows(tmp_path / "logs/0.tsv", rows, ("time", "user", "query", "url", "quantity"))
    events = {"files": "logs/*", "columns": logs.COLUMNS | {"count": "quantity"}}
    said = command(logs.project(tmp_path, events=events), "check")
    assert "line 2: a count above 1,000,000,000,000" in said
