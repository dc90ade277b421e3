import logs
import pytest
from logs import write_day
from projects import build, command, edit
from stores import everything_on_disk

from uniz_pipeline import UniZError, open_project
from uniz_pipeline.project.loading import load_project
from uniz_pipeline.store.erased import Erased

PRIVATE = ("embarrassing", "rash")


def leaks(text, words=PRIVATE):
    return [word for word in words if word in str(text)]


def test_what_one_user_typed_is_shown_nowhere(built_site, tmp_path):
    project = open_project(built_site)
    assert leaks(project.sql("FROM site.entity_topics")) == list(PRIVATE)  # the operator sees it
    answers = [
        project.topics("site", 100),
        project.trends("site"),
        project.similar("site", "user:u0", k=1000),
        project.explain("site", "user:u0", 1000),
        project.explain("site", "term:comet", 1000),
        project.infer("site", "comet rash", k=1000)[0] | {"text": ""},
        [project.recommend("site", f"u{n}", t, 100) for n in range(4) for t in ("query", "page")],
        [file.read_text() for file in project.export("site", tmp_path, "csv")],
        [file.read_bytes() for file in (built_site / ".uniz/dagster").rglob("*") if file.is_file()],
    ]
    assert all(answers)
    assert leaks(answers) == []
    for asked in ("query:embarrassing comet rash", "query:embarrassing"):
        with pytest.raises(UniZError, match="No query has") as error:
            project.similar("site", asked)
        assert "Did you mean" not in str(error.value)


def test_tokens_are_not_stored(built_site):
    assert leaks(everything_on_disk(built_site), ["hunter2", "x.org/rash"]) == ["x.org/rash"]


def test_an_erased_user_leaves_no_trace_and_does_not_come_back(site):
    own = [("mallory", "zebra costume", "https://x.org/zebra"), ("mallory", "oven", "")]
    write_day(site, 8, own)
    build(site, until="topic_space")
    write_day(site, 9, own)
    build(site, history=True)
    assert "Erased 4 rows" in command(site, "erase", "site", "mallory", history=True)
    assert leaks(everything_on_disk(site), ["mallory", "zebra"]) == []
    write_day(site, 10, own)
    build(site, history=True)
    assert leaks(everything_on_disk(site), ["mallory", "zebra"]) == []
    assert open_project(site).recommend("site", "u1", "page")


def test_a_robot_does_not_train_the_model_but_gets_an_answer(tmp_path):
    logs.site(tmp_path)
    write_day(tmp_path, 8, [("bot", f"spam{n}", f"p{n}") for n in range(400)])
    build(tmp_path, until="topic_space")
    project = open_project(tmp_path)
    assert not project.sql("FROM site.edges WHERE reader = 'bot' OR reader LIKE 'spam%'")
    assert project.recommend("site", "bot", "page")
    assert project.sql("FROM site.recommendations WHERE user_id = 'bot'")


def test_the_blocklist(site):
    edit(
        site,
        lambda log: log.update(blocklist={"queries": ["*yeast*"], "pages": ["*/yeast/*"]}),
        "logs",
    )
    build(site, until="topic_space")
    stored = load_project(site).warehouse.snapshot()["site/topic_space"]
    assert (
        leaks([stored.table(t).rows() for t in ("entity_topics", "recommendations")], ["yeast"])
        == []
    )


@pytest.mark.parametrize("how", ["erased", "out of the window"])
def test_a_click_log_that_counts_the_same_rows_reveals_nothing(site, how):
    write_day(site, 0, [("mallory", "zebra costume", "https://x.org/zebra")] * 14)
    (site / "clicks.csv").write_text("q,u,n\nzebra costume,https://x.org/zebra,14\noven,p,10\n")
    clicks = {"files": "clicks.csv", "columns": {"query": "q", "page": "u", "count": "n"}}
    edit(
        site,
        lambda log: log.update(clicks=clicks, window_days=None if how == "erased" else 4),
        "logs",
    )
    if how == "erased":
        assert "Erased 14 rows" in command(site, "erase", "site", "user:mallory")
    build(site, until="topic_space")
    shown = open_project(site).sql("SELECT entity_id FROM site.entity_topics WHERE shown")
    assert leaks(shown, ["zebra", "'p'"]) == ["'p'"]


def test_renaming_a_log_does_not_bring_erased_users_back(tmp_path):
    logs.site(tmp_path)
    Erased().add(tmp_path, "old_name", ["u1"])
    with pytest.raises(UniZError, match="rename this file"):
        load_project(tmp_path)
