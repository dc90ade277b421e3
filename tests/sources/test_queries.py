"""Tables from databases and from SQL over files."""

import sqlite3
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
import servers
from daemon import free_port

from uniz_pipeline.errors import InputError
from uniz_pipeline.sources.credentials import expand, masked
from uniz_pipeline.sources.location import Days, Location
from uniz_pipeline.sources.opening import open_source

ORDERS = Location(query="SELECT * FROM orders; ", database="${SHOP_DB}")
BY_DAY = replace(ORDERS, days=Days("TS", "UTC"))
ROWS = [
    ("ann", 7, "2026-03-01 10:00:00"),
    ("bo's", 8, "2026-03-02 23:30:00"),
    ("ann", 9, "2026-03-01 09:00:00"),
    ("zoë", None, None),
]


def fetched(root, location):
    with open_source(root, location) as source:
        parts = source.parts()
        files = source.fetch(parts, root)
        tables = (pl.read_parquet(file, glob=False).rows() for file in files)
        return {part.name: rows for part, rows in zip(parts, tables, strict=True)}


def parts(root, location):
    with open_source(root, location) as source:
        return set(source.parts())


def orders(database):
    database.execute("CREATE TABLE orders (who text, sku numeric(9, 2), ts timestamp)")
    database.insert("orders", ROWS)


def test_a_log_comes_a_day_at_a_time_in_the_database_s_order(database, tmp_path):
    orders(database)
    name = "the query of ${SHOP_DB}"
    assert fetched(tmp_path, BY_DAY) == {
        name: [("zoë", None, None)],
        f"{name} for 2026-03-01": [("ann", "7", ROWS[0][2]), ("ann", "9", ROWS[2][2])],
        f"{name} for 2026-03-02": [("bo's", "8", ROWS[1][2])],
    }


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE orders SET sku = 16 - sku WHERE who = 'ann'",  # which keeps the count and the sum
        "DELETE FROM orders WHERE sku = 7",
        "INSERT INTO orders SELECT * FROM orders WHERE sku = 9",
    ],
)
def test_a_change_shows_in_its_own_day_alone(database, tmp_path, change):
    orders(database)
    before = parts(tmp_path, BY_DAY)
    assert parts(tmp_path, replace(BY_DAY, query="SELECT * FROM orders ORDER BY 2 DESC")) == before
    database.execute(change)
    assert [part.name[-10:] for part in parts(tmp_path, BY_DAY) - before] == ["2026-03-01"]


def test_expired_days_are_not_asked_for(database, tmp_path):
    orders(database)
    recent = replace(BY_DAY, days=Days(3, "UTC", first="2026-03-03"))
    assert [rows[0][0] for rows in fetched(tmp_path, recent).values()] == ["zoë", "bo's"]


def test_an_empty_result_is_an_empty_table(database, tmp_path):
    orders(database)
    none = replace(BY_DAY, query="SELECT * FROM orders WHERE sku > 99 -- a comment")
    assert list(fetched(tmp_path, none).values()) == [[]]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM orders RETURNING *",
        "SELECT 1) AS a; DELETE FROM orders; SELECT * FROM (SELECT 1",
    ],
)
def test_a_query_cannot_write(database, tmp_path, query):
    orders(database)
    with pytest.raises(InputError, match="cannot be read"):
        fetched(tmp_path, replace(ORDERS, query=query))
    assert len(*fetched(tmp_path, ORDERS).values()) == len(ROWS)


def test_a_mistake_is_told_in_the_database_s_words(database, tmp_path):
    orders(database)
    with pytest.raises(InputError, match=r"the query of \$\{SHOP_DB\}: cannot be read \(.*ordres"):
        parts(tmp_path, replace(ORDERS, query="SELECT * FROM ordres"))
    with pytest.raises(InputError, match="no column 'when'"):
        parts(tmp_path, replace(ORDERS, days=Days("when", "UTC")))


def test_postgresql_s_own_types_are_ids_and_lists(server, tmp_path):
    uuid = "0e9a3c2e-58d1-4b6f-9d0b-6f1f4b0c1a22"
    query = f"""SELECT '{uuid}'::uuid AS a, '192.0.2.1'::inet AS b, ARRAY['{uuid}'::uuid] AS c,
        2.50 AS d, 100::numeric AS e, 7::float8 AS f, '2026-03-01 23:30Z'::timestamptz AS "T s" """
    location = Location((), query, "${SHOP_DB}", Days("T s", "Asia/Tokyo"))
    ((name, (row,)),) = fetched(tmp_path, location).items()
    assert name.endswith("2026-03-02")
    assert row == (uuid, "192.0.2.1/32", [uuid], "2.50", "100", 7.0, "2026-03-02 08:30:00+09")


def test_rows_that_come_during_a_read_wait_for_the_next(server, tmp_path):
    orders(server)
    with open_source(tmp_path, ORDERS) as source:
        server.insert("orders", ROWS)
        (file,) = source.fetch(source.parts(), tmp_path)
    assert pl.read_parquet(file).height == len(ROWS)


def test_a_connection_that_breaks_gives_no_rows(server, tmp_path):
    orders(server)
    with open_source(tmp_path, ORDERS) as source:
        server.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )
        with pytest.raises(InputError, match="cannot be read"):
            next(source.fetch(source.parts(), tmp_path))


def test_a_file_that_changes_during_a_read_gives_no_rows(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n3,4\n")
    with open_source(tmp_path, Location(query="FROM 'a.csv'")) as source:
        (tmp_path / "a.csv").write_text("x,y\n1,2\n")
        with pytest.raises(InputError, match="gave 1 rows, having just counted 2"):
            next(source.fetch(source.parts(), tmp_path))


def test_sql_over_files_starts_at_the_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "2.csv").write_text("film,cast\nAnother,Al\n")
    (folder := tmp_path / "it's [a], b" / "in").mkdir(parents=True)
    (folder / "1.csv").write_text("film,cast\nUp,Ed/Jo\n")
    query = """SELECT film, unnest(string_split("cast", '/')) FROM read_csv('in/*.csv')"""
    location = Location(query=query)
    assert fetched(folder.parent, location) == {"the query": [("Up", "Ed"), ("Up", "Jo")]}
    assert location.files == ["in/*.csv"]
    assert not location.is_remote


def test_a_file_may_have_any_name_and_a_pattern_is_no_file(tmp_path):
    for name in ("orders", "more", "shop.csv"):
        (tmp_path / name).write_text("host,n\nshop.example,1\n")
    query = "SELECT n FROM read_csv(['orders', 'more']) WHERE regexp_matches(host, 'shop.*')"
    assert fetched(tmp_path, Location(query=query)) == {"the query": [("1",), ("1",)]}


@pytest.mark.parametrize("form", ["{}", "sqlite:///{}", "sqlite:///{root}/{}"])
def test_a_database_file_is_a_path_or_a_url(tmp_path, form):
    sqlite3.connect(tmp_path / "a #1.db").executescript("CREATE TABLE t AS SELECT 7.0, x'ff'")
    location = Location((), "SELECT * FROM t", form.format("a #1.db", root=tmp_path))
    assert list(fetched(tmp_path, location).values()) == [[("7", "ff")]]
    assert [Path(file).name for file in location.files] == ["a #1.db"]


@pytest.mark.parametrize("password", ["p@ss:w/rd?#", "100%41", "p%zzw"])
def test_a_password_from_the_environment_may_hold_any_character(server, monkeypatch, password):
    user = server.address.rpartition("/")[2]
    server.execute(f"CREATE ROLE {user} LOGIN PASSWORD '{password}'")
    monkeypatch.setenv("PW", password)
    address = f"postgresql://{user}:${{PW}}@{server.address.partition('@')[2]}"
    assert servers.execute(expand(address), "SELECT current_user::text") == [(user,)]


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("postgresql://u:hunter2@127.0.0.1:{port}/d", "Connection refused"),
        ("postgresql+psycopg2://u:x@hunter2@127.0.0.1:{port}/d", "Connection refused"),
        ("postgresql://127.0.0.1:{port}/d?password=hunter2%zz", "percent-encoded"),
        ("mysql://u:hunter2@127.0.0.1:{port}/d", "a postgresql:// URL, or a file"),
        ("host=127.0.0.1 password=hunter2", "no such file"),
    ],
)
@pytest.mark.parametrize("is_written_out", [False, True])
def test_no_message_holds_a_password(tmp_path, monkeypatch, address, cause, is_written_out):
    monkeypatch.setenv("SHOP_DB", address := address.format(port=free_port()))
    with pytest.raises(InputError, match=cause) as caught:
        parts(tmp_path, replace(ORDERS, database=address) if is_written_out else ORDERS)
    error = caught.value
    while error:
        assert "hunter2" not in str(error)
        error = error.__cause__ or error.__context__
    assert "hunter2" not in masked(address)


def test_a_variable_that_is_not_set_is_named(tmp_path, monkeypatch):
    monkeypatch.delenv("SHOP_DB", raising=False)
    with pytest.raises(InputError, match="environment variable SHOP_DB is not set"):
        parts(tmp_path, ORDERS)
