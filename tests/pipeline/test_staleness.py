import dagster as dg
import projects
from dagster._core.definitions.data_version import CachingStaleStatusResolver, StaleStatus
from dagster._core.loader import LoadingContextForTest
from instances import no_history
from projects import append, build, edit

from uniz_pipeline import build_defs, code_versions, open_project
from uniz_pipeline.resources.instance import open_instance
from uniz_pipeline.store.warehouse import Warehouse

PUBLISH = {"refined", "ranker", "topic_space", "evaluation"}
MODELS = {"model_words", "model_shelved", "model_bought"}


def materialize(root, *names):
    job = build_defs(root).resolve_job_def("shop_job")
    keys = [dg.AssetKey(["shop", name]) for name in names]
    return job.execute_in_process(instance=no_history(), asset_selection=keys, raise_on_error=False)


def published(root):
    project = open_project(root)
    return [project.sql(f"FROM shop.{table}") for table in ("entity_topics", "edges", "metrics")]


def test_nothing_is_stale_after_a_run_a_move_or_a_touch(shop):
    (shop / "bought.tsv").touch()
    assert build(shop) == set()


def test_a_changed_file_rebuilds_exactly_its_descendants(shop):
    append(shop / "bought.tsv", "u99\ti1\n")
    assert build(shop) == {"raw_bought", "segment_bought", "model_bought"} | PUBLISH
    append(shop / "kinds.tsv", "i99\tk1\n")
    assert build(shop) == {"labels", "evaluation"}


def test_a_changed_setting_rebuilds_exactly_its_descendants(shop):
    edit(shop, lambda graph: graph["edges"]["shelved"].update(priors={"words": 3}))
    assert build(shop) == {"model_shelved", "model_bought"} | PUBLISH
    assert build(shop, seed=1) == MODELS | PUBLISH
    assert build(shop, seed=1) == set()


def test_dagster_sees_the_same_staleness(shop):
    append(shop / "bought.tsv", "u99\ti1\n")
    edit(shop, lambda graph: graph["edges"]["shelved"].update(alpha=3))
    defs = build_defs(shop)
    graph = defs.resolve_asset_graph()
    with open_instance(shop / ".uniz") as instance:
        watcher = defs.resolve_sensor_def("shop_file_watcher")
        with dg.build_sensor_context(instance) as context:
            assert watcher(context).skip_message == "1 inputs changed."
        resolver = CachingStaleStatusResolver(instance, graph, LoadingContextForTest(instance))
        keys = graph.materializable_asset_keys
        stale = {key.path[1] for key in keys if resolver.get_status(key) == StaleStatus.STALE}
    assert stale == {"raw_bought", "model_shelved"}


def test_no_day_is_shown_as_stale_once_the_log_is_up_to_date(site):
    raw, defs = dg.AssetKey(["site", "raw_events"]), build_defs(site)
    job, instance = defs.resolve_implicit_global_asset_job_def(), dg.DagsterInstance.ephemeral()
    job.execute_in_process(instance=instance, asset_selection=[raw], partition_key="2025-03-02")
    append(site / "logs/2025-03-05.tsv", "2025-03-05 23:00:00\tu1\toven\t\n")
    job.execute_in_process(instance=instance, asset_selection=[raw])
    graph = defs.resolve_asset_graph()
    resolver = CachingStaleStatusResolver(instance, graph, LoadingContextForTest(instance))
    days = graph.get(raw).partitions_def.get_partition_keys()
    assert {resolver.get_status(raw, day) for day in days} == {StaleStatus.FRESH}


def test_each_model_depends_on_its_segment_and_exactly_its_priors(shop):
    edit(shop, lambda graph: graph["edges"]["bought"].update(priors={"shelved": 1}))
    graph = build_defs(shop).resolve_asset_graph()
    parents = {
        name: {key.path[1] for key in graph.get(dg.AssetKey(["shop", name])).parent_keys}
        for name in MODELS
    }
    assert parents == {
        "model_words": {"segment_words", "topic_count"},
        "model_shelved": {"segment_shelved", "model_words"},
        "model_bought": {"segment_bought", "model_shelved"},
    }


def test_readers_keep_the_last_consistent_set(shop):
    before = published(shop)
    append(shop / "items.tsv", "i99\tcomet orbit\n")
    assert materialize(shop, "raw_words", "segment_words", "model_words").success
    assert published(shop) == before
    refused = materialize(shop, "refined")
    assert (
        "different versions" in refused.get_step_failure_events()[0].step_failure_data.error.message
    )
    assert published(shop) == before
    assert build(shop) == {"model_shelved", "model_bought"} | PUBLISH
    assert published(shop) != before


def test_metrics_never_describe_an_older_space(shop):
    edit(shop, lambda graph: graph["edges"]["bought"].update(alpha=3))
    assert materialize(shop, "model_bought", "refined", "ranker", "topic_space").success
    assert open_project(shop).sql("FROM shop.metrics") == []


def test_a_removed_edge_type_leaves_every_table(shop):
    edit(shop, lambda graph: graph["edges"].pop("bought"))
    assert build(shop) == PUBLISH
    project = open_project(shop)
    assert not project.sql("FROM shop.entity_topics WHERE entity_type = 'user'")
    assert not project.sql("FROM duckdb_views() WHERE view_name LIKE '%bought'")


def test_a_deleted_file_of_the_store_is_built_again(shop):
    Warehouse(shop).snapshot()["shop/topic_space"].path("topics").unlink()
    assert build(shop) == {"topic_space"}


def test_a_schedule_asks_for_what_is_stale(shop):
    edit(shop, lambda graph: graph.update(schedule="0 3 * * *"))
    defs = build_defs(shop)

    def tick():
        with (
            open_instance(shop / ".uniz") as instance,
            dg.build_schedule_context(instance=instance) as context,
        ):
            return defs.resolve_schedule_def("shop_schedule")(context)

    assert isinstance(tick(), dg.SkipReason)
    append(shop / "kinds.tsv", "i99\tk1\n")
    assert {key.path[1] for key in tick().asset_selection} == {"labels", "evaluation", "metrics"}


def test_the_order_in_the_definitions_never_changes_the_result(built_shop, tmp_path):
    projects.shop(tmp_path, preset="paper", alpha=0.1, beta=0.1)
    defs = build_defs(tmp_path)  # which has measured no density, and so has the file's order
    shelved = defs.resolve_asset_graph().get(dg.AssetKey(["shop", "model_shelved"]))
    assert dg.AssetKey(["shop", "model_bought"]) in shelved.parent_keys
    assert defs.resolve_job_def("shop_job").execute_in_process(instance=no_history()).success
    assert published(tmp_path)[:2] == published(built_shop)[:2]


def test_a_change_of_code_rebuilds_only_what_uses_it(shop, monkeypatch):
    monkeypatch.setattr(code_versions, "SAMPLER", 99)
    assert build(shop) == MODELS | PUBLISH
