"""An id is erased, blocked and found in any spelling that the readers store as it."""

import json
from unittest.mock import patch

import logs
import numpy as np
import polars as pl
import projects
from logs import change, traffic, write_rows
from projects import answer, column, command
from stores import everything_on_disk

from uniz_pipeline import open_project
from uniz_pipeline.logs.readers import log_batches
from uniz_pipeline.store.erased import Erased

STAMP = "2025-03-01 10:00:00"


def test_ids_in_the_spelling_of_their_file(tmp_path):
    extra = [
        (STAMP, f"{1000 + n}.0", "oven", p) for n in range(1, 9) for p in ("77.0", "cafe\u0301")
    ]
    others = [(STAMP, user, "oven", "78") for user in ("Zoe\u0308", "Jose\u0301")]
    write_rows(tmp_path / "logs/0.tsv", traffic(0, name="{}.0") + extra + others)
    logs.project(tmp_path)
    Erased().add(tmp_path, "site", ["1001.0", "Zoe\u0308"])  # as earlier releases stored them
    command(tmp_path, "run")
    assert answer(tmp_path, "similar", "site", "page:cafe\u0301")
    assert answer(tmp_path, "similar", "site", "page:77.0")
    assert answer(tmp_path, "recommend", "site", "1003.0") == answer(
        tmp_path, "recommend", "site", "1003"
    )
    site = open_project(tmp_path, in_memory=True)
    for given, stored in ((77.0, "77"), (np.int64(77), "77"), ("page:cafe\u0301", "café")):
        for name in ("after", "among", "exclude"):
            asked = {"user": "1020", "k": 100}
            found = site.recommend("site", **asked, **{name: given})
            assert found == site.recommend("site", **asked, **{name: [stored]})
            assert found != site.recommend("site", **asked)
    assert [row["entity_id"] for row in site.complete("site", "77.0")] == ["77"]
    command(tmp_path, "erase", "site", "1002.0", "Jose\u0301")
    users = set(column(tmp_path, "SELECT user_id FROM site.events"))
    assert users & {"1001", "1002", "1003", "Zoë", "José"} == {"1003"}
    change(tmp_path, blocklist={"pages": ["77.0", "cafe\u0301"]})
    for page in ("77", "café"):
        assert "No page" in command(tmp_path, "similar", "site", f"page:{page}", ok=False)


def test_a_user_who_is_stored_as_a_float_is_erased_as_a_whole_number(tmp_path):
    write_rows(tmp_path / "logs/0.tsv", traffic(0, name="{}.0"))
    with patch.object(log_batches, "_speller", lambda _: lambda ids: ids):  # as an older UniZ read
        command(logs.project(tmp_path), "run")
    (rows,) = column(tmp_path, "SELECT count(*) FROM site.events WHERE user_id = '1002.0'")
    assert f"Erased {rows} rows" in command(tmp_path, "erase", "site", "1002", "1002.0")
    stored = everything_on_disk(tmp_path)
    assert ("'1002.0'" in stored, "'1003.0'" in stored) == (False, True)


def test_a_graphs_filters_take_any_spelling(tmp_path):
    sizes = {"12": "8.0", "13": "8.5", "café": "crème"}
    projects.shop(tmp_path, preset="paper", iterations=10)
    projects.append(tmp_path / "shelves.tsv", "".join(f"{i}\t{s}\n" for i, s in sizes.items()))
    command(tmp_path, "run")
    for only, found in (
        ({"among": [12.0, "cafe\u0301"]}, ["12", "café"]),
        ({"where": {"shelf": [8, "CRE\u0300ME"]}}, ["12", "café"]),
        ({"where": {"shelf": np.int64(8)}}, ["12"]),
        ({"among": ["12", "13"], "exclude": "12.0"}, ["13"]),
    ):
        rows = open_project(tmp_path).recommend("shop", "u0", "item", **only)
        assert sorted(row["entity_id"] for row in rows) == found


def test_a_ubi_query_with_no_client_is_its_clickers_and_is_erased_with_them(tmp_path):
    (tmp_path / "logs").mkdir()
    queries = [{"query_id": str(n), "user_query": f"hat {n}"} for n in range(4)]
    click = {"action_name": "click", "event_attributes": {"object": {"object_id": "A"}}}
    clicks = [click | {"query_id": str(n), "user_id": f"u{n}"} for n in range(3)]
    for name, records in (("queries", queries), ("events", clicks)):
        lines = (json.dumps(record | {"timestamp": STAMP}) for record in records)
        (tmp_path / f"logs/{name}.ndjson").write_text("\n".join(lines))
    logs.project(tmp_path, events={"files": "logs/*", "format": "ubi"})
    command(tmp_path, "run", until="raw_events")
    rows = column(tmp_path, "SELECT user_id || ' ' || query FROM site.events ORDER BY 1")
    assert rows == [f"u{n} hat {n}" for n in range(3) for _ in ("query", "click")]
    command(tmp_path, "erase", "site", "u1")
    tables = [pl.read_parquet(path) for path in tmp_path.glob(".uniz/**/*.parquet")]
    stored = {query for table in tables if "query" in table for query in table["query"]}
    assert stored & {"hat 0", "hat 1"} == {"hat 0"}


def test_a_logs_encoding_is_named_though_check_has_parsed_the_file(tmp_path):
    write_rows(path := tmp_path / "logs/0.tsv", traffic(0))
    path.write_text(path.read_text(), encoding="utf-16")
    logs.project(tmp_path)
    for verb in ("check", "check", "run"):
        assert command(tmp_path, verb, until="raw_events").count("logs/0.tsv: read as utf-16") == 1
