"""A backfill, a run from the UI and a schedule tick against the real daemon, under a reader."""

import subprocess
import sys

import logs
from daemon import browser_page, dev_server, graphql, statuses, until
from logs import write_day
from projects import edit

from uniz_pipeline import open_project

READER = """
import duckdb, pathlib, sys, time
root, reads, published = pathlib.Path(sys.argv[1]), 0, False
while not (root / "stop").exists():
    with duckdb.connect(root / "warehouse.duckdb", read_only=True) as con:
        assert con.sql("SELECT count(*) FROM site.events").fetchall()[0][0] in (520, 580)
        views = con.sql("SELECT view_name FROM duckdb_views()").fetchall()
        published = published or ("recommendations",) in views
        if published:
            assert len(con.sql("SELECT DISTINCT user_id FROM site.recommendations")) > 20
            reads += 1
    time.sleep(0.2)
print(reads)
"""
BACKFILL = """mutation($p: LaunchBackfillParams!) {
  launchPartitionBackfill(backfillParams: $p) {__typename}}"""


def finished(url, runs):
    until(lambda: len([s for s in statuses(url) if s in ("SUCCESS", "FAILURE")]) >= runs, 240)
    return statuses(url) == ["SUCCESS"] * runs


def test_operating_a_log(tmp_path):
    logs.site(tmp_path)
    with dev_server(tmp_path) as url:
        days = [f"2025-03-0{n}" for n in range(1, 9)]
        graphql(
            url,
            BACKFILL,
            p={"assetSelection": [{"path": ["site", "raw_events"]}], "partitionNames": days},
        )
        assert finished(url, 1)
        with subprocess.Popen(
            [sys.executable, "-c", READER, tmp_path], stdout=subprocess.PIPE
        ) as reader:
            try:
                with browser_page() as page:
                    page.goto(f"{url}/locations/uniz_pipeline.definitions/jobs/site_job")
                    page.get_by_role("button", name="Materialize all").click()
                    until(lambda: len(statuses(url)) == 2)
                assert finished(url, 2)
                write_day(tmp_path, 8)
                edit(tmp_path, lambda log: log.update(schedule="* * * * *"), "logs")
                graphql(url, "mutation {reloadWorkspace {__typename}}")
                assert finished(url, 3)
            finally:
                (tmp_path / "stop").touch()
            assert int(reader.communicate()[0]) > 10
    assert len(open_project(tmp_path).sql("SELECT DISTINCT day FROM site.topic_trends")) == 9
