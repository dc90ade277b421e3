"""The project's own DAGSTER_HOME, which `uniz run` and `uniz dev` share."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import dagster as dg
import yaml
from dagster._core.instance.ref import InstanceRef

from uniz_pipeline.resources.event_log import PooledEventLog
from uniz_pipeline.resources.history import delete_run
from uniz_pipeline.store.atomic import locked, replacing
from uniz_pipeline.store.manifest import SPACE
from uniz_pipeline.store.permissions import HISTORY, Permissions
from uniz_pipeline.store.warehouse import Warehouse

SETTINGS = """\
telemetry:
  enabled: false
nux:
  enabled: false
run_monitoring:
  enabled: true
  free_slots_after_run_end_seconds: 60
concurrency:
  runs:
    max_concurrent_runs: 2
"""
# Capturing a run's output takes two more processes, which print tracebacks on Ctrl-C.
IN_TERMINAL = {
    "compute_logs": {
        "module": "dagster._core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    }
}


def dagster_home(state: Path) -> Path:
    """Write dagster.yaml once; after that it is the user's to edit."""
    home = state / HISTORY
    if not (home / "dagster.yaml").exists():
        home.mkdir(parents=True, exist_ok=True)
        Permissions(state).of_history.apply(home)
        with Warehouse(state.parent).lock(), replacing(home / "dagster.yaml", state) as partial:
            partial.write_text(SETTINGS, encoding="utf-8")
    return home


def open_instance(state: Path) -> dg.DagsterInstance:
    home = dagster_home(state)
    with locked(home / "setup.lock"):  # two first runs would both create the tables
        unfinished = home / "unfinished"
        if unfinished.exists():  # a process died with half of the tables made
            for folder in ("history", "schedules"):
                shutil.rmtree(home / folder, ignore_errors=True)
        if not (home / "history").exists():
            unfinished.touch()
        overrides = IN_TERMINAL | _event_log(home)
        instance = dg.DagsterInstance.from_ref(InstanceRef.from_dir(str(home), overrides=overrides))
        instance.get_asset_keys(limit=1)  # which opens every database
        unfinished.unlink(missing_ok=True)
        return instance


def _event_log(home: Path) -> dict[str, Any]:
    """Return the setting for a quicker event log, unless the user keeps the history elsewhere."""
    own = yaml.safe_load((home / "dagster.yaml").read_text(encoding="utf-8")) or {}
    if any(key.endswith("storage") for key in own):
        return {}
    config = {"base_dir": str(home / "history" / "runs")}
    log = {"module": PooledEventLog.__module__, "class": PooledEventLog.__name__, "config": config}
    return {"event_log_storage": log}


def purge_log_items(state: Path, section: str, *, again: bool = False) -> None:
    """Delete the runs in which UniZ 0.2 noted a log's top queries, pages and labels."""
    done = state / HISTORY / f"purged_{section}"
    if (done.exists() and not again) or not (state / HISTORY / "history").exists():
        return
    keys = [dg.AssetKey([section, name]) for name in ("vectors", SPACE)]
    with open_instance(state) as instance:
        runs = {
            record.run_id
            for key in keys
            for record in instance.fetch_materializations(key, limit=10_000).records
            if record.asset_materialization and _names_items(record.asset_materialization)
        }
        for run_id in runs:
            delete_run(instance, run_id)
        if runs:
            instance.wipe_assets(keys)
    # SQLite keeps deleted rows in its free pages and in its write-ahead log.
    for database in (state / HISTORY).glob("history/**/*.db") if runs else ():
        with closing(sqlite3.connect(database, timeout=60)) as con:
            con.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
    done.touch()


def _names_items(event: dg.AssetMaterialization) -> bool:
    trending = event.metadata.get("trending")
    columns = trending.schema.columns if isinstance(trending, dg.TableMetadataValue) else []
    return "top_entities" in event.metadata or "label" in [column.name for column in columns]
