import pytest
from projects import build, command, uniz, write_settings

from uniz_pipeline import open_project


def test_a_ubi_export(shared_data, tmp_path):
    events = {"files": str(shared_data / "ubi/*.ndjson"), "format": "ubi"}
    write_settings(tmp_path, {"logs": {"shop": {"events": events}}})
    build(tmp_path)
    project = open_project(tmp_path)
    (rows,) = project.sql("SELECT count(*) AS n, count(page) AS clicks FROM shop.events")
    assert rows == {"n": 467 + 538, "clicks": 538}
    assert project.sql("FROM shop.robots") == []
    (user,) = project.sql("SELECT min(user_id) AS id FROM shop.events")
    assert project.recommend("shop", user["id"], "query")


def test_no_guard_stops_lastfm(shared_data, tmp_path):
    command(tmp_path, "init", ".", "--example", "lastfm", "--from", shared_data / "lastfm")
    said = command(tmp_path, "check")
    assert ("Rejected 5 of 186,479 rows" in said, "damaged" in said) == (True, False)


@pytest.mark.slow
def test_lastfm_beats_lda(shared_data, tmp_path):
    uniz("init", tmp_path, "--example", "lastfm", "--from", shared_data / "lastfm")
    build(tmp_path, only="lastfm")
    project = open_project(tmp_path)
    assert len(project.sql("FROM lastfm.rejects")) == 5  # the dates from 1956 to 1979
    rows = project.sql("FROM lastfm.metrics WHERE metric = 'perplexity'")
    value = {(row["task"], row["model"]): row["value"] for row in rows}
    for task, gain in (("query, held-out pairs", 0.244), ("page, held-out pairs", 0.209)):
        assert value[task, "UniZ"] < (1 - gain) * value[task, "LDA (paper)"]
        assert value[task, "UniZ"] < 0.95 * value[task, "LDA (tuned)"]
