import gzip
import json
from datetime import date

import dagster as dg
import logs
import pytest
from instances import no_history
from logs import COLUMNS, write_day
from projects import append, build, command, edit, write_settings

from uniz_pipeline import UniZError, build_defs, open_project
from uniz_pipeline.logs import parsing
from uniz_pipeline.resources.instance import open_instance

RAW = dg.AssetKey(["site", "raw_events"])


@pytest.fixture
def reads(monkeypatch):
    read, original = [], parsing.read_log

    def counting(path, *arguments, **options):
        read.append(path.name)
        return original(path, *arguments, **options)

    monkeypatch.setattr(parsing, "read_log", counting)
    return read


def run(root, first=None, last=None, instance=None):
    """Materialize raw_events, for a range of days or with no partition; return the days noted."""
    job = build_defs(root).resolve_implicit_global_asset_job_def()
    days = {
        "dagster/asset_partition_range_start": first,
        "dagster/asset_partition_range_end": last or first,
    }
    instance = instance or no_history()
    before = instance.fetch_materializations(RAW, 1000).records
    job.execute_in_process(instance=instance, asset_selection=[RAW], tags=days if first else {})
    records = instance.fetch_materializations(RAW, 1000).records
    return sorted({r.partition_key for r in records if r.partition_key and r not in before})


def counts(root):
    rows = open_project(root).sql(
        "SELECT day, count(*) AS n FROM site.events GROUP BY 1 ORDER BY 1"
    )
    return [row["n"] for row in rows]


def test_only_new_files_are_read_and_only_their_days_written(site, reads):
    late = write_day(site, 8, name="late.tsv", rows=10)
    append(late, "2025-03-02 23:59:59\tu1\toven\t\n")
    with open_instance(site / ".uniz") as instance:
        assert run(site, instance=instance) == ["2025-03-02", "2025-03-09"]
    assert reads == ["late.tsv"]
    assert counts(site) == [65, 66, *[65] * 6, 10]
    late.unlink()
    run(site)
    assert counts(site) == [65] * 8


def test_a_file_delivered_twice_counts_once(site):
    content = (site / "logs/2025-03-01.tsv").read_bytes()
    (site / "logs/again.tsv").write_bytes(content)
    (site / "logs/again.tsv.gz").write_bytes(gzip.compress(content))
    run(site)
    assert counts(site) == [65] * 8
    (site / "logs/2025-03-01.tsv").unlink()
    (site / "logs/longer.tsv").write_bytes(content + b"2025-03-09 01:00:00\tu1\toven\t\n")
    run(site)
    assert counts(site) == [65] * 8 + [1]


def test_one_unreadable_file_stops_the_run_however_long_the_log(site):
    (site / "logs/bad.tsv").write_text("time\tuser\tquery\turl\n" + "soon\tu1\toven\t\n" * 15)
    with pytest.raises(UniZError, match=r"15 of 15 rows.*bad\.tsv"):
        build(site)


def test_a_backfill_is_one_run_that_reads_each_file_once(tmp_path, reads):
    command(logs.site(tmp_path, days=40), "check")
    asset = build_defs(tmp_path).resolve_asset_graph().get(RAW)
    assert asset.backfill_policy == dg.BackfillPolicy.single_run()
    assert len(asset.partitions_def.get_partition_keys()) == 40
    assert len(run(tmp_path, "2025-03-01", "2025-04-08", dg.DagsterInstance.ephemeral())) == 39
    assert counts(tmp_path) == [65] * 39
    run(tmp_path, "2025-03-05")
    assert counts(tmp_path) == [65] * 39
    assert len(reads) == len(set(reads)) == 40


def test_the_newest_day_brings_all_up_to_date_and_an_empty_day_is_not_missing(site):
    append(site / "logs/2025-03-02.tsv", "2025-03-02 23:59:59\tu1\toven\t\n")
    write_day(site, 10)
    run(site, "2025-03-05")
    assert counts(site) == [65] * 8
    instance = dg.DagsterInstance.ephemeral()
    run(site, "2025-03-11", instance=instance)
    assert counts(site) == [65, 66, *[65] * 6, 60]
    days = build_defs(site).resolve_asset_graph().get(RAW).partitions_def.get_partition_keys()
    assert (len(days), instance.get_materialized_partitions(RAW)) == (11, set(days))


def test_stray_dates_are_rejects_and_make_no_partitions(site):
    append(site / "logs/2025-03-01.tsv", "1970-01-01 00:00:00\tu1\toven\t\n")
    run(site)
    assert open_project(site).sql("SELECT file, line FROM site.rejects") == [
        {"file": "logs/2025-03-01.tsv", "line": 67}
    ]
    assert (
        len(build_defs(site).resolve_asset_graph().get(RAW).partitions_def.get_partition_keys())
        == 8
    )


def test_days_begin_in_the_log_s_time_zone(site):
    (site / "logs/utc.tsv").write_text(
        "time\tuser\tquery\turl\n2025-03-09T02:00:00Z\tlate\toven\t\n"
    )
    edit(site, lambda log: log.update(timezone="America/New_York"), "logs")
    run(site)
    assert open_project(site).sql("SELECT day FROM site.events WHERE user_id = 'late'") == [
        {"day": date(2025, 3, 8)}
    ]


def test_a_ubi_click_finds_its_query_in_another_file(tmp_path):
    common = {"query_id": "q1", "client_id": "c", "timestamp": "2025-03-01T23:59:59Z"}
    click = {"action_name": "click", "event_attributes": {"object": {"object_id": "sku1"}}}
    (tmp_path / "queries.ndjson").write_text(json.dumps(common | {"user_query": "Oven"}))
    (tmp_path / "events.ndjson").write_text(
        json.dumps(common | click | {"timestamp": "2025-03-02T00:00:01Z"})
    )
    write_settings(tmp_path, {"logs": {"site": {"events": {"files": "*.ndjson", "format": "ubi"}}}})
    run(tmp_path)
    assert open_project(tmp_path).sql("SELECT query, page FROM site.events ORDER BY time") == [
        {"query": "oven", "page": None},
        {"query": "oven", "page": "sku1"},
    ]


@pytest.mark.parametrize(
    ("kind", "roles", "types"),
    [
        ("events", ["user", "page"], {"user", "page"}),
        ("events", ["user", "query"], {"user", "query", "term"}),
        ("clicks", ["query", "page"], {"query", "page", "term"}),
    ],
)
def test_a_log_with_no_dates_and_few_columns(tmp_path, kind, roles, types):
    logs.site(tmp_path, days=3)
    source = {"files": "logs/*", "columns": {role: COLUMNS[role] for role in roles}}
    write_settings(tmp_path, {"logs": {"site": {kind: source} | logs.QUICK}})
    build(tmp_path)
    project = open_project(tmp_path)
    assert project.sql(f"SELECT count(*) AS n, max(day) AS d FROM site.{kind}") == [
        {"n": 195, "d": None}
    ]
    assert {r["entity_type"] for r in project.sql("FROM site.entity_topics")} == types
