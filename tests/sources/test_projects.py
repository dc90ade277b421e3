"""Whole runs whose inputs are a database or a bucket."""

from unittest.mock import patch

import pytest
import servers
from daemon import free_port
from logs import COLUMNS, QUICK, traffic, write_rows
from projects import build, column, command, edit, write_settings

from uniz_pipeline.logs import parsing
from uniz_pipeline.sources.query import QueryResult

ALL_EVENTS = "SELECT concat_ws(' ', time, user_id, query, page) FROM site.events ORDER BY ALL"
QUERY = 'SELECT ts AS time, who AS "user", q AS query, url FROM events'


def site(root, source, **settings):
    root.mkdir(exist_ok=True)
    log = {"topics": 2, **QUICK, "events": source | {"columns": COLUMNS}, **settings}
    write_settings(root, {"logs": {"site": log}})
    return root


def served(root, server, days=4, **settings):
    server.execute("CREATE TABLE events (ts timestamptz, who int, q text, url text)")
    rows = [row for day in range(days) for row in traffic(day)]
    server.insert("events", [(f"{time}Z", *rest) for time, *rest in rows])
    return site(root, {"database": "${SHOP_DB}", "query": QUERY}, **settings)


def parts_read(root, **options):
    with patch.object(parsing, "read_log", wraps=parsing.read_log) as read:
        build(root, until="raw_events", **options)
    return [call.args[0].original[-14:] for call in read.call_args_list]


def test_a_database_gives_the_days_that_its_export_would(server, tmp_path):
    root = served(tmp_path / "a", server, timezone="Asia/Kolkata")
    exported = site(tmp_path / "b", {"files": "*.tsv"}, timezone="Asia/Kolkata")
    rows = [(f"{time}Z", *rest) for day in range(4) for time, *rest in traffic(day)]
    write_rows(exported / "all.tsv", rows)
    for each in (root, exported):
        build(each, until="raw_events")
    assert column(root, ALL_EVENTS) == column(exported, ALL_EVENTS)
    assert len(column(root, ALL_EVENTS)) == len(rows)


def test_only_new_and_corrected_days_are_fetched(server, tmp_path):
    root = served(tmp_path, server)
    assert len(parts_read(root)) == 4
    server.insert("events", [(f"{time}Z", *rest) for time, *rest in traffic(4)])
    server.execute("DELETE FROM events WHERE who = 1007 AND ts::date = '2025-03-02'")
    assert parts_read(root) == ["for 2025-03-02", "for 2025-03-05"]
    ((count,),) = server.execute("SELECT count(*) FROM events")
    assert column(root, "SELECT count(*) FROM site.events") == [count]


def test_a_step_asks_for_the_checksums_only_once(server, tmp_path):
    root = served(tmp_path, server)
    summarise = QueryResult._summarise
    with patch.object(QueryResult, "_summarise", autospec=True, side_effect=summarise) as asked:
        command(root, "run", until=None)
    assert asked.call_count == 2  # the first finds what is stale


def test_a_source_that_is_down_changes_nothing_and_leaves_no_password(
    server, tmp_path, monkeypatch
):
    root = served(tmp_path, server)
    said = command(root, "run", history=True, until=None)
    assert "up to date" in command(root, "run", until=None)
    before = (root / ".uniz" / "manifest.json").read_bytes()
    monkeypatch.setenv("SHOP_DB", f"postgresql://u:{servers.PASSWORD}@127.0.0.1:{free_port()}/d")
    said += command(root, "run", ok=False, history=True)
    assert "the query of ${SHOP_DB}: cannot be read (connection to server" in said
    assert (root / ".uniz" / "manifest.json").read_bytes() == before
    written = [path.read_bytes() for path in root.rglob("*") if path.is_file()]
    assert not any(servers.PASSWORD.encode() in each for each in [said.encode(), *written])


def test_a_query_that_fails_half_way_changes_nothing(server, tmp_path):
    root = served(tmp_path, server)
    build(root, until="raw_events")
    before = column(root, ALL_EVENTS)
    failing = f"{QUERY} WHERE 1 / (extract(day FROM ts)::int - 3) < 9"
    edit(root, lambda log: log["events"].update(query=failing), "logs")
    assert "division by zero" in command(root, "run", ok=False)
    assert column(root, ALL_EVENTS) == before


def test_an_erased_user_stays_out_though_the_database_keeps_them(server, tmp_path):
    root = served(tmp_path, server)
    build(root)
    command(root, "erase", "site", "1007")
    server.insert("events", [("2025-03-02 10:00Z", 1007, "comet", "https://x.org/comet/1")])
    build(root, until="raw_events")
    assert column(root, "SELECT count(*) FROM site.events WHERE user_id = '1007'") == [0]
    assert not list(root.glob(".uniz/data/*/" + "[0-9a-f]" * 32 + ".parquet"))  # a fetched copy


def test_what_comes_from_a_server_is_private_unless_uniz_yaml_names_a_group(server, tmp_path):
    root = served(tmp_path, server, days=2)
    for mode, expected in ((0o644, 0o600), (0o640, 0o640)):
        (root / "uniz.yaml").chmod(mode)
        build(root)
        days = list(root.glob(".uniz/data/*/day_*.parquet"))
        assert {path.stat().st_mode & 0o666 for path in days} == {expected}


def test_a_log_fetches_only_new_objects(bucket, tmp_path):
    root = site(tmp_path / "site", {"files": f"s3://{bucket.path}/*.tsv"})

    def upload(day):
        bucket.put_file(str(write_rows(tmp_path / "day", traffic(day))), f"day_number{day}.tsv")

    upload(0), upload(1)
    assert len(parts_read(root)) == 2
    upload(2)
    assert parts_read(root) == ["ay_number2.tsv"]
    assert column(root, "SELECT count(*) FROM site.events") == [900]


def test_edges_and_names_may_each_come_from_another_place(bucket, database, tmp_path):
    database.execute("CREATE TABLE ratings (who text, film integer, stars integer)")
    database.insert("ratings", [("ann", 1, 5), ("bo", 2, 3), (None, 2, 1)])
    bucket.pipe("names.csv", b"id,name\n1,Up\n2,Heat\n")
    (tmp_path / "films.csv").write_text("id,genres\n1,Family|Comedy\n2,Crime\n")
    rated = {"database": "${SHOP_DB}", "query": "SELECT * FROM ratings", "weight": 3}
    genre = {"query": "SELECT id, genres FROM 'films.csv'", "split": "|"}
    edges = {
        "rated": {"from": "user", "to": "film", **rated},
        "genre": {"from": "film", "to": "genre", **genre},
    }
    named = {"file": f"s3://{bucket.path}/names.csv", "columns": ["id", "name"]}
    names = {"film": {"names": named}}
    graph = {"topics": 2, "max_rejected": 0.5, "edges": edges, "entities": names}
    write_settings(tmp_path, {"graphs": {"g": graph}})
    build(tmp_path, until="names")
    build(tmp_path, until="segment_rated")
    rows = "SELECT concat_ws(' ', reader, writer, weight) FROM g.raw_{} ORDER BY ALL"
    assert column(tmp_path, rows.format("rated")) == ["ann 1 5.0", "bo 2 3.0"]
    assert column(tmp_path, rows.format("genre")) == ["1 Comedy 1.0", "1 Family 1.0", "2 Crime 1.0"]
    assert column(tmp_path, "SELECT file, line FROM g.rejects") == ["the query of ${SHOP_DB}", 3]
    assert column(tmp_path, "SELECT value FROM g.names ORDER BY 1") == ["Heat", "Up"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"database": "a.db"}, "add a `query`"),
        ({"query": "SELECT 1", "files": "a.csv"}, "Remove one of the two"),
        ({}, "`files` is missing"),
        ({"files": "s3://key:hunter2@bucket/a.csv"}, "credentials go in the environment"),
    ],
)
def test_a_source_is_in_one_place(tmp_path, source, message):
    said = command(site(tmp_path, source), "check", ok=False)
    assert message in said
    assert "hunter2" not in said


def test_check_says_which_query_has_failed(tmp_path):
    edges = {"rated": {"from": "user", "to": "film", "query": "SELECT who, film"}}
    write_settings(tmp_path, {"graphs": {"g": {"edges": edges}}})
    assert "g/raw_rated: the query: cannot be read" in command(tmp_path, "check", ok=False)
