from datetime import date, timedelta
from math import log2

import dagster as dg
import logs
import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient
from instances import QUIET
from logs import write_rows
from projects import answer, command

from uniz_pipeline import build_defs
from uniz_pipeline.logs.nightly_scores import SCORES, check_no_sharp_fall, score
from uniz_pipeline.store.manifest import Provenance
from uniz_pipeline.store.versions import Content, stage
from uniz_pipeline.web.app import create_app

DAY = date(2025, 3, 2)


def test_a_tiny_case_by_hand(tmp_path):
    def pages(rows, *columns):
        return pl.DataFrame(rows, columns, orient="row").with_columns(entity_type=pl.lit("page"))

    had = [("ann", "a"), ("bo", "a"), ("cy", "a"), ("bo", "b"), ("cy", "b"), ("cy", "c")]
    had += [("cy", "d"), *((user, "private") for user in ("w", "x", "y", "z"))]
    lists = [("ann", "d", 1), ("ann", "c", 2), ("bo", "c", 1), ("bo", "d", 2)]
    tables = {
        "history": pages(had, "user_id", "entity_id"),
        "edges_user_page": pages(had, "reader", "writer").with_columns(
            edge_type=pl.lit("user_page")
        ),
        "entity_topics": pages(
            [(p, len(p) == 1) for p in (*"abcd", "private")], "entity_id", "shown"
        ),
        "recommendations": pages(lists, "user_id", "entity_id", "rank"),
    }
    info = {"segments": ["user_page"], "newest_day": "2025-03-01", "list_length": 2}
    served = stage("s/topic_space", Content(tables, info=info), Provenance("v"), tmp_path)
    events = [("ann", "b", DAY), ("ann", "d", DAY), ("ann", "d", DAY), ("bo", "new", DAY)]
    # A repeat, a stranger, and a day that was backfilled.
    events += [("ann", "a", DAY), ("dee", "a", DAY), ("bo", "c", DAY - timedelta(5))]
    events = pages(events, "user_id", "page", "day").with_columns(query=pl.lit(None, pl.String))
    (row,) = score(served, events, DAY).to_dicts()
    # Ann's list is d, c and popularity's is b, c: each has one of her two, first. Bo has none.
    ndcg = pytest.approx(1 / (1 + 1 / log2(3)) / 2, abs=1e-6)
    assert row == {"day": DAY, "entity_type": "page", "version": "v", "k": 2, "users": 2} | {
        "recall": 0.25,
        "ndcg": ndcg,
        "ndcg_std": ndcg,
        "popularity_recall": 0.25,
        "popularity_ndcg": ndcg,
    }


def alarms(users, lists=1.0, popularity=1.0):
    """The share of 100 fortnights whose last night fails, given how much of their hits are left."""
    random, failed = np.random.default_rng(0), 0
    for _ in range(100):
        rows = []
        for night in range(14):
            size = users if night == 13 else 60
            chances = np.array([0.4, 0.2]) * ((lists, popularity) if night == 13 else 1)
            ours, theirs = (random.random((2, size)) < chances[:, None]) * random.random((2, size))
            means = ours.mean(), ours.mean(), ours.std(), theirs.mean(), theirs.mean()
            rows.append((DAY + timedelta(night), "page", str(night), 20, size, *means))
        failed += not check_no_sharp_fall(pl.DataFrame(rows, SCORES, orient="row")).passed
    return failed / 100


def test_only_a_real_fall_fails_the_check():
    assert [alarms(users) for users in (3, 20, 60)] == [0, 0, 0]
    assert alarms(5, lists=0) == 0
    assert alarms(2000, lists=0.2, popularity=0.2) == 0
    assert alarms(2000, lists=0.7) == 0
    assert alarms(200, lists=0.1) > 0.95


def test_a_bad_night_is_reported_by_the_run_that_mends_it(tmp_path):
    def night(number, shift=0):
        """Each user has two new pages of their own group's, or with a `shift`, of another's."""
        random = np.random.default_rng(number + 1)
        rows = [
            (f"{DAY + timedelta(number)} 12:00:00", f"u{u}", "", f"p{(u + shift) % 4}_{page}")
            for u in range(120)
            for page in random.choice(30, 2, replace=False)
        ]
        write_rows(tmp_path / f"logs/{number}.tsv", rows)

    def history():
        return answer(tmp_path, "sql", "FROM site.nightly_scores")

    logs.project(tmp_path, recommendations=10)
    for number in range(4):
        night(number)
    command(tmp_path, "run")
    assert history() == []
    night(4)
    assert "fell" not in command(tmp_path, "run")
    (good,) = history()
    assert good["ndcg"] > 2 * good["popularity_ndcg"] > 0

    night(5, shift=1)  # as if the lists had gone to the wrong users
    assert "page lists fell sharply" in command(tmp_path, "run")
    assert answer(tmp_path, "sql", "FROM site.topic_trends WHERE day = '2025-03-07'")
    scored = history()
    assert [row["day"] for row in scored] == ["2025-03-06", "2025-03-07"]
    page = TestClient(create_app(tmp_path), "http://localhost").get("/in/site/evaluation").text
    assert "fell sharply" in page
    assert "page: popularity" in page

    job = build_defs(tmp_path).resolve_job_def("site_job")
    again = job.execute_in_process(QUIET, asset_selection=[dg.AssetKey(["site", "nightly_scores"])])
    assert [check.passed for check in again.get_asset_check_evaluations()] == [False]
    (event,) = again.get_asset_materialization_events()
    assert "image/png" in event.materialization.metadata["plot"].value
    night(-1)  # a backfill
    command(tmp_path, "run")
    command(tmp_path, "erase", "site", "u1")
    assert history() == scored
