"""Keeping Dagster's run history true and small: runs that were killed, and runs that are old."""

import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import dagster as dg

from uniz_pipeline.project.loading import Project
from uniz_pipeline.store.atomic import is_locked, locked
from uniz_pipeline.store.warehouse import Warehouse

PROJECT_TAG = "uniz/project"  # of the runs of our jobs, which stay in one process throughout
START_SECONDS = 300  # for such a run to reach its first step


def project_tags(warehouse: Warehouse) -> dict[str, str]:
    return {PROJECT_TAG: str(warehouse.root)}


@contextmanager
def alive(warehouse: Warehouse, run_id: str) -> Iterator[None]:
    """Leave a mark that outlasts this process only if it dies, and is then unlocked."""
    mark = warehouse.state / "running" / f"{run_id}.{uuid.uuid4().hex}"
    with ExitStack() as stack:
        with warehouse.lock():
            stack.enter_context(locked(mark))
        yield
        with warehouse.lock():
            mark.unlink(missing_ok=True)


def tidy(project: Project, instance: dg.DagsterInstance) -> None:
    fail_dead_runs(project.warehouse, instance)
    if Path(instance.root_directory).is_relative_to(project.warehouse.state):  # not the user's own
        forget_old_runs(instance, project.settings.keep_runs)


def fail_dead_runs(warehouse: Warehouse, instance: dg.DagsterInstance) -> None:
    """Dagster cannot tell that they died, so each would hold a slot and stop its schedule."""
    with warehouse.lock():
        marks = {mark: is_locked(mark) for mark in warehouse.state.glob("running/*")}
    living = {mark.stem for mark, held in marks.items() if held}
    dead = {mark.stem for mark in marks} - living
    started = dg.RunsFilter(
        statuses=[dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING],
        tags=project_tags(warehouse),
    )
    for record in instance.get_run_records(started):
        if time.time() - record.update_timestamp.timestamp() > START_SECONDS:
            dead |= {record.dagster_run.run_id} - living
    for run in filter(None, map(instance.get_run_by_id, dead)):
        if not run.is_finished:
            instance.report_run_failed(run, "Its process was killed.")
    for mark in (mark for mark, held in marks.items() if not held):
        mark.unlink(missing_ok=True)


def forget_old_runs(instance: dg.DagsterInstance, keep: int) -> None:
    """All but the newest, and those from which the UI knows an asset's or a partition's state."""
    old = [run.run_id for run in instance.get_runs()[keep:] if run.is_finished]
    if not old:
        return
    keys, needed = instance.get_asset_keys(), set()
    for key, event in instance.get_latest_materialization_events(keys).items():
        needed.add(event and event.run_id)
        by_partition = instance.get_latest_storage_id_by_partition(
            key, dg.DagsterEventType.ASSET_MATERIALIZATION
        )
        if ids := list(by_partition.values()):
            latest = instance.fetch_materializations(
                dg.AssetRecordsFilter(key, storage_ids=ids), len(ids)
            )
            needed |= {record.run_id for record in latest.records}
    for run_id in set(old) - needed:
        delete_run(instance, run_id)


def delete_run(instance: dg.DagsterInstance, run_id: str) -> None:
    instance.delete_run(run_id)
    home = Path(instance.root_directory)  # Dagster empties the run's files, but leaves them
    shutil.rmtree(home / "storage" / run_id, ignore_errors=True)
    for file in home.glob(f"history/runs/{run_id}.db*"):
        file.unlink(missing_ok=True)
