import logs
import polars as pl
import pytest
from fastapi.testclient import TestClient
from logs import QUICK, change, traffic, write_rows
from projects import WORDS, answer, append, column, command, write_settings
from stores import everything_on_disk

from uniz_pipeline.web.app import create_app

CLICKS = {"query": "query", "page": "url", "count": "clicks"}
POPULAR = [(word, f"https://x.org/{word}/{n}", 40) for of in WORDS for word in of for n in range(3)]


def click_log(root, columns=CLICKS, **settings):
    clicks = {"files": "logs/*", "columns": columns}
    write_settings(root, {"logs": {"site": {"topics": 2, "clicks": clicks} | QUICK | settings}})


def exported(root, folder):
    command(root, "export", "site", "-o", folder, "--format", "csv", "--force")
    return "".join(file.read_text() for file in folder.iterdir())


def test_a_few_clicks_prove_no_people_however_often_they_are_exported(tmp_path):
    root, header = tmp_path / "project", ("query", "url", "clicks")
    for copy, clicks in enumerate((6, 6, 7)):
        rows = [("comet rash", "https://x.org/rash", clicks), (f"oven {copy}", "p", 1)]
        write_rows(root / f"logs/{copy}.tsv", [*POPULAR, ("ten", "p10", 10), *rows], header)
    click_log(root)
    command(root, "run")
    assert "rash" not in exported(root, tmp_path / "out")
    assert "rash" not in command(root, "recommend", "site", "--query", "comet", "--type", "page")
    assert answer(root, "similar", "site", "query:ten")
    change(root, min_clicks=11)
    assert "No query has" in command(root, "similar", "site", "query:ten", ok=False)


def test_a_column_of_users_counts_in_place_of_clicks(tmp_path):
    header = ("query", "url", "clicks", "people", "day")
    rows = [(*row, 9, "2025-03-01") for row in POPULAR] + [("three", "p3", 3, 3, "2025-03-01")]
    rows += [("comet rash", "https://x.org/rash", 50, 1, f"2025-03-0{n}") for n in range(1, 5)]
    write_rows(tmp_path / "logs/a.tsv", rows, header)
    click_log(tmp_path, CLICKS | {"users": "people", "time": "day"})
    command(tmp_path, "run")
    shown = column(tmp_path, "SELECT entity_id FROM site.entity_topics WHERE shown")
    assert ("three" in shown, [each for each in shown if "rash" in each]) == (True, [])


def test_personal_details_are_never_stored_and_products_are(week):
    typed = "oven ann@example.org 415-555-0132 4111 1111 1111 1111 078-05-1120"
    page = "https://x.org/oven/0?email=ann%40example.org&phone=%2B14155550132"
    products = ["https://x.org/p?code=B08N5WRWNW", "https://x.org/#/item?id=4"]
    products += ["https://x.org/p?code=B07XJ8C8F5", "https://x.org/#/wiki/caf%C3%A9"]
    rows = [
        ("2025-03-07 12:00:00", 1000 + user, *pair)
        for user in range(9)
        for pair in [(typed, page), *(("978-0-306-40615-7", each) for each in products)]
    ]
    write_rows(week / "logs/more.tsv", rows)
    write_rows(week / "logs/.names.tsv", [(page, "The oven")], ("url", "title"))
    change(week, page_names={"file": "logs/.names.tsv", "columns": ["url", "title"]})
    command(week, "run", history=True)
    stored = everything_on_disk(week)
    assert [
        d for d in ("example.org", "555-0132", "5550132", "4111 1", "05-1120") if d in stored
    ] == []
    shown = column(week, "SELECT name FROM site.entity_topics WHERE shown")
    assert {"978-0-306-40615-7", "The oven", *products} <= set(shown)


def everything_shown(root, folder, client):
    pages = ["/", "/in/site/", "/in/site/topic/0", "/in/site/topic/1", "/search?q=x.org"]
    pages += ["/in/site/entity?id=user:1001", "/api/complete?q=x&k=99", "/api/site/topics?k=20"]
    questions = [
        ("topics", "site", "-k", 20),
        ("trends", "site"),
        ("similar", "site", "user:1001", "-k", 500),
        ("explain", "site", "user:1001", "-k", 500),
        ("infer", "site", "dough", "-k", 500),
        *(("recommend", "site", f"100{n}", "--type", t) for n in (0, 1) for t in ("query", "page")),
        ("sql", "FROM site.recommendations"),
        ("sql", "FROM site.topics"),
    ]
    return "".join(
        [
            *(command(root, *question) for question in questions),
            *(client.get(page).raise_for_status().text for page in pages),
            exported(root, folder),
        ]
    )


def test_a_blocklist_and_a_higher_floor_hold_before_any_run(week, tmp_path):
    rare = [
        ("2025-03-07 12:00:00", user, "scone", "https://x.org/scone") for user in (1001, 1003, 1005)
    ]
    write_rows(week / "logs/rare.tsv", rare)
    command(week, "run")
    client, words = TestClient(create_app(week), "http://localhost"), ("yeast", "oven/1", "scone")

    def found():
        text = everything_shown(week, tmp_path / "out", client)
        return [word for word in words if word in text]

    assert found() == list(words)
    (week / "logs").rename(week / "gone")
    change(week, blocklist={"queries": ["Yeast"], "pages": ["*/yeast/*", "www.x.org/oven/1/"]})
    assert found() == ["scone"]
    change(week, min_users=4)
    assert found() == []
    ranks = pl.read_csv(tmp_path / "out/recommendations.csv").group_by("user_id", "entity_type")
    assert ranks.agg(whole=pl.col("rank").max() == pl.len())["whole"].all()
    append(week / "uniz.yaml", "  oops: [\n")
    assert "a log shows nothing" in command(week, "topics", "site", ok=False)
    assert "yeast" not in client.get("/").raise_for_status().text


def test_blocking_an_item_needs_no_refit(site):
    change(site, blocklist={"pages": ["x.org/oven/1"]})
    assert "refined: update" in command(site, "run")
    assert column(site, "FROM site.edges WHERE writer LIKE '%oven/1'") == []


@pytest.mark.parametrize("later", [{}, {"blocklist": {"queries": ["comet"]}}])
def test_an_edge_count_leaves_out_what_is_private(site, tmp_path, later):
    change(site, **later)
    client = TestClient(create_app(site), "http://localhost")
    (listed,) = client.get("/search/names?q=u0").json()
    command(site, "export", "site", "-o", tmp_path / "out")
    edges = pl.read_parquet(tmp_path / "out/edges.parquet").filter(reader="u0").height
    vectors = pl.read_parquet(tmp_path / "out/entity_topics.parquet").filter(entity_id="u0")
    assert listed["edges"] == vectors["edges"].item() == edges
    assert edges < len(answer(site, "sql", "FROM site.edges WHERE reader = 'u0'"))
    assert f"{edges} edges" in client.get("/search?q=u0").text


def test_placeholders_are_missing_values(tmp_path):
    odd = ["-", "NULL", "\\N", "(not set)", "undefined"]
    moment = "2025-03-01 12:00:00"
    rows = [(moment, 1000 + n, text, "https://x.org/oven/0") for n in range(9) for text in odd]
    rows += [(moment, 1000 + n, "oven", text) for n in range(9) for text in odd]
    rows += [(moment, text, "oven", "p") for text in odd * 20] + [(moment, "NA", "oven", "NA")]
    write_rows(tmp_path / "logs/a.tsv", traffic(0) + rows)
    assert "100 have no user" in command(logs.project(tmp_path), "run")
    ids = column(tmp_path, "SELECT lower(entity_id) FROM site.entity_topics")
    assert ([text for text in odd if text.lower() in ids], ids.count("na")) == ([], 2)
    assert column(tmp_path, "SELECT count(*) FROM site.events") == [300 + 91]
