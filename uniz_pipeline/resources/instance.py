"""The project's own DAGSTER_HOME, which `uniz run` and `uniz dev` share."""

import shutil
from pathlib import Path

import dagster as dg
from dagster._core.instance.ref import InstanceRef

from uniz_pipeline.atomic import locked, replacing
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
    home = state / "dagster"
    if not (home / "dagster.yaml").exists():
        home.mkdir(parents=True, exist_ok=True)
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
        instance = dg.DagsterInstance.from_ref(
            InstanceRef.from_dir(str(home), overrides=IN_TERMINAL)
        )
        instance.get_asset_keys(limit=1)  # which opens every database
        unfinished.unlink(missing_ok=True)
        return instance
