import re
import shutil
from datetime import timedelta
from unittest.mock import patch

import dagster as dg
import duckdb
import logs
import projects
import pytest
from fastapi.testclient import TestClient
from instances import QUIET, no_history
from logs import change, traffic, write_rows
from projects import answer, append, column, command
from stores import answers, everything_on_disk, stock_client_rows

from uniz_pipeline import build_defs, open_project
from uniz_pipeline.assets import log_assets
from uniz_pipeline.logs import days
from uniz_pipeline.resources.instance import open_instance
from uniz_pipeline.web.app import create_app

MOMENT = "2025-03-08 12:00:00"
MALLORY = [(MOMENT, "mallory", "zebra costume", "https://x.org/zebra")] * 3
SCONES = [(MOMENT, user, "scone", "https://x.org/scone") for user in (1001, 1003, 1005, 1007)]


def version(root, name="site"):
    return open_project(root).section(name).version


def on_day(number):
    class Clock(days.datetime):
        @classmethod
        def now(cls, zone):
            return cls.combine(logs.START + timedelta(number), cls.min.time(), zone)

    return patch.object(days, "datetime", Clock)


def in_the_warehouse(root, *tables):
    with duckdb.connect(root / "warehouse.duckdb", read_only=True) as con:
        return str([con.sql(f"FROM site.{table}").fetchall() for table in tables])


@pytest.fixture(scope="module")
def built(built_week, tmp_path_factory):
    """A log that has published three versions, and what each of them answered."""
    root = shutil.copytree(built_week, tmp_path_factory.mktemp("nights") / "week")
    append(root / "uniz.yaml", "grace_hours: 0\n")
    served = [(version(root), answers(root))]
    for number, extra in ((7, MALLORY + SCONES), (8, [])):
        write_rows(root / f"logs/{number}.tsv", traffic(number) + extra)
        command(root, "run", until=None)
        served.append((version(root), answers(root)))
    return root, served


@pytest.fixture
def root(built, tmp_path):
    return shutil.copytree(built[0], tmp_path / "week")


def test_each_rollback_goes_one_version_back_for_every_reader(root, built, tmp_path):
    client = TestClient(create_app(root), "http://localhost")
    assert client.get("/api/site/topics").json()["version"] == built[1][2][0]
    for was, its_answers in built[1][1::-1]:
        assert was in command(root, "rollback", "site")
        assert answers(root) == its_answers
        assert stock_client_rows(root) == its_answers["entity_topics"]
        assert client.get("/api/site/topics").json()["version"] == was
        assert column(root, "SELECT count(*) > 0 FROM site.metrics") == [True]
    command(root, "export", "site", "-o", tmp_path / "out")
    exported = f"SELECT DISTINCT version FROM '{tmp_path}/out/neighbours.parquet'"
    assert duckdb.sql(exported).fetchall() == [(was,)]
    assert "nothing to go back to" in command(root, "rollback", "site", ok=False)
    assert version(root) == was
    command(root, "run")
    assert answers(root) == built[1][2][1]
    assert was in command(root, "rollback", "site")


def test_a_graph_goes_back_too_unless_its_versions_are_discarded(shop):
    assert "nothing to go back to" in command(shop, "rollback", "shop", ok=False)
    assert "nothing called shpo" in command(shop, "rollback", "shpo", ok=False)
    before = answers(shop)
    append(shop / "bought.tsv", "newcomer\ti1\n")
    projects.build(shop)
    assert answers(shop) != before
    command(shop, "rollback", "shop")
    assert answers(shop) == before
    projects.build(shop)
    assert "Discarded 1 earlier version" in command(shop, "rollback", "shop", "--discard")
    command(shop, "rollback", "shop", ok=False)
    assert answer(shop, "similar", "shop", "user:newcomer")


def test_only_a_run_that_is_asked_for_afterwards_ends_it(root, built):
    def launch(**tags):
        keys = [dg.AssetKey(["site", "topic_space"])]
        options = {"asset_selection": keys, "tags": tags, "raise_on_error": False}
        return defs.resolve_job_def("site_job").execute_in_process(QUIET, **options).success

    def ticks():
        schedule = defs.resolve_schedule_def("site_schedule")
        sensor = defs.resolve_sensor_def("site_new_files")
        with open_instance(root / ".uniz") as instance:
            return [
                schedule.evaluate_tick(dg.build_schedule_context(instance)).skip_message,
                sensor.evaluate_tick(dg.build_sensor_context(instance)).skip_message,
            ]

    def overtaken(*arguments, real=log_assets.published_log):
        command(root, "rollback", "site")
        return real(*arguments)

    defs = build_defs(root)
    with patch.object(log_assets, "published_log", overtaken):
        assert not launch()
    assert all("site has been rolled back" in reason for reason in ticks())
    assert not launch(**{"dagster/schedule_name": "site_schedule"})
    assert version(root) == built[1][1][0]
    assert launch()
    assert version(root) == built[1][2][0]
    assert "rolled back" not in str(ticks())


@pytest.mark.parametrize("erased_first", [True, False])
def test_it_never_brings_back_an_erased_user(root, built, erased_first):
    steps = [("erase", "site", "mallory", "1001", "1003"), ("rollback", "site")]
    for step in steps if erased_first else steps[::-1]:
        command(root, *step)
        assert step[0] != "erase" or not re.search("mallory'|zebra", everything_on_disk(root))
    # It is the second version, which knew nothing of the last day.
    assert column(root, "SELECT max(day)::TEXT FROM site.topic_trends") == ["2025-03-08"]
    assert not re.search("'1001'|scone", in_the_warehouse(root, "recommendations", "neighbours"))
    assert answer(root, "recommend", "site", "1005")
    command(root, "rollback", "site")
    assert "'1001'" not in in_the_warehouse(root, "recommendations", "edges", "entity_topics")


def test_a_user_whom_only_an_earlier_version_has_can_be_erased(root):
    write_rows(root / "logs/7.tsv", traffic(7))
    command(root, "run")
    assert "zebra" in everything_on_disk(root)
    command(root, "erase", "site", "mallory")
    assert not re.search("mallory'|zebra", everything_on_disk(root))


@pytest.mark.parametrize("erased_first", [True, False])
def test_an_erasure_after_a_bad_night_leaves_the_others_in_the_version_before(
    root, built, erased_first
):
    for path in root.glob("logs/*"):
        path.unlink()
    # Today's rows say that only Mallory has had the scone, which in truth four others have.
    scone = (MOMENT, "mallory", "", "https://x.org/scone")
    write_rows(root / "logs/8.tsv", [*traffic(8, name="garbled{}"), scone])
    command(root, "run", "--allow-shrink")
    steps = [("erase", "site", "mallory"), ("rollback", "site")]
    for step in steps if erased_first else steps[::-1]:
        command(root, *step)
    assert not re.search("mallory'|zebra", everything_on_disk(root))
    for table in ("edges", "recommendations"):
        good = [
            row for row in built[1][2][1][table] if not re.search("mallory|zebra|costume", str(row))
        ]
        assert answers(root)[table] == good


def test_a_version_of_which_nothing_is_left_is_not_served(tmp_path):
    def publish(number, **names):
        for day in range(2):
            write_rows(tmp_path / f"logs/{day}.tsv", traffic(day, **names))
        with on_day(number):
            command(tmp_path, "run", "--allow-shrink")

    logs.project(tmp_path, retention_days=2)
    publish(1)
    publish(2, name="garbled{}")
    with on_day(2):
        assert "nothing to go back to" in command(tmp_path, "rollback", "site", ok=False)


def test_no_version_is_scored_on_a_day_when_another_was_served(root):
    def scored():
        return answer(root, "sql", "SELECT day, entity_type FROM site.nightly_scores ORDER BY ALL")

    for number in (9, 10):
        new = [(f"2025-03-{number + 1} 12:00:00", 1000, "", f"https://x.org/new{number}")]
        write_rows(root / f"logs/{number}.tsv", traffic(number) + new)
        command(root, "run")
    before = scored()
    for _ in range(2):
        command(root, "rollback", "site")
    new = [("2025-03-12 12:00:00", 1000, "", "https://x.org/new11")]
    write_rows(root / "logs/11.tsv", new)
    command(root, "run")
    assert scored() == [*before, {"day": "2025-03-12", "entity_type": "page"}]


def test_it_never_brings_back_a_blocked_item(root):
    tables = "recommendations", "neighbours", "topics"
    assert "scone" in in_the_warehouse(root, *tables)
    change(root, blocklist={"queries": ["scone"], "pages": ["/scone"]})
    command(root, "run")
    for _ in range(2):
        command(root, "rollback", "site")
        assert "scone" not in in_the_warehouse(root, *tables)
        assert "scone" not in command(root, "recommend", "site", "1009", "-k", 500)
    loaded = build_defs(root).load_asset_value(["site", "recommendations"])
    assert "scone" not in str(loaded.rows())


def test_days_expire_in_the_kept_versions_and_while_rolled_back(tmp_path):
    def publish(number):
        own = (logs.START + timedelta(number), f"guest{number}", f"zebra{number}", "")
        write_rows(tmp_path / f"logs/{number}.tsv", [*traffic(number), own])
        with on_day(number):
            command(tmp_path, "run")

    def guests():
        return sorted(set(re.findall(r"(?:guest|zebra)(\d)", everything_on_disk(tmp_path))))

    append(logs.project(tmp_path, retention_days=2) / "uniz.yaml", "grace_hours: 0\n")
    for number in range(3):
        publish(number)
    assert guests() == ["1", "2"]
    with on_day(2):
        command(tmp_path, "rollback", "site")
    assert column(tmp_path, "SELECT reader FROM site.edges WHERE reader LIKE 'guest%'") == [
        "guest1"
    ]
    with on_day(3):
        schedule = build_defs(tmp_path).resolve_schedule_def("site_schedule")
        schedule.evaluate_tick(dg.build_schedule_context(no_history()))
    assert guests() == ["2"]


def test_an_earlier_version_is_no_more_readable_than_its_sources_were_or_are(root):
    def served_mode():
        return open_project(root).section("site").stored.folder.stat().st_mode & 0o077

    (root / "logs/7.tsv").chmod(0o600)
    command(root, "run")
    assert {path.stat().st_mode & 0o077 for path in root.glob(".uniz/data/**/*")} == {0}
    (root / "logs/7.tsv").unlink()
    command(root, "run", "--allow-shrink")
    assert served_mode()
    change(root, blocklist={"queries": ["scone"]})  # so that it is rewritten
    command(root, "rollback", "site")
    assert served_mode() == 0
