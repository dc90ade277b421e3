import gzip
import json
from random import Random

import polars as pl
import pytest
import yaml
from click.testing import CliRunner

from uniz_pipeline.cli import app
from uniz_pipeline.cli.drafting import draft_project
from uniz_pipeline.errors import UniZError
from uniz_pipeline.graphs.inputs import graph_inputs
from uniz_pipeline.project.examples import write_new
from uniz_pipeline.project.loading import load_project
from uniz_pipeline.project.workspace import open_workspace
from uniz_pipeline.tables import formats

WORDS = [
    *("comet", "orbit", "rocket", "harbour", "sailor", "storm"),
    *("garden", "rose", "spade", "winter", "letter", "bridge"),
]
PEOPLE = [f"{a} {b}" for a in ("Ann", "Bo", "Cy", "Di") for b in ("Moss", "Li", "Reed")]


def films():
    draw = Random(0)
    return pl.DataFrame(
        {
            "title": f"{WORDS[n % 12]}, part {n}".title(),
            "genres": "|".join(draw.sample(["Drama", "Comedy", "Action", "War"], 1 + n % 2)),
            "cast": ", ".join(draw.sample(PEOPLE, 2)),
            "director": "{1}, {0}".format(*draw.choice(PEOPLE).split()) if n % 4 else None,
            "overview": "A {} meets a {} by the {} at night, and a {} is lost.".format(
                *draw.sample(WORDS, 4)
            ),
            "year": 1990 + n % 20,
            "rating": n % 50 / 10,
            "released": f"{1990 + n % 20}-03-14",
        }
        for n in range(60)
    )


def rows(header, line, count=300):
    """A table whose lines are `line`, filled in with a user, an item, words, a score and a day."""
    draw = Random(1)
    lines = (
        line.format(
            n=n,
            user=draw.randrange(1, 30),
            item=draw.randrange(100, 160),
            words=" ".join(draw.sample(WORDS[:6], 2)),
            score=draw.randrange(1, 6),
            day=1 + n * 28 // count,
            action=draw.choice(["view", "view", "purchase"]),
        )
        for n in range(count)
    )
    return "\n".join([header, *lines] if header else lines) + "\n"


@pytest.fixture
def draft(tmp_path):
    """Write the files, and return the kind and the settings of the one section that is drafted."""

    def draft_from(files):
        content = {name: c.encode() if isinstance(c, str) else c for name, c in files.items()}
        write_new(tmp_path / "data", content)
        draft_project(tmp_path / "new", tmp_path / "data", draft_from.said.append)
        assert [path.name for path in (tmp_path / "new").iterdir()] == ["uniz.yaml"]
        ((kind, sections),) = yaml.safe_load((tmp_path / "new/uniz.yaml").read_text()).items()
        (settings,) = sections.values()
        return kind, settings

    draft_from.said = []
    return draft_from


def edges_of(graph):
    return {
        (e["from"], e["to"], *e["columns"], e.get("split") or e.get("weight"))
        for e in graph["edges"].values()
    }


def read_graph(root):
    """Read a drafted graph's files as a run would, and return each input's rows."""
    project = load_project(root)
    ((name, graph),) = project.settings.graphs.items()
    with open_workspace(project, name, graph) as work:
        read = {each.name: each.read(work, None) for each in graph_inputs(graph)}
    assert not [f.message for _, findings in read.values() for f in findings if f.blocks]
    return {name: content.tables["rows"] for name, (content, _) in read.items()}


def test_a_table_of_films(draft, tmp_path):
    kind, graph = draft({"films.csv": films().with_row_index("").write_csv()})
    assert kind == "graphs"
    assert edges_of(graph) == {
        ("film", "term", "title", "overview", None),
        ("film", "genre", "title", "genres", "|"),
        ("film", "cast", "title", "cast", ","),
        ("film", "director", "title", "director", None),
    }
    assert set(read_graph(tmp_path / "new")["raw_film_cast"]["writer"]) == set(PEOPLE)
    said = "\n".join(draft.said)
    assert "25% of the rows lack a usable `director`" in said
    assert all(f"`{name}`" in said.partition("Left out")[2] for name in ("year", "rating"))
    assert "row numbers" in said


@pytest.mark.parametrize("ending", ["parquet", "jsonl"])
def test_typed_tables_need_no_split(draft, tmp_path, ending):
    table = films().select(
        pl.col("genres").str.split("|"), "title", id=pl.int_range(60), more=pl.struct("year")
    )
    write = table.write_parquet if ending == "parquet" else table.write_ndjson
    write(tmp_path / "table")
    _, graph = draft({f"films.{ending}": (tmp_path / "table").read_bytes()})
    assert edges_of(graph) == {("film", "genre", "id", "genres", None)}
    assert read_graph(tmp_path / "new")["names"].height == 60


def test_columns_are_judged_by_content_in_any_language(draft, tmp_path):
    table = films().select(Titel="title", Art="genres", Handlung="overview", Jahr="year")
    _, graph = draft({"Filme.csv": "Meine Filme\n\n" + table.write_csv(separator=";")})
    assert {edge[2:] for edge in edges_of(graph)} == {
        ("Titel", "Handlung", None),
        ("Titel", "Art", "|"),
    }
    assert len(read_graph(tmp_path / "new")) == 2


def test_lists_that_python_printed_are_split_and_objects_are_not(draft):
    genres = [cell.split("|") for cell in films()["genres"]]
    table = films().select(
        "title",
        genres=pl.Series(map(str, genres)),
        keywords=pl.Series(json.dumps([{"name": name} for name in each]) for each in genres),
    )
    _, graph = draft({"films.csv": table.write_csv()})
    assert edges_of(graph) == {("film", "genre", "title", "genres", ",")}


def test_users_text_stays_text(draft, tmp_path):
    names = {"genres": "null", "cast": 'a: "b"\n#x {y}', "overview": "2020"}
    file = "my [old] *films*\nlogs: #1.csv"
    _, graph = draft({file: films().rename(names).write_csv()})
    assert {edge[3] for edge in edges_of(graph)} == {*names.values(), "director"}
    assert len(read_graph(tmp_path / "new")) == 4


@pytest.mark.parametrize(
    ("text", "edge"),
    [
        (rows("", "{user} {score} 0.{score}"), ("node", "node", 1, 2, 3)),
        ("# Nodes: 30\n" + rows("", "u{user}\ti{item}"), ("source", "target", 1, 2, None)),
        (
            rows("Source,Target,Weight", "n{user},n{score},{score}"),
            ("node", "node", "Source", "Target", "Weight"),
        ),
        (
            rows("user_id,book_id,rating", "{user},{item},{score}"),
            ("user", "book", "user_id", "book_id", "rating"),
        ),
        (rows("userID,friendID", "{user},{item}"), ("user", "user", "userID", "friendID", None)),
        (
            rows("customer,title,rating", "{user},The very long story of {words},{score}"),
            ("customer", "item", "customer", "title", "rating"),
        ),
    ],
    ids=["bare", "bipartite", "gephi", "ratings", "friends", "titles"],
)
def test_edge_lists(draft, tmp_path, text, edge):
    assert edges_of(draft({"edges.txt": text})[1]) == {edge}
    assert [table.height for table in read_graph(tmp_path / "new").values()] == [300]


def test_tables_share_their_types(draft):
    movies = films().select("title", "genres", id=pl.int_range(100, 160))
    ratings = rows("user,item,rating", "{user},{item},{score}")
    _, graph = draft({"movies.csv": movies.write_csv(), "ratings.csv": ratings})
    assert {edge[:2] for edge in edges_of(graph)} == {("movie", "genre"), ("user", "movie")}


@pytest.mark.parametrize(
    ("header", "line", "columns"),
    [
        ("", "{user}\t{item}\t{score}\t9783{n:05}", {"user": 1, "page": 2, "time": 4}),
        (
            "AnonID\tQuery\tQueryTime\tItemRank\tClickURL",
            "{user}\t{words}\t2006-03-{day:02} 07:17:12\t{score}\thttp://a.org/{item}",
            {"user": "AnonID", "query": "Query", "page": "ClickURL", "time": "QueryTime"},
        ),
        (
            "",
            "10:00:{day:02}\t0{user}\t[{words}]\t{score}\twww.a.cn/{item}",
            {"time": 1, "user": 2, "query": 3, "page": 5},
        ),
        (
            "wer;was;wann",
            "k{user};a{item};{day}.03.2026",
            {"user": "wer", "page": "was", "time": "wann"},
        ),
        (
            "event_id,who,sku,kind,ts",
            "{n},c{user},s{item},{action},2026-03-{day:02}",
            {"user": "who", "page": "sku", "action": "kind", "time": "ts"},
        ),
        (
            "order_id,product_name,qty,date,time",
            "o{user},{words},{score},2026-03-{day:02},10:00",
            {"user": "order_id", "page": "product_name", "count": "qty", "time": ["date", "time"]},
        ),
        (
            "review_id,user_id,asin,text,time",
            "r{n},u{user},B{item},I liked the {words} very much,17000{n:05}",
            {"user": "user_id", "page": "asin", "time": "time"},
        ),
        (
            "email,itemDescription,when",
            "u{user}@a.org,{words},2026-03-{day:02}",
            {"user": "email", "page": "itemDescription", "time": "when"},
        ),
    ],
    ids=["movielens", "aol", "sogou", "german", "shop", "baskets", "reviews", "e-mail"],
)
def test_users_and_times_make_a_log(draft, header, line, columns):
    kind, log = draft({"file.txt": rows(header, line)})
    assert (kind, log["events"]["columns"], list(log)) == ("logs", columns, ["events"])


@pytest.mark.parametrize(
    ("header", "line", "columns"),
    [
        (
            "data_date,site_url,url,query,device,clicks",
            "2026-03-{day:02},https://a.org/,https://a.org/{item},{words},{action},{score}",
            {"query": "query", "page": "url", "count": "clicks", "time": "data_date"},
        ),
        ("", "{user}\t{words}\tD{item}\thttps://a.org/{item}", {"query": 2, "page": 4}),
    ],
    ids=["search console", "orcas"],
)
def test_click_logs(draft, header, line, columns):
    assert draft({"export.csv": rows(header, line)})[1]["clicks"]["columns"] == columns


def test_a_folder_of_days_with_a_catalogue(draft):
    header = "customer,sku,date"
    days = {
        f"day-{day}.csv.gz": gzip.compress(rows(header, f"{{user}},{{item}},3/{day}/2026").encode())
        for day in (2, 3, 14)
    }
    products = films().select("title", "genres", "overview", id=pl.int_range(100, 160))
    others = {
        "day-4.csv.gz": gzip.compress(header.encode()),
        "products.csv": products.write_csv(),
        "customers.csv": "id,name\n" + "".join(f"{n},Name {n}\n" for n in range(200)),
    }
    _, log = draft(days | others)
    assert (log["events"]["files"], log["events"]["date_order"]) == ("../data/day-*.gz", "mdy")
    assert log["catalogue"] == {
        "file": "../data/products.csv",
        "id": "id",
        "name": "title",
        "text": ["title", "overview"],
        "attributes": ["genres"],
        "split": "|",
    }


@pytest.mark.parametrize(("page", "is_listed"), [("StockCode", True), ("page", False)])
def test_only_products_are_made_public_from_a_log(draft, page, is_listed):
    line = "{user},c{item},Thing {item},2026-03-{day:02}"
    _, log = draft({"orders.csv": rows(f"CustomerID,{page},Description,Date", line)})
    assert ("catalogue" in log) == is_listed


def test_customers_names_are_not_taken_for_their_products(draft):
    line = "{user},s{user},Ann Moss {user},2026-03-{day:02}"
    assert "catalogue" not in draft({"orders.csv": rows("customer_id,sku,name,date", line)})[1]


def test_users_with_times_never_enter_a_graph(draft):
    line = "p{n},u{user},We saw the {words} again today,2026-03-{day:02}"
    _, graph = draft({"posts.csv": rows("id,user,text,created_at", line)})
    assert edges_of(graph) == {("post", "term", "id", "text", None)}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"a.ndjson": '{"user_query": "rose"}\n'},
            ("logs", {"events": {"files": "../data/*.ndjson", "format": "ubi"}}),
        ),
        (
            {"works.gz": gzip.compress(b'{"id": "W1", "authorships": []}')},
            ("graphs", {"bibliography": {"file": "../data/works.gz", "format": "openalex"}}),
        ),
        (
            {"a/1.pdf": "%PDF", "b/x.pdf": "%PDF", "README.md": "# Hi", "list.csv": "a,b\nc,d"}
            | {"zotero.json": json.dumps([{"title": "Sand", "issued": {}}], indent=1)},
            ("libraries", {"documents": ["../data/zotero.json", "../data/**/*.pdf"]}),
        ),
        (
            {"zotero.json": json.dumps({"items": [{"title": "Sand", "DOI": "10.1/a"}]}, indent=1)},
            ("libraries", {"documents": "../data/zotero.json"}),
        ),
        (
            {"a.jsonl": '{"title": "Sand", "abstract": "Grains", "items": [{"sku": 1}]}\n' * 2},
            ("libraries", {"documents": "../data/a.jsonl"}),
        ),
    ],
    ids=["ubi", "bibliography", "papers", "wrapped records", "records with items"],
)
def test_files_that_are_not_tables(draft, files, expected):
    assert draft(files) == expected


def test_only_the_start_of_a_large_file_is_read(draft, monkeypatch):
    monkeypatch.setattr(formats, "BATCH_BYTES", 1000)
    text = rows("user,item,time", "{user},{item},2026-03-01") + "1,100,2026-03-02\n" * 400_000
    assert draft({"log.gz": gzip.compress(text.encode(), 1)[:-9]})[0] == "logs"


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.csv": rows("x,y", "0.{n},1.{user}")}, "no column has text"),
        ({"a.csv": rows("n,a,b,c,d,e,f,g", "p{n}" + ",{score}" * 7)}, "a matrix"),
        (
            {"a.csv": rows("review,mood", "We saw {words} on day {n},{score}")},
            "no named column",
        ),
        ({"a.png": b"\x89PNG", "b.csv": ""}, "a.png: neither a table"),
        ({"a.xls": b"\xd0\xcf\x11\xe0"}, "Excel"),
    ],
)
def test_no_draft_says_why_and_writes_nothing(draft, tmp_path, files, cause):
    with pytest.raises(UniZError, match=cause):
        draft(files)
    assert not (tmp_path / "new").exists()


def test_the_command_overwrites_nothing(tmp_path):
    films().write_csv(tmp_path / "films.csv")
    command = ["init", str(tmp_path), "--from", str(tmp_path / "films.csv")]
    assert "`genres` lists genres" in CliRunner().invoke(app, command).output
    text = (tmp_path / "uniz.yaml").read_text()
    assert "file: films.csv" in text
    assert "a project already" in str(CliRunner().invoke(app, command).exception)
    assert (tmp_path / "uniz.yaml").read_text() == text
