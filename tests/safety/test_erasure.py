import hashlib
import json
import shutil
from datetime import date, timedelta
from unittest.mock import patch

import dagster as dg
import logs
import pytest
from logs import change, traffic, write_rows
from projects import answer, column, command, write_settings
from stores import everything_on_disk

from uniz_pipeline.resources.instance import open_instance

MOMENT = "2025-03-07 12:00:00"
OWN = [(MOMENT, "mallory", "zebra costume", "https://x.org/zebra")] * 12
SHARED = [(MOMENT, user, "scone", "https://x.org/scone") for user in ("mallory", 1001, 1003)]


@pytest.fixture(scope="module")
def built_with_mallory(built_week, tmp_path_factory):
    root = shutil.copytree(built_week, tmp_path_factory.mktemp("mallory") / "week")
    write_rows(root / "logs/mallory.tsv", OWN + SHARED)
    command(root, "run", history=True, until=None)
    return root


@pytest.fixture
def with_mallory(built_with_mallory, tmp_path):
    return shutil.copytree(built_with_mallory, tmp_path / "week")


def traces(root, *words):
    stored = everything_on_disk(root)
    return [word for word in ("mallory'", "zebra", *words) if word in stored]


def test_erasure_needs_no_file_and_leaves_nothing_in_the_history(with_mallory):
    root = with_mallory
    assert "scone" in command(root, "topics", "site", "-k", 20)
    shutil.rmtree(root / "logs")
    assert "Erased 13 rows" in command(root, "erase", "site", "mallory", history=True)
    assert traces(root) == []
    assert "scone" not in everything_on_disk(root / ".uniz/dagster")
    assert "scone" not in command(root, "topics", "site", "-k", 20)
    assert column(root, "SELECT count(*) FROM site.events") == [2102]
    assert answer(root, "recommend", "site", "1001", "--type", "page")


def test_items_that_an_older_release_put_in_the_history_go_too(with_mallory):
    @dg.asset(key=["site", "vectors"])
    def as_it_was():
        return dg.MaterializeResult(metadata={"top_entities": "scone; oven"})

    home = with_mallory / ".uniz"
    with open_instance(home) as instance:
        dg.materialize([as_it_was], instance=instance)
    assert "scone" in everything_on_disk(home / "dagster")
    command(with_mallory, "erase", "site", "mallory", history=True)
    assert "scone" not in everything_on_disk(home / "dagster")


def test_a_failed_refit_costs_only_what_had_to_be_erased(with_mallory):
    root = with_mallory
    others = "SELECT entity_id, topics FROM site.entity_topics WHERE entity_id LIKE '10%'"
    lists = "SELECT user_id, entity_id FROM site.recommendations WHERE entity_id NOT LIKE '%scone'"
    before = (
        column(root, others),
        answer(root, "sql", lists + " AND user_id <> 'mallory' ORDER BY ALL"),
    )
    change(root, topics=3)
    with patch("uniz_pipeline.topics.gibbs.fit_segment", side_effect=MemoryError):
        said = command(root, "erase", "site", "mallory")
    assert "could not be fitted again" in said
    assert traces(root) == []
    assert (column(root, others), answer(root, "sql", lists + " ORDER BY ALL")) == before
    assert column(root, "FROM site.recommendations WHERE entity_id LIKE '%scone'") == []
    assert "scone" not in command(root, "similar", "site", "user:1001", "-k", 500)
    assert answer(root, "recommend", "site", "1001", "--type", "query")
    assert column(root, "SELECT count(*) > 0 FROM site.metrics") == [True]
    change(root, topics=2)
    assert "refined: refit" in command(root, "run")
    assert traces(root) == []


def test_erasure_completes_in_a_damaged_store(with_mallory):
    damaged = list(with_mallory.glob(".uniz/data/*/events_2025-03-02.parquet"))
    assert damaged
    for path in damaged:
        path.unlink()
        path.touch()
    command(with_mallory, "erase", "site", "mallory")
    assert traces(with_mallory) == []
    assert column(with_mallory, "SELECT count(DISTINCT day) FROM site.topic_trends") == [7]


def test_erasure_needs_no_project_file(with_mallory):
    (with_mallory / "uniz.yaml").write_text("logs: [")
    assert "Erased 13 rows" in command(with_mallory, "erase", "site", "mallory")
    assert traces(with_mallory) == []


def test_no_guessable_hash_stays_beside_a_click_log(week):
    write_rows(week / "logs/mallory.tsv", OWN)
    write_rows(week / "clicks.tsv", [("oven", "p", 20)], ("q", "u", "n"))
    change(
        week, clicks={"files": "clicks.tsv", "columns": {"query": "q", "page": "u", "count": "n"}}
    )
    command(week, "run")
    command(week, "erase", "site", "mallory")
    hashes = [hashlib.new(name, b"zebra costume").hexdigest() for name in ("md5", "sha1", "sha256")]
    assert traces(week, *hashes) == []
    assert "up to date" in command(week, "run")
    write_rows(week / "clicks.tsv", [("oven", "p", 20), (*OWN[0][2:], 12)], ("q", "u", "n"))
    command(week, "run")
    assert "zebra" not in command(week, "sql", "FROM site.entity_topics WHERE shown")


def test_an_id_that_matches_nobody_changes_nothing_unless_forced(week):
    manifest = (week / ".uniz/manifest.json").read_bytes()
    assert "no user nobody" in command(week, "erase", "site", "1001", "nobody", ok=False)
    assert (week / ".uniz/manifest.json").read_bytes() == manifest
    assert not (week / "erased_site.json").exists()
    command(week, "erase", "site", "nobody", "--force")
    write_rows(week / "logs/late.tsv", [(MOMENT, "nobody", "oven", "p")])
    command(week, "run", until="raw_events")
    assert column(week, "FROM site.events WHERE user_id = 'nobody'") == []


def test_a_ubi_user_goes_with_their_client_and_no_glob_matches_our_files(tmp_path):
    def search(client, text, number):
        return {
            "client_id": client,
            "user_query": text,
            "query_id": f"q{number}",
            "timestamp": MOMENT,
        }

    searches = [search(f"c{n % 9}", ("oven", "comet")[n % 2], n) for n in range(40)]
    searches += [search("phone", "zebra costume", 90), search("phone", "zebra", 91)]
    click = search("phone", None, 90) | {"action_name": "click", "user_id": "mallory"}
    click["event_attributes"] = {"object": {"object_id": "sku1"}}
    for name, records in (("searches.json", searches), ("events.json", [click])):
        (tmp_path / name).write_text("\n".join(map(json.dumps, records)))
    log = {"events": {"files": "*.json", "format": "ubi"}, "topics": 2} | logs.QUICK
    write_settings(tmp_path, {"logs": {"site": log}})
    command(tmp_path, "run")
    command(tmp_path, "erase", "site", "mallory")
    (tmp_path / "searches.json").rename(tmp_path / "renamed.json")
    command(tmp_path, "run")
    assert column(tmp_path, "SELECT count(*) FROM site.events") == [40]
    assert column(tmp_path, "FROM site.rejects") == []
    assert traces(tmp_path / ".uniz", "phone") == []


def test_days_expire_while_a_damaged_file_blocks_the_run(tmp_path):
    shift = date.today() - logs.START - timedelta(9)
    for number in range(6):
        rows = traffic(number) + [(f"{logs.START} 12:00:00", *OWN[0][1:])] * (number == 0)
        rows = [(f"{date.fromisoformat(str(t)[:10]) + shift}{str(t)[10:]}", *r) for t, *r in rows]
        write_rows(tmp_path / f"logs/{number}.tsv", rows)
    command(logs.project(tmp_path, retention_days=30), "run")
    assert traces(tmp_path) == ["mallory'", "zebra"]
    change(tmp_path, retention_days=7)
    (tmp_path / "logs/bad.tsv").write_text("no\tsuch\tcolumns\n1\t2\t3\n")
    (tmp_path / "uniz.yaml").write_text((tmp_path / "uniz.yaml").read_text() + "grace_hours: 0\n")
    command(tmp_path, "run", ok=False)
    assert traces(tmp_path) == []
    assert column(tmp_path, "SELECT count(*) <= 4 * 300 FROM site.events") == [True]
    assert answer(tmp_path, "recommend", "site", "1001", "--type", "page")
    (tmp_path / "logs/bad.tsv").unlink()
    command(tmp_path, "run")
    change(tmp_path, retention_days=1)
    assert "counts back from today" in command(tmp_path, "run", ok=False)
    assert traces(tmp_path, "oven") == []
