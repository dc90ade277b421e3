"""Runs from the Dagster UI, a schedule tick and a backfill, all against one real daemon."""

import subprocess
import sys

import logs
import projects
import pytest
from daemon import browser_page, dev_server, graphql, statuses, until

from uniz_pipeline import open_project

READER = """
import duckdb, pathlib, sys, time
root, reads, published = pathlib.Path(sys.argv[1]), 0, False
while not (root / "stop").exists():
    time.sleep(0.5)
    if not (published or (root / "warehouse.duckdb").exists()):
        continue
    with duckdb.connect(root / "warehouse.duckdb", read_only=True) as con:
        views = con.sql("SELECT view_name FROM duckdb_views() WHERE schema_name = 'site'")
        views = {name for (name,) in views.fetchall()}
        if published or "events" in views:
            assert con.sql("SELECT count(*) FROM site.events").fetchall()[0][0] in (0, 520, 581)
        published = published or "recommendations" in views
        if published:
            assert len(con.sql("SELECT DISTINCT user_id FROM site.recommendations")) > 20
            reads += 1
print(reads)
"""
BACKFILL = """mutation($p: LaunchBackfillParams!) {
  launchPartitionBackfill(backfillParams: $p) {__typename}}"""
SCHEDULES = "{repositoriesOrError {... on RepositoryConnection {nodes {schedules {id}}}}}"
STOP = "mutation($id: String) {stopRunningSchedule(id: $id) {__typename}}"
TREND_DAYS = "SELECT DISTINCT day FROM site.topic_trends"
JOBS = "locations/uniz_pipeline.definitions/jobs"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = projects.shop(tmp_path_factory.mktemp("ui"))
    graph = (root / "uniz.yaml").read_text()
    logs.site(root, schedule="* * * * *")  # its first tick builds all
    projects.append(root / "uniz.yaml", graph)
    return root


@pytest.fixture(scope="module")
def url(root):
    with dev_server(root) as url:
        yield url


@pytest.fixture(scope="module")
def page():
    with browser_page() as page:
        yield page


@pytest.fixture(scope="module", autouse=True)
def reader(root):
    """Another process, which reads the log's tables from before its first run."""
    command = [sys.executable, "-c", READER, root]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as reader:
        yield reader
        reader.kill()


def finished(url, runs, of):
    until(lambda: sum(s in ("SUCCESS", "FAILURE") for s in statuses(url, of)) >= runs, 240)
    return statuses(url, of) == ["SUCCESS"] * runs


def test_a_graph_materializes_from_the_dagster_ui(root, url, page):
    page.goto(f"{url}/{JOBS}/shop_job")
    page.get_by_role("button", name="Materialize all").click()
    until(lambda: statuses(url, "shop_job"))
    page.goto("about:blank")  # or it would go on polling
    assert finished(url, 1, "shop_job")
    assert open_project(root).similar("shop", "term:yeast", "shelf")[0]["name"] == "Bread Shelf"
    assert projects.build(root, only="shop") == set()  # the UI did what `uniz run` would have done


def test_operating_a_log(root, url, page, reader):
    until(lambda: statuses(url, "site_job"))
    (location,) = graphql(url, SCHEDULES)["repositoriesOrError"]["nodes"]
    graphql(url, STOP, **location["schedules"][0])  # or a tick would take up the new file below
    assert finished(url, 1, "site_job")
    days = [f"2025-03-0{n}" for n in range(1, 9)]
    raw = [{"path": ["site", "raw_events"]}]
    graphql(url, BACKFILL, p={"assetSelection": raw, "partitionNames": days})
    assert finished(url, 1, "__ASSET_JOB")
    assert len(open_project(root).sql(TREND_DAYS)) == 8

    logs.write_day(root, 8, [("newcomer", "dough", "")])  # a day that has no partition yet
    page.goto(f"{url}/{JOBS}/site_job")
    page.get_by_role("button", name="Materialize all").click()
    page.get_by_role("dialog").get_by_text("Latest", exact=True).click()
    page.get_by_role("button", name="Launch 1 run").click()
    until(lambda: len(statuses(url, "site_job")) == 2)
    page.goto("about:blank")
    assert finished(url, 2, "site_job")
    (root / "stop").touch()
    assert int(reader.communicate()[0]) > 10
    assert len(open_project(root).sql(TREND_DAYS)) == 9
    assert open_project(root).sql("FROM site.recommendations WHERE user_id = 'newcomer'")
    assert projects.build(root, only="site") == set()
