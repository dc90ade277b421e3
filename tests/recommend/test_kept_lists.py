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
from uniz_pipeline.logs.kept_lists import kept_lists, worth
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


@pytest.mark.parametrize(("new", "staying"), [("xy", ["same"]), ("zy", [])])
def test_a_list_stays_if_its_history_and_items_do_and_it_is_still_good(monkeypatch, new, staying):
    monkeypatch.setattr(rule, "MIN_KEPT", 1)
    stored = lists(same="xy", again="xy", more="xy", gone="xy", withdrawn="xw")
    before = [(user, "p", 1.0) for user in ("same", "again", "more", "gone", "withdrawn")]
    now = [before[0], ("again", "p", 2.0), before[2], ("more", "q", 1.0), before[4]]
    kept = kept_lists(
        stored,
        pages(before, "weight"),
        pages(now, "weight"),
        lists(anyone="xyz"),
        lambda users: lists(**dict.fromkeys(users, new)),
        print,
    )
    assert kept["user_id"].unique().to_list() == staying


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
