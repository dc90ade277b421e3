"""Projects that earlier releases stored, from generated data, with the answers that those gave.

Never rewrite an archive. A new store format adds one.
"""

import json
import shutil
import tarfile
from pathlib import Path

import dagster as dg
import logs
import projects
import pytest
from fastapi.testclient import TestClient
from instances import no_history
from stores import holding

from uniz_pipeline import build_defs, open_project
from uniz_pipeline.errors import NotFound
from uniz_pipeline.libraries.readers.read_papers import read_papers
from uniz_pipeline.store.manifest import FORMAT
from uniz_pipeline.web.app import create_app

EVENTS = "SELECT day, time, user_id, query, page, count FROM site.events ORDER BY ALL"


@pytest.fixture(params=range(1, FORMAT + 1))
def root(request, tmp_path):
    with tarfile.open(Path(__file__).with_name(f"format_{request.param}.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "project"


def facts(value, exact=False):
    """Without the wording of reasons, and the last digits, which differ between processors."""
    if isinstance(value, dict):
        return {key: facts(item, exact) for key, item in value.items() if key != "why"}
    if isinstance(value, list):
        return [facts(item, exact) for item in value]
    return pytest.approx(value, abs=1e-4) if isinstance(value, float) and not exact else value


def identity(row):
    return row.get("entity_id") or row["algorithm_id"] or row["work_id"]


def test_it_opens_whole_and_answers_as_it_did(root):
    then, project = json.loads((root / "answers.json").read_text()), open_project(root)
    # In one query, as each attaches the warehouse anew. The hash makes it read every column.
    counts = (f"SELECT '{name}', count(*), max(hash(t)) FROM {name} t" for name in then["rows"])
    rows = (list(row.values()) for row in project.sql(" UNION ALL ".join(counts)))
    assert {name: count for name, count, _ in rows} == then["rows"]
    for (question, *arguments), answer in then["questions"]:
        ask, has_ranker = getattr(project, question), "shop.ranker_weights" in then["rows"]
        now = ask(
            *arguments, **{"by": "topics"} if question == "similar" and not has_ranker else {}
        )
        if question in ("infer", "recommend", "related") and not has_ranker:
            # Their lists were never stored. A stand-in for the ranker finds much of each again.
            ours, theirs = (
                set(map(identity, rows[0].get("neighbours", rows))) for rows in (now, answer)
            )
            assert len(ours & theirs) >= len(ours) / 3, question
            continue
        assert [row.get("score") for row in now] == facts([row.get("score") for row in answer])
        # Equal scores may come in any order, and so other ones may make the cut.
        ties = [row for row in answer if "score" in row and row["score"] == answer[-1]["score"]]
        kept = [facts({key: row[key] for key in answer[0]}, exact=True) for row in now]
        missing = [row for row in answer if facts(row) not in kept]
        assert [row for row in missing if row not in ties] == [], question
    client = TestClient(create_app(root), "http://localhost")
    for path in ("shop/evaluation", "site/", "site/entity?id=user:u1", "ml/clusters"):
        assert client.get(f"/in/{path}").is_success


def test_a_library_answers_on_every_page_or_says_what_to_run(root):
    project, client = open_project(root), TestClient(create_app(root), "http://localhost")
    paper, other, *_ = (row["paper_id"] for row in project.papers("ml", sort="cited_by"))
    work, algorithm = project.missing("ml")[0], project.search("ml", "paths")[0]["algorithm_id"]
    for path in (
        *("papers?new=true", "papers?sort=author", "missing", "clusters?text=paths"),
        *(f"work?id={paper}", f"work?id={work['work_id']}", f"algorithm?id={algorithm}"),
        *(f"citing?work={work['work_id']}", f"references?id={paper}"),
        *(f"related?id={paper}&id={other}&type={type}" for type in ("work", "algorithm")),
    ):
        assert client.get(f"/in/ml/{path}").is_success, path
    assert client.get("/search?q=paths&section=ml").is_success
    assert project.related("ml", work["title"]) == project.related("ml", work["work_id"]) != []
    for path in (
        *("health", "methods", "methods?text=paths", "method?id=Landmark", "papers?new=true"),
        f"related?id={paper}&type=method",
    ):
        assert "uniz run" in client.get(f"/in/ml/{path}").text, path
    for asked in (
        ("health", "ml"),
        ("papers", "ml", "--new"),
        ("search", "ml", "Landmark", "--type", "method"),
        ("related", "ml", paper, "--type", "method"),
    ):
        assert "`uniz run ml`" in projects.command(root, *asked), asked
    with pytest.raises(NotFound, match="uniz run"):
        project.related("ml", "method:Landmark")
    (bib,) = project.export("ml", root / "out.bib")
    assert len(read_papers(bib)[0]) == project.sql("SELECT count(*) AS n FROM ml.works")[0]["n"]
    for name in ("out.gexf", "out.json"):
        assert work["title"] in project.export("ml", root / name)[0].read_text()


@pytest.mark.parametrize("root", [1], indirect=True)
def test_a_run_gives_an_old_library_what_it_lacks(root):
    before = {row["work_id"] for row in open_project(root).missing("ml", k=100)}
    projects.build(root, only="ml", until="topic_space")
    project = open_project(root)
    assert project.search("ml", "Landmark", "method")[0]["name"] == "Landmark"
    assert "uniz run" not in projects.command(root, "health", "ml")
    assert all(project.space("ml").current_work(id) for id in before)


def test_a_library_has_the_later_tables_and_columns(root):
    space = open_project(root).space("ml")
    assert space.ask("SELECT DISTINCT venue, added FROM papers") == [{"venue": None, "added": None}]
    assert space.ask("SELECT count(reference) AS n FROM works") == [{"n": 0}]
    assert space.ask("FROM work_aliases, paper_health, methods") == []


def test_a_log_goes_on_with_its_topic_numbers_and_its_erasures(root):
    def topics():
        return [
            open_project(root).infer("site", word)[0]["top_topic"] for word in ("orbit", "oven")
        ]

    before = topics()
    logs.write_day(root, 4, [("u3", "comet zyzzyq", "")])
    assert "topic_space" in projects.build(root, only="site", until="topic_space")
    assert topics() == before
    assert holding(root, "zyzzyq") == []


@pytest.mark.parametrize("root", [1], indirect=True)
def test_one_asset_cannot_build_on_what_format_1_left(root):
    job = build_defs(root).resolve_job_def("site_job")
    with pytest.raises(dg.Failure, match=r"An older UniZ built its inputs\. Run all of site_job"):
        job.execute_in_process(
            instance=no_history(), asset_selection=[dg.AssetKey(["site", "vectors"])]
        )


def test_a_user_is_erased_from_the_store_alone(root):
    before = projects.column(root, "SELECT count(*) FROM site.events WHERE user_id <> 'u1'")
    assert [place for place in holding(root, "'u1'") if place.startswith("site/")]
    shutil.rmtree(root / "logs")
    projects.command(root, "erase", "site", "u1")
    assert [place for place in holding(root, "'u1'") if place.startswith("site/")] == []
    assert projects.column(root, "SELECT count(*) FROM site.events") == before
    assert open_project(root).recommend("site", "u2", "page")


def test_the_guards_know_what_it_held_and_its_days_can_be_kept(root):
    (root / "bought.tsv").write_text("u1\ti1\n")
    for path in [*sorted(root.glob("logs/*"))[1:], *sorted(root.glob("papers/*"))[1:]]:
        path.unlink()
    said = projects.command(root, "run", ok=False)
    for loss in ("79 of the 80 rows", "Missing: logs/2025-03-02.tsv", "10 of the 11 papers"):
        assert loss in said
    before = projects.column(root, EVENTS)
    logs.change(root, keep_ingested=True)
    projects.command(root, "run", "site")
    assert projects.column(root, EVENTS) == before
