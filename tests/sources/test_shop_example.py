"""The example `retail`, from PostgreSQL to the API, on generated orders in its layout."""

import json
import re
import subprocess
from datetime import date, timedelta
from pathlib import Path
from random import Random

import dagster as dg
import servers
import yaml
from fastapi.testclient import TestClient
from projects import column, command

from uniz_pipeline.definitions import build_defs
from uniz_pipeline.web.app import create_app

PAGE = (Path(__file__).parents[2] / "docs" / "shop.md").read_text("utf-8")
HEADER = "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country\n"
KINDS = ("CAKE STAND", "TEAPOT", "MUG", "BOWL", "PLATE", "BAG", "LANTERN", "CARD")
# Each customer keeps to one range. 22423 is the rose cake stand, and 22697 the rose teapot.
RANGES = [
    {str(first + n * 274): f"{name} {kind}" for n, kind in enumerate(KINDS)}
    for name, first in (("ROSE", 22423), ("PIRATE", 30000))
]
FIRST = date(2011, 3, 7)


def orders(number):
    random, day = Random(number), FIRST + timedelta(number)
    for customer in random.sample(range(17800, 17900), 40):
        for sku, title in random.sample(sorted(RANGES[customer % 2].items()), 3):
            time = f"{day} {random.randrange(8, 18):02}:00:00"
            yield f"{number}{customer}", sku, title, 2, time, 1.5, f"{customer}.0", "France"


def test_orders_go_through_a_backfill_and_a_schedule_to_a_filtered_answer(server, tmp_path):
    for number in range(4):
        lines = (",".join(map(str, row)) + "\n" for row in orders(number))
        (tmp_path / f"{FIRST + timedelta(number)}.csv").write_text(HEADER + "".join(lines))
    root = tmp_path / "shop"
    assert "load.sql" in command(
        tmp_path, "init", "shop", "--example", "retail", "--from", tmp_path
    )
    (shown,) = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
    assert yaml.safe_load(shown) == yaml.safe_load((root / "uniz.yaml").read_text())
    psql = [servers.program("psql"), server.address, "-qf", "load.sql"]
    subprocess.run(psql, cwd=root, check=True)
    assert "480 rows" in command(root, "check")

    defs = build_defs(root)
    job, days = defs.resolve_job_def("shop_job"), {"start": "2011-03-07", "end": "2011-03-10"}
    with dg.instance_for_test() as instance:
        tags = {f"dagster/asset_partition_range_{end}": day for end, day in days.items()}
        assert job.execute_in_process(instance=instance, tags=tags).success
        server.insert("orders", orders(4))
        with dg.build_schedule_context(instance, repository_def=defs.get_repository_def()) as tick:
            (night,) = defs.resolve_schedule_def("shop_schedule").evaluate_tick(tick).run_requests
        assert job.execute_in_process(
            instance=instance, asset_selection=night.asset_selection
        ).success
    assert column(root, "SELECT count(*) FROM shop.events") == [600]
    assert column(root, "SELECT DISTINCT day::text FROM shop.nightly_scores") == ["2011-03-11"]

    client = TestClient(create_app(root), "http://127.0.0.1")
    body = json.loads(re.search(r"^curl .* -d '(.*)'$", PAGE, re.MULTILINE)[1])
    items = client.post("/api/shop/recommend", json=body).json()["items"]
    assert {item["name"] for item in items} == {"ROSE MUG", "ROSE BOWL", "ROSE PLATE"}
