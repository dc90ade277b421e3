"""Keeping Dagster's history true and small: files' versions, killed runs and old runs."""

import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import dagster as dg

from uniz_pipeline.store.atomic import is_locked, locked
from uniz_pipeline.store.permissions import HISTORY
from uniz_pipeline.store.warehouse import STATE, Warehouse

SECTION_TAG = "uniz/section"  # of a section's assets and runs
START_SECONDS = 300  # for a run to reach its first step


def owner(instance: dg.DagsterInstance | None) -> Warehouse | None:
    """Return the project's warehouse if this is its own instance. A user's is left to Dagster."""
    if instance is None or instance.is_ephemeral:
        return None
    home = Path(instance.root_directory).resolve()
    return Warehouse(home.parents[1]) if home.parts[-2:] == (STATE, HISTORY) else None


@contextmanager
def alive(instance: dg.DagsterInstance | None, run_id: str) -> Iterator[None]:
    """Hold a lock file while a run goes on. If its process dies, the file is left unlocked."""
    if (warehouse := owner(instance)) is None:
        yield
        return
    mark = warehouse.state / "running" / f"{run_id}.{uuid.uuid4().hex}"
    with ExitStack() as stack:
        with warehouse.lock():
            stack.enter_context(locked(mark))
        yield
        with warehouse.lock():
            stack.close()
            mark.unlink(missing_ok=True)


def reported_version(instance: dg.DagsterInstance, key: dg.AssetKey) -> str | None:
    """Return the data version that Dagster last heard of for an asset."""
    event = instance.get_latest_materialization_event(key)
    last = event and event.asset_materialization
    return (last.tags or {}).get("dagster/data_version") if last else None


def report_version(instance: dg.DagsterInstance, key: dg.AssetKey, version: str) -> bool:
    """Tell Dagster of a source's version, and return whether that was new."""
    tags = {"dagster/data_version": version, "dagster/data_version_is_user_provided": "true"}
    if reported_version(instance, key) == version:
        return False
    # Dagster's staleness heeds materializations of an external asset, not observations.
    instance.report_runless_asset_event(dg.AssetMaterialization(key, tags=tags))
    return True


def tidy(instance: dg.DagsterInstance, keep_runs: int) -> None:
    """Fail the killed runs and delete the old ones, if the instance is a project's own."""
    if warehouse := owner(instance):
        fail_dead_runs(warehouse, instance)
        forget_old_runs(instance, keep_runs)


def fail_dead_runs(warehouse: Warehouse, instance: dg.DagsterInstance) -> None:
    """Fail the runs whose process was killed, which would hold a slot and stop their schedule."""
    with warehouse.lock():
        marks = {mark: is_locked(mark) for mark in warehouse.state.glob("running/*")}
    dead = {mark.stem for mark in marks}
    begun = [dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
    for record in instance.get_run_records(dg.RunsFilter(statuses=begun)):
        run, waited = record.dagster_run, time.time() - record.update_timestamp.timestamp()
        # It may have been killed before it could leave a mark.
        is_late = SECTION_TAG in run.tags and waited > START_SECONDS
        if is_late and not instance.get_run_step_stats(run.run_id):
            dead.add(run.run_id)
    dead -= {mark.stem for mark, held in marks.items() if held}
    for run in filter(None, map(instance.get_run_by_id, dead)):
        if not run.is_finished:
            instance.report_run_failed(run, "Its process was killed.")
    for mark in (mark for mark, held in marks.items() if not held):
        mark.unlink(missing_ok=True)


def forget_old_runs(instance: dg.DagsterInstance, keep: int) -> None:
    """Delete all runs but the newest, and those that last built an asset."""
    old = [run.run_id for run in instance.get_runs()[keep:] if run.is_finished]
    if not old:
        return
    latest = instance.get_latest_materialization_events(instance.get_asset_keys()).values()
    for run_id in set(old) - {event.run_id for event in latest if event}:
        delete_run(instance, run_id)


def delete_run(instance: dg.DagsterInstance, run_id: str) -> None:
    instance.delete_run(run_id)
    home = Path(instance.root_directory)  # Dagster empties the run's files, but leaves them
    shutil.rmtree(home / "storage" / run_id, ignore_errors=True)
    for file in home.glob(f"history/runs/{run_id}.db*"):
        file.unlink(missing_ok=True)
