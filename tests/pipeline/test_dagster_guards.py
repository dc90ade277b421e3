"""What `uniz run` guards against must not happen when Dagster starts the run either."""

import errno
import os
from datetime import date

import dagster as dg
import logs
import pytest
from instances import QUIET, no_history, run_config
from projects import build, column, edit, write_settings

from uniz_pipeline import UniZError, build_defs
from uniz_pipeline.resources import failures
from uniz_pipeline.resources.instance import open_instance
from uniz_pipeline.store.warehouse import Warehouse

JOINS = {"uniz/section": "site"}


def run(defs, *names, **options):
    config = run_config(**options)
    keys = [dg.AssetKey(["site", name]) for name in names]
    job = defs.resolve_job_def("site_job")
    return job.execute_in_process(
        config, no_history(), asset_selection=keys or None, raise_on_error=False
    )


def stored(root):
    return Warehouse(root).section("site")


def test_a_log_is_not_replaced_by_a_graph_of_its_name(site):
    edges = {"saw": {"from": "user", "to": "page", "file": "logs/*", "columns": ["user", "url"]}}
    write_settings(site, {"graphs": {"site": {"topics": 2, "edges": edges} | logs.QUICK}})
    before = stored(site)
    assert not run(build_defs(site)).success
    assert run(build_defs(site), "topics").success
    assert stored(site)["raw_events"] == before["raw_events"]
    assert run(build_defs(site), allow_shrink=True).success
    assert "raw_events" not in stored(site)


def test_days_expire_when_the_user_s_own_asset_fails(site):
    @dg.asset(tags=JOINS)
    def export():
        raise ConnectionError

    edit(site, lambda log: log["events"].update(upstream="export"), "logs")
    logs.change(site, retention_days=(date.today() - logs.START).days - 3)
    assert not run(dg.Definitions.merge(build_defs(site), dg.Definitions([export]))).success
    assert column(site, "SELECT count(DISTINCT day) <= 5 FROM site.events") == [True]


def test_a_number_of_topics_from_the_launchpad_does_not_outlast_its_run(tmp_path):
    build(logs.site(tmp_path, days=3, topics="auto", **logs.QUICK), until="refined")

    def topics(**options):
        assert run(build_defs(tmp_path), "refined", **options).success
        return stored(tmp_path)["refined"].info["run"]["topics"]

    usual = topics()
    assert (topics(topics=usual + 1), topics()) == (usual + 1, usual)


@pytest.mark.parametrize("asset", ["model_words", "model_bought", "refined"])
def test_the_launchpad_s_topics_are_not_ignored_by_a_run_of_one_asset(shop, asset):
    config = run_config(topics=5)
    job, keys = build_defs(shop).resolve_job_def("shop_job"), [dg.AssetKey(["shop", asset])]
    with pytest.raises(dg.Failure, match="Its inputs have 2 topics, not 5"):
        job.execute_in_process(config, no_history(), asset_selection=keys)


def tick_request(defs, root):
    with (
        open_instance(root / ".uniz") as instance,
        dg.build_schedule_context(instance, repository_def=defs.get_repository_def()) as context,
    ):
        (request,) = defs.resolve_schedule_def("site_schedule").evaluate_tick(context).run_requests
    return request


def tick(defs, root):
    return tick_request(defs, root).asset_selection


def test_a_tick_reports_the_tables_that_a_partial_run_has_published(site):
    logs.change(site, recommendations=3)
    build(site)  # which Dagster's history does not see
    assert {key.path[1] for key in tick(build_defs(site), site)} == {
        "topic_tree",
        *("entity_topics", "topics", "topic_sources", "edges", "ranker_weights", "metrics"),
        *("recommendations", "neighbours", "topic_trends", "trending"),
    }


def test_a_step_whose_output_could_not_be_stored_is_tried_again(site, monkeypatch):
    install, calls = Warehouse.install, []

    def flaky(*arguments):
        calls.append(1)
        if len(calls) == 1:
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        install(*arguments)

    monkeypatch.setattr(Warehouse, "install", flaky)
    monkeypatch.setattr(failures, "RETRY_SECONDS", (0,))
    assert run(build_defs(site), "raw_events").success
    assert len(calls) == 2


def test_a_tick_leaves_out_the_user_s_partitioned_asset(site):
    ours = build_defs(site)
    days = ours.resolve_asset_graph().get(dg.AssetKey(["site", "raw_events"])).partitions_def
    daily = dg.asset(name="daily", partitions_def=days, tags=JOINS)(lambda: None)
    whole = dg.asset(name="whole", tags=JOINS)(lambda: None)
    defs = dg.Definitions.merge(ours, dg.Definitions([daily, whole]))
    assert tick(defs, site) == [whole.key]


@pytest.mark.parametrize("settings", [{}, {"upstream": "export"}])
def test_a_tick_names_its_checks_since_the_ui_launches_no_others(site, settings):
    edit(site, lambda log: log["events"].update(settings), "logs")
    logs.write_day(site, 8)
    export = dg.asset(name="export", tags=JOINS)(lambda: None)
    check = dg.asset_check(asset=export, name="is_whole")(lambda: dg.AssetCheckResult(passed=True))
    defs = dg.Definitions.merge(build_defs(site), dg.Definitions([export], asset_checks=[check]))
    request = tick_request(defs, site)
    launched = defs.resolve_job_def("site_job").get_subset(
        asset_selection=set(request.asset_selection),
        asset_check_selection=set(request.asset_check_keys or ()),
    )
    names = {key.name for key in launched.asset_layer.asset_graph.asset_check_keys}
    assert {"few_rejects", "not_far_worse", "is_whole"} <= names


def test_the_sensor_starts_no_run_unless_a_file_has_changed(site):
    defs, instance, cursor = build_defs(site), dg.DagsterInstance.ephemeral(), None
    for turn in range(3):
        if turn == 2:  # which leaves the model stale
            assert run(defs, "refined", seed=7).success
        with dg.build_sensor_context(instance, cursor, definitions=defs) as context:
            result = defs.resolve_sensor_def("site_new_files").evaluate_tick(context)
        assert result.run_requests == []
        cursor = result.cursor


def test_a_long_name_and_a_day_that_never_comes(tmp_path):
    log = {"events": {"files": "logs/*", "columns": logs.COLUMNS}}
    write_settings(tmp_path, {"logs": {"n" * 70: log}})
    assert build_defs(tmp_path).resolve_job_def("n" * 70 + "_job").asset_layer.executable_asset_keys
    write_settings(tmp_path, {"logs": {"site": log | {"schedule": "0 3 31 4 *"}}})
    with pytest.raises(UniZError, match="schedule: not a cron expression"):
        build_defs(tmp_path)


def test_a_graph_whose_order_was_never_measured_builds_as_it_would_in_the_true_order(tmp_path):
    # In the file's order, b would follow only a, with which it shares no item.
    for name, items, writers in (
        ("a", range(20), 10),
        ("b", range(20, 40), 10),
        ("c", range(40), 2),
    ):
        (tmp_path / f"{name}.tsv").write_text("".join(f"i{i}\tw{i % writers}\n" for i in items))
    edges = {name: {"from": "item", "to": name, "file": f"{name}.tsv"} for name in "abc"}
    write_settings(tmp_path, {"graphs": {"site": {"topics": 2, "edges": edges} | logs.QUICK}})
    assert run(build_defs(tmp_path)).success
    guessed = stored(tmp_path)["refined"].array("counts").tolist()
    build(tmp_path, until="refined")
    assert stored(tmp_path)["refined"].array("counts").tolist() == guessed


def test_the_file_watcher_removes_a_log_s_items_from_an_older_release_s_history(site):
    @dg.asset(key=["site", "vectors"])
    def as_it_was():
        return dg.MaterializeResult(metadata={"top_entities": "scone; oven"})

    with open_instance(site / ".uniz") as instance:
        old = dg.materialize([as_it_was], instance=instance, run_config=QUIET).run_id
        with dg.build_sensor_context(instance) as context:
            build_defs(site).resolve_sensor_def("site_file_watcher")(context)
        assert instance.get_run_by_id(old) is None
