"""A nightly update ranks only for the users who need it."""

import logs
import polars as pl
import pytest
from projects import build, column

from uniz_pipeline import open_project
from uniz_pipeline.assets.project_assets import section_assets
from uniz_pipeline.cli import runner
from uniz_pipeline.logs import kept_lists as rule
from uniz_pipeline.logs import log_ranking
from uniz_pipeline.logs.kept_lists import if_still_good, unchanged_lists, worth
from uniz_pipeline.project.loading import load_project
from uniz_pipeline.store.warehouse import Warehouse


def pages(rows, *columns):
    table = pl.DataFrame(rows, ["user_id", "entity_id", *columns], orient="row")
    return table.with_columns(entity_type=pl.lit("page"))


def lists(**items):
    rows = [(u, page, n + 1, 1 / 2**n) for u, own in items.items() for n, page in enumerate(own)]
    return pages(rows, "rank", "score")


def test_worth_is_the_ndcg_of_the_old_list_by_the_new_scores():
    new, second = lists(a="xyz"), 1 / 1.584963
    assert worth(lists(a="xy"), new) == 1
    assert worth(lists(a="yx"), new) == pytest.approx((0.5 + second) / (1 + 0.5 * second))
    assert worth(lists(a="zq"), new) == pytest.approx(0.25 / (1 + 0.5 * second))
    assert worth(lists(a="pq"), new) == 0


def test_a_list_stays_if_its_history_and_its_items_do_but_for_one_update_in_turn():
    stored = lists(same="xy", again="xy", more="xy", gone="xy", withdrawn="xw")
    before = [(user, "p", 1.0) for user in ("same", "again", "more", "gone", "withdrawn")]
    now = [before[0], ("again", "p", 2.0), before[2], ("more", "q", 1.0), before[4]]
    given = stored, pages(before, "weight"), pages(now, "weight"), lists(anyone="xyz")
    kept = (unchanged_lists(*given, update)["user_id"].unique() for update in range(rule.MAX_AGE))
    assert pl.concat(kept).to_list() == ["same"] * (rule.MAX_AGE - 1)


@pytest.mark.parametrize(("new", "fewest", "rows"), [("xy", 2, 4), ("zy", 2, 0), ("xy", 3, 0)])
def test_lists_stay_only_if_they_are_many_and_still_good(monkeypatch, new, fewest, rows):
    monkeypatch.setattr(rule, "MIN_KEPT", fewest)
    kept = if_still_good(lists(a="xy", b="xy"), lambda _: lists(a=new, b=new), print)
    assert kept.height == rows


def test_a_rising_page_reaches_users_with_no_new_row(tmp_path, monkeypatch):
    build(root := logs.site(tmp_path, days=3))
    monkeypatch.setattr(rule, "MIN_KEPT", 1)
    monkeypatch.setattr(rule, "MIN_WORTH", 0)
    rows = [(f"u{n}", "oven", "https://x.org/new") for n in range(1, 13, 2)]
    logs.write_day(root, 2, rows, "late.tsv", rows=0)
    build(root)
    told = column(root, "SELECT user_id FROM site.recommendations WHERE entity_id LIKE '%/new'")
    assert {f"u{n}" for n in range(13, 30, 2)} <= set(told)


@pytest.mark.parametrize("name", ["ranker_embedding", "recommendations"])
def test_a_damaged_ranker_is_fitted_anew(tmp_path, name):
    build(root := logs.site(tmp_path, days=3))
    file = Warehouse(root).section("site")["ranker"].files()[name]
    file.write_bytes(file.read_bytes()[:200])
    logs.write_day(root, 3)
    build(root)
    stored = Warehouse(root).section("site")
    assert stored["ranker"].info["ranker_run"]["updates"] == 0
    assert "its_history" not in stored["topic_space"].files()  # which an erasure would not find


def test_a_night_ranks_for_users_with_new_rows_and_a_retry_changes_nothing(tmp_path, monkeypatch):
    root, ranked, recommend_to = logs.site(tmp_path, days=3), [], log_ranking.recommend_to

    def noted(ranker, entities, history, users, k, **options):
        ranked.append(set(users))
        return recommend_to(ranker, entities, history, users, k, **options)

    def stored(users):
        return open_project(root).sql(f"FROM site.recommendations WHERE user_id {users}")

    build(root)
    idle, active = "NOT IN ('u1', 'new')", "= 'u1'"
    before = stored(idle)
    page = next(row["entity_id"] for row in stored(active) if row["entity_type"] == "page")
    monkeypatch.setattr(rule, "MIN_KEPT", 1)
    monkeypatch.setattr(rule, "MAX_AGE", 10**9)
    monkeypatch.setattr(rule, "MIN_WORTH", 0.8)  # two rows are much for so small a log
    monkeypatch.setattr(log_ranking, "recommend_to", noted)
    logs.write_day(root, 2, [("u1", "oven", page), ("new", "oven", page)], "late.tsv", rows=0)
    build(root)
    assert ranked[-1] == {"u1", "new"}
    assert stored(idle) == before
    assert stored("= 'new'")
    assert page not in [row["entity_id"] for row in stored(active)]
    users = column(root, "SELECT user_id FROM site.recommendations")
    assert users == sorted(users)

    night, ranked[:] = Warehouse(root).section("site")["ranker"].entry.version, []
    runner.materialize(section_assets(load_project(root), "site"), ["ranker"])
    assert Warehouse(root).section("site")["ranker"].entry.version == night
    assert not ranked
