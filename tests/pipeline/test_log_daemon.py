"""A schedule tick, a backfill and a run from the UI against the real daemon, under a reader."""

import subprocess
import sys

import logs
from daemon import browser_page, dev_server, graphql, statuses, until

from uniz_pipeline import open_project

READER = """
import duckdb, pathlib, sys, time
root, reads, published = pathlib.Path(sys.argv[1]), 0, False
while not (root / "stop").exists():
    with duckdb.connect(root / "warehouse.duckdb", read_only=True) as con:
        assert con.sql("SELECT count(*) FROM site.events").fetchall()[0][0] in (0, 520)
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
    logs.site(tmp_path, schedule="* * * * *")  # its first tick builds all, and later ones skip
    command = [sys.executable, "-c", READER, tmp_path]
    with dev_server(tmp_path) as url, subprocess.Popen(command, stdout=subprocess.PIPE) as reader:
        try:
            assert finished(url, 1)
            days = [f"2025-03-0{n}" for n in range(1, 9)]
            raw = [{"path": ["site", "raw_events"]}]
            graphql(url, BACKFILL, p={"assetSelection": raw, "partitionNames": days})
            with browser_page() as page:
                page.goto(f"{url}/locations/uniz_pipeline.definitions/jobs/site_job")
                page.get_by_role("button", name="Materialize all").click()
                until(lambda: len(statuses(url)) == 3)
            assert finished(url, 3)
        finally:
            (tmp_path / "stop").touch()
        assert int(reader.communicate()[0]) > 10
    assert len(open_project(tmp_path).sql("SELECT DISTINCT day FROM site.topic_trends")) == 8
