import gzip
import json
from datetime import date, datetime, time

import polars as pl
import pytest

from uniz_pipeline.errors import InputError
from uniz_pipeline.logs.readers import ROWS, LogLayout, read_log
from uniz_pipeline.tables import delimited, formats, streams

EVENTS = {"user": "u", "query": "q", "time": "t"}
DAY = date(2026, 3, 14)
STAMP = "2026-03-14T10:00:00Z"


def read_all(path, columns, **settings):
    tables = list(read_log(path, LogLayout(columns, **settings), root=path.parent))
    assert all(table.rows.schema == ROWS for table in tables)
    rejects = pl.concat(table.rejects for table in tables)
    rows = pl.concat(table.rows for table in tables)
    assert rows["line"].is_sorted()
    unmapped = (
        [] if settings.get("format") == "ubi" or "action" in columns else ["action", "session"]
    )
    return rows.drop("line", "client_id", "users", *unmapped), rejects.drop("file").rows()


@pytest.fixture
def log(write):
    return lambda content, columns, **settings: read_all(write(content)[0], columns, **settings)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(streams, "MIB", 64)
    monkeypatch.setattr(formats, "BATCH_BYTES", 200)
    monkeypatch.setattr(formats, "BATCH_ROWS", 7)
    monkeypatch.setattr(delimited, "MAX_CELL_LINES", 4)


def test_aol(log):
    text = (
        "AnonID\tQuery\tQueryTime\tItemRank\tClickURL\n"
        "007\tRed Shoes\t2026-03-14 07:17:12\n"
        "007\tRed Shoes\t2026-03-14 07:17:12\n"
        "8\t-\t2026-03-14 08:00:00\t1\thttp://www.a.org\n"
        "8\t-\t2026-03-14 08:00:00\t\t\n"
        "\thats\t2026-03-14 08:00:00\n"
        "9\thats\t\n"
        "9\thats\tsoon\n"
    )
    columns = {"user": "AnonID", "query": "Query", "page": "ClickURL", "time": "QueryTime"}
    rows, rejects = log(text, columns)
    search = (DAY, datetime(2026, 3, 14, 7, 17, 12), "007", "red shoes", None, None, 1.0)
    visit = (DAY, datetime(2026, 3, 14, 8), "8", None, "http://www.a.org/", None, 1.0)
    assert rows.rows() == [search, search, visit]
    reasons = ["no query or page", "no user", "no time", "the time cannot be read"]
    assert rejects == list(enumerate(reasons, start=5))


def test_sogou(log):
    text = (
        "00:00:00\t0759\t[天气+预报]\t8 3\tnews.example.cn/a.html?token=x\n"
        "00:00:01\t12\t[C++教程]\t1 1\twww.example.cn/\n"
    )
    rows, rejects = log(text.encode("gbk"), {"time": 1, "user": 2, "query": 3, "page": 5})
    assert rejects == []
    assert rows.drop("query_id", "count").rows() == [
        (None, None, "0759", "天气 预报", "news.example.cn/a.html"),
        (None, None, "12", "c++教程", "www.example.cn/"),
    ]
    text = "20260314000005\t05af\t高清电影\t1\t1\thttp://a.cn/\n"
    columns = {"time": 1, "user": 2, "query": 3, "page": 6}
    rows, _ = log(text.encode("gbk"), columns, timezone="Asia/Shanghai")
    when = datetime(2026, 3, 13, 16, 0, 5)
    assert rows.rows() == [(DAY, when, "05af", "高清电影", "http://a.cn/", None, 1.0)]


def test_orcas(log):
    data = gzip.compress(
        b'1\t"why\tD1\thttps://a.org/A\n2\t[a+b] 5"\tD2\thttps://a.org/b\n3\tc\tD3\n'
    )
    rows, rejects = log(data, {"query": 2, "page": 4})
    expected = [('"why', "https://a.org/A"), ('[a+b] 5"', "https://a.org/b"), ("c", None)]
    assert (rows.select("query", "page").rows(), rejects) == (expected, [])


def test_search_console(log):
    text = "data_date,query,url,clicks\n" + "".join(
        f"2026-03-14,{rest}\n" for rest in ["a,/x,2", ",/x,3", "b,/x,0", ",,0", "c,/x,-1", "d,/x,"]
    )
    columns = {"query": "query", "page": "url", "count": "clicks", "time": "data_date"}
    rows, rejects = log(text, columns, timezone="America/Los_Angeles")
    assert rows.select("day", "query", "count").rows() == [(DAY, "a", 2.0), (DAY, None, 3.0)]
    assert [line for line, _ in rejects] == [6, 7]


def test_typed_values(tmp_path):
    when = datetime(2026, 3, 14, 23, 30)
    frame = pl.DataFrame({"u": 7.0, "q": "a", "t": when, "d": DAY, "h": time(23, 30)})
    zoned = pl.col("t").dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo")
    frame.with_columns(zoned).write_parquet(tmp_path / "a.parquet")
    frame.write_excel(tmp_path / "a.xlsx")
    for name in ("a.parquet", "a.xlsx"):
        for column in ("t", ["d", "h"]):
            rows, _ = read_all(tmp_path / name, {**EVENTS, "time": column})
            assert rows.rows() == [(DAY, when, "7", "a", None, None, 1.0)]


def test_a_zero_byte_in_a_query(log):
    rows, _ = log("u,q\n1,a\0b\0\n2,c\n", {"user": "u", "query": "q"})
    assert rows["query"].to_list() == ["ab", "c"]


def test_a_list_of_clicks(log):
    text = '{"u": 1, "q": "a", "p": ["x", "y"]}\n{"u": 1, "q": "b", "p": []}\n'
    rows, _ = log(text, {"user": "u", "query": "q", "page": "p"})
    assert rows.select("query", "page").rows() == [("a", "x"), ("a", "y"), ("b", None)]


@pytest.mark.parametrize("content", ["", "\n\n", "u,q,t\n"])
def test_a_file_with_no_rows(log, content):
    rows, rejects = log(content, EVENTS)
    assert (rows.height, rejects) == (0, [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_batches_give_what_the_whole_file_gives(log, small_batches, encoding):
    lines = [f'{n},"two\r\nlines, {n}",03/04/2026' for n in range(25)]
    lines += [",nobody,03/04/2026", "25,São Paulo,13/04/2026"]
    rows, rejects = log("\r\n".join(["Title", "u,q,t", *lines]).encode(encoding), EVENTS)
    assert rows["query"].to_list() == [f"two lines, {n}" for n in range(25)] + ["são paulo"]
    assert rows["day"].to_list() == [date(2026, 4, 3)] * 25 + [date(2026, 4, 13)]
    assert rejects == [(53, "no user")]


@pytest.mark.parametrize("writer", ["write_parquet", "write_ndjson", "write_csv"])
def test_every_format_is_streamed(tmp_path, small_batches, writer):
    frame = pl.DataFrame({"u": [*map(str, range(1000, 1050)), None], "q": "shoes"})
    getattr(frame, writer)(tmp_path / "log")
    tables = list(read_log(tmp_path / "log", LogLayout({"user": 1, "query": 2}), root=tmp_path))
    assert len(tables) > 1
    assert pl.concat(t.rows for t in tables)["user_id"].to_list() == frame["u"][:50].to_list()
    assert tables[-1].rejects.row(-1) == ("log", 52 if writer == "write_csv" else 51, "no user")


@pytest.mark.parametrize("columns", [{"user": "u", "query": "q"}, {"user": 1, "query": 9}])
def test_messages_quote_no_row(log, columns):
    with pytest.raises(InputError, match=r"data\.txt: .*`columns`") as error:
        log("private\tq\nprivate\tprivate\n", columns)
    assert "private" not in str(error.value)


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({"user": 1}, {}, "at least two"),
        ({"user": 1, "qeury": 2}, {}, "`query`"),
        ({"user": 0, "query": 2}, {}, "from 1"),
        ({"user": [1, 2], "query": 2}, {}, "only `time`"),
        (EVENTS, {"timezone": "Mars"}, "`timezone"),
        ({}, {"format": "ubi"}, "`format`"),
    ],
)
def test_wrong_layouts(log, columns, settings, message):
    with pytest.raises(InputError, match=message):
        log("u,q,t\n", columns, **settings)


def event(action, page, **fields):
    attributes = {"object": {"object_id": page}} if page else None
    return {"action_name": action, "event_attributes": attributes, **fields}


UBI = [
    {"client_id": "c", "query_id": "1", "timestamp": STAMP, **record}
    for record in [
        {"user_query": "Hats"},
        event("impression", "A", user_id="ann"),
        event("click", 12, user_id="ann", user_query="Hats"),
        event("addToCart", "B", client_id="d", user_id="", timestamp=1773482400000),
        event("product_hover", "C"),
        event("click", None),
    ]
]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(map(json.dumps, UBI)),
        "".join(f'{{"index": {{}}}}\n{json.dumps(record)}\n' for record in UBI),
        "\n".join(json.dumps({"_id": "x", "_source": record}) for record in UBI),
        json.dumps({"hits": {"hits": [{"_source": record} for record in UBI]}}, indent=2),
        "[ " + json.dumps(UBI, indent=2)[1:].lstrip(),
    ],
    ids=["plain", "bulk", "hits", "response", "list"],
)
def test_ubi(log, text):
    rows, rejects = log(text, {}, format="ubi")
    expected = [("ann", "hats", None), ("ann", "hats", "12"), ("d", None, "B")]
    assert rows["action"].to_list() == [None, "click", "addtocart"]
    rows = rows.drop("action", "session")
    assert rows.rows() == [(DAY, datetime(2026, 3, 14, 10), *row, "1", 1.0) for row in expected]
    assert [reason for _, reason in rejects] == ["a click with no object_id"]


def test_ubi_has_sessions_and_returns_and_the_actions_that_are_named(log):
    names = ["purchase", "Return", "try_on", "zoom", "search"]
    records = [event(name, "A", client_id="c", session_id="s", timestamp=STAMP) for name in names]
    rows, _ = log("\n".join(map(json.dumps, records)), {}, format="ubi", actions=["Try On"])
    assert rows.select("action", "session").rows() == [(name.lower(), "s") for name in names[:3]]


def test_ubi_with_a_broken_line(log):
    rows, rejects = log(json.dumps(UBI[0]) + '\n{"user_query": "priv', {}, format="ubi")
    assert (rows["user_id"].to_list(), rejects) == (["c"], [(2, "not a JSON object")])


def test_real_ubi(shared_data):
    rows, rejects = read_all(shared_data / "ubi/ubi_queries_events.ndjson", {}, format="ubi")
    assert (rows["page"].null_count(), rows["page"].count(), rows["day"].count()) == (
        467,
        538,
        1005,
    )
    assert [reason for _, reason in rejects] == ["no query or page"] * 6


def test_real_lastfm(shared_data):
    columns = {"user": "userID", "query": "tagID", "time": ["year", "month", "day"]}
    rows, rejects = read_all(shared_data / "lastfm/user_taggedartists.dat", columns)
    assert (rows.height, (rows["day"].dt.year() < 1980).sum(), rejects) == (186_479, 5, [])


def test_ubi_queries_with_no_client_take_the_user_of_their_click(log):
    records = [
        {"query_id": "1", "user_query": "hats", "timestamp": STAMP},
        event("click", "A", query_id="1", client_id="c", user_id="ann", timestamp=STAMP),
        {"user_query": "caps", "timestamp": STAMP},
    ]
    rows, rejects = log("\n".join(map(json.dumps, records)), {}, format="ubi")
    assert (rows["user_id"].to_list(), rejects) == (["ann", "ann"], [(3, "no user")])


def test_search_console_rows_that_are_all_anonymised(log):
    text = '{"url": "/a", "is_anonymized_query": true, "clicks": "2"}\n'
    rows, _ = log(text, {"query": "query", "page": "url", "count": "clicks"})
    assert rows.select("query", "page", "count").rows() == [(None, "/a", 2)]


def test_search_consoles_own_export_has_no_pairs(log):
    with pytest.raises(InputError, match="queries with no pages"):
        log("Top queries,Clicks,Impressions,CTR,Position\nhats,1,9,11%,2\n", EVENTS)


def test_a_report_in_batches(log, small_batches):
    body = "".join(f"{n},hat {n},{n}.0,1\n# page {n}\n" for n in range(1, 41))
    others = "".join(f"{n},France,mobile,300\n" for n in range(40))
    text = f"# Report\n,q,p,n\n{body},Grand total,,40\n\n,Country,Device,Users\n{others}"
    rows, rejects = log(text, {"query": "q", "page": "p", "count": "n"})
    assert rows.select("query", "page").rows() == [(f"hat {n}", str(n)) for n in range(1, 41)]
    assert [line for line, _ in rejects] == [83, 85]


def test_a_search_for_total_is_no_total(log):
    text = "q,p,n\nhats,/a,1\ncaps,/b,4\ntotal,,2\n"
    assert log(text, {"query": "q", "page": "p", "count": "n"})[0]["query"][-1] == "total"


def test_ids_have_one_spelling_and_queries_are_text(log):
    text = "u,q,p\n7.0,2.0,1.0\nZoe\u0308,a,1.5\n7,b,cafe\u0301\n"
    rows, _ = log(text, {"user": "u", "query": "q", "page": "p"})
    expected = [("7", "2.0", "1.0"), ("Zoë", "a", "1.5"), ("7", "b", "café")]
    assert rows.select("user_id", "query", "page").rows() == expected
