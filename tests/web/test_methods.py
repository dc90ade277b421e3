"""Methods through every way in, on a small library whose papers name them."""

import lxml.html
import projects
import pytest
from fastapi.testclient import TestClient

from uniz_pipeline import open_project
from uniz_pipeline.errors import NotFound
from uniz_pipeline.queries.work_names import work_called
from uniz_pipeline.web.app import create_app

BARGE, FERRY = "In search of a log that floats", "Crossing rivers in <b>good</b> order"
PAPER = """---
title: Harbour study {name}
date: {year}
---

## Introduction

Logs of {name} must float. We replicate them with Barge [1] or Fast Ferry Logging (FFL) [2].

Pictures of {name} are sorted by GravNet [3]. It is well known [4].

```
Algorithm 1: Barge with {name}
1: for each log do
2:   float it
3: end for
```

## References

[1] A. Moss. {barge}. In Proc. Logs, 2001. doi:10.1000/logs_1. arXiv:1801.00001.

[2] B. Li. {ferry}. In Proc. Logs, 2003.

[3] C. Reed. Going round with gravel. In Proc. Stones, 2005.

[4] D. Fern. Why a two-step wave rule lets paddles drop. In Proc. Waves, 2006.
"""
LATER = """---
title: "Punt: a boat for all"
---

## Abstract

Punt elects a helmsman by lot.

## Introduction

Boats came after Barge [1]. {uses}

## References

[1] A. Moss. {barge}. In Proc. Logs, 2001.
"""
YEARS = {"oak": 2010, "elm": 2010, "ash": 2012, "yew": 2013}


def library(root, papers):
    (root / "uniz.yaml").write_text('libraries:\n  ml:\n    documents: "*.md"\n    topics: 2\n')
    for name, text in papers.items():
        (root / f"{name}.md").write_text(text)
    projects.build(root, until="topic_space")
    return root


def studies():
    return {n: PAPER.format(name=n, year=y, barge=BARGE, ferry=FERRY) for n, y in YEARS.items()}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return library(tmp_path_factory.mktemp("methods"), studies())


def test_a_method_that_no_paper_cites_is_found_and_is_a_baseline(tmp_path):
    later = LATER.format(barge=BARGE, uses="It is faster than Barge is. " * 11)
    project = open_project(library(tmp_path, studies() | {"punt": later}))
    assert project.search("ml", "electing helmsman", type="method")[0]["name"] == "Punt"
    reasons = {row["name"]: row["why"] for row in project.related("ml", "Barge", type="method")}
    assert reasons["Punt"] == "Its paper names Barge 12 times."


def test_a_library_with_no_methods_finds_none(tmp_path):
    papers = {name: f"# Notes on {name}\n\nLogs of {name} float on rivers." for name in YEARS}
    assert open_project(library(tmp_path, papers)).search("ml", "logs", type="method") == []


def test_a_name_leads_to_its_work_however_it_is_typed(root):
    project = open_project(root)
    for typed, title in [("barge", BARGE), ("the Barge algorithm", BARGE), ("Barje", BARGE)]:
        assert project.search("ml", typed, type="method")[0]["title"] == title
    (first, *_) = project.search("ml", "fast ferry-logging", type="method")
    assert (first["name"], first["paper_id"], first["papers"]) == ("FFL", None, 4)
    assert project.related("ml", "ffl") == project.related("ml", first["work_id"])
    by_id = project.similar("ml", f"work:{first['work_id']}")
    assert project.similar("ml", "FFL") == project.similar("ml", "method:FFL") == by_id
    for ask in (project.related, project.similar):
        with pytest.raises(NotFound, match="Did you mean: Barge"):
            ask("ml", "Barje")


@pytest.mark.parametrize(
    "typed",
    [
        "https://doi.org/10.1000/Logs_1",
        "doi:10.1000/logs_1",
        "arXiv:1801.00001v2",
        "https://arxiv.org/pdf/1801.00001.pdf",
        "In search of a log, that floats!",
    ],
)
def test_a_work_is_found_by_what_a_reference_says_of_it(root, typed):
    project = open_project(root)
    work = f"work:{project.search('ml', 'barge', type='method')[0]['work_id']}"
    assert project.related("ml", typed) == project.related("ml", work) != []
    assert project.similar("ml", typed) == project.similar("ml", work) != []
    assert project.explain("ml", typed) == project.explain("ml", work)
    assert project.compare("ml", typed, "FFL")[0]["a"] == work


def test_a_paper_is_found_by_its_file_or_its_bare_id(root):
    project = open_project(root)
    (paper,) = project.papers("ml", "oak")
    for typed in ("oak.md", paper["paper_id"], paper["title"]):
        assert project.explain("ml", typed)[0]["entity_id"] == paper["paper_id"]
    for typed in ("ak.md", "?!", ""):
        with pytest.raises(NotFound):
            project.related("ml", typed)


def test_any_search_points_to_the_method_or_to_near_names(root):
    assert f'Barge is a method, from "{BARGE}"' in projects.command(root, "search", "ml", "barge")
    assert "Did you mean: Barge?" in projects.command(root, "search", "ml", "Barje")
    assert "Barge with oak" in projects.command(root, "search", "ml", "Barge \udce9")  # not UTF-8
    assert "No algorithm" in projects.command(root, "related", "ml", "Caf\udce9", ok=False)
    refused = projects.command(root, "similar", "ml", "Barge", "--type", "method", ok=False)
    assert "`related --type method`" in refused
    page = TestClient(create_app(root), "http://127.0.0.1").get("/search?q=Barje").text
    assert lxml.html.fromstring(page).xpath("//p[@class='notice']/a/text()") == ["Barge"]


def test_the_search_box_completes_a_method(root):
    client = TestClient(create_app(root), "http://127.0.0.1")
    first = client.get("/search/names?q=fast fer").json()[0]
    assert (first["entity_type"], first["name"]) == ("method", "FFL (Fast Ferry Logging)")
    page = client.get("/in/ml/go", params={"type": "method", "id": first["entity_id"]})
    assert lxml.html.fromstring(page.text).findtext(".//h1") == first["name"]
    pair = {"a": f"method:{first['entity_id']}", "b": "method:barge"}
    assert BARGE in client.get("/in/ml/compare", params=pair).text


def test_several_works_have_baselines_together(root):
    project = open_project(root)
    ids = [project.missing("ml", word)[0]["work_id"] for word in ("floats", "gravel")]
    (first, *_) = project.related("ml", ids, type="method")
    assert (first["name"], first["why"][:21]) == ("FFL", "Related to 2 of the 2")
    client = TestClient(create_app(root), "http://127.0.0.1")
    page = client.get("/in/ml/related", params={"id": ids, "type": "method"})
    assert f"/in/ml/method?id={first['method_id']}" in page.text


def test_a_name_that_no_paper_uses_finds_its_work_by_the_title(root):
    project = open_project(root)
    for typed in ("TWR", "TSWR", "wave rules", "PaddleDrop"):
        first = project.search("ml", typed, type="method")[0]
        assert (first["title"][:14], first["method_id"]) == ("Why a two-step", None)
    assert project.search("ml", "ZepNet", type="method") == []
    assert first["work_id"] in projects.command(root, "search", "ml", "TWR", "--type", "method")
    client = TestClient(create_app(root), "http://127.0.0.1")
    page = client.get("/in/ml/methods", params={"text": "TWR"}).text
    assert f"/in/ml/work?id={first['work_id']}" in page
    for since, count in ((2006, 1), (2007, 0)):
        asked = {"text": "TWR", "type": "method", "since": since}
        assert len(client.get("/api/ml/search", params=asked).json()["items"]) == count


def test_the_first_baseline_is_named_in_the_same_sentences(root):
    first = open_project(root).related("ml", "Barge", type="method")[0]
    assert (first["name"], first["why"]) == ("FFL", "They are named in one sentence in 4 papers.")
    assert all("Barge [1] or Fast Ferry" in quote["sentence"] for quote in first["quotes"])


def test_a_method_has_a_page_and_an_endpoint(root):
    client = TestClient(create_app(root), "http://127.0.0.1")
    (found,) = client.get("/api/ml/method", params={"id": "barge"}).json()["items"]
    assert [tuple(row.values()) for row in found["years"]] == [(2010, 2), (2012, 1), (2013, 1)]
    assert sorted(row["caption"] for row in found["listings"]) == [
        f"Barge with {name}" for name in sorted(YEARS)
    ]
    page = lxml.html.fromstring(client.get("/in/ml/method", params={"id": "barge"}).text)
    assert page.findtext(".//h1") == "Barge"
    assert len(page.findall(".//blockquote")) == 4
    assert page.find(".//main//b") is None
    link = f"/in/ml/method?id={found['method_id']}"
    for path in ("/in/ml/methods", "/search?q=barge", f"/in/ml/work?id={found['work_id']}"):
        assert link in client.get(path).text
    hits = client.get("/api/ml/search", params={"text": "barge", "type": "method", "until": 2002})
    assert [hit["method_id"] for hit in hits.json()["items"]] == [found["method_id"]]
    of_another_title = client.get("/api/ml/method", params={"id": "barge.0123abcd"})
    assert of_another_title.json()["items"] == [found]
    assert client.get("/in/ml/method", params={"id": "zeppelin"}).status_code == 404


def test_a_title_that_is_a_name_gives_way_only_to_a_far_more_cited_work(tmp_path):
    def paper(number, said, *titles):
        cited = "\n\n".join(
            f"[{n}] A. Moss. {t}. In Proc. Logs, 2001." for n, t in enumerate(titles, 1)
        )
        return (
            f"# Study of {'ab' * number}\n\n## Introduction\n\n{said}\n\n## References\n\n{cited}"
        )

    usual = "We use Barge [1] and SlowNet [2].", BARGE, "Slower nets for stones"
    papers = {f"p{n}": paper(n, *usual) for n in range(1, 12)}
    papers["page"] = paper(12, "Its code is at [1], unlike that of [2].", "Barge", FERRY)
    for n in (13, 14, 15):
        papers[f"p{n}"] = paper(n, "We compare with SlowNet [1] and with [2].", "SlowNet", FERRY)
    project = open_project(library(tmp_path, papers))
    assert work_called(project.space("ml"), "Barge")["title"] == BARGE
    assert work_called(project.space("ml"), "SlowNet")["title"] == "SlowNet"
    (first, *_) = project.search("ml", "SlowNet", type="method")
    assert first["title"] == "SlowNet"
    assert work_called(project.space("ml"), "SlowNet")["method_id"] == first["method_id"]
