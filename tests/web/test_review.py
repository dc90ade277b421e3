"""The lists of a review, on tables that are written out here, and the PDFs of a built library."""

import math
import os
import shutil
from datetime import date

import lxml.html
import polars as pl
import projects
import pytest
from fastapi.testclient import TestClient
from serving import MARKUP

from uniz_pipeline import UniZError, open_project
from uniz_pipeline.queries import documents, holdings
from uniz_pipeline.queries.related import builds_on
from uniz_pipeline.web.app import create_app
from uniz_pipeline.web.pages import review_pages

MAY, JUNE = date(2025, 5, 1), date(2025, 6, 2)
TABLES = {
    "papers": (
        "paper_id title authors year venue is_record added",
        ("a", "Zebra sorting", ["Zoë Ábel Jr.", "Bo Young"], 2001, "SODA", False, MAY),
        ("b", '"apple" picking at 100%', ["Moss, Al"], None, None, False, JUNE),
        ("c", "Élan in queues", [], 2010, "VLDB", True, JUNE),
        ("d", "Mango trees", ["Al van Zorn"], 1990, None, False, MAY),
    ),
    "works": (
        "work_id paper_id title authors year doi arxiv cited_by",
        ("a", "a", "Zebra sorting", None, 2001, None, None, 1),
        ("b", "b", '"apple" picking at 100%', None, None, None, None, 0),
        ("c", "c", "Élan in queues", None, 2010, None, None, 2),
        ("d", "d", "Mango trees", None, 1990, None, None, 0),
        ("x", None, "Heaps", ["Ann Reed"], 1964, "10.1/a<b>#c", "1234.5678", 3),
        ("y", None, "Tries", None, 1960, None, "cs/0101001", 1),
        ("z", None, MARKUP, None, 1970, None, None, 1),
    ),
    "paper_references": (
        "paper_id reference work_id",
        *(("a", n, work) for n, work in enumerate("zyxxc")),
        *(("b", n, work) for n, work in enumerate("xac")),
        ("d", 0, "x"),
    ),
    "citations": (
        "paper_id work_id sentence sentence_number cites_algorithm",
        ("a", "x", "All know heaps.", 0, False),
        ("a", "x", "We run the heap algorithm.", 5, True),
        ("a", "x", "Unlike tries, heaps are flat.", 7, False),
        ("a", "y", "Unlike tries, heaps are flat.", 7, False),
        ("b", "x", "Heaps hold apples.", 0, False),
    ),
    "algorithms": ("algorithm_id paper_id", ("d-1", "d"), ("d-2", "d"), ("b-1", "b")),
    "paper_health": (
        "paper_id file problem correction",
        ("b", "b.pdf", "no year", f"Give `year` for {MARKUP}."),
        (None, "scan.pdf", "scanned", "Install tesseract."),
    ),
}


def replace(section, table, columns, *rows):
    """Put rows in the place of a published table. The columns that are not named are null."""
    given = pl.DataFrame(rows, columns.split(), orient="row")
    section.con.register("given", given)
    is_view = section.con.sql(f"FROM duckdb_views() WHERE view_name = '{table}'").fetchall()
    section.con.execute(
        f"CREATE TABLE own AS FROM {table} LIMIT 0; INSERT INTO own BY NAME FROM given;"
        f"DROP {'VIEW' if is_view else 'TABLE'} {table}; ALTER TABLE own RENAME TO {table}"
    )


def serve(root):
    client = TestClient(create_app(root), "http://localhost")
    return client, client.app.state.project


def page_of(client, path):
    answer = client.get(f"/in/ml/{path}")
    assert answer.status_code == 200, answer.text
    return lxml.html.fromstring(answer.text).find(".//main")


@pytest.fixture(scope="module")
def small(built_all):
    client, project = serve(built_all)
    for table, rows in TABLES.items():
        replace(project.section("ml"), table, *rows)
    return client, project


@pytest.mark.parametrize(
    ("asked", "ids"),
    [
        ({}, "bcda"),
        ({"reverse": True}, "adcb"),
        ({"sort": "author"}, "abdc"),
        ({"sort": "author", "reverse": True}, "dbac"),
        ({"sort": "year"}, "cadb"),
        ({"sort": "year", "reverse": True}, "dacb"),
        ({"sort": "cited_by"}, "cabd"),
        ({"sort": "algorithms"}, "dbca"),
        ({"sort": "added", "k": 3}, "bcd"),
        ({"text": "ELAN"}, "c"),
        ({"text": "soda abel 2001"}, "a"),
        ({"text": "soda moss"}, ""),
        ({"text": "%"}, "b"),
        ({"new": True}, "bc"),
        ({"added_since": "2025-05-02"}, "bc"),
        ({"added_since": "2025-05-01"}, "bcda"),
        ({"records": True}, "c"),
    ],
    ids=str,
)
def test_papers_are_sorted_and_filtered_alike_everywhere(small, asked, ids):
    client, project = small
    assert "".join(row["paper_id"] for row in project.papers("ml", **asked)) == ids
    items = client.get("/api/ml/papers", params=asked).json()["items"]
    assert "".join(row["paper_id"] for row in items) == ids
    page = lxml.html.fromstring(client.get("/in/ml/papers", params=asked).text)
    assert "".join(page.xpath("//tbody//input/@value"))[: asked.get("k")] == ids


@pytest.mark.parametrize(
    ("asked", "words"),
    [({"sort": "yaer"}, "`year`"), ({"added_since": "May"}, "YYYY-MM-DD"), ({"k": 0}, "least 1")],
)
def test_a_bad_list_of_papers_is_told_what_to_change(small, asked, words):
    with pytest.raises(UniZError, match=words):
        small[1].papers("ml", **asked)


def test_missing_works_have_their_link_and_who_cites_them(small):
    client, project = small
    rows = project.missing("ml")
    assert [(r["work_id"], r["url"], [p["paper_id"] for p in r["citing"]]) for r in rows] == [
        ("x", "https://doi.org/10.1/a%3Cb%3E%23c", ["a", "d", "b"]),
        ("z", None, ["a"]),
        ("y", "https://arxiv.org/abs/cs/0101001", ["a"]),
    ]
    assert [row["work_id"] for row in project.missing("ml", "reed")] == ["x"]
    page = page_of(client, "missing")
    assert rows[0]["url"] in page.xpath("//@href")
    assert MARKUP in page.text_content()
    assert "1 record with no full text is in the library" in page.text_content()


def test_problems_come_with_their_corrections(small):
    client, project = small
    assert [(row["file"], row["title"]) for row in project.health("ml")] == [
        ("scan.pdf", None),
        ("b.pdf", '"apple" picking at 100%'),
    ]
    page = page_of(client, "health?text=year")
    assert f"Give year for {MARKUP}." in page.text_content()
    assert "tesseract" not in page.text_content()
    assert holdings.totals(project.section("ml")) == {
        **{"papers": 4, "records": 1, "last_added": JUNE, "new": 2, "missing": 3, "problems": 2}
    }
    assert "2 problems" in page_of(client, "").text_content()


def test_every_citing_paper_is_listed_with_all_its_sentences(small):
    def said(*works):
        rows = documents.citing(small[1].section("ml"), works, 10)
        return [(row["paper_id"], row["sentences"]) for row in rows]

    both = "Unlike tries, heaps are flat."
    assert said("x") == [
        ("a", ["We run the heap algorithm.", "All know heaps.", both]),
        ("b", ["Heaps hold apples."]),
        ("d", []),
    ]
    assert said("x", "y") == [("a", [both, "We run the heap algorithm.", "All know heaps."])]


def test_a_reason_and_its_first_quote_name_the_same_paper(built_all):
    _, project = serve(built_all)
    section = project.section("ml")
    near, far = (row["paper_id"] for row in project.papers("ml", k=2))
    work = project.missing("ml", "paths")[0]["work_id"]
    other = project.related("ml", work, 1, "work")[0]["work_id"]
    marks = [(near, work, 0, 1, "One."), (near, other, 0, 5, "Two.")]
    marks += [(far, work, 0, 1, "Three."), (far, other, 1, 2, "Four.")]
    replace(section, "citations", "paper_id work_id paragraph sentence_number sentence", *marks)
    replace(section, "cocitations", "work_a work_b papers", (*sorted([work, other]), 1))
    (row,) = project.related("ml", work, 1, "work")
    assert row["sentences"] == ["One. … Two.", "Three. … Four."]
    assert row["why"] == f'They are cited together in 1 paper: "{row["quotes"][0]["title"]}".'


def test_a_method_that_the_paper_returns_to_is_a_likelier_baseline(built_all):
    _, project = serve(built_all)
    section, paper = project.section("ml"), project.papers("ml", "paths")[0]["paper_id"]
    works = project.related("ml", paper, 4, "work")
    # The third has the name of the second, and the fourth that of the paper's own method.
    owners, names = [*(work["work_id"] for work in works), paper], ["M0", "M1", "m-1", "Own", "Own"]
    methods = [(n, f"m{n}", names[n], work, 3) for n, work in enumerate(owners)]
    replace(section, "methods", "position method_id name work_id papers", *methods)
    mentions = [("m0", paper, 0, 1), ("m1", paper, 1, 30), ("m0", paper, 2, 1), ("m4", paper, 2, 9)]
    replace(section, "method_mentions", "method_id paper_id sentence_number uses", *mentions)
    scores = {row["name"]: row["score"] for row in project.related("ml", paper, type="method")}
    assert scores == pytest.approx({"M0": 1 + 4 / 2, "M1": (1 + math.log(30)) / 1.05}, abs=1e-5)
    assert project.related("ml", paper, type="method")[0]["name"] == "M1"


def test_two_methods_of_one_work_are_two_subjects_in_any_order(built_all):
    _, project = serve(built_all)
    section, paper = project.section("ml"), project.papers("ml", "paths")[0]["paper_id"]
    owners = [paper, paper, *(work["work_id"] for work in project.related("ml", paper, 2, "work"))]
    methods = [(n, f"m{n}", f"M{n}", work, 1) for n, work in enumerate(owners)]
    replace(section, "methods", "position method_id name work_id papers", *methods)
    replace(section, "method_names", "method_id key support", ("m0", "m0", 1), ("m1", "m1", 1))
    mentions = [("m0", paper, 0), ("m2", paper, 0), ("m1", paper, 1), ("m3", paper, 1)]
    replace(section, "method_mentions", "method_id paper_id sentence_number", *mentions)

    def baselines(*names):
        return project.related("ml", names, type="method")

    assert [baselines(name)[0]["name"] for name in ("M0", "M1")] == ["M2", "M3"]
    assert baselines("M0", "M1") == baselines("M1", "M0")


def test_a_problem_that_many_papers_have_comes_last(built_all):
    _, project = serve(built_all)
    rows = [(id, f"{id}.pdf", "no year", "Give it.") for id in "abc"]
    rows.append(("c", "c.pdf", "no title", "Name it."))
    replace(project.section("ml"), "paper_health", "paper_id file problem correction", *rows)
    assert [(row["paper_id"], row["problem"]) for row in project.health("ml")] == [
        *[("c", "no title"), ("c", "no year"), ("a", "no year"), ("b", "no year")]
    ]


def test_what_a_paper_builds_on_is_quoted_from_it_and_says_so(small):
    client, project = small
    rows = builds_on(project.space("ml"), "a", 10)
    assert [(row["work_id"], len(row["quotes"])) for row in rows] == [
        *[("x", 3), ("y", 1), ("z", 0), ("c", 0)]
    ]
    assert rows[0]["quotes"][0]["sentence"] == "We run the heap algorithm."
    page = page_of(client, "references?id=a")
    sources = [quote.find("cite").text_content() for quote in page.xpath("//blockquote")]
    assert sources == ["From Zebra sorting"] * 4
    assert page.xpath("//li[4]//*[contains(@class, 'badge')]/text()") == ["no full text"]


def test_the_pages_of_each_list_add_up_to_the_whole(client, monkeypatch):
    def entries(path):
        page = page_of(client, path)
        found = page.xpath("//tbody/tr | //*[contains(@class, 'loose')]/li")
        rest = [link.removeprefix("/in/ml/") for link in page.xpath("//a[@rel='next']/@href")]
        return [each.text_content() for each in found] + (entries(*rest) if rest else [])

    project = client.app.state.project
    first, second = (row["paper_id"] for row in project.papers("ml", "paths", k=2))
    cited = project.missing("ml")[0]["work_id"]
    paths = ["papers?sort=year", "missing", f"citing?work={cited}", f"references?id={first}"]
    for path in [*paths, f"related?id={first}&id={second}"]:
        whole = entries(path)
        with monkeypatch.context() as patch:
            for size in ("TABLE", "LIST"):
                patch.setattr(review_pages, size, len(whole) // 2)
            assert entries(path) == whole


def test_a_command_says_when_its_list_goes_on(built_all):
    assert "A larger -k" in projects.command(built_all, "missing", "ml", "-k", "2")
    printed = projects.command(built_all, "papers", "ml", "--text", "centres", "-k", "1")
    assert (MARKUP in printed, "A larger -k" in printed) == (True, False)


def test_several_entities_are_one_question(built_all):
    project = open_project(built_all)
    asked = ["item:i1", "item:i3"]
    alone = [
        {row["entity_id"]: row["score"] for row in project.similar("shop", each, k=100)}
        for each in asked
    ]
    both = {row["entity_id"]: row["score"] for row in project.similar("shop", asked, k=100)}
    assert both.keys() == {*alone[0], *alone[1]} - {"i1", "i3"}
    for id, score in both.items():
        mean = sum(each.get(id, 0) ** 0.5 for each in alone) / 2
        assert score == pytest.approx(mean**2, abs=1e-6)
    assert project.similar("shop", ["item:i1"] * 2) == project.similar("shop", "item:i1")
    with pytest.raises(UniZError, match="1 to 50"):
        project.similar("shop", [])


def test_an_earlier_id_leads_to_the_work(built_all):
    client, project = serve(built_all)
    paper = project.papers("ml", sort="cited_by")[0]["paper_id"]
    work = project.missing("ml", "paths")[0]["work_id"]
    aliases = [("w-old", paper), ("p-old", work), (paper, work)]  # a current id is never an alias
    replace(project.section("ml"), "work_aliases", "alias work_id", *aliases)
    for old, now in aliases[:2]:
        for page in ("work?id=", "cluster?inflation=1.4&work="):
            answer = client.get(f"/in/ml/{page}{old}", follow_redirects=False)
            assert (answer.status_code, answer.headers["location"]) == (307, f"/in/ml/{page}{now}")
        for path in ("api/ml/cluster?work=", "in/ml/citing?work=", "in/ml/references?id="):
            assert client.get(f"/{path}{old}").text == client.get(f"/{path}{now}").text
    assert project.similar("ml", "work:w-old") == project.similar("ml", f"paper:{paper}") != []
    (row,) = project.compare("ml", "work:w-old", "paper:p-old")
    assert (row["a"], row["b"]) == (f"paper:{paper}", f"work:{work}")
    among = project.similar("ml", f"work:{work}", "paper", among=["w-old"])
    assert [row["entity_id"] for row in among] == [paper]


def test_a_paper_opens_its_own_pdf_and_no_other_file(root, tmp_path):
    client, project = serve(root)
    (hit,) = project.search("ml", "bubbling", k=1)
    address, pdf = f"/in/ml/paper.pdf?id={hit['paper_id']}", root / "papers" / "sorting.pdf"
    assert f"{address}#page=1" in page_of(client, f"algorithm?id={hit['algorithm_id']}").xpath(
        "//@href"
    )
    answer, content = client.get(address), pdf.read_bytes()
    assert answer.content == content
    assert answer.headers["content-type"] == "application/pdf"
    assert answer.headers["content-disposition"] == 'inline; filename="sorting.pdf"'
    assert answer.headers["x-content-type-options"] == "nosniff"
    for id in (project.papers("ml", "centres")[0]["paper_id"], "papers/sorting.pdf", "../x"):
        assert client.get("/in/ml/paper.pdf", params={"id": id}).status_code == 404

    pdf.write_bytes(content + b"% a note in the margin")
    assert client.get(address).content.endswith(b"margin")
    other = shutil.move(pdf, tmp_path / "other.pdf")
    pdf.symlink_to(other)
    assert client.get(address).status_code == 404
    other.write_bytes(content)
    assert client.get(address).content == content
    for spoil in (lambda: pdf.symlink_to(pdf), lambda: os.mkfifo(pdf), lambda: None):
        pdf.unlink()
        spoil()
        assert client.get(address).status_code == 404
    assert "PDF cannot be opened" in page_of(client, f"work?id={hit['paper_id']}").text_content()
    pdf.write_text(MARKUP)
    assert client.get(address).status_code == 404
