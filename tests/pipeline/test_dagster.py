"""UniZ among a user's own Dagster definitions."""

import errno
import os
import shutil
import sys
import time
from datetime import timedelta

import dagster as dg
import duckdb
import logs
import polars as pl
import projects
import pytest
from dagster._core.definitions.reconstruct import ReconstructableJob
from dagster.components.testing import create_defs_folder_sandbox
from instances import QUIET, no_history, run_config
from projects import append, column, edit

from uniz_pipeline import UniZComponent, build_defs
from uniz_pipeline.assets.automation import freshness_policy
from uniz_pipeline.graphs import inputs
from uniz_pipeline.resources import failures, history
from uniz_pipeline.resources.instance import open_instance
from uniz_pipeline.store.warehouse import Warehouse


@pytest.fixture
def instance(tmp_path):
    """A DAGSTER_HOME of the user's own."""
    (home := tmp_path / "home").mkdir()
    with dg.DagsterInstance.local_temp(str(home), {"telemetry": {"enabled": False}}) as theirs:
        yield theirs


def key(path):
    return dg.AssetKey.from_user_string(path)


def merged(root, *assets):
    return dg.Definitions.merge(build_defs(root), dg.Definitions(assets=assets))


def materialize(defs, selection, options=None, **others):
    job = defs.resolve_implicit_global_asset_job_def()
    keys = selection.resolve(defs.resolve_asset_graph())
    config = run_config(**options or {})
    return job.execute_in_process(config, no_history(), asset_selection=list(keys), **others)


def tick(defs, name, instance):
    repository = defs.get_repository_def()
    with dg.build_schedule_context(instance, repository_def=repository) as context:
        return defs.resolve_schedule_def(name).evaluate_tick(context).run_requests


def test_a_backfilled_day_reaches_the_model_and_the_user_s_assets(site):
    append(site / "logs/2025-03-05.tsv", "2025-03-05 23:00:00\tnewcomer\toven\t\n")
    seen = {}

    @dg.asset(ins={"rows": dg.AssetIn(["site", "recommendations"])})
    def by_frame(rows):
        seen["frame"] = rows.filter(user_id="newcomer").height

    @dg.asset(deps=[key("site/recommendations")])
    def by_client():
        with duckdb.connect(site / "warehouse.duckdb", read_only=True) as con:
            seen["client"] = len(con.sql("FROM site.recommendations WHERE user_id = 'newcomer'"))

    defs, raw = merged(site, by_frame, by_client), dg.AssetSelection.assets("site/raw_events")
    materialize(defs, raw, partition_key="2025-03-05")
    assert column(site, "FROM site.entity_topics WHERE entity_id = 'newcomer'") == []
    materialize(defs, raw.downstream(include_self=False).materializable())
    assert seen["frame"] == seen["client"] > 0
    assert column(site, "FROM site.entity_topics WHERE entity_id = 'newcomer'")


@pytest.mark.parametrize("fixture", ["built_shop", "built_site"])
def test_every_asset_was_built_on_just_its_declared_inputs(request, fixture):
    root = request.getfixturevalue(fixture)
    graph = build_defs(root).resolve_asset_graph()
    stored = Warehouse(root).snapshot()
    for name, each in stored.items():
        ancestors = dg.AssetSelection.assets(name).upstream(include_self=False).resolve(graph)
        assert {k.to_user_string() for k in ancestors} & stored.keys() == each.entry.lineage.keys()


def test_any_asset_is_a_frame_and_a_day_is_that_day_s_rows(built_site):
    days = build_defs(built_site).resolve_asset_graph().get(key("site/raw_events")).partitions_def
    names = ("raw_events", "entity_topics", "topics", "edges", "metrics", "segment_user_page")

    @dg.asset(ins={name: dg.AssetIn(["site", name]) for name in names})
    def sizes(**frames: pl.DataFrame):
        return {name: frame.height for name, frame in frames.items()}

    @dg.asset(ins={"rows": dg.AssetIn(["site", "raw_events"])}, partitions_def=days)
    def one_day(rows: pl.LazyFrame):
        return rows.collect()["day"].cast(pl.String).value_counts().rows()

    defs = merged(built_site, sizes, one_day)
    run = materialize(defs, dg.AssetSelection.assets(sizes, one_day), partition_key="2025-03-02")
    assert run.output_for_node("one_day") == [("2025-03-02", 65)]
    for name, rows in run.output_for_node("sizes").items():
        assert column(built_site, f"SELECT count(*) FROM site.{name.removeprefix('raw_')}") == [
            rows
        ]


def test_the_user_s_assets_join_the_schedule_on_either_side(shop, instance):
    tags, buyers = {"uniz/section": "shop"}, []

    @dg.asset(key=["exports", "orders"], tags=tags)
    def orders():
        time.sleep(0.3)
        append(shop / "bought.tsv", "u99\ti1\n")

    @dg.asset(ins={"rows": dg.AssetIn(["shop", "entity_topics"])}, tags=tags)
    def report(rows: pl.DataFrame):
        buyers.extend(rows["entity_id"])

    @dg.asset(deps=[key("shop/topics")])
    def not_joined():
        raise AssertionError

    edit(shop, lambda graph: graph.update(schedule="0 3 * * *"))
    (request,) = tick(merged(shop, report, not_joined), "shop_schedule", instance)
    assert request.asset_selection == [report.key]
    edit(shop, lambda graph: graph["edges"]["bought"].update(upstream="exports/orders"))
    assert projects.build(shop) == set()
    defs = merged(shop, orders, report, not_joined)
    assert defs.resolve_asset_graph().get(key("shop/files_raw_bought")).parent_keys == {orders.key}
    (request,) = tick(defs, "shop_schedule", instance)
    defs.resolve_job_def("shop_job").execute_in_process(
        QUIET, no_history(), asset_selection=request.asset_selection
    )
    assert "u99" in buyers


def test_the_launchpad_s_seed_and_topics_take_effect_and_enter_the_version(shop):
    def space(**options):
        training = dg.AssetSelection.assets("shop/topic_count").downstream()
        materialize(
            build_defs(shop),
            training & dg.AssetSelection.assets("shop/topic_space").upstream(),
            options,
        )
        stored = Warehouse(shop).section("shop")["topic_space"]
        return stored.entry.version, stored.info["topics"], stored.array("counts").tobytes()

    three, seeded = space(topics=3), space(topics=3, seed=1)
    assert (three[1], seeded[1]) == (3, 3)
    assert three[0] != seeded[0]
    assert three[2] != seeded[2]
    edit(shop, lambda graph: graph.update(topics=3, seed=1))
    assert projects.build(shop) == {"evaluation"}
    job = build_defs(shop).resolve_job_def("shop_job")
    for wrong in ({"topics": "many"}, {"seeds": 1}):
        with pytest.raises(dg.DagsterInvalidConfigError):
            dg.validate_run_config(job, {"resources": {"uniz_run": {"config": wrong}}})


def test_the_launchpad_s_refit(site):
    def model(**options):
        materialize(build_defs(site), dg.AssetSelection.assets("site/refined"), options)
        stored = Warehouse(site).section("site")["refined"]
        return stored.entry.version, stored.info["origin"]["mode"]

    again, refitted = model(), model(refit=True)
    assert (again[1], refitted[1]) == ("fresh", "refit")
    assert again[0] != refitted[0]
    assert model() == refitted


def test_a_check_that_stops_a_run_is_blocking(shop):
    append(shop / "bought.tsv", "u1\t\n" * 20)
    defs = build_defs(shop)
    job = defs.resolve_job_def("shop_job")
    run = job.execute_in_process(QUIET, no_history(), raise_on_error=False)
    (failed,) = (check for check in run.get_asset_check_evaluations() if not check.passed)
    assert (failed.check_name, failed.blocking, failed.severity.name) == (
        "few_rejects",
        True,
        "ERROR",
    )
    assert not run.asset_materializations_for_node("shop__topic_space")


@pytest.mark.parametrize(("code", "tries"), [(errno.EIO, 2), (errno.EACCES, 1)])
def test_an_error_that_may_pass_is_retried(shop, monkeypatch, code, tries):
    calls, read = [], inputs.read_edges

    def flaky(*arguments, **options):
        calls.append(1)
        if len(calls) == 1:
            raise OSError(code, os.strerror(code))
        return read(*arguments, **options)

    monkeypatch.setattr(inputs, "read_edges", flaky)
    monkeypatch.setattr(failures, "RETRY_SECONDS", (0,))
    run = materialize(
        build_defs(shop), dg.AssetSelection.assets("shop/raw_bought"), raise_on_error=False
    )
    assert (len(calls), run.success) == (tries, tries == 2)


def test_published_assets_are_fresh_by_their_schedule(shop):
    def with_policy():
        return {
            s.key.path[1] for s in build_defs(shop).resolve_all_asset_specs() if s.freshness_policy
        }

    assert with_policy() == set()
    edit(shop, lambda graph: graph.update(schedule="0 3 * * *"))
    assert with_policy() == {
        "topic_space",
        "topic_tree",
        "ranker_weights",
        "entity_topics",
        "topics",
        "topic_sources",
        "edges",
        "metrics",
    }
    weekdays = freshness_policy("0 9-17 * * 1-5")
    assert weekdays.warn_window.to_timedelta() == 1.5 * timedelta(hours=64)
    assert freshness_policy("0 3 1-20 * *").warn_window.to_timedelta() == 1.5 * timedelta(days=12)
    with open_instance(shop / ".uniz") as instance:  # a graph that has not changed is not overdue
        start = time.time()
        assert tick(build_defs(shop), "shop_schedule", instance) == []
        assert instance.get_latest_materialization_event(key("shop/topics")).timestamp > start


def test_materialize_all_has_no_experiment_and_their_job_has(shop):
    edit(shop, lambda graph: graph.update(experiments={"seeds": 1}, iterations=5))
    defs, tables = build_defs(shop), key("shop/experiment_tables")
    assert defs.resolve_asset_graph().get(tables).group_name == "shop_experiments"
    assert tables not in defs.resolve_asset_graph().materializable_asset_keys
    run = defs.resolve_job_def("shop_experiments_job").execute_in_process(QUIET, no_history())
    assert [event.asset_key for event in run.get_asset_materialization_events()] == [tables]
    assert "UniZ-dual" in column(shop, "SELECT model FROM shop.table_2")


def test_definitions_write_nothing_and_open_no_input(tmp_path):
    roots = projects.shop(tmp_path / "a"), logs.site(tmp_path / "b")
    before, opened = sorted(tmp_path.rglob("*")), []
    sys.addaudithook(lambda event, of: watching and event == "open" and opened.append(str(of[0])))
    watching = True
    both = dg.Definitions.merge(*map(build_defs, roots), build_defs(roots[0], prefix="again"))
    watching = False
    assert [path for path in opened if path.endswith(".tsv")] == []
    assert len([path for path in opened if path.endswith("uniz.yaml")]) == 3
    dg.Definitions.validate_loadable(both)
    assert sorted(tmp_path.rglob("*")) == before
    assert both.resolve_job_def("again_shop_job").execute_in_process(QUIET, no_history()).success
    assert projects.answer(roots[0], "topics", "shop")


def test_a_defs_yaml_names_a_project(built_shop):
    with create_defs_folder_sandbox() as sandbox:
        component = {"type": "uniz_pipeline.UniZComponent", "attributes": {"project": "data"}}
        folder = sandbox.scaffold_component(UniZComponent, defs_yaml_contents=component)
        shutil.copytree(built_shop, folder / "data")
        with sandbox.load_component_and_build_defs(folder) as (_, defs):
            assert key("shop/entity_topics") in defs.resolve_all_asset_keys()


def test_the_multiprocess_executor(shop, tmp_path, instance):
    append(shop / "kinds.tsv", "i0\tk0\n")
    (script := tmp_path / "theirs.py").write_text(
        f"import uniz_pipeline\ndef job(): "
        f"return uniz_pipeline.build_defs({str(shop)!r}).resolve_job_def('shop_job')"
    )
    job, stale = ReconstructableJob.for_file(str(script), "job"), ["shop/labels", "shop/evaluation"]
    run = dg.execute_job(job, instance, QUIET, asset_selection=list(map(key, stale)))
    assert run.success
    assert len({event.pid for event in run.get_step_success_events()} - {os.getpid()}) == 2
    assert projects.build(shop) == set()


def test_runs_are_repaired_only_in_the_project_s_own_instance(shop, instance, monkeypatch):
    monkeypatch.setattr(history, "START_SECONDS", -1)
    defs, found = build_defs(shop), []
    with open_instance(shop / ".uniz") as own:
        for each in (instance, own):
            job, started = defs.resolve_job_def("shop_job"), dg.DagsterRunStatus.STARTED
            run = each.create_run_for_job(job, status=started, tags={"uniz/section": "shop"})
            with dg.build_sensor_context(each) as context:
                defs.resolve_sensor_def("shop_file_watcher")(context)
            found.append(each.get_run_by_id(run.run_id).status.name)
        assert found == ["STARTED", "FAILURE"]
        run = own.create_run_for_job(job, status=started, tags={"uniz/section": "shop"})
        with history.alive(own, run.run_id):  # however long it has taken to reach a step
            history.tidy(own, keep_runs=10)
            assert own.get_run_by_id(run.run_id).status == started
