from datetime import UTC, date, datetime, timedelta
from functools import partial
from unittest.mock import patch

import dagster as dg
import logs
import polars as pl
import pytest
from instances import no_history
from logs import write_day
from projects import answer, append, build, command, edit, write_settings

from uniz_pipeline import UniZError, build_defs, open_project
from uniz_pipeline.logs import days
from uniz_pipeline.project.loading import load_project
from uniz_pipeline.resources.instance import open_instance


def stored(root, name):
    return load_project(root).warehouse.snapshot()[f"site/{name}"]


def mode(root):
    return stored(root, "refined").info["origin"]["mode"]


def numbers(root):
    rows = open_project(root).sql("FROM site.entity_topics WHERE entity_id IN ('comet', 'yeast')")
    return {(row["entity_type"], row["entity_id"]): row["top_topic"] for row in rows}


def test_a_new_day_and_late_rows_update_the_last_model(site):
    before = numbers(site)
    assert len(set(before.values())) == 2
    write_day(site, 8, [("newcomer", "dough", "https://x.org/dough/1")])
    append(site / "logs/2025-03-08.tsv", "2025-03-08 23:00:00\tu1\toven\t\n")
    build(site)
    assert (mode(site), numbers(site)) == ("update", before)
    project = open_project(site)
    assert (
        project.explain("site", "user:newcomer")[0]["main_topics"][0]["topic"]
        == before["term", "yeast"]
    )
    assert max(row["drift"] for row in project.trends("site")) < 0.05
    assert project.sql("FROM site.metrics WHERE metric = 'held-out gain'")
    assert build(site) == set()


def test_a_retry_starts_from_the_same_model(site):
    write_day(site, 8)
    build(site, until="refined")
    first = stored(site, "refined").array("counts").copy()
    job = build_defs(site).resolve_job_def("site_job")
    assert job.execute_in_process(instance=no_history()).success
    assert (stored(site, "refined").array("counts") == first).all()


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_refit_keeps_the_topic_numbers(site, seed):
    before = numbers(site)
    build(site, seed=seed, until="topic_space")
    assert (mode(site), numbers(site)) == ("refit", before)


@pytest.mark.parametrize(
    "change",
    [lambda root: write_day(root, 2), lambda root: (root / "logs/2025-03-03.tsv").unlink()],
)
def test_corrected_or_removed_rows_refit(site, change):
    change(site)
    build(site, until="refined")
    assert mode(site) == "refit"
    assert "2025-03-03" in stored(site, "refined").info["origin"]["why"]


def test_a_far_worse_model_is_not_published(site):
    before = open_project(site).sql("FROM site.entity_topics")
    noise = [(f"u{n * 7 % 30}", f"w{n * n % 101}", f"p{n * n * n % 103}") for n in range(4000)]
    for number in range(8):
        write_day(site, number, noise[number::8], rows=0)
    with pytest.raises(UniZError, match="far worse"):
        build(site)
    assert open_project(site).sql("FROM site.entity_topics") == before
    edit(site, lambda log: log.update(max_worsening=1), "logs")
    assert "topic_space" in build(site, until="topic_space")


def test_days_leave_the_window_and_then_the_warehouse(tmp_path, monkeypatch):
    def run_on(day):
        monkeypatch.setattr(days, "today", lambda _: logs.START + timedelta(day))
        build(tmp_path, until="topic_space")
        project = open_project(tmp_path)
        (first,) = project.sql("SELECT min(day) AS day FROM site.events")
        (edges,) = project.sql(
            "SELECT sum(weight) AS n FROM site.edges WHERE edge_type = 'user_query'"
        )
        return first["day"], edges["n"]

    logs.site(tmp_path, window_days=6, retention_days=8)
    assert run_on(7) == (date(2025, 3, 1), 6 * 65)
    write_day(tmp_path, 8)
    assert run_on(8) == (date(2025, 3, 2), 5 * 65 + 60)
    assert mode(tmp_path) == "update"
    files = load_project(tmp_path).warehouse.snapshot()["site/raw_events"].files()
    kept = pl.concat(
        pl.read_parquet(path)["day"] for name, path in files.items() if "rejects" not in name
    )
    assert kept.min() == date(2025, 3, 2)


def test_a_version_names_one_content(site):
    def space():
        found = stored(site, "topic_space")
        return found.entry.version, found.array("counts").tobytes()

    seen, added = [], site / "logs/2025-03-10.tsv"
    for change in (partial(write_day, site, 8), partial(write_day, site, 9), added.unlink):
        change()
        build(site, until="topic_space")
        seen.append(space())
    assert seen[0][1] != seen[2][1]  # the same files, but an update and a refit
    assert len({version for version, _ in seen}) == 3


def test_an_update_keeps_the_date_of_its_metrics_and_a_window_that_turned_over_refits(site):
    edit(site, lambda log: log.update(window_days=4), "logs")
    with patch("uniz_pipeline.graphs.evaluation.metrics.datetime") as clock:
        clock.now.return_value = datetime(2025, 3, 8)
        build(site)
    seen = []
    for new in ((8, 9), (10,)):
        for number in new:
            write_day(site, number)
        assert not [name for name in build(site) if name.startswith("model_")]
        (dates,) = open_project(site).sql("SELECT DISTINCT measured_on FROM site.metrics")
        seen.append((mode(site), dates["measured_on"]))
    assert seen == [("update", date(2025, 3, 8)), ("refit", datetime.now(UTC).date())]


def test_a_rising_topic_is_trending(site):
    bakers = [(f"u{n}", "yeast", "https://x.org/yeast/0") for n in range(1, 30, 2)]
    for number in (8, 9, 10):
        write_day(site, number, bakers, rows=20)
    build(site, until="topic_space")
    top = open_project(site).trends("site")[0]
    assert top["topic"] == numbers(site)["term", "yeast"]
    assert top["change"] > 0.1


def test_the_sensor_waits_for_a_new_file_to_settle(site):
    sensor, cursor = build_defs(site).resolve_sensor_def("site_new_files"), None
    write_day(site, 8)
    asked = []
    with open_instance(site / ".uniz") as instance:
        for _ in range(3):
            with dg.build_sensor_context(instance=instance, cursor=cursor) as context:
                asked.append(isinstance(sensor(context), dg.RunRequest))
                cursor = context.cursor
    assert asked == [False, True, False]


def test_a_log_with_sessions_is_updated(tmp_path):
    def write(number):
        rows = [(*row, f"{row[1]}-{number}") for row in logs.traffic(number)]
        logs.write_rows(
            tmp_path / f"logs/{number}.tsv", rows, ("time", "user", "query", "url", "visit")
        )

    for number in range(3):
        write(number)
    events = {"files": "logs/*", "columns": {"session": "visit"} | logs.COLUMNS}
    write_settings(tmp_path, {"logs": {"site": {"topics": 2, "events": events}}})
    command(tmp_path, "run", until="ranker")
    write(3)
    assert "refined: update" in command(tmp_path, "run")
    assert answer(tmp_path, "recommend", "site", "1001")
