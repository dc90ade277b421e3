"""The project's own DAGSTER_HOME, which `uniz run` and `uniz dev` share."""

from pathlib import Path

import dagster as dg

from uniz_pipeline.store.atomic import locked, replacing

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


def dagster_home(state: Path) -> Path:
    """Write dagster.yaml once; after that it is the user's to edit."""
    home = state / "dagster"
    if not (home / "dagster.yaml").exists():
        with replacing(home / "dagster.yaml") as partial:
            partial.write_text(SETTINGS, encoding="utf-8")
    return home


def open_instance(state: Path) -> dg.DagsterInstance:
    home = dagster_home(state)
    with locked(home / "setup.lock"):  # two first runs would both create the tables
        return dg.DagsterInstance.from_config(str(home))
